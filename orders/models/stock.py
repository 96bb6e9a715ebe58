"""Stock is an actor for each SKU, so one lock covers all its locations. A SKU without one is always available."""

from typing import Any, NamedTuple

from django.db import models
from django.db.models import F, Q

from actors import Effects, batch_messages, once_per_batch, receives
from actors.models import Actor, ValueField
from orders.jobs import AllocateStock, ReserveNewStock
from orders.messages import AdjustStock, SetStock, TransferStock
from orders.models.location import ORIGINAL, Location, Locations, locations_of
from orders.models.parts import Line
from orders.models.spelling import start_tracking
from orders.refusals import OutOfStock, StockReserved, invalid
from orders.status import TO_SHIP
from orders.stock_events import Level, StockChanged


class Count(NamedTuple):
    on_hand: int = 0
    reserved: int = 0

    @property
    def available(self) -> int:
        return max(self.on_hand - self.reserved, 0)

    @property
    def short(self) -> int:
        return max(self.reserved - self.on_hand, 0)


def counts_of(stock: Any) -> dict[int, Count]:
    """By location number, without those that have nothing. It also takes a stock's history record."""
    stored = stock.counts or {ORIGINAL: (stock.on_hand, stock.reserved)}
    return {int(number): Count(*count) for number, count in stored.items() if any(count)}


def stocked_at(location: Location) -> Q:
    """The stocks for which `counts_of` names this location."""
    there = Q(counts__has_key=str(location.number))
    if location.number == ORIGINAL:
        there |= Q(counts__isnull=True) & (Q(on_hand__gt=0) | Q(reserved__gt=0))
    return there & Q(tenant=location.shop_id)


@once_per_batch
def _not_on_order(tenant: str) -> set[str]:
    """The SKUs of this batch that no order is to ship. It spares a file of new SKUs a query and a job for each."""
    skus = {sku for kind in (SetStock, AdjustStock) for sku, _ in batch_messages(tenant, kind)}
    lines = Line.objects.filter(sku__in=skus, sku__gt="", order__tenant=tenant, order__status__in=TO_SHIP)
    return {sku for sku in skus if sku} - set(lines.values_list("sku", flat=True).distinct())


class Stock(Actor[SetStock | AdjustStock | TransferStock]):
    #: These two are sums over the locations.
    on_hand = models.BigIntegerField(default=0)
    reserved = models.BigIntegerField(default=0)
    #: The same two for each location, by its number. It is null while all is at the original one.
    counts = ValueField(dict[int, tuple[int, int]], null=True)
    #: Reserved units that a count did not find, until orders have given them up. No reservation can raise it.
    short = models.BigIntegerField(default=0, db_default=0)
    #: What the orders that are on hold for stock still need.
    awaited = models.BigIntegerField(default=0, db_default=0)

    #: Set for the message in hand, by an order that reserves with no event of its own.
    publishes_reserving = False

    class Meta:
        verbose_name_plural = "stock"
        default_permissions = ("view",)
        constraints = [
            models.CheckConstraint(
                condition=Q(on_hand__gte=0, reserved__gte=0, reserved__lte=F("on_hand") + F("short")),
                name="orders_only_counts_fall_short",
            )
        ]

    @property
    def available(self) -> int:
        """One location's shortage counts against the others, since the orders that it fails will move there."""
        return max(self.on_hand - self.reserved, 0)

    @property
    def contested(self) -> bool:
        """Some order may have to give way, or may now be served."""
        return bool(self.short or (self.awaited and self.available))

    def at(self, location: int) -> Count:
        return counts_of(self).get(location, Count())

    def change(self, location: int, *, on_hand: int = 0, reserved: int = 0) -> None:
        if self.counts or location != ORIGINAL:
            was = self.at(location)
            counts = counts_of(self) | {location: Count(was.on_hand + on_hand, was.reserved + reserved)}
            stored = {number: (count.on_hand, count.reserved) for number, count in counts.items() if any(count)}
            self.counts = stored if stored.keys() - {ORIGINAL} else None
        self.on_hand += on_hand
        self.reserved += reserved
        if self.short:
            self.short = min(self.short, self._missing())

    def face_facts(self) -> Effects:
        """The units on hand have changed, whatever was reserved."""
        self.short = self._missing()
        return [AllocateStock([self.key])] if self.contested else []

    def _missing(self) -> int:
        return sum(count.short for count in counts_of(self).values())

    def by_location(self, locations: Locations) -> list[tuple[Location, Count]]:
        """In the shop's order, for each that is open or has something."""
        counts = counts_of(self)
        shown = [one for one in locations.all if not one.closed or one.number in counts]
        return [(one, counts.get(one.number, Count())) for one in shown]

    def levels(self, locations: Locations) -> dict[str, Level]:
        return {location.name: Level(*count) for location, count in self.by_location(locations)}

    @receives
    def set_stock(self, msg: SetStock) -> Effects:
        location = locations_of(self.tenant).named(msg.location, closed_too=not msg.on_hand)
        return self._add({location.number: msg.on_hand - self.at(location.number).on_hand})

    @receives
    def adjust_stock(self, msg: AdjustStock) -> Effects:
        location = locations_of(self.tenant).named(msg.location, closed_too=msg.delta <= 0)
        if (left := self.at(location.number).on_hand + msg.delta) < 0:
            raise StockReserved(f"That would leave {left} of {self.key}{self._where(location)}.")
        return self._add({location.number: msg.delta})

    @receives
    def transfer_stock(self, msg: TransferStock) -> Effects:
        locations = locations_of(self.tenant)
        source, to = locations.named(msg.source, "source", closed_too=True), locations.named(msg.to, "to")
        if source is to:
            raise invalid("to", "It must be another location than the source.")
        if msg.quantity > (there := self.at(source.number).on_hand):
            raise OutOfStock(f"Only {there} of {self.key} are on hand at {source}.", skus=[self.key])
        return self._add({source.number: -msg.quantity, to.number: msg.quantity})

    def _add(self, units: dict[int, int]) -> Effects:
        effects = [] if self.version else self._start_tracking()
        if self.version and not any(units.values()):
            return []
        for location, count in units.items():
            self.change(location, on_hand=count)
        return [*effects, *self.face_facts(), self._changed(sum(units.values()), locations_of(self.tenant))]

    def _start_tracking(self) -> Effects:
        effects = start_tracking(self.tenant, self.key)
        return effects if self.key in _not_on_order(self.tenant) else [*effects, ReserveNewStock(self.key)]

    def _where(self, location: Location) -> str:
        return f" at {location}" if locations_of(self.tenant).several else ""

    def changed_by_another(self, before: Any) -> Effects:
        """Reserving publishes nothing here, since the order's own events tell of it and it is the hottest path."""
        delta = self.on_hand - before.on_hand
        if not (delta or (self.publishes_reserving and self.reserved != before.reserved)):
            return []
        return [self._changed(delta, locations_of(self.tenant) if self.counts or before.counts else None)]

    def _changed(self, delta: int, locations: Locations | None) -> StockChanged:
        levels = self.levels(locations) if locations and locations.several else None
        return StockChanged(self.key, delta, self.on_hand, self.reserved, levels)
