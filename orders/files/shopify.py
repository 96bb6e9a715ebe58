"""Shopify's order export, which has a row for each line and the order's own fields on the first."""

from dataclasses import replace

from django.utils import timezone

from orders.files import columns
from orders.files.drafting import Head, new_line, total_of
from orders.files.layout import Holds, Layout
from orders.files.rows import Row
from orders.messages import NewLine
from orders.models import Hold
from orders.rules.past import Import, PastHold, PastLine
from orders.status import Status
from orders.values import Method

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
    "shipping_name": "Shipping Name",
    "shipping_company": "Shipping Company",
    "shipping_line1": "Shipping Address1",
    "shipping_line2": "Shipping Address2",
    "shipping_city": "Shipping City",
    "shipping_region": "Shipping Province",
    "shipping_postal_code": "Shipping Zip",
    "shipping_country": "Shipping Country",
    "shipping_phone": "Shipping Phone",
}
_ITS_OWN = {
    **dict.fromkeys(["financial_status", "fulfillment_status", "lineitem_fulfillment_status"], Holds.TEXT),
    "cancelled_at": Holds.TIME,
    "outstanding_balance": Holds.MONEY,
}
LAYOUT = Layout(
    {field: columns.OWN.fields[field] for field in _HEADINGS} | _ITS_OWN,
    [*columns.REQUIRED, ("financial_status",), ("total",)],
    {field: [heading] for field, heading in _HEADINGS.items()},
    usual_mark=("total", "."),
)

_PAID = ("paid", "partially_refunded", "refunded")
_METHODS: dict[str, Method] = {"cash on delivery": "cash_on_delivery", "bank": "transfer", "invoice": "invoice"}
_UNKNOWN_SHARE = "Part of a line had shipped, and Shopify's export does not say how many units."


def draft(rows: list[Row], head: Head) -> Import:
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
    common, method = head.common(), head.text("payment_method").lower()
    common["name"] = common["name"] or head.text("shipping_name")
    order = Import(
        **common,
        lines=lines,
        past=[
            PastLine(shipped=line.quantity if word == "fulfilled" and line.requires_shipping else None)
            for line, word in zip(lines, progress, strict=True)
        ],
        status=status,
        payment_method=next((ours for theirs, ours in _METHODS.items() if theirs in method), "card"),
        tax=head.money("tax") or 0,
        discount=head.money("discount") or 0,
        paid=max(paid, common["refunded"] or 0),
        parcels=head.parcel(),
    )
    if "partial" in progress and status in (Status.ACCEPTED, Status.PAID):
        hold = PastHold(kind=Hold.Kind.MANUAL, reason=_UNKNOWN_SHARE, owner="system", placed_at=timezone.now())
        order = replace(order, holds=[hold])
    return _brought_to(order, total, sum(row.money("line_discount", head.currency) or 0 for row in rows))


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


def _brought_to(order: Import, total: int, line_discounts: int) -> Import:
    """The file's total is the truth. Prices may include tax, and duties and tips have no line."""
    if total_of(order) - order.tax in (total, total + line_discounts) and total_of(order) - line_discounts != total:
        order = replace(order, tax=0)
    if (gap := total - total_of(order)) <= 0:
        return replace(order, discount=order.discount - gap)
    other = NewLine(name="Other charges", quantity=1, unit_price=gap, requires_shipping=False)
    return replace(order, lines=[*order.lines, other], past=[*order.past, PastLine()])
