"""Units that leave, arrive, get lost, come back or are dropped."""

from collections import Counter

from actors import Effects, now
from orders import events, messages
from orders.models.parts import Hold, Shipment
from orders.models.record import OrderRecord as Order
from orders.refusals import NoOpenParcel, invalid
from orders.rules import guards, holds, inventory, open_returns
from orders.rules.inventory import Shelf
from orders.rules.lookup import Picked, find, pick
from orders.rules.money import credits
from orders.status import SHIPPED


def send(order: Order, picked: Picked, carrier: str, tracking_number: str) -> Shipment:
    units = {line.id: count for line, count in picked}
    shipment = order.shipments.add(
        Shipment(carrier=carrier, tracking_number=tracking_number, units=units, status="shipped", shipped_at=now())
    )
    order.new_parcels.add(shipment.id)
    return shipment


def sent(shipment: Shipment) -> events.ParcelSent:
    return events.ParcelSent(shipment.id, shipment.carrier, shipment.tracking_number)


def open_parcel(order: Order, id: int) -> Shipment:
    shipment = find(order.shipments, id, "shipment")
    if not shipment.is_open:
        raise NoOpenParcel(f"That parcel is {shipment.status} already.")
    return shipment


def arrive(shipment: Shipment) -> None:
    shipment.status, shipment.delivered_at = Shipment.Status.DELIVERED.value, now()


def deliver(order: Order, shipment: Shipment) -> Effects:
    arrive(shipment)
    return [] if order.status == SHIPPED and guards.all_arrived(order) else [events.ParcelDelivered(shipment.id)]


def renumber(shipment: Shipment, carrier: str, tracking_number: str) -> None:
    """What the carrier said was about another parcel."""
    if tracking_number != shipment.tracking_number:
        shipment.status, shipment.tracking_status, shipment.tracked_at = Shipment.Status.SHIPPED.value, "", None
    shipment.carrier, shipment.tracking_number = carrier or shipment.carrier, tracking_number


def give_up(order: Order, id: int, status: Shipment.Status) -> Picked:
    """Close a parcel that will not arrive, and give those of its units that are still out."""
    shipment = open_parcel(order, id)
    shipment.status = status.value
    lines = [(find(order.lines, line, "lines"), units) for line, units in shipment.units.items()]
    return [(line, min(units, line.out)) for line, units in lines if line.out]


def refund_lost(order: Order, id: int) -> Effects:
    picked = give_up(order, id, Shipment.Status.LOST)
    back = open_returns.back_unclaimed(order)
    credits.credit_units(order, [(line, _uncredited(units, back(line))) for line, units in picked])
    for line, units in picked:
        line.lost += units
    return [events.ParcelLost(id)]


def take_back(order: Order, msg: messages.ReceiveReturn) -> Picked:
    if msg.shipping and not msg.refund:
        raise invalid("shipping", "It goes with `refund`.")
    if msg.shipment is None:
        picked = pick(order, msg.lines, "out", "returned")
    elif msg.lines is None:
        picked = give_up(order, msg.shipment, Shipment.Status.RETURNED)
    else:
        raise invalid("lines", "Name either lines or a parcel.")
    settled, unawaited = open_returns.count_arrival(order, picked, refund=msg.refund)
    if msg.refund:
        # The counts of the returns have these units already, and those of the lines do not.
        back = open_returns.back_unclaimed(order)
        for (line, units), (_, own), (_, others) in zip(picked, settled, unawaited, strict=True):
            owed = own + _uncredited(others, back(line) + units - others - own)
            order.new_returns[line.id] = min(owed, line.refundable)
            credits.credit_units(order, [(line, owed)])
    if msg.shipping:
        credits.credit_shipping(order)
    count_back(order, picked)
    return picked


def count_back(order: Order, picked: Picked) -> None:
    for line, units in picked:
        line.returned += units
    if not any(line.out for line in order.lines):
        for shipment in order.open_parcels:
            shipment.status = Shipment.Status.RETURNED.value


def refused(order: Order) -> Picked:
    """Units that the customer never accepted and is still charged for.

    Their parcel came back undelivered, or it was to be paid on delivery and they came back before it was delivered.
    """
    on_delivery = order.payment_method == "cash_on_delivery"
    units: Counter[int] = Counter()
    for parcel in order.shipments:
        if parcel.status == Shipment.Status.RETURNED or (on_delivery and parcel.is_open):
            units.update(parcel.units)
    return [(line, count) for line in order.lines if (count := min(units[line.id], line.back_unrefunded)) > 0]


def _uncredited(units: int, back_unrefunded: int) -> int:
    """Of so many units that are out, those still to refund. Units are alike, so refunded ones count first."""
    return max(units + min(back_unrefunded, 0), 0)


def drop(order: Order, picked: Picked, shelf: Shelf) -> Effects:
    """These units will not ship. The caller credits them."""
    for line, units in picked:
        line.cancelled += units
    return follow_quantities(order, shelf)


def follow_quantities(order: Order, shelf: Shelf) -> Effects:
    """Fewer units are to ship, which may free stock and may end the wait for more."""
    effects = inventory.release_surplus(order, shelf)
    if holds.open_of(order, Hold.Kind.STOCK):
        effects += inventory.reserve_or_hold(order, shelf)
    return effects


def unshipped_share(picked: Picked) -> Picked:
    """Of units to refund, those that have not left. Units that came back unrefunded are counted first."""
    return [(line, min(max(units - max(line.back_unrefunded, 0), 0), line.to_ship)) for line, units in picked]
