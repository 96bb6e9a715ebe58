"""Reservations that are made late, moved or lost."""

from actors import Effects, receives, transition
from orders import messages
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
        waits = bool(holds.open_of(self, Hold.Kind.STOCK))
        # With no hold to lift, the order publishes nothing, and the feed's readers would not learn that less is free.
        for stock in shelf.values():
            stock.publishes_reserving = not waits
        return inventory.reserve_or_hold(self, shelf, its_turn=waits) if waits or self.status in TO_SHIP else []

    @with_stock
    @receives
    def give_way(self, msg: messages.GiveWay, shelf: Shelf) -> Effects:
        return relocating.give_way(self, shelf, msg.sku, msg.location)

    @with_stock
    @transition("status", [AWAITING_PAYMENT, *TO_SHIP])
    def move_reservation(self, msg: messages.MoveReservation, shelf: Shelf) -> Effects:
        return relocating.move(self, shelf, msg)
