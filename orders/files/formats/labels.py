"""The exports of programs that print shipping labels. They list every label, also those that never went on a box."""

import re
from dataclasses import replace

from orders.files.parsing.doubts import TRIAL, Doubts, Hint, is_amount, one_of, says_nothing
from orders.files.parsing.layout import ORDER_HEADINGS, TRACKING_HEADINGS, WAREHOUSE_HEADINGS, Holds, Layout, simplified
from orders.files.parsing.rows import Row

_HEADINGS = {
    "reference": [*ORDER_HEADINGS, "reference", "ref"],
    "tracking_number": [*TRACKING_HEADINGS, "Shipment - Tracking Number"],
    "carrier": ["carrier", "courier", "tracking company", "shipping carrier", "Carrier - Name", "Shipment - Carrier"],
    "sku": ["sku", "item sku"],
    "quantity": ["quantity", "qty", "units", "item quantity", "item qty", "quantity shipped", "qty shipped"],
    "location": [*WAREHOUSE_HEADINGS, "location"],
    "status": ["status", "label status", "shipment status", "shipping status"],
    "tracking_status": ["tracking status", "delivery status"],
    "refund_status": ["refund status"],
    "voided": [
        *["voided", "void", "is voided", "void flag", "void indicator", "Shipment - Voided", "Shipment - Void Flag"],
        *["cancelled", "canceled", "refunded", "deleted", "storniert"],
    ],
    "voided_at": ["voided at", "void date", "voided date", "Shipment - Void Date"],
    "is_return": ["is return", "return label", "is return label", "Shipment - Is Return"],
}
_is_return = one_of({"return", "returnlabel", "inbound", "retoure"})
_is_outbound = one_of({"outbound", "outgoing", "shipment", "shipping", "standard"})
_HINTS = [TRIAL, Hint("is_return", "", _is_return), Hint("quantity", r"\b(?:quantity|qty)\b", is_amount)]
PLAIN = Layout(
    {
        **dict.fromkeys(_HEADINGS, Holds.TEXT),
        **dict.fromkeys(["reference", "tracking_number", "sku"], Holds.IDENTIFIER),
        "quantity": Holds.COUNT,
    },
    [("reference",), ("tracking_number",)],
    _HEADINGS,
    doubts=Doubts(
        "status",
        harmless={"shipped", "fulfilled", "paid", "completed", "delivered", "success", "verified"},
        hints=_HINTS,
    ),
)


def _export(name: str, *known_by: str, **headings: list[str]) -> Layout:
    """These programs let people choose the columns, so one that is not read remains a reason for doubt."""
    return replace(PLAIN, name=name, known_by=known_by, headings=_HEADINGS | headings)


LAYOUTS = (
    _export("Pirate Ship's shipments", "Tracking Number", "Saved Package", "Ship From"),
    _export("EasyPost's shipment report", "tracking_code", "postage_label_created_at"),
    _export("a ShipStation export", "Shipment - Tracking Number"),
    _export("a ShipStation export", "Void Flag", "Store Name"),
    _export("Stamps.com's history", "Tracking #", "Cost Code", reference=["Order ID", "Reference 1"]),
    PLAIN,
)

_VOID = re.compile(r"(?<!not)(?<!no)(?<!un)(void|cancel|refund(?!rejected|denied|able)|deleted|storn)")
_NOT_BOUGHT = re.compile(
    r"error|failed|expired|invalid|inactive|queued|waiting|pending|draft|onhold|(?:\Aun|\Anot)(?:ship|sent|fulfil|print)"
)
_VALID = re.compile(
    r"ship|sent|dispatch|fulfil|print|purchased|created|ready|success|complete|active|valid|transit|deliver|pickup"
    r"|picked|accepted|manifest|scan|unknown|exception|return|failure|refund|notvoid|\Aok\Z|\Anew\Z"
)
#: A carrier turns down the refund of a label that it has carried.
_KEPT = re.compile(r"rejected|denied|declined|\Anot|eligible")

_NOTED_VOID = re.compile(r"\b(?:void(?:ed)?|cancell?ed|refunded)\b", re.IGNORECASE)
_SEVERAL = re.compile(r"\d{8}[^\W\d]{0,2}(?:\s*[,;/|&]\s*|\s+)(?=\w{10})\w{0,12}\d{8}")
#: A spreadsheet keeps 15 digits of a number, and fills up with zeros.
_ROUNDED = re.compile(r"\d{15}0{5,}")


def is_void(row: Row) -> bool:
    if _NOTED_VOID.search(str(row.cells.get("tracking_number", ""))):
        return True
    if not all(says_nothing(row.cells.get(field, "")) for field in ("voided", "voided_at")):
        return True
    refund = row.cells.get("refund_status", "")
    if not (says_nothing(refund) or _KEPT.search(simplified(refund))):
        return True
    return any(_VOID.search(simplified(row.cells.get(field, ""))) for field in ("status", "tracking_status"))


def why_no_parcel(row: Row) -> str:
    """Empty for a row that stands for a parcel to the customer. Raises RowError sooner than guess."""
    number, status = str(row.cells.get("tracking_number", "")), simplified(row.cells.get("status", ""))
    # What has not left yet may say "n/a", "pending" or 0.
    if not re.search(r"[1-9]", number) or (number.lstrip("-").isdigit() and len(number) < 4):
        return "It has no tracking number."
    if is_void(row):
        return "The label is void."
    way = row.cells.get("is_return", "")
    if _is_return(way) or (not _is_outbound(way) and row.flag("is_return")):
        return "It is the label of a return."
    if _NOT_BOUGHT.search(status):
        return f"Its status is {row.text('status')}."
    if status and not _VALID.search(status):
        fix = row.table.options.named("map", "status=")
        raise row.wrong("status", f"That does not say whether the parcel left. If all did, leave it out with {fix}.")
    if _SEVERAL.search(number):
        raise row.wrong("tracking_number", "That is several numbers. Give each a row of its own.")
    if _ROUNDED.fullmatch(number):
        raise row.wrong("tracking_number", "A spreadsheet has rounded it. Load the file as it was downloaded.")
    return ""
