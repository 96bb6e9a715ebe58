"""The order's lifecycle: every message that it takes, in which states, and where each leads.

After each handler, `rules/settling.py` refunds, holds and moves on as need be.
"""

from collections.abc import Callable
from typing import Any

from django.db import models
from django.db.models import F, Q

from actors import Effects, Ignore, Move, When, creates, now, on_enter, on_exit, receives, sender, transition
from actors.models import StatusField
from orders import events, facts, messages, refusals
from orders.jobs import SyncCheckout
from orders.models.indexes import UNSETTLED
from orders.models.parts import Hold, Refund, Shipment
from orders.models.record import OrderRecord
from orders.rules import (
    cancelling,
    deadlines,
    erasing,
    forced_moves,
    guards,
    holds,
    inventory,
    mails,
    parcels,
    payments,
    provider_facts,
    refunds,
    settling,
    tracking,
)
from orders.rules.importing import restoring
from orders.rules.inventory import Shelf, with_stock
from orders.rules.lookup import find, pick
from orders.rules.money import cash, credits, sales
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


class Order(OrderRecord):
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
        effects = handler(self, message, *needed) or []
        return settling.settle(self, before, message, effects, needed[0] if needed else {})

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

    @transition(status, AWAITING_PAYMENT)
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
        return payments.take(self, msg.amount, "carried", msg.reference, msg.provider)

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID), conditions=[guards.money_due, guards.payment_booked])
    @transition(status, [PAID, *SENT, RETURNED], conditions=[guards.money_due])
    def write_off(self, msg: messages.WriteOff, shelf: Shelf) -> Effects:
        return payments.write_off(self, msg)

    @transition(status, EVERY_STATE, conditions=[guards.payment_booked])
    def void_payment(self, msg: messages.VoidPayment) -> Effects:
        return payments.void(self, find(self.payments, msg.payment, "payment"))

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

    # Parcels

    @with_stock
    @transition(status, TO_SHIP, When(guards.all_sent, SHIPPED), conditions=[guards.not_held, guards.something_to_ship])
    def ship(self, msg: messages.Ship, shelf: Shelf) -> Effects:
        picked = pick(self, msg.lines, "to_ship", "shipped")
        inventory.consume(picked, shelf)
        for line, units in picked:
            line.shipped += units
        shipment = parcels.send(self, picked, msg.carrier, msg.tracking_number)
        told = mails.send(self, "shipped", shipment=shipment.id)
        return told if guards.all_sent(self) else [parcels.sent(shipment), *told]

    @transition(status, SHIPPED)
    def add_box(self, msg: messages.AddBox) -> Effects:
        shipment = parcels.send(self, [], msg.carrier, msg.tracking_number)
        return [parcels.sent(shipment), *mails.send(self, "shipped", shipment=shipment.id)]

    @with_stock
    @transition(status, TO_SHIP, SHIPPED, conditions=[guards.held_only_for_the_remainder, guards.partly_shipped])
    def cancel_remainder(self, msg: messages.CancelRemainder, shelf: Shelf) -> Effects:
        dropped = pick(self, None, "to_ship", "dropped")
        credits.credit_units(self, dropped)
        return parcels.drop(self, dropped, shelf) + holds.release_all(self)

    @on_enter(SHIPPED)
    def announce_shipped(self) -> Effects:
        last = self.shipments[-1] if self.shipments else None
        return [events.Shipped(last.id, last.carrier, last.tracking_number) if last else events.Shipped()]

    @transition(status, SHIPPED, DELIVERED)
    def deliver(self, msg: messages.Deliver) -> Effects:
        for shipment in self.open_parcels:
            parcels.arrive(shipment)
        return []

    @transition(status, SHIPPED, When(guards.all_arrived, DELIVERED))
    @transition(status, TO_SHIP, conditions=[guards.parcel_on_its_way])
    def deliver_parcel(self, msg: messages.DeliverParcel) -> Effects:
        return parcels.deliver(self, parcels.open_parcel(self, msg.shipment))

    @on_enter(DELIVERED)
    def announce_delivered(self) -> Effects:
        return [events.Delivered()]

    @transition(status, [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way])
    def correct_tracking(self, msg: messages.CorrectTracking) -> Effects:
        shipment = parcels.open_parcel(self, msg.shipment)
        parcels.renumber(shipment, msg.carrier, msg.tracking_number)
        corrected = events.TrackingCorrected(shipment.id, shipment.carrier, shipment.tracking_number)
        return [corrected, *mails.send(self, "shipped", shipment=shipment.id)]

    @with_stock
    @transition(status, [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way, guards.not_held])
    def resend_parcel(self, msg: messages.ResendParcel, shelf: Shelf) -> Effects:
        if not (picked := parcels.give_up(self, msg.shipment, Shipment.Status.LOST)):
            raise refusals.NothingToShip("All of this parcel's units have come back.")
        inventory.consume(picked, shelf, reserved=False)
        shipment = parcels.send(self, picked, msg.carrier, msg.tracking_number)
        shipment.replaces = msg.shipment
        told = mails.send(self, "shipped", shipment=shipment.id)
        return [events.ParcelLost(msg.shipment), parcels.sent(shipment), *told]

    @transition(status, [*TO_SHIP, SHIPPED], conditions=[guards.parcel_on_its_way])
    def refund_parcel(self, msg: messages.RefundParcel) -> Effects:
        return parcels.refund_lost(self, msg.shipment)

    # Returns

    @with_stock
    @transition(status, SENT, When(guards.all_back, RETURNED), conditions=[guards.something_out])
    @transition(status, TO_SHIP, conditions=[guards.something_out])
    def receive_return(self, msg: messages.ReceiveReturn, shelf: Shelf) -> Effects:
        picked = parcels.take_back(self, msg)
        received = events.ReturnReceived({line.id: units for line, units in picked}, msg.restock)
        return [received, *inventory.restock(picked if msg.restock else [], shelf)]

    @on_enter(RETURNED)
    def announce_returned(self) -> Effects:
        for shipment in self.open_parcels:
            shipment.status = Shipment.Status.LOST.value
        return [events.Returned(), *holds.release_all(self)]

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

    @with_stock
    @receives
    def allocate(self, msg: messages.Allocate, shelf: Shelf) -> Effects:
        if self.status in TO_SHIP:
            return inventory.reserve_or_hold(self, shelf)
        return parcels.follow_quantities(self, shelf)

    # What providers report. Each fact is taken in every state.

    @with_stock
    @transition(status, UNPAID, When(guards.covered, PAID))
    @transition(status, all_but(*UNPAID))
    def payment_confirmed(self, msg: facts.PaymentConfirmed, shelf: Shelf) -> Effects:
        return msg.answered(provider_facts.confirm_payment(self, msg))

    @with_stock
    @transition(status, AWAITING_PAYMENT, CANCELLED)
    @transition(status, all_but(AWAITING_PAYMENT))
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

    @transition(status, SHIPPED, When(guards.all_arrived, DELIVERED))
    @transition(status, all_but(SHIPPED))
    def parcel_delivered(self, msg: facts.ParcelDelivered) -> Effects:
        return msg.answered(tracking.follow(self, msg))

    @receives
    def conclude_charge(self, msg: facts.ConcludeCharge) -> Effects:
        if msg.failure:
            raise msg.failure.exception()
        return []

    # Edits

    @transition(status, [*OPEN, SHIPPED], conditions=[guards.customer_known])
    def edit_address(self, msg: messages.EditAddress) -> Effects:
        sales.describe_customer(self, **{name: value for name, value in vars(msg).items() if value is not None})
        sales.follow_country(self)
        return [events.Edited(self.total)]

    @with_stock
    @transition(status, [*UNPAID, PAID])
    def edit_lines(self, msg: messages.EditLines, shelf: Shelf) -> Effects:
        sales.requantify(self, msg.lines)
        effects = [events.Edited(self.total), *inventory.release_surplus(self, shelf)]
        if self.status == PAID:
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
