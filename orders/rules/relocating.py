"""Moves an order's reservations, as staff ask or as a count demands."""

from actors import Effects
from orders import events, messages
from orders.models.location import locations_of
from orders.models.parts import Hold, Line
from orders.models.record import OrderRecord as Order
from orders.refusals import NothingToShip, OutOfStock, TooManyUnits
from orders.rules import handovers, holds, inventory
from orders.rules.inventory import Shelf
from orders.rules.lookup import pick
from orders.rules.stock import places, sourcing


def move(order: Order, shelf: Shelf, msg: messages.MoveReservation) -> Effects:
    locations = locations_of(order.tenant)
    to = locations.named(msg.to, "to")
    sources = [locations.named(msg.source, "source", closed_too=True)] if msg.source else locations.all[::-1]
    ranked = [source.number for source in sources if source is not to]
    moved = False
    for line, units in pick(order, msg.lines, "to_ship", "moved"):
        if line.awaited:
            raise OutOfStock(f"{line} is waiting for stock, and has no reservation to move.", skus=[line.sku])
        taken = sourcing.take(units, places.of_line(line, order.tenant), ranked)
        if msg.lines and taken.total() < units:
            raise TooManyUnits(f"Only {taken.total()} of {line} can be moved to {to}, not {units}.", line=line.id)
        if taken:
            _move_line(line, shelf, taken, to.number)
            moved = True
    if not moved:
        raise NothingToShip(f"No unit is left to move to {to}.")
    return [_moved(order)]


def _move_line(line: Line, shelf: Shelf, taken: dict[int, int], to: int) -> None:
    if not line.reserved:
        if sum(taken.values()) < line.to_ship:
            raise TooManyUnits(f"{line} has no reservation, so all of its units move together.", line=line.id)
        places.assign(line, to)
        return
    stock = shelf[line.sku]
    for source, wanted in taken.items():
        units = min(wanted, places.reservation(line).get(source, 0))
        inventory.require_free(stock, to, units)
        places.book(line, stock, to, units)
        places.book(line, stock, source, -units)


def give_way(order: Order, shelf: Shelf, sku: str, location: int) -> Effects:
    """The order reserves afresh, and so stays in as few parcels as can be. If it cannot, it waits."""
    there = any(line.sku == sku and location in places.reservation(line) for line in order.lines)
    if not (there and shelf[sku].at(location).short):
        return []
    freed = _let_go(order, shelf, missing=(sku, location))
    # It had its units, so it does not queue again.
    effects = inventory.reserve_or_hold(order, shelf, its_turn=True) + inventory.offer(freed, shelf)
    return effects if holds.open_of(order, Hold.Kind.STOCK) else [*effects, _moved(order)]


def _let_go(order: Order, shelf: Shelf, missing: tuple[str, int]) -> set[str]:
    """Gives the SKUs. Units that a warehouse has may be leaving at this moment, so they stay if they are there."""
    handed = {one.location: handovers.handed(order, one.location) for one in order.open_handovers}
    freed = set()
    for line in order.lines:
        if not line.reserved and not any(units[line.id] for units in handed.values()):
            line.reserved_at = None
        for location, units in places.reservation(line).items():
            kept = handed[location][line.id] if location in handed and (line.sku, location) != missing else 0
            if units > kept:
                places.book(line, shelf[line.sku], location, kept - units)
                freed.add(line.sku)
    return freed


def _moved(order: Order) -> events.ReservationMoved:
    locations = locations_of(order.tenant).by_number
    units = {at: {line.id: count for line, count in picked} for at, picked in places.of_order(order).items()}
    return events.ReservationMoved({locations[at].name: lines for at, lines in units.items()})
