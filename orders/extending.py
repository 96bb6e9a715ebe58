"""What a user's app imports, in its `order_rules.py`, to add guards and effects to the order's commands.

Each function runs under the order's lock, and may run again after a rollback. So it only reads the order, and leaves
anything outside the database to a `Job`.
"""

from collections.abc import Callable
from typing import TypeVar

from actors import Effects, Event, Message, Refused
from orders.messages import OrderMessage
from orders.models import Order
from orders.rules import additions
from orders.rules.additions import PlaceHold

__all__ = ["Order", "PlaceHold", "after", "check", "guard"]

C = TypeVar("C", bound=OrderMessage)
M = TypeVar("M", bound=OrderMessage | Event)
Guard = Callable[[Order], bool]


def guard(command: type[OrderMessage], refusal: type[Refused]) -> Callable[[Guard], Guard]:
    """Refuse the command unless the function gives True. It then has no button, and is not among the `actions`."""
    _must_be_refusable(command)

    def add(allows: Guard) -> Guard:
        additions.added.guards.setdefault(command, []).append((allows, refusal))
        return allows

    return add


def check(command: type[C]) -> Callable[[Callable[[Order, C], None]], Callable[[Order, C], None]]:
    """For a guard that needs the command's values. The function raises a `Refused` to turn it down."""
    _must_be_refusable(command)

    def add(function: Callable[[Order, C], None]) -> Callable[[Order, C], None]:
        additions.added.checks.setdefault(command, []).append(function)
        return function

    return add


def after(cause: type[M]) -> Callable[[Callable[[Order, M], Effects]], Callable[[Order, M], Effects]]:
    """Add the function's effects to a command or fact that has changed the order, or to any that publishes an event."""
    if not (isinstance(cause, type) and issubclass(cause, OrderMessage | Event)):
        raise TypeError(f"{cause!r} is not a class from orders.messages, orders.facts or orders.events.")

    def add(function: Callable[[Order, M], Effects]) -> Callable[[Order, M], Effects]:
        additions.added.reactions.setdefault(cause, []).append(function)
        return function

    return add


def _must_be_refusable(command: type[Message]) -> None:
    if not (isinstance(command, type) and issubclass(command, OrderMessage) and additions.can_be_refused(command)):
        raise TypeError(f"{command!r} is not a command from orders.messages. Facts and timers are never refused.")
