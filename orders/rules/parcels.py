"""Units that leave, arrive, get lost, come back or are dropped."""

from actors import Effects, Then, now
from orders import events, messages
from orders.models.parts import Hold, Line, Shipment
from orders.models.record import OrderRecord as Order
from orders.refusals import NoOpenParcel
from orders.rules import guards, inventory, ledger
from orders.rules.inventory import Shelf
from orders.rules.lookup import Picked, find
from orders.status import SHIPPED, TO_SHIP


def send(order: Order, picked: Picked, carrier: str, tracking_number: str) -> Shipment:
    units = {line.id: count for line, count in picked}
    return order.shipments.add(
        Shipment(carrier=carrier, tracking_number=tracking_number, units=units, status="shipped", shipped_at=now())
    )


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


def onward(order: Order) -> Effects:
    """Move the order on if nothing is left to do in its state."""
    if order.status == SHIPPED and guards.all_back(order):
        return [Then(messages.Close())]
    done = guards.all_sent(order) if order.status in TO_SHIP else order.status == SHIPPED and guards.all_arrived(order)
    return [Then(messages.Complete())] if done else []


def give_up(order: Order, id: int, status: Shipment.Status) -> Picked:
    """Close a parcel that will not arrive, and give those of its units that are still out."""
    shipment = open_parcel(order, id)
    shipment.status = status.value
    lines = [(find(order.lines, line, "lines"), units) for line, units in shipment.units.items()]
    return [(line, min(units, line.out)) for line, units in lines if line.out]


def refund_lost(order: Order, id: int) -> Effects:
    owed, picked = order.owed, give_up(order, id, Shipment.Status.LOST)
    ledger.credit_units(order, uncredited(picked))
    for line, units in picked:
        line.lost += units
    if guards.all_back(order) and not order.units_to_ship and not any(line.returned for line in order.lines):
        ledger.credit_shipping(order)
    return [events.ParcelLost(id), *ledger.settle(order, owed, "The parcel was lost.")]


def take_back(order: Order, picked: Picked, *, refund: bool, refused: bool) -> Effects:
    owed = order.owed
    # A refused parcel that was never paid for is no longer due, whether or not staff chose to refund.
    if refund or (refused and order.due >= ledger.value_of(picked) > 0):
        ledger.credit_units(order, uncredited(picked))
    for line, units in picked:
        line.returned += units
    if not any(line.out for line in order.lines):
        for shipment in order.open_parcels:
            shipment.status = Shipment.Status.RETURNED.value
    return ledger.settle(order, owed, "Returned.")


def uncredited(picked: Picked) -> Picked:
    """Of these units that are out, those still to refund. Units are alike, so refunded ones are taken to come first."""
    return [(line, max(units - max(-_back_unrefunded(line), 0), 0)) for line, units in picked]


def _back_unrefunded(line: Line) -> int:
    """Units that came back or got lost and were not refunded. It is negative if refunded units are still out."""
    return line.returned + line.lost - (line.refunded - line.cancelled)


def drop(order: Order, picked: Picked, shelf: Shelf) -> Effects:
    """These units will not ship. The caller credits them."""
    for line, units in picked:
        line.cancelled += units
    return follow_quantities(order, shelf)


def follow_quantities(order: Order, shelf: Shelf) -> Effects:
    """Fewer units are to ship, which may free stock and may end the wait for more."""
    effects = inventory.release_surplus(order, shelf)
    if any(hold.kind == Hold.Kind.STOCK for hold in order.open_holds):
        effects += inventory.reserve_or_hold(order, shelf)
    return effects


def unshipped_share(picked: Picked) -> Picked:
    """Of units to refund, those that have not left. Units that came back unrefunded are counted first."""
    return [(line, min(max(units - max(_back_unrefunded(line), 0), 0), line.to_ship)) for line, units in picked]
