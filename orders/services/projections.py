"""Keeps the figures of the home page up to date."""

from collections import Counter, defaultdict
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import Any

from django.db.models import F

from actors import Projection, Published, folds
from orders import events
from orders.models import Order
from orders.models.figures import OrdersPlaced, TimeInState

#: Exactly one of these is published whenever an order changes its state.
Moved = (
    events.PaymentRequested
    | events.AwaitingPayment
    | events.Accepted
    | events.Paid
    | events.Shipped
    | events.Delivered
    | events.Cancelled
    | events.Returned
)


class OrdersByDay(Projection):
    tables = (OrdersPlaced,)
    sources = (Order,)

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.ids: list[int] = []

    @folds
    def placed(self, event: events.Created | events.Imported, published: Published) -> None:
        self.ids.append(published.actor_id)

    def save(self) -> None:
        # An imported order was placed long before its event.
        times = Order.objects.filter(id__in=self.ids).values_list("created_at", flat=True)
        counts = Counter(map(_quarter, times))
        stored = OrdersPlaced.objects.filter(tenant=self.tenant, quarter__in=list(counts))
        counts.update(dict(stored.values_list("quarter", "orders")))
        rows = [OrdersPlaced(tenant=self.tenant, quarter=quarter, orders=count) for quarter, count in counts.items()]
        stored.delete()
        OrdersPlaced.objects.bulk_create(rows)


def _quarter(time: datetime) -> datetime:
    time = time.astimezone(UTC)
    return time.replace(minute=time.minute // 15 * 15, second=0, microsecond=0)


class TimeInStates(Projection):
    tables = (TimeInState,)
    sources = (Order,)

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.moves: set[tuple[int, int]] = set()

    @folds
    def moved(self, event: Moved, published: Published) -> None:
        self.moves.add((published.actor_id, published.version))

    def save(self) -> None:
        stays: dict[tuple[date, str], list[float]] = defaultdict(list)
        for entered, left in pairwise(self._changes_of_state()):
            # Nobody knows since when an imported order has been in its state.
            if (left.id, left.version) in self.moves and entered.id == left.id and entered.forced_version is None:
                stay = left.history_date - entered.history_date
                stays[left.history_date.date(), entered.status].append(stay.total_seconds())
        for (day, state), seconds in stays.items():
            key = {"tenant": self.tenant, "day": day, "state": state}
            more = {"orders": F("orders") + len(seconds), "seconds": F("seconds") + sum(seconds)}
            if not TimeInState.objects.filter(**key).update(**more):
                TimeInState.objects.create(**key, orders=len(seconds), seconds=sum(seconds))

    def _changes_of_state(self) -> Any:
        versions = Order.history.filter(id__in={id for id, _ in self.moves}).exclude(history_from=F("status"))
        columns = "id", "version", "status", "forced_version", "history_date"
        return versions.order_by("id", "version").values_list(*columns, named=True)
