"""Which units of an order the rows of one parcel stand for."""

from collections import defaultdict

from orders.files.parsing.rows import SHORT, Row
from orders.messages import Packed
from orders.models import Line, Order
from orders.text import loosely


def name_units(rows: list[Row]) -> bool:
    return any("sku" in row.cells or "quantity" in row.cells for row in rows)


def take(order: Order, rows: list[Row]) -> list[Packed] | None:
    """Counts them as shipped on this copy of the order. None is all that is left."""
    if not name_units(rows) or not order.units_to_ship:
        for line in order.lines:
            line.shipped += line.to_ship
        return None
    taken: dict[int, int] = defaultdict(int)
    by_sku = defaultdict(list)
    for line in order.lines:
        by_sku[loosely(line.sku)].append(line)
    # A row without a SKU stands for whatever is left.
    by_sku[""] = [line for line in order.lines if line.to_ship]
    for row in rows:
        alike = by_sku[loosely(sku := row.text("sku", SHORT))]
        _pick([line for line in alike if sku and line.sku == sku] or alike, row, taken)
    for line in order.lines:
        line.shipped += taken.get(line.id, 0)
    return [Packed(id=id, quantity=units) for id, units in taken.items() if units]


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
