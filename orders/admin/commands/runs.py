"""Carries out bulk commands.

A run starts as a list of orders. Each chunk of it is rehearsed, staff confirm the sum of that, and then each order
gets what was forecast for it or nothing. A chunk commits with its results, so a crash neither repeats nor loses one.
"""

from collections import Counter
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.text import capfirst, get_text_list

from actors import Command, Refused, execute
from orders.admin.commands import consequences, sharing
from orders.admin.commands.confirming import seal_of
from orders.admin.commands.consequences import Consequences, Watch
from orders.admin.commands.declared import explain
from orders.models import Order, Shop
from orders.models.bulk import BulkChunk, BulkResult, BulkRun
from orders.services import cautions, queries

CHUNK = 200
KEPT = timedelta(days=7)
KEPT_UNCONFIRMED = timedelta(hours=8)
_CHANGED = "It has changed since the run was confirmed, and would not have got what was announced."

#: What the command comes to for each order by its id, or why it is refused.
Fates = dict[int, Consequences | str]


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
def rehearse_with(run: BulkRun, values: dict[str, Any]) -> None:
    """Have the forecast made afresh. It locks the chunks before the run, as `work` does."""
    run.chunks.update(forecasts=None)
    if not BulkRun.objects.filter(id=run.id, confirmed=False).update(values=values, forecast={}, rehearsed=0):
        transaction.set_rollback(True)


def seal(run: BulkRun) -> str:
    return seal_of(run.total, run.forecast, sharing.decisive(run.command, run.values or {}))


@transaction.atomic
def confirm(run: BulkRun, values: dict[str, Any], shown: str) -> bool:
    """False if the forecast is not the one that was shown, or was made for other values."""
    run.refresh_from_db(from_queryset=BulkRun.objects.select_for_update(no_key=True))
    if run.confirmed:
        return True
    same = sharing.decisive(run.command, values) == sharing.decisive(run.command, run.values or {})
    if not (same and run.is_rehearsed and shown == seal(run)):
        return False
    run.confirmed, run.values, run.started_at = True, values, timezone.now()
    run.save()
    return True


@transaction.atomic
def stop(run: BulkRun) -> None:
    """It waits for the chunk in hand, and leaves the rest alone."""
    run.chunks.all().delete()
    _end_if_done(run)


def waiting_chunks() -> QuerySet[BulkChunk]:
    to_rehearse = Q(forecasts__isnull=True, run__values__isnull=False)
    return BulkChunk.objects.filter(Q(run__confirmed=True) | to_rehearse, run__command__in=list(sharing.possible()))


@transaction.atomic
def work(run: BulkRun | None = None) -> int:
    """Rehearse or send one chunk, of the newest run first so that a long one holds up no other. Returns its size."""
    waiting = waiting_chunks().filter(run=run) if run else waiting_chunks()
    chunk = waiting.select_for_update(skip_locked=True, of=["self"]).order_by("-run_id", "id").first()
    if chunk is None:
        return 0
    step = _send if chunk.run.confirmed else _rehearse
    fates: Fates = {}
    for portion in queries.portions(queries.places_of(chunk.orders)):
        fates |= step(chunk, queries.orders_at(portion))
    (_keep_results if chunk.run.confirmed else _keep_forecasts)(chunk, fates)
    return len(chunk.orders)


def _rehearse(chunk: BulkChunk, orders: list[Order]) -> Fates:
    with transaction.atomic():
        fates = _try(chunk, orders)
        transaction.set_rollback(True)
    return fates


def _keep_forecasts(chunk: BulkChunk, fates: Fates) -> None:
    chunk.forecasts = fates
    chunk.save(update_fields=["forecasts"])
    run = BulkRun.objects.select_for_update(no_key=True).get(id=chunk.run_id)
    sums = Counter[str](run.forecast or {})
    for fate in fates.values():
        sums.update(["refused"] if isinstance(fate, str) else {k: n for k, n in fate.items() if k != "about"})
    run.forecast, run.rehearsed = sums, run.rehearsed + len(chunk.orders)
    run.save(update_fields=["forecast", "rehearsed"])


def _send(chunk: BulkChunk, orders: list[Order]) -> Fates:
    """If some orders turn out otherwise than forecast, all is undone and the others are sent without them."""
    forecasts = chunk.forecast_by_order
    left_out: Fates = {order.id: why for order in orders if isinstance(why := forecasts.get(order.id), str)}
    while True:
        with transaction.atomic():
            fates = _try(chunk, [order for order in orders if order.id not in left_out])
            changed = [
                id for id, fate in fates.items() if not isinstance(fate, str) and fate != forecasts.get(id, fate)
            ]
            if not changed:
                return fates | left_out
            transaction.set_rollback(True)
        left_out |= dict.fromkeys(changed, _CHANGED)


def _keep_results(chunk: BulkChunk, fates: Fates) -> None:
    BulkResult.objects.bulk_create(
        BulkResult(run=chunk.run, order_id=id, refused=isinstance(fate, str), reason=_what_happened(fate))
        for id, fate in sorted(fates.items())
    )
    refused = sum(isinstance(fate, str) for fate in fates.values())
    BulkChunk.objects.filter(id=chunk.id).delete()
    # This locks the run, so that of two workers with its last chunks the second sees that both are gone.
    counts = {"refused": F("refused") + refused, "succeeded": F("succeeded") + len(fates) - refused}
    BulkRun.objects.filter(id=chunk.run_id).update(**counts)
    _end_if_done(chunk.run)


def _what_happened(fate: Consequences | str) -> str:
    if isinstance(fate, str):
        return fate
    deeds = [deed.past for deed in (*consequences.money_moved(fate), *consequences.with_warehouses(fate))]
    return capfirst(f"{get_text_list(deeds, 'and')}.") if deeds else ""


def _end_if_done(run: BulkRun) -> None:
    if not run.chunks.exists():
        BulkRun.objects.filter(id=run.id, ended_at=None).update(values=None, ended_at=timezone.now())


def _try(chunk: BulkChunk, orders: list[Order]) -> Fates:
    run, shop, watch = chunk.run, Shop.objects.get(slug=chunk.tenant), Watch()
    cls, values = sharing.possible()[run.command], run.values or {}
    values = values if run.confirmed else sharing.any_texts(cls) | values
    commands: dict[Order, Command] = {}
    fates: Fates = {}
    for order in orders:
        try:
            message = sharing.message_for(order, shop, cls, values)
            commands[order] = Command(Order, message, tenant=shop.slug, id=order.id, by=run.by, user_id=run.user_id)
        except Refused as refusal:
            fates[order.id] = explain(refusal)
    for order, outcome in zip(commands, execute(list(commands.values())), strict=True):
        if outcome.error:
            fates[order.id] = explain(outcome.error)
    done = [order for order in commands if order.id not in fates]
    found = watch.between(done, queries.orders_by_id(shop.slug, [order.id for order in done]))
    # Releasing another hold than the one that was there comes to the same, and yet is not what was confirmed.
    return fates | {
        order.id: {**found[order.id], **_packed(order, found[order.id]), "about": sharing.row_meant(order, cls)}
        for order in done
    }


def _packed(before: Order, found: Consequences) -> Consequences:
    """A parcel is not the one that was confirmed once it has other units, or has lost its address."""
    if "parcel:" not in found:
        return {}
    return {"units": before.units_to_ship, "unaddressed": int(cautions.lacks_an_address(before))}


def prune() -> int:
    now = timezone.now()
    old = Q(ended_at__lt=now - KEPT) | Q(confirmed=False, started_at__lt=now - KEPT_UNCONFIRMED)
    return BulkRun.objects.filter(id__in=BulkRun.objects.filter(old).values("id")[:1]).delete()[0]
