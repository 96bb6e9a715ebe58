"""Goods that come back, and those that are sent in their place."""

from actors import Effects, When, on_enter, transition
from orders import events, messages
from orders.models.parts import Shipment
from orders.models.record import OrderRecord
from orders.rules import (
    guards,
    holds,
    parcels,
)
from orders.rules.inventory import Shelf, with_stock
from orders.rules.returns import exchanges, steps
from orders.status import (
    NEW,
    PAID,
    RETURNED,
    SENT,
    TO_SHIP,
)

_MAY_HAVE_SENT = [*TO_SHIP, *SENT, RETURNED]
_CAN_CARRY = guards.customer_known, guards.undisputed, guards.refunds_explained, guards.cash_recorded


class Returning(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @transition("status", SENT, When(guards.all_back, RETURNED), conditions=[guards.something_out])
    @transition("status", TO_SHIP, conditions=[guards.something_out])
    def receive_return(self, msg: messages.ReceiveReturn, shelf: Shelf) -> Effects:
        picked = parcels.take_back(self, msg)
        received = events.ReturnReceived({line.id: units for line, units in picked}, msg.restock)
        return [received, *steps.restock(self, picked if msg.restock else [], shelf, msg.location)]

    @transition("status", [*TO_SHIP, *SENT], conditions=[guards.something_out])
    def request_return(self, msg: messages.RequestReturn) -> Effects:
        return steps.request(self, msg)

    @transition("status", [*TO_SHIP, *SENT], conditions=[guards.return_requested])
    def approve_return(self, msg: messages.ApproveReturn) -> Effects:
        return steps.approve(self, msg)

    @transition("status", _MAY_HAVE_SENT, conditions=[guards.return_open])
    def decline_return(self, msg: messages.DeclineReturn) -> Effects:
        return steps.decline(self, msg)

    @transition("status", [*TO_SHIP, *SENT], conditions=[guards.return_awaited])
    def withdraw_return(self, msg: messages.WithdrawReturn) -> Effects:
        return steps.withdraw(self, msg)

    @with_stock
    @transition("status", SENT, When(guards.all_back, RETURNED), conditions=[guards.return_awaited])
    @transition("status", TO_SHIP, conditions=[guards.return_awaited])
    def receive_items(self, msg: messages.ReceiveItems, shelf: Shelf) -> Effects:
        return steps.receive(self, msg, shelf)

    @transition("status", _MAY_HAVE_SENT, conditions=[guards.return_to_settle])
    def refund_return(self, msg: messages.RefundReturn) -> Effects:
        return steps.refund(self, msg)

    @transition("status", _MAY_HAVE_SENT, conditions=[guards.something_sent, *_CAN_CARRY])
    def replace(self, msg: messages.Replace) -> Effects:
        return exchanges.begin(self, msg)

    @transition("status", _MAY_HAVE_SENT, conditions=[guards.something_to_exchange, *_CAN_CARRY])
    def exchange(self, msg: messages.Exchange) -> Effects:
        return exchanges.begin(self, msg)

    @with_stock
    @transition("status", NEW, When(guards.nothing_due, PAID))
    def take_over(self, msg: messages.TakeOver, shelf: Shelf) -> Effects:
        return exchanges.take_over(self, msg)

    @on_enter(RETURNED)
    def announce_returned(self) -> Effects:
        for shipment in self.open_parcels:
            shipment.status = Shipment.Status.LOST.value
        return [events.Returned(), *holds.release_all(self)]
