"""What a customer is shown of their order. The page gets only these values, so staff's notes cannot reach it."""

from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from orders import carriers, links, money
from orders.models import Customer, Line, Order, Refund, Return, Shipment, Status
from orders.models.returns import ReturnLine
from orders.rules.money import fees
from orders.services import breakdown
from orders.status import TO_SHIP

_HEADLINES: dict[str, str] = {
    Status.NEW: "We have your order",
    Status.AWAITING_PAYMENT: "We are waiting for your payment",
    Status.SHIPPED: "Your order is on its way",
    Status.DELIVERED: "Your order has been delivered",
    Status.CANCELLED: "Your order has been cancelled",
    Status.RETURNED: "Your order is closed",
}
_PARCELS: dict[str, str] = {
    Shipment.Status.SHIPPED: "On its way",
    Shipment.Status.TROUBLE: "Delayed",
    Shipment.Status.DELIVERED: "Delivered",
    Shipment.Status.LOST: "Did not arrive",
    Shipment.Status.RETURNED: "Back with us",
}
_REFUNDS: dict[str, str] = {
    Refund.Status.SUCCEEDED: "Refunded",
    Refund.Status.REQUESTED: "Refund on its way",
    Refund.Status.CARRIED: "Moved to another order",
}
_RETURNS: dict[str, str] = {
    Return.Status.REQUESTED: "We have your request, and will answer by e-mail",
    Return.Status.APPROVED: "Approved: please send it back",
    Return.Status.RECEIVED: "It has reached us",
    Return.Status.REFUNDED: "Refunded",
    Return.Status.REPLACED: "Replaced",
    Return.Status.DECLINED: "Declined",
    Return.Status.WITHDRAWN: "Withdrawn",
}
WISHES = {"refund": "A refund", "exchange": "An exchange for something else", "replacement": "The same again"}
REASONS = (
    "It does not fit",
    "It is damaged or faulty",
    "It is not what I ordered",
    "It is not as described",
    "It came too late",
    "I have changed my mind",
    "Another reason",
)


class Parcel(NamedTuple):
    state: str
    carrier: str
    tracking_number: str
    tracking_url: str
    shipped_at: datetime
    delivered_at: datetime | None
    contents: list[str]


class ReturnShown(NamedTuple):
    id: int
    can_be_withdrawn: bool
    state: str
    requested_at: datetime
    wish: str
    lines: list[tuple[str, str]]
    #: What the customer has been mailed with the approval or the refusal, for as long as that is the news.
    answer: str
    fee: str
    #: Each new order's reference and link.
    replacements: list[tuple[str, str]]


def of(order: Order) -> dict[str, Any]:
    names = {line.id: name_of(line) for line in order.lines}
    address, wants_money = order.customer.shipping_address, order.due and order.status != Status.NEW
    return {
        "shop": order.shop.name,
        "shop_email": order.shop.sender,
        "reference": order.reference,
        "placed_at": order.created_at,
        "headline": _headline(order),
        "due": money.show(order.due, order.currency) if wants_money else "",
        "deadline_at": order.deadline_at,
        "payment_url": order.payment_url,
        "instructions": order.shop.method(order.payment_method).instructions if wants_money else "",
        "returns": _returns(order, names),
        "parcels": [_parcel(shipment, names, order.country) for shipment in order.shipments],
        "lines": _lines(order),
        "terms": _shown(order, [("Items", breakdown.subtotal(order)), *breakdown.terms_of_total(order)[1:]]),
        "total": money.show(order.total, order.currency),
        "included_tax": money.show(order.tax, order.currency) if order.prices_include_tax and order.tax else "",
        "payments": _shown(order, _payments(order)),
        "address": str(replace(address, name=address.name or order.customer.name, phone="")) if address else "",
    }


def name_of(line: Line) -> str:
    return line.name or line.sku or "Item"


def _headline(order: Order) -> str:
    if order.status in TO_SHIP:
        return "Part of your order has been sent" if order.shipments else "We are preparing your order"
    return _HEADLINES.get(order.status, _HEADLINES[Status.NEW])


def _parcel(shipment: Shipment, names: dict[int, str], country: str) -> Parcel:
    return Parcel(
        _PARCELS[shipment.status],
        shipment.carrier,
        shipment.tracking_number,
        carriers.tracking_url(shipment.carrier, shipment.tracking_number, country),
        shipment.shipped_at,
        shipment.delivered_at,
        [_units(units, names[id]) for id, units in shipment.units.items()],
    )


def _returns(order: Order, names: dict[int, str]) -> list[ReturnShown]:
    """Newest first."""
    pages = _pages_of(order, [reference for one in order.returns for reference in one.replacements])
    states = _RETURNS.copy()
    if any(refund.awaits_approval for refund in order.refunds):
        states[Return.Status.REFUNDED] = states[Return.Status.RECEIVED]
    return [
        ReturnShown(
            one.id,
            one.is_open and not any(line.received or line.settled for line in one.lines),
            states[one.status],
            one.requested_at,
            WISHES[one.wish],
            [(_units(line.quantity, names[line.id]), _progress(line)) for line in one.lines],
            one.answer if one.status in (Return.Status.APPROVED, Return.Status.DECLINED) else "",
            money.show(one.fee, order.currency) if one.fee else "",
            [(reference, pages.get(reference, "")) for reference in one.replacements],
        )
        for one in reversed(order.returns)
    ]


def _progress(line: ReturnLine) -> str:
    """A reason that the page did not offer was typed by staff."""
    remarks = [line.reason] * (line.reason in REASONS) + [f"{line.received} received"] * bool(line.received)
    return "; ".join(remarks)


def _pages_of(order: Order, references: list[str]) -> dict[str, str]:
    """The links to those of these orders that still have this one's e-mail address."""
    email = order.customer.email
    theirs = Customer.objects.filter(order__tenant=order.tenant, order__key__in=references, email=email, erased=False)
    found = theirs.values_list("order__key", "order_id", "order__token")
    return {reference: links.order_url(id, token, email) for reference, id, token in found}


def _units(count: int, name: str) -> str:
    return f"{count} \N{MULTIPLICATION SIGN} {name}"


def _lines(order: Order) -> list[tuple[str, str, str]]:
    """A fee has a line for each tax rate, which the customer would take for as many fees."""
    rows = [_line(line, order.currency) for line in order.lines if line.quantity and not fees.is_fee(line)]
    if kept := sum(line.quantity * line.unit_price for line in order.lines if fees.is_fee(line)):
        taxed_below = not order.prices_include_tax and any(line.tax for line in order.lines if fees.is_fee(line))
        rows.append((fees.NAME, "before tax" if taxed_below else "", money.show(kept, order.currency)))
    return rows


def _line(line: Line, currency: str) -> tuple[str, str, str]:
    fates = [(line.cancelled, "cancelled"), (line.returned, "returned"), (line.lost, "lost on the way")]
    remark = ", ".join(f"{units} {fate}" for units, fate in fates if units)
    return (
        _units(line.quantity, name_of(line)),
        remark,
        money.show(line.quantity * line.unit_price, currency),
    )


def _payments(order: Order) -> breakdown.Terms:
    """A refund that awaits approval may yet be declined, so neither it nor its credit is shown."""
    back, undecided = dict.fromkeys([*_REFUNDS.values(), "Taken back by your bank"], 0), 0
    for refund in order.refunds:
        if refund.awaits_approval:
            undecided += 0 if refund.excess else refund.amount
        elif refund.counts:
            back["Taken back by your bank" if refund.chargeback else _REFUNDS[refund.status]] += refund.amount
    taken_off = max(order.credited - undecided, 0) + order.written_off
    carried = sum(payment.amount for payment in order.payments if payment.method == "carried" and not payment.voided)
    terms = [("Taken off the price", -taken_off), ("Moved from an earlier order", carried)]
    terms += [("Paid", order.paid - carried), *back.items()]
    terms += [("Still to be refunded", order.owed), ("Left to pay", order.due if order.paid or taken_off else 0)]
    return [(label, amount) for label, amount in terms if amount]


def _shown(order: Order, terms: breakdown.Terms) -> list[tuple[str, str]]:
    return [(label, money.show_signed(amount, order.currency)) for label, amount in terms]
