"""Carries out bulk commands. A chunk commits with its results, so a crash neither repeats nor loses an order."""

from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.text import capfirst, get_text_list
from msgspec import inspect

from actors import Command, Invalid, Message, Refused, execute
from orders import validation
from orders.admin.commands import narration, prefill
from orders.admin.commands.declared import Input, explain, inputs_of
from orders.models import Entry, Order, Shop
from orders.models.bulk import BulkChunk, BulkResult, BulkRun
from orders.services import queries

CHUNK = 200
KEPT = timedelta(days=7)
#: One value of these cannot be right for several orders.
_PARTICULAR = {"reference", "tracking_number", "payment_id", "provider", "customer", "name", "email"}


def shared_inputs(message: type[Message]) -> list[Input]:
    """What staff type once for all of the orders."""
    inputs = inputs_of(message)
    return [i for i in inputs if not (i.is_money or i.children or i.members or i.name in _PARTICULAR)]


def _guessed_inputs(message: type[Message]) -> list[Input]:
    shared = shared_inputs(message)
    return [input for input in inputs_of(message) if input.required and input not in shared]


@cache
def fitting() -> dict[str, type[Message]]:
    """The commands that need nothing but shared values and what each order can tell, such as its only hold."""
    return {
        name: message
        for name, message in Order.actor_type.commands.items()
        if all(prefill.guesses(name, input) and input.name not in _PARTICULAR for input in _guessed_inputs(message))
        and (shared_inputs(message) or _guessed_inputs(message) or not inputs_of(message))
    }


@transaction.atomic
def start(token: str, orders: dict[str, QuerySet[Order]], **fields: Any) -> BulkRun:
    """Write down which orders of each shop are meant, as of now."""
    run, created = BulkRun.objects.get_or_create(token=token, defaults=fields | {"tenants": []})
    if created:
        for tenant, chosen in orders.items():
            ids = iter(chosen.order_by("id").values_list("id", flat=True).iterator(50 * CHUNK))
            while many := list(islice(ids, 50 * CHUNK)):
                chunks = (many[at : at + CHUNK] for at in range(0, len(many), CHUNK))
                BulkChunk.objects.bulk_create(BulkChunk(run=run, tenant=tenant, orders=chunk) for chunk in chunks)
                run.total, run.tenants = run.total + len(many), sorted({*run.tenants, tenant})
        run.save()
        _end_if_done(run)
    return run


@transaction.atomic
def stop(run: BulkRun) -> None:
    """It waits for the chunk in hand, and leaves the rest alone."""
    run.chunks.all().delete()
    _end_if_done(run)


def waiting_chunks() -> QuerySet[BulkChunk]:
    return BulkChunk.objects.filter(run__command__in=list(fitting()))


@transaction.atomic
def work(run: BulkRun | None = None) -> int:
    """Send one chunk, of the newest run first so that a long one holds up no other. Returns how many orders."""
    waiting = waiting_chunks().filter(run=run) if run else waiting_chunks()
    chunk = waiting.select_for_update(skip_locked=True, of=["self"]).order_by("-run_id", "id").first()
    if chunk is None:
        return 0
    portions = queries.portions(queries.places_of(chunk.orders))
    results = [result for portion in portions for result in _send(chunk, queries.orders_at(portion))]
    BulkResult.objects.bulk_create(results)
    refused = sum(result.refused for result in results)
    chunk.delete()
    # This locks the run, so that of two workers with its last chunks the second sees that both are gone.
    counts = {"refused": F("refused") + refused, "succeeded": F("succeeded") + len(results) - refused}
    BulkRun.objects.filter(id=chunk.run_id).update(**counts)
    _end_if_done(chunk.run)
    return len(results)


def _end_if_done(run: BulkRun) -> None:
    if not run.chunks.exists():
        BulkRun.objects.filter(id=run.id, ended_at=None).update(values=None, ended_at=timezone.now())


def _send(chunk: BulkChunk, orders: list[Order]) -> list[BulkResult]:
    run, shop = chunk.run, Shop.objects.get(slug=chunk.tenant)
    commands, errors = {}, {}
    for order in orders:
        try:
            message = message_for(order, shop, fitting()[run.command], run.values or {})
            commands[order] = Command(Order, message, tenant=shop.slug, id=order.id, by=run.by, user_id=run.user_id)
        except Refused as refusal:
            errors[order] = explain(refusal)
    added = Q(order__in=[])
    for order, outcome in zip(commands, execute(list(commands.values())), strict=True):
        if outcome.error:
            errors[order] = explain(outcome.error)
        else:
            added |= Q(order=order.id, version__gt=order.version, version__lte=outcome.version)
    sums = narration.sums_by("order", Entry.objects.filter(added))

    def said(order: Order) -> str:
        deeds = [deed.past for deed in narration.entered(sums[order.id], order.currency)]
        return errors.get(order) or capfirst(f"{get_text_list(deeds, 'and')}." if deeds else "")

    return [BulkResult(run=run, order_id=order.id, refused=order in errors, reason=said(order)) for order in orders]


def message_for(order: Order, shop: Shop, cls: type[Message], typed: dict[str, Any]) -> Message:
    values = dict(typed)
    for input in inputs_of(cls):
        if isinstance(input.type, inspect.DateTimeType) and input.name in values:
            values[input.name] = datetime.fromisoformat(values[input.name]).replace(tzinfo=shop.zone).isoformat()
    for input in _guessed_inputs(cls):
        values[input.name] = prefill.value(order, cls.stored_name, input)
        if values[input.name] is None:
            unclear = Invalid(f"It is not clear which {input.name} is meant. Choose it on the order's page.")
            raise Order.actor_type.blocker(order, cls) or unclear
    message: Message = validation.validated(cls, values)
    return message


def prune() -> int:
    oldest = BulkRun.objects.filter(ended_at__lt=timezone.now() - KEPT).values("id")[:1]
    return BulkRun.objects.filter(id__in=oldest).delete()[0]
