"""What carriers report about parcels. Their clocks are often wrong, so time only breaks ties in rank."""

from datetime import datetime

from actors import Effects, Ignore
from orders import events, facts
from orders.models.parts import Shipment
from orders.models.record import OrderRecord as Order
from orders.rules import parcels

_RANKS = {
    "": 0,
    "announced": 1,
    "in_transit": 2,
    "out_for_delivery": 3,
    "ready_for_pickup": 3,
    "failed": 4,
    "delivered": 5,
    # A parcel on its way back is reported as delivered when it reaches the shop.
    "returning": 6,
}


def follow(order: Order, msg: facts.ParcelScanned | facts.ParcelTroubled | facts.ParcelDelivered) -> Effects:
    shipment = order.shipments.get(msg.shipment)
    if shipment is None or shipment.tracking_number != msg.tracking_number:
        return [Ignore(f"The order has no parcel {msg.tracking_number}.")]
    if not shipment.is_open:
        return [Ignore(f"Parcel {msg.tracking_number} is {shipment.status} already.")]
    status, at = ("delivered", None) if isinstance(msg, facts.ParcelDelivered) else (msg.status, msg.at)
    if not _is_news(shipment, status, at):
        known, said = shipment.tracking_status.replace("_", " "), status.replace("_", " ")
        return [Ignore(f"Parcel {msg.tracking_number} is {known} already, so '{said}' does not move it on.")]
    shipment.tracking_status, shipment.tracked_at = status, at
    if isinstance(msg, facts.ParcelTroubled):
        shipment.status = Shipment.Status.TROUBLE.value
        return [events.ParcelTroubled(shipment.id, status)]
    return parcels.deliver(order, shipment) if status == "delivered" else []


def _is_news(shipment: Shipment, status: str, at: datetime | None) -> bool:
    if (ahead := _RANKS[status] - _RANKS[shipment.tracking_status]) or status == shipment.tracking_status:
        return ahead > 0
    return not (at and shipment.tracked_at and at < shipment.tracked_at)
