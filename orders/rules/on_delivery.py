"""Cash on delivery. One parcel collects all that is due, or the customer would be asked for it twice.

A courier hands the cash over days later, so until then the order's `due` does not tell whether the customer has paid.
"""

from orders.models.handover import Handover
from orders.models.parts import Shipment
from orders.models.record import OrderRecord as Order
from orders.rules import handovers


def is_due(order: Order) -> bool:
    return order.payment_method == "cash_on_delivery" and order.due > 0


def collects(order: Order, location: int | None = None) -> bool:
    """Whether the next parcel is to collect, from this location or else from the shop's only one."""
    return is_due(order) and location in (None, _collector(order)) and not has_been_asked_for(order)


def has_been_asked_for(order: Order) -> bool:
    """A parcel that may collect has left, and no money has been booked since."""
    if not is_due(order):
        return False
    booked = [payment.received_at for payment in order.payments if not payment.voided]
    without = _sent_without_collecting(order)
    return any(
        parcel.id not in without and all(at < parcel.shipped_at for at in booked) for parcel in payable_parcels(order)
    )


def payable_parcels(order: Order) -> list[Shipment]:
    """Those that the customer has accepted, or yet may."""
    return [one for one in order.shipments if one.is_open or one.status == Shipment.Status.DELIVERED]


def _collector(order: Order) -> int | None:
    """The first that was handed units. It stays so through a recall, as the others may meanwhile ship without."""
    left = handovers.to_ship_from(order).keys()
    sending = left | {one.location for one in order.handovers if one.parcels}
    return next((one.location for one in order.handovers if one.location in sending), min(left, default=None))


def _sent_without_collecting(order: Order) -> set[int]:
    """The ids of the parcels that left while another location was to collect."""
    collector = _collector(order)
    theirs = {id: one.location for one in order.handovers for id in one.parcels}
    without = {id for id, location in theirs.items() if location != collector}
    first = order.handovers[0] if order.handovers else None
    # A parcel of the shop's own has no location, so it is known only if the collector had its units all along.
    if first and first.location == collector and first.status != Handover.Status.GIVEN_UP:
        without |= {one.id for one in order.shipments if one.id not in theirs and one.shipped_at > first.sent_at}
    return without
