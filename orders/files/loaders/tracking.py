"""Tracking files. The rows with one order and one tracking number are one parcel."""

from collections import defaultdict
from collections.abc import Iterator

from actors import IllegalTransition, execute
from orders.files.loaders.loader import Loader, digest
from orders.files.parsing.layout import ORDER_HEADINGS, TRACKING_HEADINGS, Holds, Layout
from orders.files.parsing.rows import KEY, SHORT, Row
from orders.files.parsing.sources import Cell
from orders.files.results import Fate, Result, RowError
from orders.messages import Ship, Units
from orders.models import Line, LoadedRow, Order
from orders.services.queries import orders_at, places_of, portions
from orders.services.search import keys_for
from orders.status import TO_SHIP
from orders.text import loosely, tidy

LAYOUT = Layout(
    {
        "reference": Holds.IDENTIFIER,
        "tracking_number": Holds.IDENTIFIER,
        "carrier": Holds.TEXT,
        "sku": Holds.IDENTIFIER,
        "quantity": Holds.COUNT,
    },
    [("reference",), ("tracking_number",)],
    {
        "reference": [*ORDER_HEADINGS, "reference", "ref"],
        "tracking_number": TRACKING_HEADINGS,
        "carrier": ["carrier", "courier", "tracking company", "shipping carrier"],
        "quantity": ["quantity", "qty", "units"],
    },
)

#: Rows by their order's reference and their tracking number.
Parcels = dict[tuple[str, str], list[Row]]


def _folded(tracking_number: object) -> str:
    return "".join(tidy(str(tracking_number)).upper().split())


class TrackingLoader(Loader):
    layouts = (LAYOUT,)

    def group(self, cells: dict[str, Cell]) -> str:
        return tidy(str(cells.get("reference", ""))).removeprefix("#")

    def apply(self, groups: list[list[Row]]) -> Iterator[Result]:
        keys = keys_for(self.shop.slug, {str(row.cells.get("reference", "")) for rows in groups for row in rows})
        named = Order.objects.filter(tenant=self.shop.slug, key__in=[key for own in keys.values() for key in own])
        ids = dict(named.values_list("key", "id"))
        by_order: dict[int | None, Parcels] = defaultdict(lambda: defaultdict(list))
        for row in (row for rows in groups for row in rows):
            # What has not left yet may say "n/a" or "pending".
            if not row.fault and not any(map(str.isdigit, str(row.cells.get("tracking_number", "")))):
                yield self.result(row, Fate.SKIPPED, "It has no tracking number.")
                continue
            reference = str(row.cells.get("reference", ""))
            key = next((key for key in keys[reference] if key in ids), reference)
            by_order[ids.get(key)][key, _folded(row.cells.get("tracking_number", ""))].append(row)
        if of_no_order := by_order.pop(None, None):
            yield from self._send(of_no_order, {})
        for portion in portions(places_of(filter(None, by_order))):
            parcels = {parcel: rows for place in portion for parcel, rows in by_order[place.id].items()}
            yield from self._send(parcels, {order.key: order for order in orders_at(portion)})

    def _send(self, parcels: Parcels, orders: dict[str, Order]) -> Iterator[Result]:
        sent = {(key, _folded(one.tracking_number)) for key, order in orders.items() for one in order.shipments}
        before = self.loaded_before(digest("parcel", *parcel) for parcel in parcels)
        planned = []
        for (key, number), rows in parcels.items():
            order, mark = orders.get(key), digest("parcel", key, number)
            try:
                for row in rows:
                    row.check("reference")
                if order is None:
                    raise RowError(rows[0].number, "The shop has no such order.")
                if mark in before or (key, number) in sent:
                    said = self.already(before[mark].loaded_at) if mark in before else "The order has this parcel."
                    yield from (self.result(row, Fate.UNCHANGED, said, order_id=order.id) for row in rows)
                else:
                    planned.append((rows, order, mark, self._ship(order, rows)))
            except RowError as error:
                for row in rows:
                    why = str(error) if row.number == error.row else f"Row {error.row} of the same parcel is wrong."
                    yield self.result(row, Fate.REFUSED, why, order_id=order and order.id)
        outcomes = execute([self.command(ship, order.key) for _, order, _, ship in planned])
        shipped = []
        for (rows, order, mark, ship), outcome in zip(planned, outcomes, strict=True):
            if outcome.error is None:
                shipped.append(LoadedRow(shop=self.shop, digest=mark))
            elif isinstance(outcome.error, IllegalTransition) and order.status in TO_SHIP:
                outcome.error = IllegalTransition("An earlier parcel took all that was left. Give each its SKUs.")
            said = f"Shipped as {ship.tracking_number}."
            yield from (self.outcome(row, outcome, said, order_id=order.id) for row in rows)
        self.remember(shipped)

    def _ship(self, order: Order, rows: list[Row]) -> Ship:
        carrier = next(filter(None, (row.text("carrier", SHORT) for row in rows)), self.options.carrier)
        number = rows[0].text("tracking_number", KEY)
        if not any("sku" in row.cells or "quantity" in row.cells for row in rows) or not order.units_to_ship:
            return Ship(carrier, number)
        taken: dict[int, int] = defaultdict(int)
        by_sku = defaultdict(list)
        for line in order.lines:
            by_sku[loosely(line.sku)].append(line)
        # A row without a SKU stands for whatever is left.
        by_sku[""] = [line for line in order.lines if line.to_ship]
        for row in rows:
            alike = by_sku[loosely(sku := row.text("sku", SHORT))]
            _pick([line for line in alike if sku and line.sku == sku] or alike, row, taken)
        # On this copy only, so that the order's next parcel starts from what is left.
        for line in order.lines:
            line.shipped += taken.get(line.id, 0)
        return Ship(carrier, number, [Units(id, units) for id, units in taken.items() if units])


def _pick(lines: list[Line], row: Row, taken: dict[int, int]) -> None:
    """A SKU may be on several lines. Without a quantity, all that is left of it goes."""
    wanted = row.count("quantity", 1)
    if not lines:
        raise row.wrong("sku", "The order has no such line.")
    left = sum(line.to_ship - taken[line.id] for line in lines)
    if not left or (wanted or 0) > left:
        raise row.wrong("quantity" if wanted else "sku", f"Only {left} can still be shipped.")
    if "sku" not in row.cells and len(lines) > 1 and wanted not in (None, left):
        raise row.wrong("quantity", "The order has several lines, so name the SKU.")
    wanted = wanted or left
    for line in lines:
        units = min(wanted, line.to_ship - taken[line.id])
        taken[line.id] += units
        wanted -= units
