"""Offers stock that has come free to the orders that are held for it, oldest first."""

from django.db.models import Exists, F, OuterRef, Subquery

from actors import Attempt, Command, execute
from orders.jobs import AllocateStock
from orders.messages import Allocate
from orders.models import Hold, Line, Order, Stock
from orders.services.queries import places_of, portions
from orders.status import TO_SHIP

_AT_ONCE = 200


def allocate(tenant: str, skus: list[str]) -> None:
    """An order that needs more than there is keeps waiting, and does not block those behind it."""
    wants_them = Exists(Line.objects.filter(order=OuterRef("order"), sku__in=skus))
    held = Hold.objects.filter(wants_them, kind=Hold.Kind.STOCK, released_at=None, order__tenant=tenant)
    # Every cancellation comes here, so it must not lock a whole queue of orders that wait for something else.
    held = held.exclude(_still_short(tenant))
    _offer(tenant, list(held.order_by("order__created_at", "order_id").values_list("order_id", flat=True)))


def queue_unreserved(tenant: str) -> None:
    """Orders that are to ship and have not reserved, as imported ones, do so or are held for stock.

    That waits until a whole file is in, since exports list the newest order first and the oldest must be served first.
    """
    tracked = Stock.objects.filter(tenant=tenant, key=OuterRef("sku"))
    lacking = Line.objects.filter(Exists(tracked), order=OuterRef("id"), requires_shipping=True)
    lacking = lacking.filter(quantity__gt=F("shipped") + F("cancelled") + F("reserved"))
    waiting = Order.objects.filter(Exists(lacking), tenant=tenant, status__in=TO_SHIP)
    _offer(tenant, list(waiting.order_by("created_at", "id").values_list("id", flat=True)))


def _offer(tenant: str, ids: list[int]) -> None:
    for start in range(0, len(ids), _AT_ONCE):
        for portion in portions(places_of(ids[start : start + _AT_ONCE])):
            commands = [Command(Order, Allocate(), tenant=tenant, id=place.id, by="stock") for place in portion]
            for outcome in execute(commands):
                outcome.check()


def _still_short(tenant: str) -> Exists:
    """It is read without locks. Stock that comes free afterwards brings a job of its own."""
    available = Stock.objects.filter(tenant=tenant, key=OuterRef("sku")).values(units=F("on_hand") - F("reserved"))
    lines = Line.objects.filter(order=OuterRef("order"), requires_shipping=True)
    return Exists(lines.filter(quantity__gt=F("shipped") + F("cancelled") + F("reserved") + Subquery(available)))


@AllocateStock.runner
def run(job: AllocateStock, attempt: Attempt) -> None:
    allocate(attempt.tenant, job.skus)
