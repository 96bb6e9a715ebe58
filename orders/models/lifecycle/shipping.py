"""Parcels that leave, arrive or get lost."""

from actors import Effects, When, on_enter, transition
from orders import events, messages
from orders.models.record import OrderRecord
from orders.rules import (
    dispatch,
    guards,
    holds,
    mails,
    parcels,
)
from orders.rules.inventory import Shelf, with_stock
from orders.rules.lookup import pick
from orders.rules.money import credits
from orders.status import (
    DELIVERED,
    SHIPPED,
    TO_SHIP,
)


class Shipping(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @transition(
        "status",
        TO_SHIP,
        When(guards.nothing_to_ship, SHIPPED),
        conditions=[guards.not_held_or_with_warehouse, guards.something_to_ship],
    )
    def ship(self, msg: messages.Ship, shelf: Shelf) -> Effects:
        return dispatch.ship(self, msg, shelf)

    @transition("status", [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way])
    def add_box(self, msg: messages.AddBox) -> Effects:
        return dispatch.add_box(self, msg)

    @with_stock
    @transition("status", TO_SHIP, SHIPPED, conditions=[guards.held_only_for_the_remainder, guards.partly_shipped])
    def cancel_remainder(self, msg: messages.CancelRemainder, shelf: Shelf) -> Effects:
        dropped = pick(self, None, "to_ship", "dropped")
        credits.credit_units(self, dropped)
        return parcels.drop(self, dropped, shelf) + holds.release_all(self)

    @on_enter(SHIPPED)
    def announce_shipped(self) -> Effects:
        if not self.shipments:
            return [events.Shipped(new_parcel=False)]
        last = self.shipments[-1]
        return [events.Shipped(last.id, last.carrier, last.tracking_number, new_parcel=last.id in self.new_parcels)]

    @transition("status", SHIPPED, DELIVERED)
    def deliver(self, msg: messages.Deliver) -> Effects:
        for shipment in self.open_parcels:
            parcels.arrive(shipment)
        return []

    @transition("status", SHIPPED, When(guards.all_arrived, DELIVERED))
    @transition("status", TO_SHIP, conditions=[guards.parcel_on_its_way])
    def deliver_parcel(self, msg: messages.DeliverParcel) -> Effects:
        return parcels.deliver(self, parcels.open_parcel(self, msg.shipment))

    @on_enter(DELIVERED)
    def announce_delivered(self) -> Effects:
        return [events.Delivered()]

    @transition("status", [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way])
    def correct_tracking(self, msg: messages.CorrectTracking) -> Effects:
        shipment = parcels.open_parcel(self, msg.shipment)
        parcels.renumber(shipment, msg.carrier, msg.tracking_number)
        corrected = events.TrackingCorrected(shipment.id, shipment.carrier, shipment.tracking_number)
        return [corrected, *mails.send(self, "shipped", shipment=shipment.id)]

    @with_stock
    @transition("status", [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way, guards.not_held])
    def resend_parcel(self, msg: messages.ResendParcel, shelf: Shelf) -> Effects:
        return dispatch.resend(self, msg, shelf)

    @transition("status", [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way])
    def refund_parcel(self, msg: messages.RefundParcel) -> Effects:
        return parcels.refund_lost(self, msg.shipment)
