"""The order's lifecycle: the messages that it takes, in which states, and where each leads.

It inherits those of larger subjects from `lifecycle/`.
After each handler, `rules/settling.py` refunds, holds and moves on as need be.
"""

from collections.abc import Callable
from typing import Any

from django.db import models
from django.db.models import F, Q

from actors import Effects, Move, When, creates, needs, now, on_enter, on_exit, receives, sender, transition
from actors.models import StatusField
from orders import events, messages, refusals
from orders.jobs import SyncCheckout
from orders.models.indexes import UNSETTLED
from orders.models.lifecycle.handing_over import HandingOver
from orders.models.lifecycle.mirroring import Mirroring
from orders.models.lifecycle.reported import Reported
from orders.models.lifecycle.returning import Returning
from orders.models.lifecycle.shipping import Shipping
from orders.models.lifecycle.stocking import Stocking
from orders.models.parts import Hold, Refund
from orders.models.stock import Stock
from orders.rules import (
    additions,
    cancelling,
    deadlines,
    erasing,
    forced_moves,
    guards,
    holds,
    inventory,
    mails,
    payments,
    recalls,
    refunds,
    screening,
    settling,
    stores,
)
from orders.rules.importing import restoring
from orders.rules.inventory import Shelf, with_stock
from orders.rules.lookup import find
from orders.rules.money import cash, sales
from orders.status import (
    ACCEPTED,
    AWAITING_PAYMENT,
    CANCELLED,
    DELIVERED,
    EVERY_STATE,
    NEW,
    OPEN,
    PAID,
    RETURNED,
    SENT,
    SHIPPED,
    TO_SHIP,
    UNPAID,
    Status,
    all_but,
)


class Order(HandingOver, Mirroring, Reported, Returning, Shipping, Stocking):
    status = StatusField(
        Status,
        initial=NEW,
        final=[CANCELLED, RETURNED],
        waiting={AWAITING_PAYMENT: messages.PaymentTimeout},
        groups=[UNPAID, TO_SHIP, OPEN, SENT],
    )
    already_started = refusals.DuplicateReference

    class Meta:
        default_permissions = ("add", "view")
        permissions = [
            ("charge_order", "Can charge a saved card"),
            ("export_order", "Can export orders"),
            ("erase_order", "Can erase a customer"),
        ]
        indexes = [
            models.Index(fields=["tenant", "id"], name="orders_order_newest"),
            models.Index(fields=["tenant", "status", "id"], name="orders_order_by_status"),
            models.Index(fields=["tenant", "id"], condition=UNSETTLED, name="orders_order_unsettled"),
            models.Index(fields=["tenant", "created_at"], name="orders_order_by_date"),
            models.Index(fields=["tenant", "status", "created_at"], name="orders_order_by_status_date"),
            models.Index(
                fields=["tenant", "channel", "id"], condition=Q(channel__gt=""), name="orders_order_by_channel"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(
                    refunded__range=(0, F("paid")),
                    written_off__gte=0,
                    # The customer ends up paying something between nothing and the total less the write-offs.
                    balance__range=(
                        F("refunded") - F("paid"),
                        F("total") - F("written_off") + F("refunded") - F("paid"),
                    ),
                ),
                name="orders_money_adds_up",
            )
        ]

    def around_handler(self, handler: Callable[..., Effects | None], message: Any, *needed: Any) -> Effects:
        before = settling.Before(self.status, self.balance, self.refunded)
        # An app's guards see the order as the command finds it, and a new order once it has been filled in.
        if not (is_new := isinstance(message, messages.Create)):
            additions.vet(self, message)
        with_warehouse = recalls.Seen.of(self) if self.open_handovers else None
        effects = handler(self, message, *needed) or []
        if is_new:
            additions.vet(self, message)
        effects = settling.settle(self, before, message, effects, needed[0] if needed else {})
        if with_warehouse and (request := recalls.weigh(self, with_warehouse, message)):
            return [*effects, request]
        effects += screening.screen(self, message, effects)
        effects += additions.react(self, message, effects)
        if with_warehouse or type(message) is messages.SendToWarehouse:
            effects += recalls.follow(self)
        if self.channel:
            effects += stores.tell_the_store(self, before.status, message, effects)
        return effects

    # Intake

    @creates
    def create(self, msg: messages.Create) -> Effects:
        return [sales.take_in(self, msg)]

    @creates
    def import_past(self, msg: restoring.Import) -> Effects:
        return restoring.restore(self, msg) + payments.claim_imported(self)

    @with_stock
    @transition(status, NEW, When(guards.nothing_due, PAID, otherwise=AWAITING_PAYMENT))
    def request_payment(self, msg: messages.RequestPayment, shelf: Shelf) -> Effects:
        inventory.reserve(self, shelf)
        if not self.due:
            return []
        deadline = msg.deadline_at or now() + self.shop.payment_window(self.payment_method)
        timers = deadlines.set_deadline(self, deadline)
        asking = deadlines.open_checkout(self) + mails.send(self, "payment_request")
        return [events.PaymentRequested(self.due, deadline), *timers, *asking]

    @transition(status, AWAITING_PAYMENT, conditions=[guards.deadline_is_ours])
    def extend_deadline(self, msg: messages.ExtendDeadline) -> Effects:
        if self.deadline_at and msg.deadline_at <= self.deadline_at:
            raise refusals.invalid("deadline_at", "It must be later than the present deadline.")
        return [events.DeadlineExtended(msg.deadline_at), *deadlines.set_deadline(self, msg.deadline_at)]

    @transition(status, AWAITING_PAYMENT)
    def remind(self, msg: messages.Remind) -> Effects:
        return deadlines.remind(self, msg)

    @on_exit(AWAITING_PAYMENT)
    def stop_waiting(self) -> Effects:
        closing: Effects = [SyncCheckout()] if self.payment_url else []
        self.deadline_at = self.payment_url = None
        return closing

    @with_stock
    @transition(status, NEW, ACCEPTED)
    def accept(self, msg: messages.Accept, shelf: Shelf) -> Effects:
        inventory.reserve(self, shelf)
        return [events.Accepted(self.due)]

    # Money in

    @with_stock
    @payments.claiming
    @transition(status, UNPAID, PAID)
    def pay(self, msg: messages.Pay, shelf: Shelf) -> Effects:
        return payments.pay_exactly(self, msg)

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID))
    @transition(status, all_but(*UNPAID))
    def record_payment(self, msg: messages.RecordPayment, shelf: Shelf) -> Effects:
        return payments.record(self, msg)

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID))
    @transition(status, all_but(*UNPAID))
    def carry_in(self, msg: messages.CarryIn, shelf: Shelf) -> Effects:
        return payments.carry_in(self, msg)

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID), conditions=[guards.money_due, guards.payment_booked])
    @transition(status, [PAID, *SENT, RETURNED], conditions=[guards.money_due])
    def write_off(self, msg: messages.WriteOff, shelf: Shelf) -> Effects:
        return payments.write_off(self, msg)

    @transition(status, EVERY_STATE, conditions=[guards.payment_booked])
    def void_payment(self, msg: messages.VoidPayment) -> Effects:
        return payments.void(self, find(self.payments, msg.payment, "payment"))

    @receives
    def void_carried(self, msg: messages.VoidCarried) -> Effects:
        return payments.strike_out(self, find(self.payments, msg.payment, "payment"))

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID))
    def complete_payment(self, msg: messages.CompletePayment, shelf: Shelf) -> Effects:
        return []

    @on_enter(PAID)
    def announce_paid(self) -> Effects:
        return [events.Paid(self.paid), *mails.send(self, "paid")]

    # Money out

    @with_stock
    @transition(status, EVERY_STATE, conditions=[guards.money_kept])
    def refund(self, msg: messages.Refund, shelf: Shelf) -> Effects:
        return refunds.refund(self, msg, shelf)

    @with_stock
    @transition(status, all_but(CANCELLED), conditions=[guards.something_to_credit])
    def credit(self, msg: messages.Credit, shelf: Shelf) -> Effects:
        return refunds.credit(self, msg, shelf)

    @with_stock
    @transition(status, EVERY_STATE, conditions=[guards.refund_unexplained])
    def explain_refund(self, msg: messages.ExplainRefund, shelf: Shelf) -> Effects:
        return refunds.explain(self, msg, shelf)

    @transition(status, EVERY_STATE, conditions=[guards.refund_awaits_approval])
    def approve_refund(self, msg: messages.ApproveRefund) -> Effects:
        return refunds.approve(self, msg.refund)

    @transition(status, EVERY_STATE, conditions=[guards.refund_awaits_approval])
    def decline_refund(self, msg: messages.DeclineRefund) -> Effects:
        return refunds.decline(self, msg.refund)

    @transition(status, EVERY_STATE, conditions=[guards.refund_awaits_staff])
    def confirm_refund(self, msg: messages.ConfirmRefund) -> Effects:
        refund = refunds.awaiting_staff(self, msg.refund)
        refund.reference = msg.reference
        return cash.approve(self, refund, by_hand=True) + cash.conclude(self, refund, Refund.Status.SUCCEEDED)

    @transition(status, EVERY_STATE, conditions=[guards.refund_awaits_staff])
    def fail_refund(self, msg: messages.FailRefund) -> Effects:
        return cash.conclude(self, refunds.awaiting_staff(self, msg.refund), Refund.Status.FAILED)

    # Cancelling

    @with_stock
    @transition(status, OPEN, CANCELLED, conditions=[guards.nothing_shipped])
    def cancel(self, msg: messages.Cancel, shelf: Shelf) -> Effects:
        return cancelling.cancel(self, msg.reason, shelf)

    @with_stock
    @transition(status, AWAITING_PAYMENT, When(guards.deadline_enforced, CANCELLED))
    def payment_timeout(self, msg: messages.PaymentTimeout, shelf: Shelf) -> Effects:
        return deadlines.time_out(self, msg, shelf)

    @transition(status, CANCELLED, conditions=[guards.customer_known])
    def reorder(self, msg: messages.Reorder) -> Effects:
        return cancelling.reorder(self, msg.reference)

    # Moving on by itself, when nothing is left to do in a state

    @transition(status, TO_SHIP, When(guards.all_sent, SHIPPED))
    @transition(status, SHIPPED, When(guards.all_arrived, DELIVERED))
    @transition(status, [DELIVERED, RETURNED])
    def complete(self, msg: messages.Complete) -> Effects:
        return []

    @transition(status, SHIPPED, When(guards.all_back, RETURNED))
    @transition(status, RETURNED)
    def close(self, msg: messages.Close) -> Effects:
        return []

    @with_stock
    @receives
    def move(self, msg: Move, shelf: Shelf) -> Effects:
        return forced_moves.move(self, msg, shelf)

    # Holds

    @transition(status, OPEN)
    def hold(self, msg: messages.Hold) -> Effects:
        return holds.place(self, Hold.Kind.MANUAL, msg.reason, msg.owner or sender())

    @with_stock
    @transition(status, EVERY_STATE, conditions=[guards.held])
    def release(self, msg: messages.Release, shelf: Shelf) -> Effects:
        hold = find(self.holds, msg.hold, "hold")
        if hold.released_at:
            raise refusals.NotOnHold("That hold has been released already.")
        if hold.kind == Hold.Kind.STOCK:
            inventory.reserve(self, shelf)
        return holds.release(hold)

    # Edits

    @transition(status, [*OPEN, SHIPPED], conditions=[guards.customer_known])
    def edit_address(self, msg: messages.EditAddress) -> Effects:
        sales.describe_customer(self, **{name: value for name, value in vars(msg).items() if value is not None})
        sales.follow_country(self)
        return [events.Edited(self.total)]

    @with_stock
    @needs(Stock, sales.added_skus)
    @transition(status, [*UNPAID, PAID])
    def edit_lines(self, msg: messages.EditLines, shelf: Shelf, added: Shelf) -> Effects:
        sales.edit(self, msg)
        shelf.update(added)
        effects = [events.Edited(self.total), *inventory.release_surplus(self, shelf)]
        if self.status == PAID or holds.open_of(self, Hold.Kind.STOCK):
            effects += inventory.reserve_or_hold(self, shelf)
        elif self.status != NEW and not guards.covered(self):
            inventory.reserve(self, shelf)
        return effects

    @receives
    def add_note(self, msg: messages.AddNote) -> Effects:
        return [events.NoteAdded()]

    @transition(status, EVERY_STATE, conditions=[guards.email_known, guards.has_news])
    def resend_mail(self, msg: messages.ResendMail) -> Effects:
        return mails.resend(self, msg.kind)

    @receives
    def erase(self, msg: messages.Erase) -> Effects:
        return erasing.erase(self, msg.known_by)

    @receives
    def strike_out(self, msg: messages.StrikeOut) -> Effects:
        return erasing.strike_mentions(self, msg.known_by)
