"""What an order's store has done to it."""

from actors import Effects, When, creates, needs, receives, transition
from orders import events
from orders.messages import stores as facts
from orders.models.record import OrderRecord
from orders.models.stock import Stock
from orders.rules import cancelling, guards, inventory, store_refunds, stores
from orders.rules.inventory import Shelf
from orders.rules.money import sales
from orders.status import ACCEPTED, AWAITING_PAYMENT, CANCELLED, NEW, OPEN, PAID, SHIPPED, TO_SHIP, UNPAID, all_but

with_stock_unless_past = needs(Stock, stores.skus)


class Mirroring(OrderRecord):
    class Meta:
        abstract = True

    @creates
    def take_from_store(self, msg: facts.TakeFromStore) -> Effects:
        self.channel = msg.channel
        return [sales.take_in(self, msg)]

    @receives
    def link_to_store(self, msg: facts.LinkToStore) -> Effects:
        return stores.link(self, msg)

    @with_stock_unless_past
    @transition("status", NEW, When(guards.nothing_due, PAID, otherwise=AWAITING_PAYMENT))
    def store_awaits_payment(self, msg: facts.StoreAwaitsPayment, shelf: Shelf) -> Effects:
        return stores.await_payment(self, shelf)

    @with_stock_unless_past
    @transition("status", AWAITING_PAYMENT)
    def store_payment_failed(self, msg: facts.StorePaymentFailed, shelf: Shelf) -> Effects:
        return stores.give_up_stock(self, shelf)

    @with_stock_unless_past
    @transition("status", AWAITING_PAYMENT)
    def store_awaits_payment_again(self, msg: facts.StoreAwaitsPaymentAgain, shelf: Shelf) -> Effects:
        return stores.await_payment(self, shelf)

    @with_stock_unless_past
    @transition("status", [NEW, AWAITING_PAYMENT], ACCEPTED)
    def store_accepted(self, msg: facts.StoreAccepted, shelf: Shelf) -> Effects:
        return [events.Accepted(self.due), *inventory.reserve_or_hold(self, shelf)]

    @with_stock_unless_past
    @transition("status", UNPAID, When(guards.covered, PAID))
    @transition("status", all_but(*UNPAID))
    def store_paid(self, msg: facts.StorePaid, shelf: Shelf) -> Effects:
        return stores.pay(self, msg)

    @with_stock_unless_past
    @transition("status", all_but(CANCELLED))
    def store_edited(self, msg: facts.StoreEdited, shelf: Shelf) -> Effects:
        return stores.edit(self, msg, shelf)

    @with_stock_unless_past
    @transition("status", TO_SHIP, When(guards.all_sent, SHIPPED))
    def store_shipped(self, msg: facts.StoreShipped, shelf: Shelf) -> Effects:
        return stores.ship(self, msg, shelf)

    @with_stock_unless_past
    @receives
    def store_refunded(self, msg: facts.StoreRefunded, shelf: Shelf) -> Effects:
        return store_refunds.book(self, msg, shelf)

    @with_stock_unless_past
    @receives
    def store_followed_refund(self, msg: facts.StoreFollowedRefund, shelf: Shelf) -> Effects:
        return store_refunds.follow(self, msg, shelf)

    @receives
    def store_cannot_refund(self, msg: facts.StoreCannotRefund) -> Effects:
        return store_refunds.hand_on(self, msg)

    @with_stock_unless_past
    @transition("status", OPEN, CANCELLED, conditions=[guards.nothing_shipped])
    def store_cancelled(self, msg: facts.StoreCancelled, shelf: Shelf) -> Effects:
        return cancelling.cancel(self, msg.reason, shelf)

    @receives
    def store_disagrees(self, msg: facts.StoreDisagrees) -> Effects:
        return stores.disagree(self, msg)
