"""Which units of an order are at which location. Locations go by their numbers here."""

from collections import defaultdict

from django.db.models import F, Q

from orders.models.location import ORIGINAL, Location, Locations, locations_of
from orders.models.parts import Line, left_to_ship
from orders.models.record import OrderRecord as Order
from orders.models.stock import Stock
from orders.rules.lookup import Picked
from orders.status import OPEN


def reservation(line: Line) -> dict[int, int]:
    """The line's reserved units. It also takes the rows that `Children.peek` gives."""
    if not line.reserved:
        return {}
    return dict(line.reserved_at or {ORIGINAL: line.reserved})


def book(line: Line, stock: Stock, location: int, units: int, *, on_hand: int = 0) -> None:
    """Reserve so many more units there, or with a minus fewer. Units that leave go from `on_hand` in the same step."""
    if line.reserved_at or location != ORIGINAL:
        held = reservation(line)
        held[location] = held.get(location, 0) + units
        held = {number: count for number, count in held.items() if count}
        line.reserved_at = held if held.keys() - {ORIGINAL} else None
    line.reserved += units
    stock.change(location, on_hand=on_hand, reserved=units)


def assign(line: Line, location: int) -> None:
    """Have a line that reserves nothing ship from there."""
    line.reserved_at = {location: 0}


def send_along(order: Order, line: Line) -> None:
    """An untracked line goes in the same parcel as the order's first reserved one."""
    if held := next(filter(None, map(reservation, order.lines)), None):
        assign(line, min(held))


def of_line(line: Line, tenant: str, locations: Locations | None = None) -> dict[int, int]:
    """All that the line has left to ship. Units that have no place yet count for the shop's first location."""
    units = reservation(line)
    if (rest := left_to_ship(line) - line.reserved) > 0:
        known = units or line.reserved_at
        location = min(known) if known else (locations or locations_of(tenant)).first.number
        units[location] = units.get(location, 0) + rest
    return units


def of_order(order: Order) -> dict[int, Picked]:
    found: dict[int, Picked] = defaultdict(list)
    for line in order.lines:
        for location, units in of_line(line, order.tenant).items():
            found[location].append((line, units))
    return dict(found)


def shown(order: Order, line: Line, locations: Locations) -> list[tuple[Location, int, int]]:
    """Each location with the units that are to ship from it, and how many of those are reserved."""
    units = of_line(line, order.tenant, locations) if order.status in OPEN else {}
    held = reservation(line)
    return [(one, units[one.number], held.get(one.number, 0)) for one in locations.all if one.number in units]


def lines_at(location: Location) -> Q:
    """The lines for which `of_line` names this location."""
    there = Q(reserved_at__has_key=str(location.number))
    if location.number == ORIGINAL:
        there |= Q(reserved_at__isnull=True, reserved__gt=0)
    if location.number == locations_of(location.shop_id).first.number:
        there |= Q(reserved_at__isnull=True, reserved=0)
    return there & Q(requires_shipping=True, quantity__gt=F("shipped") + F("cancelled"))


def preferred(order: Order) -> list[int]:
    """The shop's order of locations, with those that this order has reserved at ahead of the others."""
    used = {location for line in order.lines for location in reservation(line)}
    used.update(handover.location for handover in order.open_handovers)
    ranked = sorted(locations_of(order.tenant).all, key=lambda one: (one.closed, one.number not in used))
    return [location.number for location in ranked]
