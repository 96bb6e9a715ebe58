"""What `ship` does: which units are in the parcel, whose they were, and off which shelf they come."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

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


class Source(NamedTuple):
    """Units that can go into the parcel, or have."""

    #: By line id.
    units: dict[int, int]
    location: int
    #: None for units that are still the shop's.
    handover: Handover | None = None


def ship(order: Order, msg: messages.Ship, shelf: Shelf) -> Effects:
    journal.check_date("shipped_at", msg.shipped_at)
    if msg.shipped_at and msg.shipped_at < order.created_at - journal.CLOCK_ERROR:
        raise invalid("shipped_at", "It must not be before the order was placed.")
    taken_from: list[Handover] = []
    effects: Effects = []
    if msg.location or order.open_handovers:
        sources = _sources(order, msg)
        picked = _pick(order, msg, sum((Counter(source.units) for source in sources), Counter[int]()))
        for units, location, handover in _divide(picked, sources):
            part = handovers.lines_of(order, units)
            effects += inventory.consume_at(order, part, shelf, location, gone=handover is not None)
            _count_as_shipped(part)
            if handover:
                handover.units = dict(Counter(handover.units) - Counter(units))
                taken_from.append(handover)
    else:
        picked = _pick(order, msg, {line.id: line.to_ship for line in order.lines})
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
    sources = [Source(one.units, one.location, one) for one in theirs]
    if theirs and (at or order.open_holds or order.waiting_request):
        return sources
    if order.open_holds or order.waiting_request:
        raise OnHold if order.open_holds else RecallPending
    for location, picked in handovers.not_handed(order).items():
        # Units that are named may have been taken off another shelf than the one where they were reserved.
        if at is None or msg.lines or location == at.number:
            sources.append(Source({line.id: units for line, units in picked}, at.number if at else location))
    if not sources:
        raise NothingToShip(f"No unit is left to send from {at}.")
    return sources


def _divide(picked: Picked, sources: list[Source]) -> list[Source]:
    """What each source has put into the parcel. A guess could leave a warehouse unable to record its own."""
    parts = [source._replace(units={}) for source in sources]
    for line, wanted in picked:
        having = [source for source in sources if line.id in source.units]
        in_part = wanted < sum(source.units[line.id] for source in having)
        if in_part and len({source.location for source in having}) > 1 and any(source.handover for source in having):
            raise invalid("location", f"{line} is to leave from several locations. Say which sent this parcel.")
        for source, part in zip(sources, parts, strict=True):
            if count := min(source.units.get(line.id, 0), wanted):
                part.units[line.id], wanted = count, wanted - count
    return [part for part in parts if part.units]


def _pick(order: Order, msg: messages.Ship, left: dict[int, int]) -> Picked:
    """`left` is the most that each line can give."""
    if msg.lines is None:
        return [(line, units) for line in order.lines if (units := left.get(line.id))]
    by_id, by_sku = _totals(order, msg.lines)
    for line, units in handovers.lines_of(order, by_id):
        if units > (most := left.get(line.id, 0)):
            # A warehouse is not told what another's line is.
            what = f"line {line.id}" if msg.location and not most else line
            raise TooManyUnits(f"Only {most} of {what} can be shipped, not {units}.", line=line.id)
    alike: dict[str, list[Line]] = defaultdict(list)
    for line in order.lines if by_sku else ():
        alike[loosely(line.sku)].append(line)
    # A SKU takes what is left by the lines that are named by their ids.
    for sku, wanted in by_sku.items():
        if not (lines := [line for line in alike[loosely(sku)] if line.sku == sku] or alike[loosely(sku)]):
            raise invalid("lines", f"The order has no line with the SKU {sku}.")
        if wanted > (most := sum(left.get(line.id, 0) - by_id[line.id] for line in lines)):
            raise TooManyUnits(f"Only {most} of {sku} can be shipped, not {wanted}.", line=lines[0].id)
        for line in lines:
            by_id[line.id] += (units := min(left.get(line.id, 0) - by_id[line.id], wanted))
            wanted -= units
    return handovers.lines_of(order, +by_id)


def _totals(order: Order, named: Sequence[messages.Packed]) -> tuple[Counter[int], Counter[str]]:
    if min((each.quantity for each in named), default=0) < 1:
        raise invalid("lines", "A quantity must be at least 1.")
    by_id, by_sku = Counter[int](), Counter[str]()
    for each in named:
        # A program may still pass `Units`, which have no SKU.
        sku = tidy(each.sku) if isinstance(each, messages.Packed) else ""
        if each.id is None and not sku:
            raise invalid("lines", "Each needs an id or a SKU.")
        if each.id is None:
            by_sku[sku] += each.quantity
        elif sku and loosely(sku) != loosely(find(order.lines, each.id, "lines").sku):
            raise invalid("lines", f"Line {each.id} does not have the SKU {sku}.")
        else:
            by_id[each.id] += each.quantity
    return by_id, by_sku


def _answer(handover: Handover, shipment: Shipment) -> events.WarehouseShipped:
    """Any parcel ends a recall. `recalls.follow` asks again for the rest if a request waits or the order is held."""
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


def resend(order: Order, msg: messages.ResendParcel, shelf: Shelf) -> Effects:
    """The new parcel is from the warehouse that sent the lost one, unless another location is named."""
    if not (picked := parcels.give_up(order, msg.shipment, Shipment.Status.LOST)):
        raise NothingToShip("This parcel's units have come back, or are listed with its first box.")
    senders = [one for one in order.handovers if msg.shipment in one.parcels]
    at = senders[0].location if len({one.location for one in senders}) == 1 else None
    if msg.location:
        at = locations_of(order.tenant).named(msg.location).number
    if senders and not (msg.location or msg.tracking_number):
        # Or the customer would be told of a parcel that nobody has been asked to pack.
        raise invalid(
            "tracking_number", "This does not tell the warehouse. Ask it for a new parcel, and give that one's number."
        )
    inventory.consume_again(order, picked, shelf, at)
    shipment = parcels.send(order, picked, msg.carrier, msg.tracking_number)
    shipment.replaces = msg.shipment
    if sender := next((one for one in senders if one.location == at), None):
        sender.parcels += (shipment.id,)
    return [
        events.ParcelLost(msg.shipment),
        parcels.sent(shipment),
        *mails.send(order, "shipped", shipment=shipment.id),
    ]
