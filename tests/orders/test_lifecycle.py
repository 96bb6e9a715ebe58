"""The machine as a whole: every pair of state and message, its shape, and its guards."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from actors import DirectWrite, IllegalTransition, SetTimer, Then
from actors.testing import check_table, illegal_in, stays, to
from orders import events
from orders import messages as m
from orders import refusals as r
from orders.jobs import SendMail
from orders.models import Order, Shop, Stock
from orders.status import EVERY_STATE, TO_SHIP
from tests.orders.cast import handle, in_state, line, paid, place, sample, send, units

NEW, WAITING, ACCEPTED, PAID, SHIPPED, DELIVERED, CANCELLED, RETURNED = [
    "NEW",
    "AWAITING_PAYMENT",
    "ACCEPTED",
    "PAID",
    "SHIPPED",
    "DELIVERED",
    "CANCELLED",
    "RETURNED",
]
UNPAID = NEW, WAITING, ACCEPTED
WITH_MONEY = PAID, SHIPPED, DELIVERED, RETURNED
WITHOUT_MONEY = *UNPAID, CANCELLED
EARLY, LATE = (*UNPAID, PAID), (SHIPPED, DELIVERED, CANCELLED, RETURNED)


NOT_UNDER_WAY = illegal_in(NEW, WAITING, DELIVERED, CANCELLED, RETURNED)
ONLY_WAITING = stays(WAITING) | illegal_in(NEW, ACCEPTED, PAID, *LATE)
ANY_MONEY = to(PAID, *EARLY) | stays(*LATE)
NO_PARCEL_YET = to(r.NoOpenParcel, ACCEPTED, PAID) | NOT_UNDER_WAY
NO_RETURN_YET = to(r.NoOpenReturn, ACCEPTED, PAID, SHIPPED, DELIVERED) | illegal_in(NEW, WAITING, CANCELLED, RETURNED)

#: For an order of EUR 15.00 that reached each state by the shortest way. A message that is not here is held
#: to its declaration.
TABLE = {
    "request_payment": {NEW: WAITING} | illegal_in(WAITING, ACCEPTED, PAID, *LATE),
    "extend_deadline": ONLY_WAITING,
    "remind": ONLY_WAITING,
    "payment_timeout": ONLY_WAITING,
    "accept": {NEW: ACCEPTED} | illegal_in(WAITING, ACCEPTED, PAID, *LATE),
    "pay": to(PAID, *UNPAID) | illegal_in(PAID, *LATE),
    "record_payment": ANY_MONEY,
    "carry_in": ANY_MONEY,
    "write_off": to(r.NoPayment, *UNPAID) | to(r.NothingDue, *WITH_MONEY) | illegal_in(CANCELLED),
    "void_payment": to(r.NoPayment, *WITHOUT_MONEY) | stays(*WITH_MONEY),
    "refund": to(r.RefundTooLarge, *WITHOUT_MONEY) | stays(*WITH_MONEY),
    "credit": stays(*EARLY, SHIPPED, DELIVERED, RETURNED) | illegal_in(CANCELLED),
    "explain_refund": to(r.NothingToExplain, *EARLY, *LATE),
    "complete_payment": stays(*UNPAID) | illegal_in(PAID, *LATE),
    "confirm_refund": to(r.NoOpenRefund, *EARLY, *LATE),
    "approve_refund": to(r.NoOpenRefund, *EARLY, *LATE),
    "decline_refund": to(r.NoOpenRefund, *EARLY, *LATE),
    "fail_refund": to(r.NoOpenRefund, *EARLY, *LATE),
    "cancel": to(CANCELLED, *EARLY) | illegal_in(*LATE),
    "reorder": stays(CANCELLED) | illegal_in(*EARLY, SHIPPED, DELIVERED, RETURNED),
    "ship": to(SHIPPED, ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "add_box": stays(SHIPPED) | NO_PARCEL_YET,
    "send_to_warehouse": stays(ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "recall": to(r.NotWithWarehouse, ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "confirm_recall": to(r.NoRecall, ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "withdraw_recall": to(r.NoRecall, ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "cancel_remainder": to(r.NothingShipped, ACCEPTED, PAID) | illegal_in(NEW, WAITING, *LATE),
    "deliver": {SHIPPED: DELIVERED} | illegal_in(*EARLY, DELIVERED, CANCELLED, RETURNED),
    "deliver_parcel": {SHIPPED: DELIVERED} | NO_PARCEL_YET,
    "correct_tracking": stays(SHIPPED) | NO_PARCEL_YET,
    "resend_parcel": stays(SHIPPED) | NO_PARCEL_YET,
    "refund_parcel": {SHIPPED: RETURNED} | NO_PARCEL_YET,
    "receive_return": to(RETURNED, SHIPPED, DELIVERED) | illegal_in(*EARLY, CANCELLED, RETURNED),
    "request_return": stays(SHIPPED, DELIVERED) | illegal_in(*EARLY, CANCELLED, RETURNED),
    "approve_return": NO_RETURN_YET,
    "withdraw_return": NO_RETURN_YET,
    "receive_items": NO_RETURN_YET,
    "decline_return": NO_RETURN_YET | {RETURNED: r.NoOpenReturn},
    "refund_return": to(r.NothingReceived, ACCEPTED, *WITH_MONEY) | illegal_in(NEW, WAITING, CANCELLED),
    "replace": stays(SHIPPED, DELIVERED, RETURNED) | illegal_in(*EARLY, CANCELLED),
    "exchange": to(r.NothingReceived, ACCEPTED, PAID, SHIPPED, DELIVERED)
    | stays(RETURNED)
    | illegal_in(NEW, WAITING, CANCELLED),
    "take_over": {NEW: PAID} | illegal_in(WAITING, ACCEPTED, PAID, *LATE),
    "complete": stays(ACCEPTED, PAID, SHIPPED, DELIVERED, RETURNED) | illegal_in(NEW, WAITING, CANCELLED),
    "close": stays(SHIPPED, RETURNED) | illegal_in(*EARLY, DELIVERED, CANCELLED),
    "hold": stays(*EARLY) | illegal_in(*LATE),
    "release": to(r.NotOnHold, *EARLY, *LATE),
    "allocate": stays(*EARLY, *LATE),
    "edit_address": stays(*EARLY, SHIPPED) | illegal_in(DELIVERED, CANCELLED, RETURNED),
    "edit_lines": stays(*EARLY) | illegal_in(*LATE),
    "add_note": stays(*EARLY, *LATE),
    "resend_mail": to(r.NothingToMail, NEW, ACCEPTED) | stays(WAITING, PAID, *LATE),
    "erase": stays(*EARLY, *LATE),
    "payment_confirmed": ANY_MONEY,
    "payment_declined": stays(*EARLY, *LATE) | {WAITING: CANCELLED},
    "refund_reported": stays(*EARLY, *LATE),
    "dispute_reported": stays(*EARLY, *LATE),
    "parcel_scanned": stays(*EARLY, *LATE),
    "parcel_troubled": stays(*EARLY, *LATE),
    "parcel_delivered": stays(*EARLY, *LATE) | {SHIPPED: DELIVERED},
    "conclude_charge": stays(*EARLY, *LATE),
}


def test_every_pair_of_state_and_message_is_decided(shop):
    check_table(Order, TABLE, in_state, sample, or_as_declared=True)


def test_the_table_fails_on_an_undecided_or_wrong_pair(shop):
    undecided, wrong = {"pay": to(PAID, *UNPAID) | illegal_in(*LATE)}, {"accept": TABLE["accept"] | {NEW: PAID}}
    with pytest.raises(AssertionError, match=r"undecided.*'pay', 'PAID'"):
        check_table(Order, TABLE | undecided, in_state, sample, or_as_declared=True)
    with pytest.raises(AssertionError, match="accept in NEW gave ACCEPTED, not PAID"):
        check_table(Order, TABLE | wrong, in_state, sample, or_as_declared=True)


@pytest.mark.parametrize("state", EVERY_STATE)
def test_actions_are_the_commands_that_are_not_refused(shop, state):
    accepted = {name for name in TABLE if name in Order.actor_type.commands and isinstance(TABLE[name][state], str)}
    assert set(Order.actor_type.actions(in_state(state))) & set(TABLE) == accepted


def test_the_machine_has_these_moves_and_no_others():
    assert set(Order.actor_type.machine.moves) == {
        *((NEW, target) for target in (WAITING, ACCEPTED, PAID, CANCELLED)),
        *((WAITING, target) for target in (ACCEPTED, PAID, CANCELLED)),
        *((ACCEPTED, target) for target in (PAID, SHIPPED, CANCELLED)),
        *((PAID, target) for target in (SHIPPED, CANCELLED)),
        *((SHIPPED, target) for target in (DELIVERED, RETURNED)),
        (DELIVERED, RETURNED),
    }


def test_every_state_is_reachable_and_only_final_ones_have_no_exit():
    machine = Order.actor_type.machine
    reached = {machine.initial}
    for _ in machine.states:
        reached |= {target for source, target in machine.moves if source in reached}
    assert reached == set(EVERY_STATE)
    assert set(EVERY_STATE) - {source for source, _ in machine.moves} == set(machine.final) == {CANCELLED, RETURNED}


def test_postgresql_refuses_every_move_that_the_machine_lacks(shop):
    allowed = set()
    for source in EVERY_STATE:
        order = in_state(source)
        for target in {*EVERY_STATE, "MISSPELT"} - {source}:
            try:
                with transaction.atomic():
                    update = "update orders_order set status = %s, version = version + 1 where id = %s"
                    connection.cursor().execute(update, [target, order.id])
                    transaction.set_rollback(True)
                allowed.add((source, target))
            except IntegrityError:
                pass
    assert allowed == set(Order.actor_type.machine.moves)


def test_a_group_of_states_works_in_a_filter(shop):
    place(), paid()
    assert Order.objects.filter(status__in=TO_SHIP).get().status == PAID
    accepted = in_state(ACCEPTED)
    assert Order.objects.filter(status__in=TO_SHIP).exclude(status=PAID).get().id == accepted.id


def test_saving_an_old_copy_is_refused_and_the_order_stays_paid(shop):
    old = place()
    send(Order.objects.get(id=old.id), m.Pay(1500))
    for write in old.save, old.delete, old.lines[0].save, lambda: Order.objects.update(paid=0):
        with pytest.raises(DirectWrite):
            write()
    assert (send(old).status, old.paid) == (PAID, 1500)


def part_shipped():
    order = paid()
    return send(order, m.Ship(lines=units(order, 1)))


def short_paid():
    return send(place(), m.RecordPayment(1490, "transfer", "bank-1"))


def cancelled_and_erased():
    return send(in_state(CANCELLED), m.Erase())


def refunded_elsewhere():
    order = place()
    return send(order, sample("payment_confirmed", order), sample("refund_reported", order))


def all_dropped():
    order = paid(shipping=100)
    return send(order, m.Refund("Why", lines=units(order, 3)))


@pytest.mark.parametrize(
    ("name", "refusal", "refused", "allowed"),
    [
        ("ship", r.OnHold, lambda: send(paid(), m.Hold("Why")), paid),
        ("ship", r.NothingToShip, all_dropped, part_shipped),
        ("cancel", r.AlreadyShipped, part_shipped, paid),
        ("cancel_remainder", r.NothingShipped, paid, part_shipped),
        ("cancel_remainder", r.OnHold, lambda: send(part_shipped(), m.Hold("Why")), part_shipped),
        ("resend_parcel", r.OnHold, lambda: send(part_shipped(), m.Hold("Why")), part_shipped),
        ("deliver_parcel", r.NoOpenParcel, paid, part_shipped),
        ("receive_return", IllegalTransition, paid, part_shipped),
        ("release", r.NotOnHold, paid, lambda: send(paid(), m.Hold("Why"))),
        ("refund", r.RefundTooLarge, place, paid),
        ("credit", r.CreditTooLarge, lambda: send(paid(), m.Refund("Why", 1500)), paid),
        ("explain_refund", r.NothingToExplain, paid, refunded_elsewhere),
        ("void_payment", r.NoPayment, place, paid),
        ("confirm_refund", r.NoOpenRefund, paid, lambda: send(paid(), m.Refund("Why", 1))),
        ("write_off", r.NothingDue, paid, short_paid),
        ("reorder", r.Erased, cancelled_and_erased, lambda: in_state(CANCELLED)),
    ],
)
def test_each_guard_refuses_with_its_code_and_otherwise_lets_the_command_through(shop, name, refusal, refused, allowed):
    order = refused()
    version = order.version
    assert type(Order.actor_type.blocker(order, Order.actor_type.commands[name])) is refusal
    with pytest.raises(refusal):
        send(order, sample(name, order))
    assert send(order).version == version
    order = allowed()
    version = order.version
    assert send(order, sample(name, order)).version > version


class TestHandlersWithoutADatabase:
    def order(self, *lines):
        order = Order(id=7, key="1001")
        order.shop = Shop(slug="acme")
        created = handle(order, m.Create(currency="EUR", email="ada@example.com", lines=list(lines) or [line()]))
        assert created == [events.Created("1001", "EUR", order.total, 0, 0, 0, False, "card", "", None)]
        return order

    def test_a_payment_request_reserves_sets_two_timers_and_mails(self):
        order, mugs = self.order(), Stock(key="MUG", on_hand=5)
        requested, timeout, reminder, mail = order.request_payment(m.RequestPayment(), {"MUG": mugs})
        assert order.deadline_at - timezone.now() == pytest.approx(timedelta(days=7), abs=timedelta(minutes=1))
        assert requested == events.PaymentRequested(1500, order.deadline_at)
        assert timeout == SetTimer("deadline", m.PaymentTimeout(), at=order.deadline_at, while_in=WAITING)
        assert reminder.at == order.deadline_at - timedelta(days=1)
        assert (mail, mugs.reserved, order.status) == (SendMail("payment_request"), 3, WAITING)

    def test_accepting_publishes_what_is_due(self):
        assert self.order().accept(m.Accept(), {}) == [events.Accepted(1500)]

    def test_paying_shipping_and_delivering_each_publish_one_event(self):
        order = self.order()
        assert order.pay(m.Pay(1500), {}) == [events.Paid(1500), SendMail("paid")]
        parcel = 7_000_001
        assert order.ship(m.Ship("DHL", "T1"), {}) == [
            SendMail("shipped", parcel),
            events.Shipped(parcel, "DHL", "T1", True),
        ]
        assert order.deliver(m.Deliver()) == [events.Delivered()]

    def test_cancelling_a_paid_order_frees_its_stock_and_refunds_it(self):
        order, shelf = self.order(), {"MUG": Stock(key="MUG", on_hand=5)}
        handle(order, m.Pay(1500), shelf)
        assert handle(order, m.Cancel("Unwanted"), shelf) == [
            events.Cancelled("Unwanted"),
            SendMail("cancelled"),
            events.Credited(1500, 0, 0),
            events.RefundRequested(7_000_001, 1500),
            SendMail("refund", amount=1500),
        ]
        assert shelf["MUG"].reserved == 0

    def test_an_order_with_nothing_to_ship_moves_on_when_paid(self):
        order = self.order(line(requires_shipping=False))
        assert handle(order, m.Pay(1500), {})[-1] == Then(m.Complete())

    @pytest.mark.parametrize(("amount", "refusal"), [(1499, r.PartialPayment), (1501, r.Overpayment)])
    def test_pay_takes_only_what_is_due(self, amount, refusal):
        with pytest.raises(refusal, match=r"EUR 15\.00 that is due"):
            self.order().pay(m.Pay(amount), {})
