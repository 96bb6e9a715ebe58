"""Reservations that are made late, moved or lost."""

from actors import Effects, receives, transition
from orders import events, messages
from orders.models.parts import Hold
from orders.models.record import OrderRecord
from orders.rules import holds, inventory, relocating
from orders.rules.inventory import Shelf, with_stock
from orders.status import AWAITING_PAYMENT, TO_SHIP


class Stocking(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @receives
    def allocate(self, msg: messages.Allocate, shelf: Shelf) -> Effects:
        if holds.open_of(self, Hold.Kind.STOCK):
            return inventory.reserve_or_hold(self, shelf, its_turn=True)
        if self.status not in TO_SHIP:
            return []
        before = [line.reserved for line in self.lines]
        effects = inventory.reserve_or_hold(self, shelf)
        # No hold is lifted here, so nothing else would tell the feed's readers that less is available.
        return effects if before == [line.reserved for line in self.lines] else [*effects, events.StockReserved()]

    @with_stock
    @receives
    def give_way(self, msg: messages.GiveWay, shelf: Shelf) -> Effects:
        return relocating.give_way(self, shelf, msg.sku, msg.location)

    @with_stock
    @transition("status", [AWAITING_PAYMENT, *TO_SHIP])
    def move_reservation(self, msg: messages.MoveReservation, shelf: Shelf) -> Effects:
        return relocating.move(self, shelf, msg)
