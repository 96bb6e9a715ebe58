"""What a form offers and starts with. These are guesses to save typing: the handlers alone decide what is allowed."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from orders import money
from orders.admin.declared import Input
from orders.models import Order

_OFFERED: dict[str, Callable[[Any], bool]] = {
    "holds": lambda hold: hold.released_at is None,
    "payments": lambda payment: not payment.voided,
    "refunds": lambda refund: refund.awaits_staff,
    "shipments": lambda shipment: shipment.is_open,
}
_NAMES: dict[str, Callable[[Any, str], str]] = {
    "holds": lambda hold, currency: f"{hold.reason[:80]} ({hold.owner})",
    "payments": lambda payment, currency: f"{money.show(payment.amount, currency)} {payment.reference}",
    "refunds": lambda refund, currency: f"{money.show(refund.amount, currency)}: {refund.reason[:80]}",
    "shipments": lambda parcel, currency: f"{parcel.carrier} {parcel.tracking_number or 'without tracking number'}",
}
_VALUES: dict[tuple[str, str], Callable[[Order], Any]] = {
    ("pay", "amount"): lambda order: order.due,
    ("record_payment", "amount"): lambda order: order.due or None,
    ("record_payment", "method"): lambda order: order.payment_method,
    ("refund", "amount"): lambda order: order.owed or None,
    ("extend_deadline", "deadline_at"): lambda order: order.deadline_at and order.deadline_at + timedelta(days=7),
    ("reorder", "reference"): lambda order: f"{order.key}-2",
    ("edit_address", "shipping_address"): lambda order: order.customer.shipping_address,
    ("edit_address", "name"): lambda order: order.customer.name,
    ("edit_address", "email"): lambda order: order.customer.email,
    ("ship", "carrier"): lambda order: order.shipments[-1].carrier if order.shipments else None,
}
#: For a command that takes units of lines: the count to show beside each, its heading, and whether to start from it.
_UNITS = {
    "ship": ("to_ship", "Left to ship", True),
    "refund": ("refundable", "Not refunded", False),
    "receive_return": ("out", "With the customer", False),
    "edit_lines": ("quantity", "Ordered", True),
}


def offers(children: str, child: Any) -> bool:
    return children not in _OFFERED or _OFFERED[children](child)


def choices(order: Order, children: str) -> list[tuple[int, str]]:
    offered, name = [child for child in getattr(order, children) if offers(children, child)], _NAMES.get(children)
    return [(child.id, name(child, order.currency).strip() if name else str(child)) for child in offered]


def guesses(command: str, input: Input) -> bool:
    return (command, input.name) in _VALUES or (input.required and bool(input.children))


def value(order: Order, command: str, input: Input) -> Any:
    """None where there is no good guess."""
    if input.children and input.required:
        offered = choices(order, input.children)
        return offered[0][0] if len(offered) == 1 else None
    guess = _VALUES.get((command, input.name))
    return guess(order) if guess else None


def units(command: str) -> tuple[str, str, bool]:
    return _UNITS.get(command, ("quantity", "Ordered", False))
