"""Shopify's order export, which has a row for each line and the order's own fields on the first."""

from collections.abc import Collection
from dataclasses import replace

from django.utils import timezone

from orders.files.formats import columns, methods, shopify_prices
from orders.files.formats.drafting import Head, new_line
from orders.files.parsing.layout import Holds, Layout
from orders.files.parsing.rows import Row
from orders.models import Hold
from orders.rules.importing.past import Import, PastHold, PastLine
from orders.status import Status

_ADDRESS = {
    "name": "Name",
    "company": "Company",
    "line1": "Address1",
    "line2": "Address2",
    "city": "City",
    "region": "Province",
    "postal_code": "Zip",
    "country": "Country",
    "phone": "Phone",
}
_HEADINGS = {
    "reference": "Name",
    "created_at": "Created at",
    "email": "Email",
    "name": "Billing Name",
    "currency": "Currency",
    "sku": "Lineitem sku",
    "item": "Lineitem name",
    "quantity": "Lineitem quantity",
    "unit_price": "Lineitem price",
    "requires_shipping": "Lineitem requires shipping",
    "line_discount": "Lineitem discount",
    "shipping": "Shipping",
    "tax": "Taxes",
    "discount": "Discount Amount",
    "total": "Total",
    "refunded": "Refunded Amount",
    "payment_method": "Payment Method",
    "paid_at": "Paid at",
    "payment_reference": "Payment Reference",
    "shipped_at": "Fulfilled at",
    "cancelled_at": "Cancelled at",
    "shipping_method": "Shipping Method",
    "note": "Notes",
    **{
        f"{whose}_{ours}": f"{whose} {theirs}" for whose in ("shipping", "billing") for ours, theirs in _ADDRESS.items()
    },
}
_ITS_OWN = {
    **dict.fromkeys(["financial_status", "fulfillment_status", "lineitem_fulfillment_status"], Holds.TEXT),
    "outstanding_balance": Holds.MONEY,
    **shopify_prices.COLUMNS,
}
LAYOUT = Layout(
    {field: columns.OWN.fields[field] for field in _HEADINGS} | _ITS_OWN,
    [*columns.REQUIRED, ("financial_status",), ("total",)],
    {field: [heading] for field, heading in _HEADINGS.items()},
    name="Shopify's order export",
    known_by=["Lineitem quantity", "Lineitem price", "Financial Status"],
    usual_mark=("total", "."),
)

_PAID = ("paid", "partially_refunded", "refunded")
#: Words in the name of a gateway, and the method that it is.
_METHODS = {
    "cash on delivery": "cash_on_delivery",
    "bank deposit": "transfer",
    "bank transfer": "transfer",
    "invoice": "invoice",
    "shopify payments": "card",
    "stripe": "card",
    "paypal": "paypal",
}
_UNKNOWN_SHARE = "Part of a line had shipped, and Shopify's export does not say how many units."


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    # Any row may have been sorted to the top.
    first = next((row for row in rows if "total" in row.cells), rows[0])
    first.check("total", "financial_status")
    total, financial = head.money("total") or 0, _word(first, "financial_status")
    # A line that was edited out of the order stays in the export, with no units.
    rows = [row for row in rows if row.count("quantity")]
    lines = [new_line(row, head.currency) for row in rows]
    progress = [_word(row, "lineitem_fulfillment_status") for row in rows]
    status = _status(first, financial in _PAID, progress)
    paid = total if financial in _PAID else 0
    if financial == "partially_paid":
        first.check("outstanding_balance")
        paid = max(total - (first.money("outstanding_balance", head.currency, signed=True) or 0), 0)
    common, refunded = head.common(), head.money("refunded")
    common.setdefault("name", head.text("shipping_name"))
    order = Import(
        **common,
        lines=lines,
        past=[
            PastLine(shipped=line.quantity if word == "fulfilled" and line.requires_shipping else None)
            for line, word in zip(lines, progress, strict=True)
        ],
        status=status,
        payment_method=_method(head.text("payment_method") or "card", known_methods),
        tax=head.money("tax") or 0,
        discount=head.money("discount") or 0,
        paid=max(paid, refunded or 0),
        refunded=refunded,
        parcels=head.parcel(),
    )
    if "partial" in progress and status in (Status.ACCEPTED, Status.PAID):
        hold = PastHold(kind=Hold.Kind.MANUAL, reason=_UNKNOWN_SHARE, owner="system", placed_at=timezone.now())
        order = replace(order, holds=[hold])
    return shopify_prices.priced(order, total, first, rows)


def _method(gateway: str, known: Collection[str]) -> str:
    usual = next((ours for theirs, ours in _METHODS.items() if theirs in gateway.lower().replace("_", " ")), "")
    return methods.set_up_as(gateway, known) or usual or methods.name_of(gateway, known)


def _word(row: Row, field: str) -> str:
    return row.text(field).lower().replace(" ", "_")


def _status(first: Row, paid: bool, progress: list[str]) -> Status:
    fulfilment = _word(first, "fulfillment_status")
    if first.time("cancelled_at"):
        return Status.CANCELLED
    if fulfilment == "fulfilled":
        return Status.SHIPPED
    if paid:
        return Status.PAID
    return Status.ACCEPTED if {fulfilment, *progress} & {"partial", "fulfilled"} else Status.NEW
