"""Whose turn it is when there are too few units: the older order's. These read the orders without locking them.

A handler asks only while its SKU is awaited or short, so that nobody can slip in before the worker has acted.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from actors.models import DeadLetter, OutboxJob
from orders.jobs import AllocateStock
from orders.models.handover import WITH_WAREHOUSE, Handover
from orders.models.parts import Line
from orders.models.record import OrderRecord as Order
from orders.models.stock import Stock
from orders.rules.stock import places
from orders.status import ACCEPTED, AWAITING_PAYMENT, PAID

_OLDEST_FIRST = "order__created_at", "order_id"


class Holder(NamedTuple):
    order: int
    units: int


def waiting(tenant: str) -> QuerySet[Line]:
    return Line.objects.filter(awaited__gt=0, order__tenant=tenant).order_by(*_OLDEST_FIRST)


def holding(tenant: str, sku: str) -> QuerySet[Line]:
    states = AWAITING_PAYMENT, ACCEPTED, PAID
    lines = Line.objects.filter(order__tenant=tenant, order__status__in=states, sku=sku, reserved__gt=0)
    return lines.order_by(*_OLDEST_FIRST)


def allocations(tenant: str) -> QuerySet[OutboxJob]:
    return OutboxJob.objects.filter(tenant=tenant, destination=AllocateStock([]).destination)


def _worker_has_acted(tenant: str) -> bool:
    """Whatever could fill a waiting order brings a job. So without one, the queue need not be read, however long."""
    parked = DeadLetter.objects.filter(tenant=tenant, name=AllocateStock.stored_name)
    return not allocations(tenant).values("id").union(parked.values("id"), all=True).exists()


def to_serve(tenant: str, lines: QuerySet[Line] | None = None) -> Iterator[tuple[int, Counter[str]]]:
    """The waiting orders that what is free would fill, with their units. One that needs more blocks no other."""
    free = Stock.objects.filter(tenant=tenant, key=OuterRef("sku")).values(units=F("on_hand") - F("reserved"))
    # One pass, since a join of the queue with itself is planned badly just when the queue has suddenly grown.
    queue = (waiting(tenant) if lines is None else lines).annotate(free=Subquery(free))
    left: dict[str, int] = {}
    for order, rows in groupby(queue.values_list("order_id", "sku", "awaited", "free"), key=lambda row: row[0]):
        wanted: Counter[str] = Counter()
        for _, sku, units, available in rows:
            wanted[sku] += units
            left.setdefault(sku, available)
        if all(units <= left[sku] for sku, units in wanted.items()):
            left.update({sku: left[sku] - units for sku, units in wanted.items()})
            yield order, wanted


def promised(order: Order, *, waits: bool) -> Mapping[str, int]:
    """The free units that are due to orders ahead of this one. All that wait are ahead of one that does not."""
    if _worker_has_acted(order.tenant):
        return {}
    lines = waiting(order.tenant).exclude(order=order.id)
    if waits:
        as_old = Q(order__created_at=order.created_at, order__lt=order.id)
        lines = lines.filter(Q(order__created_at__lt=order.created_at) | as_old)
    due: Counter[str] = Counter()
    for _, units in to_serve(order.tenant, lines):
        due.update(units)
    return due


def holders(stock: Stock, location: int) -> list[Holder]:
    """The orders that have reserved there, by their right to the units: those in hand there, and then by age."""
    in_hand = Handover.objects.filter(order=OuterRef("order"), location=location, status__in=WITH_WAREHOUSE)
    lines = holding(stock.tenant, stock.key).order_by(Exists(in_hand).desc(), *_OLDEST_FIRST)
    units: Counter[int] = Counter()
    for line in lines.values_list("order_id", "reserved", "reserved_at", named=True):
        units[line.order_id] += places.reservation(line).get(location, 0)  # type: ignore[arg-type]
    return [Holder(order, count) for order, count in units.items() if count]


def left_out(queue: list[Holder], units: int) -> list[Holder]:
    """Those that get nothing if so many units are handed out in turn."""
    out = []
    for holder in queue:
        if holder.units <= units:
            units -= holder.units
        else:
            out.append(holder)
    return out
