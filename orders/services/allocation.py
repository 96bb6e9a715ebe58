"""Takes stock from the newest orders after a short count, and offers what is free to the oldest that wait."""

from django.db.models import Exists, F, OuterRef, QuerySet

from actors import Attempt, Command, Message, claimed_jobs, execute, once_per_claim
from orders.jobs import AllocateStock, ReserveNewStock
from orders.messages import Allocate, GiveWay
from orders.models import Line, Order, Stock
from orders.models.stock import counts_of
from orders.rules.stock import turns
from orders.services.queries import places_of, portions
from orders.status import TO_SHIP

_AT_ONCE = 200
#: Few enough that their shortages are ended within one job's lease.
_JOBS_AT_ONCE = 500


def allocate(tenant: str, skus: list[str]) -> None:
    """It reads without locks. Whatever changes afterwards brings a job of its own.

    It serves all of the shop's queue, or an order for two SKUs could overtake an older one for the other SKU.
    """
    for stock in Stock.objects.filter(tenant=tenant, key__in=skus, short__gt=0):
        _end_shortage(stock)
    _send(tenant, [order for order, _ in turns.to_serve(tenant)], Allocate())


def _end_shortage(stock: Stock) -> None:
    """One round is enough, unless the orders have changed since they were read."""
    version = None
    while stock.short and stock.version != version:
        version = stock.version
        for location, count in counts_of(stock).items():
            if count.short:
                _send(stock.tenant, _to_give_way(stock, location), GiveWay(stock.key, location))
        stock.refresh_from_db()


def _to_give_way(stock: Stock, location: int) -> list[int]:
    """Newest first, but a small order is not troubled if an older, larger one has to wait in any case."""
    count, queue = stock.at(location), turns.holders(stock, location)
    elsewhere = sum(other.available for other in counts_of(stock).values())
    missing, chosen = count.short, []
    for holder in dict.fromkeys(turns.left_out(queue, count.on_hand + elsewhere)[::-1] + queue[::-1]):
        if missing <= 0:
            break
        chosen.append(holder.order)
        missing -= holder.units
    return chosen


def queue_unreserved(tenant: str) -> None:
    """Orders that are to ship and have not reserved, as imported ones, do so or are held for stock.

    That waits until a whole file is in, since exports list the newest order first and the oldest must be served first.
    """
    _send(tenant, list(_unreserved(tenant).order_by("created_at", "id").values_list("id", flat=True)), Allocate())


@ReserveNewStock.runner
def reserve_new_stock(job: ReserveNewStock, attempt: Attempt) -> None:
    """It serves all of the shop's orders, to keep them in turn, so the jobs of other new SKUs find nothing to do."""
    if _unreserved(attempt.tenant, sku=job.sku).exists():
        queue_unreserved(attempt.tenant)


def _unreserved(tenant: str, **line: str) -> QuerySet[Order]:
    tracked = Stock.objects.filter(tenant=tenant, key=OuterRef("sku"))
    lacking = Line.objects.filter(Exists(tracked), order=OuterRef("id"), requires_shipping=True, **line)
    lacking = lacking.filter(quantity__gt=F("shipped") + F("cancelled") + F("reserved") + F("awaited"))
    return Order.objects.filter(Exists(lacking), tenant=tenant, status__in=TO_SHIP)


def _send(tenant: str, ids: list[int], message: Message) -> None:
    for start in range(0, len(ids), _AT_ONCE):
        for portion in portions(places_of(ids[start : start + _AT_ONCE])):
            commands = [Command(Order, message, tenant=tenant, id=place.id, by="stock") for place in portion]
            for outcome in execute(commands):
                outcome.check()


@once_per_claim
def _seen_to() -> set[str]:
    return set()


@AllocateStock.runner
def run(job: AllocateStock, attempt: Attempt) -> None:
    """One pass over the queue also does the work of the jobs that were waiting when it began.

    A stock file brings a job for each SKU, and a short count one for each order that gives way.
    """
    if _seen_to().issuperset(job.skus):
        return
    unclaimed = turns.allocations(attempt.tenant).filter(leased_until=None)
    others = dict(unclaimed.order_by("run_at").values_list("id", "body__skus")[:_JOBS_AT_ONCE])
    skus = set(job.skus).union(*(one.skus for one in claimed_jobs(AllocateStock)), *others.values())
    allocate(attempt.tenant, list(skus))
    unclaimed.filter(id__in=list(others)).delete()
    _seen_to().update(skus)
