"""Reserves, releases and consumes stock. A SKU that is not on the shelf is untracked."""

from collections import Counter

from actors import Effects, needs
from orders.jobs import AllocateStock
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.models.stock import Stock
from orders.refusals import OutOfStock
from orders.rules import holds
from orders.rules.lookup import Picked

Shelf = dict[str, Stock]

with_stock = needs(Stock, "lines.sku")


def reserve(order: Order, shelf: Shelf) -> None:
    """Reserve all that is still to ship, or nothing."""
    if not shelf:
        return
    missing = [(line, line.to_ship - line.reserved) for line in order.lines if line.sku in shelf]
    _check(missing, shelf)
    for line, units in missing:
        line.reserved += units
        shelf[line.sku].reserved += units


def reserve_or_hold(order: Order, shelf: Shelf) -> Effects:
    """For an order that cannot be turned away any more, because it has been paid."""
    try:
        reserve(order, shelf)
    except OutOfStock as shortage:
        return holds.place(order, Hold.Kind.STOCK, str(shortage))
    return holds.release_all(order, Hold.Kind.STOCK)


def release_surplus(order: Order, shelf: Shelf, *, everything: bool = False) -> Effects:
    """Give back what is reserved for units that no longer ship."""
    if not shelf:
        return []
    freed = set()
    for line in order.lines:
        if line.reserved and (surplus := line.reserved - (0 if everything else line.to_ship)) > 0:
            line.reserved -= surplus
            shelf[line.sku].reserved -= surplus
            freed.add(line.sku)
    return _offer(freed)


def consume(picked: Picked, shelf: Shelf, *, reserved: bool = True) -> None:
    """Take units off the shelf. Those that are not reserved, as on an imported order, must be available."""
    tracked = [
        (line, units, min(units, line.reserved) if reserved else 0) for line, units in picked if line.sku in shelf
    ]
    _check([(line, units - own) for line, units, own in tracked], shelf)
    for line, units, own in tracked:
        line.reserved -= own
        shelf[line.sku].reserved -= own
        shelf[line.sku].on_hand -= units


def restock(picked: Picked, shelf: Shelf) -> Effects:
    tracked = [(line, units) for line, units in picked if line.sku in shelf]
    for line, units in tracked:
        shelf[line.sku].on_hand += units
    return _offer({line.sku for line, _ in tracked})


def _offer(freed: set[str]) -> Effects:
    return [AllocateStock(sorted(freed))] if freed else []


def _check(wanted: Picked, shelf: Shelf) -> None:
    totals: Counter[str] = Counter()
    for line, units in wanted:
        totals[line.sku] += units
    if short := {sku: units for sku, units in totals.items() if units > shelf[sku].available}:
        named = [f"{sku} ({units} needed, {shelf[sku].available} available)" for sku, units in short.items()]
        raise OutOfStock(f"Not enough stock of {', '.join(named[:10])}.", skus=list(short))
