"""What providers report. Each fact is taken in every state."""

from actors import Effects, Ignore, When, receives, transition
from orders import facts
from orders.models.record import OrderRecord
from orders.rules import (
    cancelling,
    guards,
    payments,
    provider_facts,
    tracking,
)
from orders.rules.inventory import Shelf, with_stock
from orders.status import (
    AWAITING_PAYMENT,
    CANCELLED,
    DELIVERED,
    PAID,
    SHIPPED,
    UNPAID,
    all_but,
)


class Reported(OrderRecord):
    class Meta:
        abstract = True

    @with_stock
    @payments.claiming
    @transition("status", UNPAID, When(guards.covered, PAID))
    @transition("status", all_but(*UNPAID))
    def payment_confirmed(self, msg: facts.PaymentConfirmed, shelf: Shelf) -> Effects:
        return msg.answered(provider_facts.confirm_payment(self, msg))

    @with_stock
    @transition("status", AWAITING_PAYMENT, CANCELLED)
    @transition("status", all_but(AWAITING_PAYMENT))
    def payment_declined(self, msg: facts.PaymentDeclined, shelf: Shelf) -> Effects:
        if self.status != AWAITING_PAYMENT:
            return msg.answered([Ignore(f"The order is {self.status}, and not waiting for this payment.")])
        return msg.answered(cancelling.cancel(self, msg.reason, shelf))

    @receives
    def refund_reported(self, msg: facts.RefundReported) -> Effects:
        return msg.answered(provider_facts.follow_refund(self, msg))

    @receives
    def dispute_reported(self, msg: facts.DisputeReported) -> Effects:
        return msg.answered(provider_facts.follow_dispute(self, msg))

    @receives
    def parcel_scanned(self, msg: facts.ParcelScanned | facts.ParcelTroubled) -> Effects:
        return msg.answered(tracking.follow(self, msg))

    @transition("status", SHIPPED, When(guards.all_arrived, DELIVERED))
    @transition("status", all_but(SHIPPED))
    def parcel_delivered(self, msg: facts.ParcelDelivered) -> Effects:
        return msg.answered(tracking.follow(self, msg))

    @receives
    def conclude_charge(self, msg: facts.ConcludeCharge) -> Effects:
        if msg.failure:
            raise msg.failure.exception()
        return []
