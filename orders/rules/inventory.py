"""Reserves, releases and consumes stock. A SKU that is not on the shelf is untracked.

Locations go by their numbers. The shop's are read only for a SKU that has units away from the original one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from actors import Effects, needs
from orders.jobs import AllocateStock
from orders.models.location import ORIGINAL, locations_of
from orders.models.parts import Hold, Line
from orders.models.record import OrderRecord as Order
from orders.models.stock import Stock, counts_of
from orders.refusals import OutOfStock
from orders.rules import holds
from orders.rules.lookup import Picked
from orders.rules.stock import places, sourcing, turns

Shelf = dict[str, Stock]

with_stock = needs(Stock, "lines.sku")


def reserve(order: Order, shelf: Shelf, *, its_turn: bool = False) -> None:
    """Reserve all that is still to ship, or nothing. Unless it is `its_turn`, the orders that wait come first."""
    if not shelf:
        return
    for line, location, units in _source(order, _missing(order, shelf), shelf, its_turn=its_turn):
        places.book(line, shelf[line.sku], location, units)
    for line in order.lines:
        if line.awaited:
            _await(line, shelf, 0)
        elif line.sku not in shelf and line.reserved_at is None and line.to_ship:
            places.send_along(order, line)


def reserve_or_hold(order: Order, shelf: Shelf, *, its_turn: bool = False) -> Effects:
    """For an order that cannot be turned away any more, because it has been paid or had its units."""
    try:
        reserve(order, shelf, its_turn=its_turn)
    except OutOfStock as shortage:
        missing = _missing(order, shelf)
        for line, units in missing:
            _await(line, shelf, units)
        wanted = _by_sku(missing)
        # If it has missed its turn, or only let others go first, units may lie free with no job to offer them.
        unsettled = its_turn or all(units <= shelf[sku].available for sku, units in wanted.items())
        return holds.place(order, Hold.Kind.STOCK, str(shortage)) + offer(wanted if unsettled else (), shelf)
    return holds.release_all(order, Hold.Kind.STOCK)


def release_surplus(order: Order, shelf: Shelf, *, everything: bool = False) -> Effects:
    """Give back what is reserved or awaited for units that no longer ship."""
    if not shelf:
        return []
    freed = set()
    for line in order.lines:
        if not (line.reserved or line.awaited):
            continue
        to_ship = 0 if everything else line.to_ship
        if (surplus := line.reserved - to_ship) > 0:
            for location, units in own(order, line, surplus, last_first=True).items():
                places.book(line, shelf[line.sku], location, -units)
            freed.add(line.sku)
        if line.awaited > to_ship - line.reserved:
            _await(line, shelf, to_ship - line.reserved)
            freed.add(line.sku)
    return offer(freed, shelf)


def consume(order: Order, picked: Picked, shelf: Shelf) -> None:
    """Take units off the shelf where they are reserved. Others, as on an imported order, must be available."""
    unreserved = []
    for line, units in picked:
        if (stock := shelf.get(line.sku)) is None:
            continue
        if units > line.reserved:
            unreserved.append((line, units - line.reserved))
        for location, count in own(order, line, units).items():
            _require_there(order, stock, location, count)
            places.book(line, stock, location, -count, on_hand=-count)
    consume_again(order, unreserved, shelf)


def consume_again(order: Order, picked: Picked, shelf: Shelf, at: int | None = None) -> None:
    """Take available units, anywhere or `at` one location, and leave the order's reservations alone."""
    for line, location, units in _source(order, [each for each in picked if each[0].sku in shelf], shelf):
        if at is not None:
            require_free(shelf[line.sku], location := at, units)
        shelf[line.sku].change(location, on_hand=-units)


def consume_at(order: Order, picked: Picked, shelf: Shelf, location: int, *, gone: bool = False) -> Effects:
    """Take units at one location. A line that had reserved elsewhere gives that up, as far as it now has too many.

    If a warehouse says that they are `gone`, that is as much a fact as a count, and is never refused.
    Call it before the lines count them as shipped.
    """
    effects: Effects = []
    for line, units in picked:
        if (stock := shelf.get(line.sku)) is None:
            continue
        reserved = min(units, places.reservation(line).get(location, 0))
        if not gone:
            _require_there(order, stock, location, reserved)
            require_free(stock, location, units - reserved)
            _require_enough(order, {line.sku: units - reserved}, shelf)
        places.book(line, stock, location, -reserved, on_hand=-min(units, stock.at(location).on_hand))
        if units > reserved:
            surplus = max(line.reserved - (line.to_ship - units), 0)
            for elsewhere, count in own(order, line, surplus, last_first=True).items():
                places.book(line, stock, elsewhere, -count)
            _await(line, shelf, min(line.awaited, line.to_ship - units - line.reserved))
            effects += stock.face_facts()
    return effects


def restock(picked: Picked, shelf: Shelf, location: int | None = None) -> Effects:
    """Put units back, by default at the shop's first location."""
    tracked = [(shelf[line.sku], units) for line, units in picked if line.sku in shelf]
    for stock, units in tracked:
        stock.change(locations_of(stock.tenant).first.number if location is None else location, on_hand=units)
    return offer({stock.key for stock, _ in tracked}, shelf)


def offer(skus: Iterable[str], shelf: Shelf) -> Effects:
    """Have the worker look at those of these SKUs that have work for it."""
    contested = sorted(sku for sku in skus if shelf[sku].contested)
    return [AllocateStock(contested)] if contested else []


def own(order: Order, line: Line, units: int, *, last_first: bool = False) -> dict[int, int]:
    """Up to so many of the line's reserved units, by location and in the shop's order."""
    held = places.reservation(line)
    ranked = [one.number for one in locations_of(order.tenant).all] if len(held) > 1 else list(held)
    return sourcing.take(units, held, ranked[::-1] if last_first else ranked)


def require_free(stock: Stock, location: int, units: int) -> None:
    if units > (free := stock.at(location).available):
        name = locations_of(stock.tenant).by_number[location]
        where = f" at {name}" if name.name else ""
        raise OutOfStock(
            f"Not enough stock of {stock.key}{where} ({units} needed, {free} available).", skus=[stock.key]
        )


def _require_there(order: Order, stock: Stock, location: int, units: int) -> None:
    """After a short count, only the orders that will keep their units may ship them."""
    if units and stock.short and (count := stock.at(location)).short:
        # An earlier line of this parcel may have taken some of the order's units since they were stored.
        held = sum(places.reservation(line).get(location, 0) for line in order.lines if line.sku == stock.key)
        queue = [one._replace(units=held) if one.order == order.id else one for one in turns.holders(stock, location)]
        out = turns.left_out(queue, count.on_hand)
        if units > count.on_hand or any(holder.order == order.id for holder in out):
            raise OutOfStock(f"A count has found too few of {stock.key} for this order.", skus=[stock.key])


def _missing(order: Order, shelf: Shelf) -> Picked:
    return [(line, units) for line in order.lines if line.sku in shelf and (units := line.to_ship - line.reserved)]


def _await(line: Line, shelf: Shelf, units: int) -> None:
    if units != line.awaited:
        shelf[line.sku].awaited += units - line.awaited
        line.awaited = units


def _by_sku(picked: Picked) -> dict[str, int]:
    totals: dict[str, int] = {}
    for line, units in picked:
        totals[line.sku] = totals.get(line.sku, 0) + units
    return totals


def _source(order: Order, picked: Picked, shelf: Shelf, *, its_turn: bool = False) -> Iterator[tuple[Line, int, int]]:
    """Each line, with a location and the units to take there."""
    wanted = _by_sku(picked)
    _require_enough(order, wanted, shelf, its_turn=its_turn)
    if not any(shelf[sku].counts for sku in wanted):
        yield from ((line, ORIGINAL, units) for line, units in picked)
        return
    free = {sku: {at: count.available for at, count in counts_of(shelf[sku]).items()} for sku in wanted}
    chosen = sourcing.choose(wanted, free, ranked := places.preferred(order))
    for line, units in picked:
        chosen[line.sku] -= (taken := sourcing.take(units, chosen[line.sku], ranked))
        yield from ((line, location, count) for location, count in taken.items())


def _require_enough(order: Order, wanted: dict[str, int], shelf: Shelf, *, its_turn: bool = False) -> None:
    contested = [sku for sku, units in wanted.items() if units and units > shelf[sku].available - shelf[sku].awaited]
    if not contested:
        return
    left = Counter({sku: shelf[sku].available for sku in contested})
    if not its_turn and all(wanted[sku] <= left[sku] for sku in contested):
        left -= Counter(turns.promised(order, waits=bool(holds.open_of(order, Hold.Kind.STOCK))))
    if short := [sku for sku in contested if wanted[sku] > left[sku]]:
        named = [f"{sku} ({wanted[sku]} needed, {left[sku]} available)" for sku in short]
        raise OutOfStock(f"Not enough stock of {', '.join(named[:10])}.", skus=short)
