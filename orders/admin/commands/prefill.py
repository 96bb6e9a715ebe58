"""What a form asks for and starts with. These are guesses to save typing: the handlers alone decide what is allowed."""

from collections.abc import Callable
from datetime import timedelta
from operator import attrgetter
from typing import Any

from orders.admin.commands import choices
from orders.admin.commands.declared import Input
from orders.models import Order
from orders.rules import open_returns

_VALUES: dict[tuple[str, str], Callable[[Order], Any]] = {
    ("pay", "amount"): lambda order: order.due,
    ("record_payment", "amount"): lambda order: order.due or None,
    ("record_payment", "method"): lambda order: order.payment_method,
    ("refund", "amount"): lambda order: order.owed or None,
    ("extend_deadline", "deadline_at"): lambda order: order.deadline_at and order.deadline_at + timedelta(days=7),
    ("reorder", "reference"): lambda order: f"{order.key}-2",
    ("edit_address", "shipping_address"): lambda order: order.customer.shipping_address,
    ("edit_address", "billing_address"): lambda order: order.customer.billing_address,
    ("edit_address", "name"): lambda order: order.customer.name,
    ("edit_address", "email"): lambda order: order.customer.email,
    ("ship", "carrier"): lambda order: order.shipments[-1].carrier if order.shipments else None,
}
#: For a command that takes units of lines: the count to show beside each, its heading, and whether to start from it.
_UNITS: dict[str, tuple[str | Callable[[Order], open_returns.Limit], str, bool]] = {
    "ship": ("to_ship", "Left to ship", True),
    "move_reservation": ("to_ship", "Left to ship", False),
    "refund": ("refundable", "Not refunded", False),
    "credit": ("refundable", "Not credited", False),
    "explain_refund": ("refundable", "Not credited", False),
    "receive_return": ("out", "With the customer", False),
    "request_return": (open_returns.returnable, "Can come back", False),
    "receive_items": (open_returns.awaited, "Awaited", False),
    "replace": (open_returns.replaceable, "In no return", False),
    "exchange": (open_returns.exchangeable, "Back, and in no return", False),
    "edit_lines": ("refundable", "On the order", True),
}
#: Their forms start from the order's own values, and send only those that are changed.
_EDITS = ("edit_address", "edit_lines")
#: A message has the fields of its bases first, which is not the order in which staff think of them.
_PLACES = {"return_id": -2, "items": -1}


def is_edit(command: str) -> bool:
    return command in _EDITS


def asked(order: Order, command: str, inputs: list[Input]) -> list[Input]:
    """Without those that leave this order nothing to choose. Where a refund goes is seldom chosen, so it is last."""

    def matters(input: Input) -> bool:
        if input.is_refund_route:
            return len(choices.of(order, command, input)) > 1
        if input.name == "shipping" and input.default is False:
            return order.shipping_amount > 0 and not order.shipping_credited
        if input.name == "further_boxes":
            return False  # Staff have a button for each.
        if input.children == "returns" and not input.required:
            return bool(choices.of(order, command, input))
        return input.name != "missing" or any(one.awaited for one in order.returns)

    return sorted(filter(matters, inputs), key=lambda input: (input.is_refund_route, _PLACES.get(input.name, 0)))


def guesses(command: str, input: Input) -> bool:
    return (command, input.name) in _VALUES or (input.required and bool(input.children))


def value(order: Order, command: str, input: Input) -> Any:
    """None where there is no good guess."""
    only_a_return = input.children == "returns" and not any(map(units(order, command)[0], order.lines))
    if input.children and (input.required or only_a_return):
        offered = choices.of(order, command, input)
        return offered[0][0] if len(offered) == 1 else None
    guess = _VALUES.get((command, input.name))
    return guess(order) if guess else None


def units(order: Order, command: str) -> tuple[open_returns.Limit, str, bool]:
    count, heading, prefilled = _UNITS.get(command, ("quantity", "Ordered", False))
    return attrgetter(count) if isinstance(count, str) else count(order), heading, prefilled
