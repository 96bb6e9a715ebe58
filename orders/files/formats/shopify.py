"""Shopify's order export, which has a row for each line and the order's own fields on the first."""

from collections.abc import Collection
from dataclasses import replace

from orders.files.formats import columns, methods, shopify_prices, states
from orders.files.formats.drafting import Head, new_line
from orders.files.parsing.layout import Holds, Layout, simplified
from orders.files.parsing.rows import Row
from orders.messages import NewLine
from orders.models import Hold
from orders.rules.importing.past import Import, PastLine
from orders.status import OPEN, Status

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
    [("reference",), ("quantity",), ("unit_price",), ("financial_status",), ("total",)],
    {field: [heading] for field, heading in _HEADINGS.items()},
    name="Shopify's order export",
    known_by=["Lineitem quantity", "Lineitem price"],
    usual_mark=("total", "."),
)

_PAID = ("paid", "partially_refunded", "refunded")
_UNPAID = ("partially_paid", "pending", "authorized", "voided", "expired", "unpaid", "due")
_FINANCIAL = {simplified(word): word for word in (*_PAID, *_UNPAID)}
_FULFILMENT = {
    **{word: word for word in ("", "fulfilled", "partial", "restocked")},
    **dict.fromkeys(["pending", "unfulfilled", "open", "inprogress", "pendingfulfillment", "null"], "pending"),
    **dict.fromkeys(["noteligible", "notrequired", "fulfillmentnotrequired"], ""),
    **dict.fromkeys(["onhold", "scheduled", "requestdeclined"], "waiting"),
    "partiallyfulfilled": "partial",
}
_UNKNOWN_SHARE = "Part of a line had shipped, and Shopify's export does not say how many units."
_UNKNOWN_REMOVAL = "It is paid with a balance outstanding, so a line may have been removed. Look it up in Shopify."


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    # Any row may have been sorted to the top.
    first = next((row for row in rows if "total" in row.cells), rows[0])
    first.check("total", "financial_status")
    total, financial = head.money("total") or 0, _word(first, "financial_status")
    rows = [row for row in rows if row.count("quantity") != 0]
    lines = [new_line(row, head.currency) for row in rows]
    progress = [_word(row, "lineitem_fulfillment_status") for row in rows]
    status = _status(first, financial in _PAID, progress)
    paid, refunded = _paid_and_refunded(first, head, financial)
    # A line that was removed keeps its quantity and its part of the total. It shows only by never having left.
    others_left = status == Status.SHIPPED and "fulfilled" in progress
    past = [_past(line, word, others_left) for line, word in zip(lines, progress, strict=True)]
    described = head.described()
    described.setdefault("name", head.text("shipping_name"))
    order = Import(
        **described,
        lines=lines,
        past=past,
        status=status,
        payment_method=methods.of_gateway(head.text("payment_method") or "card", known_methods),
        shipping=head.money("shipping") or 0,
        tax=head.money("tax") or 0,
        discount=head.money("discount") or 0,
        paid=paid,
        refunded=refunded,
        parcels=head.parcel(),
    )
    if financial in _PAID and any(line.cancelled for line in past):
        # Shopify has it as settled, so all that was not kept has been credited, whatever the lines' shares come to.
        order = replace(order, credited=total - paid + refunded)
    if "partial" in progress and status in (Status.ACCEPTED, Status.PAID):
        order = states.held(order, _UNKNOWN_SHARE)
    if status in OPEN and "waiting" in (_word(first, "fulfillment_status"), *progress):
        order = states.held(order, "Its fulfilment was on hold or scheduled in Shopify.")
    if status == Status.PAID and paid < total:
        order = states.held(states.held(order, _UNKNOWN_REMOVAL), "Money is due.", Hold.Kind.BALANCE)
    return shopify_prices.priced(order, total, first, rows)


def _paid_and_refunded(first: Row, head: Head, financial: str) -> tuple[int, int]:
    needed = {"partially_paid": ["outstanding_balance"], "partially_refunded": ["refunded"]}
    first.check(*needed.get(financial, []))
    # A balance below zero comes from exchange rates, and is nothing that the customer is owed.
    outstanding = max(first.money("outstanding_balance", head.currency, signed=True) or 0, 0)
    paid = max((head.money("total") or 0) - outstanding, 0) if financial in (*_PAID, "partially_paid") else 0
    refunded = head.money("refunded") or (paid if financial == "refunded" else 0)
    return max(paid, refunded), refunded


def _past(line: NewLine, progress: str, others_left: bool) -> PastLine:
    if not line.requires_shipping:
        return PastLine()
    if others_left and progress in ("pending", "restocked"):
        return PastLine(shipped=0, cancelled=line.quantity)
    return PastLine(shipped=line.quantity if progress == "fulfilled" else None)


def _word(row: Row, field: str) -> str:
    """Refuses one that Shopify does not have, since it could mean anything."""
    known = _FINANCIAL if field == "financial_status" else _FULFILMENT
    if (word := known.get(simplified(row.text(field)))) is None:
        raise row.wrong(field, "Shopify has no such status.")
    return word


def _status(first: Row, paid: bool, progress: list[str]) -> Status:
    fulfilment = _word(first, "fulfillment_status")
    if first.time("cancelled_at"):
        return Status.CANCELLED
    if fulfilment == "fulfilled":
        return Status.SHIPPED
    if paid:
        return Status.PAID
    return Status.ACCEPTED if {fulfilment, *progress} & {"partial", "fulfilled"} else Status.NEW
