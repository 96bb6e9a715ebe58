"""Which of an order's rows a command is offered for, and what its form calls them."""

from collections.abc import Callable
from typing import Any

from orders import money
from orders.admin.commands.declared import Input, label
from orders.models import Order, Payment
from orders.rules.money import cash

Choices = list[tuple[Any, str]]

_OFFERED: dict[str, Callable[[Any], bool]] = {
    "holds": lambda hold: hold.released_at is None,
    "payments": lambda payment: not payment.voided,
    "refunds": lambda refund: refund.awaits_staff,
    "shipments": lambda shipment: shipment.is_open,
}
#: For the commands that are about other rows than those.
_OFFERED_TO: dict[str, Callable[[Any], bool]] = {"explain_refund": lambda refund: refund.unexplained > 0}
_NAMES: dict[str, Callable[[Any, str], str]] = {
    "holds": lambda hold, currency: f"{hold.reason[:80]} ({hold.owner})",
    "payments": lambda payment, currency: f"{money.show(payment.amount, currency)}, {_way(payment)}",
    "refunds": lambda refund, currency: f"{money.show(refund.amount, currency)}: {refund.reason[:80]}",
    "shipments": lambda parcel, currency: f"{parcel.carrier} {parcel.tracking_number or 'without tracking number'}",
}


def offers(command: str, children: str, child: Any) -> bool:
    offered = _OFFERED_TO.get(command) or _OFFERED.get(children)
    return offered is None or offered(child)


def of(order: Order, command: str, input: Input) -> Choices:
    if input.is_refund_route:
        return _refund_routes(order)
    if not (children := input.children):
        return []
    offered = [child for child in getattr(order, children) if offers(command, children, child)]
    name = _NAMES.get(children)
    return [(child.id, name(child, order.currency).strip() if name else str(child)) for child in offered]


def _refund_routes(order: Order) -> Choices:
    taken = cash.refunded_by_payment(order)
    left = [(payment, cash.unrefunded(order, payment, taken)) for payment in reversed(order.payments)]
    return [(one.id, f"{money.show(most, order.currency)} left of {_way(one)}") for one, most in left if most]


def _way(payment: Payment) -> str:
    return f"{label(payment.method).lower()} {payment.reference[:80]}".rstrip()
