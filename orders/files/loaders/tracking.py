"""Tracking files. The rows with one order and one tracking number are one parcel."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from actors import IllegalTransition, execute
from orders.files.formats import labels
from orders.files.loaders import packing
from orders.files.loaders.loader import Loader, digest
from orders.files.loaders.tracking_numbers import Numbers, folded
from orders.files.parsing.reader import Reader
from orders.files.parsing.rows import KEY, SHORT, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, Result, RowError
from orders.messages import AddBox, CorrectTracking, Ship
from orders.models import LoadedRow, Location, MailSetting, Order
from orders.refusals import NothingToShip
from orders.rules import handovers
from orders.services.cautions import NO_ADDRESS, lacks_an_address
from orders.services.queries import orders_at, places_of, portions
from orders.services.search import keys_for
from orders.text import tidy

#: Rows by their order's reference and their tracking number.
Parcels = dict[tuple[str, str], list[Row]]


@dataclass
class _Plan:
    rows: list[Row]
    order: Order
    mark: str
    message: Ship | AddBox | CorrectTracking
    #: What staff should know of it.
    remark: str


class TrackingLoader(Loader):
    layouts = labels.LAYOUTS

    def group(self, cells: dict[str, Cell]) -> str:
        return tidy(str(cells.get("reference", ""))).removeprefix("#")

    def prepare(self, reader: Reader) -> None:
        self._numbers = Numbers(self.shop.slug, (row for rows, _ in reader.groups(self.most_together) for row in rows))

    @cached_property
    def _mail_is_on(self) -> bool:
        return not MailSetting.objects.filter(shop=self.shop, kind="shipped", enabled=False).exists()

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        keys = keys_for(self.shop.slug, {str(row.cells.get("reference", "")) for rows in groups for row in rows})
        named = Order.objects.filter(tenant=self.shop.slug, key__in=[key for own in keys.values() for key in own])
        ids = dict(named.values_list("key", "id"))
        by_order: dict[int | None, Parcels] = defaultdict(lambda: defaultdict(list))
        for row in (row for rows in groups for row in rows):
            reference, number = str(row.cells.get("reference", "")), folded(row.cells.get("tracking_number", ""))
            try:
                row.check()
                # A void label goes on, as its order may have shipped with it.
                if number not in self._numbers.void and (why := labels.why_no_parcel(row)):
                    yield self.result(row, Fate.SKIPPED, why)
                    continue
            except RowError as error:
                row.fault = str(error)
            key = next((key for key in keys[reference] if key in ids), reference)
            by_order[ids.get(key)][key, number].append(row)
        if of_no_order := by_order.pop(None, None):
            yield from self._send(of_no_order, {})
        for portion in portions(places_of(filter(None, by_order))):
            parcels = {parcel: rows for place in portion for parcel, rows in by_order[place.id].items()}
            yield from self._send(parcels, {order.key: order for order in orders_at(portion)})

    def _send(self, parcels: Parcels, orders: dict[str, Order]) -> Iterator[Result]:
        sent = {(key, folded(one.tracking_number)) for key, order in orders.items() for one in order.shipments}
        before = self.loaded_before(digest("parcel", *parcel) for parcel in parcels)
        sharing = self._numbers.orders_with({number: rows[0] for (_, number), rows in parcels.items()})
        # The orders that a parcel of this file has left for, now or in an earlier load of it.
        begun = {key for key, number in parcels.keys() & sent if number not in self._numbers.void}
        self._emptied: set[tuple[int, int]] = set()
        plans = []
        for (key, number), rows in parcels.items():
            order, mark = orders.get(key), digest("parcel", key, number)
            if number in self._numbers.void:
                yield from self._void(rows, order, in_use=(key, number) in sent)
                continue
            try:
                for row in rows:
                    row.check("reference")
                if order is None:
                    raise RowError(rows[0].number, "The shop has no such order.")
                if mark in before or (key, number) in sent:
                    said = self.already(before[mark].loaded_at) if mark in before else "The order has this parcel."
                    yield from (self.result(row, Fate.UNCHANGED, said, order_id=order.id) for row in rows)
                    continue
                shared = sharing[number].remark(order, rows[0])
                message, remark = self._message(order, rows, begun=key in begun)
                plans.append(_Plan(rows, order, mark, message, f"{remark} {shared}".strip()))
                begun.add(key)
            except RowError as error:
                for row in rows:
                    why = str(error) if row.number == error.row else f"Row {error.row} of the same parcel is wrong."
                    yield self.result(row, Fate.REFUSED, why, order_id=order and order.id)
        yield from self._execute(plans)

    def _void(self, rows: list[Row], order: Order | None, in_use: bool) -> Iterator[Result]:
        said = "The label is void." + " The order was shipped with it." * in_use
        for row in rows:
            yield self.result(row, Fate.SKIPPED, said, order_id=order and order.id, doubtful=in_use)

    def _message(self, order: Order, rows: list[Row], begun: bool) -> tuple[Ship | AddBox | CorrectTracking, str]:
        """It also changes this copy of the order, so that the order's next parcel starts from what is left."""
        carrier = next(filter(None, (row.text("carrier", SHORT) for row in rows)), self.options.carrier)
        number, sender = rows[0].text("tracking_number", KEY), self._sender(rows)
        location = sender.name if sender else None
        for parcel in order.open_parcels:
            if folded(void := parcel.tracking_number) in self._numbers.void:
                parcel.tracking_number = number
                return CorrectTracking(parcel.id, number, carrier=carrier), f"It replaces the void label {void}."
        all_there = sender is not None and not packing.name_units(rows)
        emptied = sender is not None and all_there and not self._take_all(order, sender)
        if begun and (emptied or not order.units_to_ship):
            box = AddBox(number, carrier, location)
            return box, "It is a further box. The order's units are listed with the first."
        remark = NO_ADDRESS.text if lacks_an_address(order) else ""
        return Ship(carrier, number, None if all_there else packing.take(order, rows), location), remark

    def _sender(self, rows: list[Row]) -> Location | None:
        """To a shop with one location, such a column says nothing."""
        naming = [row for row in rows if "location" in row.cells and self.locations.several]
        named = {self.location_of(row, row.text("location")).number for row in naming}
        if len(named) > 1:
            raise naming[0].wrong("location", "The rows of one parcel name different locations.")
        if named:
            return self.locations.by_number[named.pop()]
        return self.location_of(rows[0], "") if self.options.location else None

    def _take_all(self, order: Order, location: Location) -> bool:
        """False if the order has no units there, or an earlier parcel of this batch has taken them."""
        first = (order.id, location.number) not in self._emptied
        self._emptied.add((order.id, location.number))
        return first and location.number in handovers.to_ship_from(order)

    def _execute(self, plans: list[_Plan]) -> Iterator[Result]:
        outcomes = execute([self.command(plan.message, plan.order.key) for plan in plans])
        shipped = []
        for plan, outcome in zip(plans, outcomes, strict=True):
            order, more = plan.order, {}
            if outcome.error is None:
                shipped.append(LoadedRow(shop=self.shop, digest=plan.mark))
                more = {"mails": ("shipped",) * bool(order.customer.email and self._mail_is_on)}
            elif isinstance(outcome.error, IllegalTransition) and order.shipments and not order.units_to_ship:
                fix = "If this is a further box, load it in one file with the first. If not, correct its tracking."
                outcome.error = NothingToShip(f"The order has shipped with another number. {fix}")
            said = f"Shipped as {plan.message.tracking_number}. {plan.remark}".rstrip()
            for row in plan.rows:
                yield self.outcome(row, outcome, said, order_id=order.id, doubtful=bool(plan.remark), **more)
                more = {}  # One mail tells of the whole parcel.
        self.remember(shipped)
