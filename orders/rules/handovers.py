"""Which of an order's units are with a warehouse, and which are still the shop's. Locations go by their numbers."""

from collections import Counter, defaultdict

from actors import Effects, now
from orders import events
from orders.models.handover import Handover
from orders.models.location import locations_of
from orders.models.record import OrderRecord as Order
from orders.refusals import NothingToShip
from orders.rules.lookup import Picked, find
from orders.rules.stock import places


def handed(order: Order, location: int | None = None) -> Counter[int]:
    """By line id, at one location or at all."""
    units: Counter[int] = Counter()
    for handover in order.open_handovers:
        if location in (None, handover.location):
            units.update(handover.units)
    return units


def not_handed(order: Order) -> dict[int, Picked]:
    """The units to ship that no warehouse has, by the location that they are to leave from."""
    found: dict[int, Picked] = defaultdict(list)
    anywhere, there = handed(order), {one.location: handed(order, one.location) for one in order.open_handovers}
    for line in order.lines:
        left = line.to_ship - anywhere[line.id]
        for location, units in places.of_line(line, order.tenant).items():
            if (free := min(units - (there[location][line.id] if location in there else 0), left)) > 0:
                found[location].append((line, free))
                left -= free
    return dict(found)


def to_ship_from(order: Order) -> dict[int, Picked]:
    """All units to ship by location, whether or not they have been handed over."""
    units: dict[int, Counter[int]] = defaultdict(Counter)
    for location, picked in not_handed(order).items():
        units[location].update({line.id: count for line, count in picked})
    for handover in order.open_handovers:
        units[handover.location].update(handover.units)
    return {location: lines_of(order, counts) for location, counts in units.items()}


def given_back(order: Order) -> bool:
    """A warehouse has given up units that are still to ship, and no warehouse has them now."""
    lines = {id for one in order.handovers if one.status == Handover.Status.GIVEN_UP for id in one.units}
    return bool(lines) and any(line.id in lines for picked in not_handed(order).values() for line, _ in picked)


def lines_of(order: Order, units: dict[int, int]) -> Picked:
    return [(find(order.lines, id, "lines"), count) for id, count in sorted(units.items())]


def overdrawn(order: Order) -> bool:
    """The warehouses have more units than the order has left to ship."""
    return any(units > line.to_ship for line, units in lines_of(order, handed(order)))


def misplaced(order: Order, handover: Handover) -> bool:
    """Its units are now to leave from somewhere else, as after a count has found them missing."""
    there = lines_of(order, handed(order, handover.location))
    return any(units > places.of_line(line, order.tenant).get(handover.location, 0) for line, units in there)


def send(order: Order, location: str | None) -> Effects:
    """Each warehouse gets the units that are reserved there. One that is named also gets those that have no place."""
    locations = locations_of(order.tenant)
    named = locations.named(location)
    for line in order.lines:
        # Pinned, or they would follow the shop's first location if that changed.
        if line.to_ship and not line.reserved and not line.reserved_at:
            places.assign(line, named.number)
    chosen = {at: picked for at, picked in not_handed(order).items() if not location or at == named.number}
    if not chosen:
        raise NothingToShip(f"No unit is left to hand to {named}. Move a reservation there first.")
    effects: Effects = []
    for at, picked in sorted(chosen.items()):
        name, units = locations.by_number[at].name, {line.id: count for line, count in picked}
        handover = order.handovers.add(
            Handover(location=at, location_name=name, units=units, status="sent", sent_at=now())
        )
        lines = [events.ToPack(line.id, line.sku, count) for line, count in picked]
        effects.append(events.SentToWarehouse(handover.id, name, lines))
    return effects
