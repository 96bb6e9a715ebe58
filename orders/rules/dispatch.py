"""What `ship` does: which units are in the parcel, whose they were, and off which shelf they come."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from actors import Effects, Then
from orders import events, messages
from orders.models.handover import Handover
from orders.models.location import locations_of
from orders.models.parts import Hold, Line, Shipment
from orders.models.record import OrderRecord as Order
from orders.refusals import NothingToShip, OnHold, RecallPending, TooManyUnits, invalid
from orders.rules import guards, handovers, holds, inventory, mails, parcels
from orders.rules.inventory import Shelf
from orders.rules.lookup import Picked, find
from orders.rules.money import journal
from orders.text import loosely, tidy

#: Units that can go into the parcel by line id, with their location and the handover that has them, if one does.
Source = tuple[dict[int, int], int, Handover | None]


def ship(order: Order, msg: messages.Ship, shelf: Shelf) -> Effects:
    journal.check_date("shipped_at", msg.shipped_at)
    taken_from: list[Handover] = []
    effects: Effects = []
    if msg.location or order.open_handovers:
        sources = _sources(order, msg)
        picked = _pick(order, msg.lines, sum((Counter(units) for units, _, _ in sources), Counter[int]()))
        for units, location, handover in _divide(picked, sources):
            part = handovers.lines_of(order, units)
            effects += inventory.consume_at(order, part, shelf, location, gone=handover is not None)
            _count_as_shipped(part)
            if handover:
                handover.units = dict(Counter(handover.units) - Counter(units))
                taken_from.append(handover)
    else:
        picked = _pick(order, msg.lines, {line.id: line.to_ship for line in order.lines})
        inventory.consume(order, picked, shelf)
        _count_as_shipped(picked)
    shipment = parcels.send(order, picked, msg.carrier, msg.tracking_number)
    shipment.shipped_at = msg.shipped_at or shipment.shipped_at
    if order.units_to_ship:
        effects.append(parcels.sent(shipment))
    effects += [_answer(handover, shipment) for handover in taken_from]
    if order.open_holds:
        effects += _lift_spent_holds(order, shelf)
    boxes = [messages.AddBox(number, msg.carrier, msg.location) for number in msg.further_boxes]
    return [*effects, *mails.send(order, "shipped", shipment=shipment.id), *map(Then, boxes)]


def _count_as_shipped(picked: Picked) -> None:
    for line, units in picked:
        line.shipped += units


def _sources(order: Order, msg: messages.Ship) -> list[Source]:
    """A warehouse's parcel is a fact. Units that are still the shop's leave only if nothing speaks against it."""
    at = locations_of(order.tenant).named(msg.location, closed_too=True) if msg.location else None
    theirs = [one for one in order.open_handovers if at is None or one.location == at.number]
    sources: list[Source] = [(one.units, one.location, one) for one in theirs]
    if theirs and (at or order.open_holds or order.waiting_request):
        return sources
    if order.open_holds or order.waiting_request:
        raise OnHold if order.open_holds else RecallPending
    for location, picked in handovers.not_handed(order).items():
        # Units that are named may have been taken off another shelf than the one where they were reserved.
        if at is None or msg.lines or location == at.number:
            sources.append(({line.id: units for line, units in picked}, at.number if at else location, None))
    if not sources:
        raise NothingToShip(f"No unit is left to send from {at}.")
    return sources


def _divide(picked: Picked, sources: list[Source]) -> list[Source]:
    """What each source has put into the parcel."""
    parts: list[Source] = [({}, location, handover) for _, location, handover in sources]
    for line, wanted in picked:
        having = [
            (units[line.id], part) for (units, _, _), part in zip(sources, parts, strict=True) if line.id in units
        ]
        unclear = len({location for _, (_, location, _) in having}) > 1 and wanted < sum(most for most, _ in having)
        if unclear and any(handover for _, (_, _, handover) in having):
            raise invalid("location", f"{line} is to leave from several locations. Say which sent this parcel.")
        for most, (units, _, _) in having:
            if count := min(most, wanted):
                units[line.id], wanted = count, wanted - count
    return [part for part in parts if part[0]]


def _pick(order: Order, named: Sequence[messages.Packed] | None, left: dict[int, int]) -> Picked:
    """`left` is the most that each line can give."""
    if named is None:
        return [(line, units) for line in order.lines if (units := left.get(line.id))]
    if min((each.quantity for each in named), default=0) < 1:
        raise invalid("lines", "A quantity must be at least 1.")
    counts: Counter[int] = Counter()
    by_sku: dict[str, list[Line]] = defaultdict(list)
    for line in order.lines if any(each.id is None for each in named) else ():
        by_sku[loosely(line.sku)].append(line)
    # Lines that are named by id come first, so that a SKU takes what they leave.
    for each in sorted(named, key=lambda each: each.id is None):
        lines = _meant(order, each, by_sku)
        wanted, room = each.quantity, [left.get(line.id, 0) - counts[line.id] for line in lines]
        if wanted > sum(room):
            most, asked = (sum(counts[line.id] for line in lines) + more for more in (sum(room), wanted))
            what = each.sku if each.id is None else lines[0]
            raise TooManyUnits(f"Only {most} of {what} can be shipped, not {asked}.", line=lines[0].id)
        for line, free in zip(lines, room, strict=True):
            counts[line.id] += (units := min(free, wanted))
            wanted -= units
    return handovers.lines_of(order, +counts)


def _meant(order: Order, named: messages.Packed, by_sku: dict[str, list[Line]]) -> list[Line]:
    # A program may still pass `Units`, which have no SKU.
    sku = named.sku if isinstance(named, messages.Packed) else ""
    if named.id is not None:
        line = find(order.lines, named.id, "lines")
        if sku and loosely(sku) != loosely(line.sku):
            raise invalid("lines", f"Line {line.id} does not have the SKU {sku}.")
        return [line]
    if not (alike := by_sku.get(loosely(sku)) if sku else None):
        raise invalid("lines", f"The order has no line with the SKU {sku}." if sku else "Each needs an id or a SKU.")
    return [line for line in alike if line.sku == tidy(sku)] or alike


def _answer(handover: Handover, shipment: Shipment) -> events.WarehouseShipped:
    """Any parcel ends a recall. `recalls.follow` asks again for the rest if the order is held."""
    despite = handover.status == Handover.Status.RECALLED
    handover.parcels += (shipment.id,)
    handover.overtaken |= despite
    handover.status = (Handover.Status.SENT if handover.units else Handover.Status.SHIPPED).value
    left = sum(handover.units.values())
    return events.WarehouseShipped(handover.id, handover.location_name, shipment.id, left, despite)


def _lift_spent_holds(order: Order, shelf: Shelf) -> Effects:
    """Those for stock and money only kept the parcel back. The others stay, since staff have yet to deal with them."""
    effects = parcels.follow_quantities(order, shelf)
    return effects + (holds.release_all(order, Hold.Kind.BALANCE) if guards.nothing_to_ship(order) else [])


def add_box(order: Order, msg: messages.AddBox) -> Effects:
    """It goes with the latest parcel, or with the latest of the warehouse that is named."""
    if any(loosely(parcel.tracking_number) == loosely(msg.tracking_number) for parcel in order.shipments):
        raise invalid("tracking_number", f"The order has a parcel {msg.tracking_number} already.")
    first, senders = order.shipments[-1], [one for one in order.handovers if one.parcels]
    if msg.location:
        at = locations_of(order.tenant).named(msg.location, closed_too=True)
        senders = [one for one in senders if one.location == at.number]
        first = find(order.shipments, max(max(one.parcels) for one in senders), "location") if senders else first
    box = parcels.send(order, [], msg.carrier or first.carrier, msg.tracking_number)
    box.shipped_at = first.shipped_at
    for handover in senders:
        if first.id in handover.parcels:
            handover.parcels += (box.id,)
    return [parcels.sent(box), *mails.send(order, "shipped", shipment=box.id)]
