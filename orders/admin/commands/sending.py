"""Sends a command from a page: once, and only if the order still is what that page showed."""

from itertools import takewhile
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.http import HttpRequest
from django.utils.text import get_text_list

from actors import Command, Message, Outcome, StaleVersion, execute
from actors.models import OutboxJob
from orders.admin.access import signature
from orders.admin.commands import narration
from orders.admin.commands.narration import Deed
from orders.admin.wording import counted
from orders.jobs import SendMail
from orders.models import Order, Status, Stock
from orders.services import queries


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


def _addressed(request: HttpRequest, order: Order) -> dict[str, Any]:
    return {"tenant": order.tenant, "id": order.id, **signature(request)}


def rehearse(request: HttpRequest, order: Order, message: Message) -> str:
    """Say what the message would do, by sending it in a transaction that is rolled back. Raises its refusal."""
    with transaction.atomic():
        shelf, last_job = _on_hand(order), OutboxJob.objects.aggregate(id=Max("id"))["id"] or 0
        (outcome,) = execute([Command(Order, message, **_addressed(request, order))], wait=1)
        outcome.check()
        (after,) = queries.orders_by_id(order.tenant, [order.id])
        deeds = [deed for step in reversed(narration.steps(after, after=order.version)) for deed in step.deeds]
        if (restocked := _on_hand(order) - shelf) > 0:
            deeds.append(Deed("put", f"{counted(restocked, 'unit')} back in stock"))
        if after.status != order.status:
            deeds.append(Deed("move", f"the order to {Status(after.status).label}"))
        mails = OutboxJob.objects.filter(id__gt=last_job, name=SendMail.stored_name, tenant=order.tenant, key=order.key)
        silenced = order.shop.mail_settings.filter(enabled=False).values_list("kind", flat=True)
        if mails.exclude(body__kind__in=list(silenced)).exists():
            deeds.append(Deed("e-mail", "the customer"))
        transaction.set_rollback(True)
    if deeds:
        return f"This {get_text_list([deed.present for deed in deeds], 'and')}."
    return "This goes on the order's timeline." if after.version > order.version else "This changes nothing."


def _on_hand(order: Order) -> int:
    shelf = Stock.objects.filter(tenant=order.tenant, key__in={line.sku for line in order.lines})
    return sum(shelf.values_list("on_hand", flat=True))
