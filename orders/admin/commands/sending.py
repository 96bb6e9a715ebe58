"""Sends a command from a page: once, and only if the order still is what that page showed."""

from itertools import takewhile
from typing import Any

from django.http import HttpRequest

from actors import Command, Message, Outcome, StaleVersion, execute
from orders.admin.access import signature
from orders.admin.commands import confirming
from orders.admin.commands.confirming import Announcement
from orders.models import Order


def is_quiet(command: str) -> bool:
    return bool(getattr(Order.actor_type.messages.get(command), "quiet", False))


def as_good_as(order: Order, seen: int) -> int:
    """The last version that only quiet messages separate from the one that was seen."""
    later = Order.history.filter(id=order.id, version__gt=seen).order_by("version")
    return seen + len(list(takewhile(is_quiet, later.values_list("history_command", flat=True))))


def send(request: HttpRequest, order: Order, message: Message, seen: int, key: str) -> Outcome:
    """Both halves of a double click arrive at the same version, and so at the same idempotency key."""
    version = None if is_quiet(message.stored_name) else as_good_as(order, seen)
    while True:
        command = _addressed(request, order)
        (outcome,) = execute([Command(Order, message, **command, version=version, idempotency_key=f"{key}:{version}")])
        if not isinstance(outcome.error, StaleVersion):
            return outcome
        # A quiet message may have come in between, which is no reason to refuse.
        tried, version = version, as_good_as(order, seen)
        if version == tried:
            return outcome


def send_as_confirmed(request: HttpRequest, order: Order, message: Message, seen: int, key: str) -> None:
    """Raises `Unconfirmed` if it would do anything but what the page announced, or else its refusal."""
    if is_quiet(message.stored_name):
        send(request, order, message, seen, key).check()
    else:
        confirming.carry_out(order, lambda: send(request, order, message, seen, key), request.POST.get("seal", ""))


def _addressed(request: HttpRequest, order: Order) -> dict[str, Any]:
    return {"tenant": order.tenant, "id": order.id, **signature(request)}


def rehearse(request: HttpRequest, order: Order, message: Message) -> Announcement:
    """Raises the message's refusal."""
    command = Command(Order, message, **_addressed(request, order))
    return confirming.rehearse(order, lambda: execute([command], wait=1)[0])
