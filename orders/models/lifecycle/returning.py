"""Goods that come back."""

from actors import Effects, When, on_enter, transition
from orders import events, messages
from orders.models.parts import Shipment
from orders.models.record import OrderRecord
from orders.rules import (
    guards,
    holds,
    inventory,
    parcels,
)
from orders.rules.inventory import Shelf, with_stock
from orders.status import (
    RETURNED,
    SENT,
    TO_SHIP,
)


class Returning(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @transition("status", SENT, When(guards.all_back, RETURNED), conditions=[guards.something_out])
    @transition("status", TO_SHIP, conditions=[guards.something_out])
    def receive_return(self, msg: messages.ReceiveReturn, shelf: Shelf) -> Effects:
        picked = parcels.take_back(self, msg)
        received = events.ReturnReceived({line.id: units for line, units in picked}, msg.restock)
        return [received, *inventory.restock(picked if msg.restock else [], shelf)]

    @on_enter(RETURNED)
    def announce_returned(self) -> Effects:
        for shipment in self.open_parcels:
            shipment.status = Shipment.Status.LOST.value
        return [events.Returned(), *holds.release_all(self)]
