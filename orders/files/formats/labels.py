"""The exports of programs that print shipping labels. They list every label, also those that never went on a box."""

import re
from dataclasses import replace

from orders.files.parsing.doubts import Doubts, says_nothing
from orders.files.parsing.layout import ORDER_HEADINGS, TRACKING_HEADINGS, Holds, Layout, simplified
from orders.files.parsing.rows import Row

_HEADINGS = {
    "reference": [*ORDER_HEADINGS, "reference", "ref"],
    "tracking_number": [*TRACKING_HEADINGS, "Shipment - Tracking Number"],
    "carrier": ["carrier", "courier", "tracking company", "shipping carrier", "Carrier - Name", "Shipment - Carrier"],
    "sku": ["sku", "item sku"],
    "quantity": ["quantity", "qty", "units", "item quantity", "item qty"],
    "status": ["status", "label status", "shipment status", "shipping status"],
    "tracking_status": ["tracking status", "delivery status"],
    "refund_status": ["refund status"],
    "voided": ["voided", "void", "is voided", "void flag", "Shipment - Voided", "cancelled", "canceled", "refunded"],
    "voided_at": ["voided at", "void date", "voided date", "Shipment - Void Date"],
    "is_return": ["is return", "return label", "is return label"],
}
PLAIN = Layout(
    {
        **dict.fromkeys(_HEADINGS, Holds.TEXT),
        **dict.fromkeys(["reference", "tracking_number", "sku"], Holds.IDENTIFIER),
        "quantity": Holds.COUNT,
    },
    [("reference",), ("tracking_number",)],
    _HEADINGS,
    doubts=Doubts("status", harmless={"shipped", "fulfilled", "paid", "completed", "delivered", "success", "verified"}),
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


def is_void(row: Row) -> bool:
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
    if row.flag("is_return"):
        return "It is the label of a return."
    if _NOT_BOUGHT.search(status):
        return f"Its status is {row.text('status')}."
    if status and not _VALID.search(status):
        fix = row.table.options.named("map", "status=")
        raise row.wrong("status", f"That does not say whether the parcel left. If all did, leave it out with {fix}.")
    return ""
