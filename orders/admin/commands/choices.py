"""Which of an order's rows a command is offered for, and what its form calls them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from actors import CHILD_IDS, Message
from orders import money
from orders.admin.commands.declared import Input, explain, inputs_of, label
from orders.models import Order, Payment, Refund, Reordering, Return
from orders.rules import additions, open_returns
from orders.rules.money import carrying, cash

Choices = list[tuple[Any, str]]

_OFFERED: dict[str, Callable[[Any], bool]] = {
    "holds": lambda hold: hold.released_at is None,
    "payments": lambda payment: not payment.voided,
    "refunds": lambda refund: refund.awaits_staff and not refund.awaits_approval,
    "shipments": lambda shipment: shipment.is_open,
    "returns": lambda one: one.is_open and any(line.claimed for line in one.lines),
}
#: For the commands that are about other rows than those.
_OFFERED_TO: dict[str, Callable[[Any], bool]] = {
    "explain_refund": lambda refund: refund.unexplained > 0,
    "approve_refund": attrgetter("awaits_approval"),
    "decline_refund": attrgetter("awaits_approval"),
    "approve_return": lambda one: one.status == Return.Status.REQUESTED,
    "withdraw_return": lambda one: one.awaited > 0,
    "receive_items": lambda one: one.awaited > 0,
    "refund_return": lambda one: one.is_open and one.to_settle > 0,
}
_NONE_LEFT = {
    "void_payment": "A payment that a provider took, or that is partly paid back, can only be refunded. "
    "One from an earlier order is voided there.",
    "confirm_refund": "The refund has to be approved first.",
    "fail_refund": "The refund has not been approved yet.",
}
#: The units that a command can take although no return has them.
_GOODS_FOR = {"replace": open_returns.replaceable, "exchange": open_returns.exchangeable}
_payment_of = attrgetter("payment")
_NAMES: dict[str, Callable[[Any, str], str]] = {
    "holds": lambda hold, currency: f"{hold.reason[:80]} ({hold.owner})",
    "payments": lambda payment, currency: f"{money.show(payment.amount, currency)}, {_way(payment)}",
    "refunds": lambda refund, currency: f"{money.show(refund.amount, currency)}: {refund.reason[:80]}",
    "returns": lambda one, currency: f"Return {one.id % CHILD_IDS}, for {one.wish} ({one.status})",
    "shipments": lambda parcel, currency: f"{parcel.carrier} {parcel.tracking_number or 'without tracking number'}",
}


def why_not(order: Order, message: type[Message]) -> str:
    """Why the command cannot work now, whatever is typed."""
    if blocker := Order.actor_type.blocker(order, message) or additions.blocker(order, message):
        return explain(blocker)
    name = message.stored_name
    for input in inputs_of(message):
        children = input.children if input.required else None
        if children and not any(offers(order, name, children, child) for child in getattr(order, children)):
            return _NONE_LEFT.get(name) or f"It has no {label(input.name).lower()} that this applies to."
    if name in _GOODS_FOR and not _has_goods(order, _GOODS_FOR[name](order)):
        return "No goods are left that this applies to."
    return _ordered_again(order) if name == "reorder" else ""


def _has_goods(order: Order, outside_returns: open_returns.Limit) -> bool:
    return open_returns.units(order, "claimed").total() > 0 or any(map(outside_returns, order.lines))


def _ordered_again(order: Order) -> str:
    """It takes a query, so it is no guard: those run for every order that the API shows."""
    link = Reordering.objects.filter(tenant=order.tenant, original=order.key).order_by("version").last()
    return f"It has been ordered again, as {link.successor}." if link else ""


def _can_be_voided(order: Order, payment: Payment) -> bool:
    refunds = order.refunds.where(_payment_of, payment.id)
    paid_back = any(one.counts and not one.awaits_staff and one.status != Refund.Status.CARRIED for one in refunds)
    return not (payment.voided or payment.confirmed or paid_back or carrying.origin_of(order, payment))


def offers(order: Order, command: str, children: str, child: Any) -> bool:
    if command == "void_payment":
        return _can_be_voided(order, child)
    offered = _OFFERED_TO.get(command) or _OFFERED.get(children)
    return offered is None or offered(child)


def of(order: Order, command: str, input: Input) -> Choices:
    if input.is_refund_route:
        return _refund_routes(order)
    if not (children := input.children):
        return []
    offered = [child for child in getattr(order, children) if offers(order, command, children, child)]
    name = _NAMES.get(children)
    return [(child.id, name(child, order.currency).strip() if name else str(child)) for child in offered]


def _refund_routes(order: Order) -> Choices:
    taken = cash.refunded_by_payment(order)
    left = [(payment, cash.unrefunded(order, payment, taken)) for payment in reversed(order.payments)]
    return [(one.id, f"{money.show(most, order.currency)} left of {_way(one)}") for one, most in left if most]


def _way(payment: Payment) -> str:
    return f"{label(payment.way_back).lower()} {payment.reference[:80]}".rstrip()
