"""Handing units to a warehouse, and asking for them back."""

import msgspec

from actors import Effects, receives, transition
from orders import messages
from orders.models.record import OrderRecord
from orders.rules import guards, handovers, inventory, recalls
from orders.rules.inventory import Shelf, with_stock
from orders.rules.money import approvals
from orders.status import OPEN, TO_SHIP


class HandingOver(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @transition(
        "status",
        TO_SHIP,
        conditions=[guards.not_held, guards.something_to_ship, guards.no_request_waits, guards.something_to_hand_over],
    )
    def send_to_warehouse(self, msg: messages.SendToWarehouse, shelf: Shelf) -> Effects:
        inventory.reserve(self, shelf)
        return handovers.send(self, msg.location)

    @transition("status", TO_SHIP, conditions=[guards.with_warehouse])
    def recall(self, msg: messages.Recall) -> Effects:
        everyone = [handover.id for handover in self.open_handovers]
        if not msg.cancel:
            return recalls.ask(self, everyone, recalls.PLAIN, None, msg.reason)
        then = (messages.CancelRemainder if self.shipments else messages.Cancel)(msg.reason)
        approvals.require_right(self, then.stored_name)
        return recalls.ask(self, everyone, then.stored_name, msgspec.to_builtins(then), msg.reason)

    @transition("status", TO_SHIP, conditions=[guards.with_warehouse])
    def ask_warehouse(self, msg: messages.AskWarehouse) -> Effects:
        return recalls.ask(self, msg.handovers, msg.command, msg.request, msg.reason)

    @with_stock
    @transition("status", TO_SHIP, conditions=[guards.recalled])
    def confirm_recall(self, msg: messages.ConfirmRecall, shelf: Shelf) -> Effects:
        """The stock is for the command that follows. Locked only then, it could deadlock with another batch."""
        return recalls.give_up(self, msg.location)

    @transition("status", TO_SHIP, conditions=[guards.recall_asked_for])
    def withdraw_recall(self, msg: messages.WithdrawRecall) -> Effects:
        recalls.withdraw(self)
        return []

    @receives
    def request_failed(self, msg: messages.RequestFailed) -> Effects:
        return recalls.hand_to_staff(self, msg.command, msg.why) if self.status in OPEN else []
