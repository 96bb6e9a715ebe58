from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from actors import Invalid
from actors.models import Ignored, Timer
from actors.testing import drain
from orders import messages as m
from orders import money
from orders import refusals as r
from orders.models import Order, PaymentMethod, Shop
from orders.services.audit import audit
from tests.orders.cast import events_of, handle, in_state, line, paid, place, send, set_stock, stock, units


@pytest.fixture
def shop(shop):
    yield shop
    assert list(audit()) == []


def transfer(amount, reference="bank-1"):
    return m.RecordPayment(amount, "transfer", reference)


def refunds(order):
    return [(refund.amount, refund.status) for refund in order.refunds]


@pytest.mark.parametrize(
    ("currency", "major", "shown"),
    [
        ("JPY", "9899", "JPY 9,899"),
        ("EUR", "98.99", "EUR 98.99"),
        ("KWD", "9.899", "KWD 9.899"),
        ("HUF", "98.99", "HUF 98.99"),
    ],
)
def test_amounts_have_their_currencys_decimals(currency, major, shown):
    assert money.to_minor(Decimal(major), currency) == 9899
    assert money.show(9899, currency) == shown


def test_half_a_yen_is_refused():
    with pytest.raises(ValueError, match="more decimals than JPY"):
        money.to_minor(Decimal("10.5"), "JPY")


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(1, 7), st.integers(0, 9999)), min_size=1, max_size=4),
    st.tuples(st.integers(0, 999), st.integers(0, 999), st.integers(0, 100)),
    st.randoms(use_true_random=False),
)
def test_refunds_of_every_unit_and_the_shipping_add_up_to_what_was_paid(prices, extras, dice):
    shipping, tax, percent = extras
    discount = (sum(quantity * price for quantity, price in prices) + shipping + tax) * percent // 100
    lines = [line(quantity=quantity, unit_price=price) for quantity, price in prices]
    order = Order(id=1, key="1")
    handle(order, m.Create(currency="KWD", lines=lines, shipping=shipping, tax=tax, discount=discount))
    handle(order, m.Pay(order.total), {})
    parts = [m.Refund("Why", lines=[m.Units(one.id, 1)]) for one in order.lines for _ in range(one.quantity)]
    parts.append(m.Refund("Why", shipping=True))
    for part in dice.sample(parts, len(parts)):
        if order.kept:
            handle(order, part, {})
    assert sum(refund.amount for refund in order.refunds) == order.refunded == order.total


class TestWaiting:
    def test_each_method_has_its_own_window(self, shop):
        PaymentMethod.objects.create(shop=shop, method="card", window_minutes=30)
        for method, window in ("card", timedelta(minutes=30)), ("transfer", timedelta(days=7)):
            order = send(place(payment_method=method), m.RequestPayment())
            assert order.deadline_at - order.updated_at == window

    @pytest.mark.parametrize("zone", ["Australia/Brisbane", "Europe/Berlin"])
    def test_an_hours_window_is_alive_at_59_minutes_and_over_at_61_even_across_a_clock_change(self, shop, clock, zone):
        Shop.objects.update(time_zone=zone, payment_window_minutes=60)
        today = datetime.now(UTC)
        march = datetime(today.year + 1, 3, 31, 0, 30, tzinfo=UTC)
        clock.advance(seconds=(march - timedelta(days=(march.weekday() + 1) % 7) - today).total_seconds())
        order = in_state("AWAITING_PAYMENT")
        for minutes, status in (59, "AWAITING_PAYMENT"), (2, "CANCELLED"):
            clock.advance(minutes=minutes)
            drain()
            assert send(order).status == status

    def test_the_timeout_releases_stock_and_refunds_a_part_payment(self, shop, clock):
        set_stock("MUG", 5)
        order = send(in_state("AWAITING_PAYMENT"), transfer(500))
        clock.advance(days=8)
        drain()
        assert (send(order).status, order.deadline_at, stock()) == ("CANCELLED", None, (5, 0))
        assert refunds(order) == [(500, "requested")]
        assert order.history.first().history_by == "timer"

    def test_paying_cancels_the_timers(self, shop):
        assert send(in_state("AWAITING_PAYMENT"), m.Pay(1500)).deadline_at is None
        assert not Timer.objects.exists()

    def test_an_extended_deadline_replaces_the_old_one_and_has_its_own_reminder(self, shop, clock, mailoutbox):
        order = in_state("AWAITING_PAYMENT")
        with pytest.raises(Invalid, match="later than"):
            send(order, m.ExtendDeadline(order.deadline_at - timedelta(hours=1)))
        send(order, m.ExtendDeadline(order.deadline_at + timedelta(days=7)))
        for days, status, reminders in (8, "AWAITING_PAYMENT", 0), (5.5, "AWAITING_PAYMENT", 1), (1, "CANCELLED", 1):
            clock.advance(days=days)
            drain()
            assert (send(order).status, sum("Reminder" in mail.subject for mail in mailoutbox)) == (status, reminders)

    def test_a_deadline_in_the_past_is_refused(self, shop):
        with pytest.raises(Invalid, match="deadline_at"):
            send(place(), m.RequestPayment(datetime(2020, 1, 1, tzinfo=UTC)))

    @pytest.mark.parametrize("worker_was_on_time", [True, False])
    def test_money_after_the_deadline_is_recorded_and_refunded_once(self, shop, clock, mailoutbox, worker_was_on_time):
        order = in_state("AWAITING_PAYMENT")
        clock.advance(days=7, minutes=1)
        if worker_was_on_time:
            drain()
        send(order, transfer(1500), transfer(1500))
        drain()
        assert (order.status, order.paid, refunds(order)) == ("CANCELLED", 1500, [(1500, "requested")])
        assert "refunding EUR 15.00" in mailoutbox[-1].body


class TestLedger:
    def test_part_payments_add_up_to_paid(self, shop):
        order = send(place(), transfer(1000))
        assert (order.status, order.due) == ("NEW", 500)
        assert send(order, transfer(500, "bank-2")).status == "PAID"
        assert events_of(order) == ["created", "payment_recorded", "paid"]

    def test_excess_and_double_money_go_back_through_the_payment_that_brought_them(self, shop):
        order = send(place(), transfer(1600), transfer(1500, "bank-2"))
        assert [(refund.payment, refund.amount) for refund in order.refunds] == [
            (order.payments[0].id, 100),
            (order.payments[1].id, 1500),
        ]
        assert (order.status, order.kept) == ("PAID", 1500)

    def test_a_repeated_reference_changes_nothing_and_leaves_a_record(self, shop):
        order = send(place(), transfer(500), transfer(500))
        assert (order.paid, order.version) == (500, 1)
        assert "on the books already" in Ignored.objects.get(key=order.key).reason
        with pytest.raises(r.DuplicateReference):
            send(order, transfer(501))

    def test_an_accepted_order_ships_unpaid_and_stays_due_until_its_money_comes(self, shop):
        order = send(place(payment_method="invoice"), m.Accept(), m.Ship(), m.Deliver())
        assert (order.status, order.due) == ("DELIVERED", 1500)
        assert (send(order, transfer(1500)).due, order.refunds) == (0, [])

    def test_a_free_order_is_paid_with_nothing(self, shop):
        assert send(place(line(unit_price=0)), m.Pay(0)).status == "PAID"

    def test_a_small_shortfall_can_be_written_off_and_a_large_one_cannot(self, shop):
        order = send(place(), transfer(1000))
        with pytest.raises(r.ShortfallTooLarge, match=r"at most EUR 1\.50"):
            send(order, m.WriteOff("Bank fee"))
        send(order, transfer(480, "bank-2"), m.WriteOff("Bank fee"))
        assert (order.status, order.paid, order.due) == ("PAID", 1480, 0)
        assert send(order, m.Cancel("Why")).refunded == 1480


class TestRefunds:
    def test_those_under_way_count_against_the_cap(self, shop):
        order = send(in_state("DELIVERED"), m.Refund("Dented", 1000))
        for too_much in m.Refund("Again", 501), m.Refund("Again", lines=units(order, 2)):
            with pytest.raises(r.RefundTooLarge, match=r"EUR 5\.00 that is left"):
                send(order, too_much)

    def test_staff_confirm_a_refund_once(self, shop):
        order = send(paid(), m.Refund("Late", 100), m.Refund("Later", 100))
        send(order, m.ConfirmRefund(order.refunds[0].id, "payout-1"))
        with pytest.raises(r.NoOpenRefund):
            send(order, m.FailRefund(order.refunds[0].id, "Why"))
        assert refunds(order) == [(100, "succeeded"), (100, "requested")]

    def test_a_failed_refund_stays_owed_until_it_is_made_again(self, shop):
        order = send(paid(), m.Refund("Late", 400))
        send(order, m.FailRefund(order.refunds[0].id, "Account closed"), m.Ship())
        assert (order.refunded, order.owed) == (0, 400)
        send(order, m.Refund("To the new account", 400))
        assert (order.refunded, order.owed, order.due, order.credited) == (400, 0, 0, 400)

    def test_refunded_units_that_have_not_left_no_longer_ship(self, shop):
        set_stock("MUG", 5)
        order = paid()
        assert (send(order, m.Refund("Too many", lines=units(order, 1))).refunded, stock()) == (500, (5, 2))
        assert (send(order, m.Ship()).lines[0].shipped, stock()) == (2, (3, 0))

    def test_refunding_the_last_unshipped_unit_completes_the_shipping(self, shop):
        order = paid()
        assert (
            send(order, m.Ship(lines=units(order, 2)), m.Refund("Sold out", lines=units(order, 1))).status == "SHIPPED"
        )

    def test_a_full_refund_by_amount_holds_an_unshipped_order(self, shop):
        with pytest.raises(r.OnHold):
            send(paid(), m.Refund("Why", 1500), m.Ship())

    def test_shipping_is_refunded_once(self, shop):
        order = send(paid(shipping=490), m.Refund("Late", shipping=True))
        assert order.refunded == 490
        with pytest.raises(r.AlreadyRefunded):
            send(order, m.Refund("Late", shipping=True))

    def test_a_refund_is_split_over_the_payments(self, shop):
        order = send(place(), transfer(1000), transfer(500, "bank-2"), m.Refund("Why", 700))
        assert [refund.amount for refund in order.refunds] == [500, 200]

    @pytest.mark.parametrize("vague", [{}, {"amount": 1, "shipping": True}, {"amount": -1}])
    def test_a_refund_names_an_amount_or_goods(self, shop, vague):
        with pytest.raises(Invalid, match="amount"):
            send(paid(), m.Refund("Why", **vague))


class TestDebts:
    def unpaid(self, *more):
        return send(place(payment_method="invoice"), m.Accept(), m.Ship(), m.Deliver(), *more)

    def test_a_bad_debt_is_written_off_and_money_that_still_comes_is_kept(self, shop):
        with pytest.raises(r.ShortfallTooLarge):
            send(place(), transfer(1), m.WriteOff("Gone", bad_debt=True))
        order = self.unpaid(m.WriteOff("Dented", 100))
        with pytest.raises(r.ShortfallTooLarge):
            send(order, m.WriteOff("Scratched", 100))
        assert send(order, m.WriteOff("Gone", bad_debt=True)).due == 0
        assert (send(order, transfer(1600)).kept, order.refunded) == (1500, 100)

    def test_a_goodwill_refund_does_not_raise_the_debt(self, shop):
        assert self.unpaid(transfer(1000), m.Refund("Late", 200)).due == 500

    def test_a_returned_unit_is_credited_once(self, shop):
        order = self.unpaid(transfer(500))
        assert send(order, m.ReceiveReturn(units(order, 1))).due == 1000
        assert (send(order, m.Refund("Returned", lines=units(order, 1))).due, order.refunded) == (500, 0)


class TestMistakes:
    def test_a_mistyped_amount_is_voided_and_booked_again_under_its_reference(self, shop):
        order = send(place(), transfer(150))
        send(order, m.VoidPayment(order.payments[0].id, "Typo"), transfer(1500), transfer(1500))
        assert (order.status, order.paid) == ("PAID", 1500)

    def test_a_write_off_does_not_turn_the_right_payment_into_a_refund(self, shop):
        order = send(place(), transfer(1400), m.WriteOff("Fee"))
        send(order, m.VoidPayment(order.payments[0].id, "Meant for 1002"), transfer(1500, "bank-2"))
        assert (order.kept, order.refunds) == (1500, [])

    def test_voiding_a_payment_holds_the_order_until_the_right_one_comes(self, shop):
        order = send(place(), transfer(1500))
        send(order, m.VoidPayment(order.payments[0].id, "Meant for 1002"))
        assert (order.paid, order.refunds, [hold.kind for hold in order.open_holds]) == (0, [], ["balance"])
        with pytest.raises(r.DuplicateReference, match="was voided"):
            send(order, transfer(1500))
        assert send(order, transfer(1500, "bank-2"), m.Ship()).status == "SHIPPED"

    def test_voiding_withdraws_the_refund_that_the_wrong_payment_caused(self, shop):
        order = send(place(), transfer(1500), transfer(1500, "bank-2"))
        send(order, m.VoidPayment(order.payments[0].id, "Meant for 1002"))
        assert (order.paid, refunds(order), order.open_holds) == (1500, [(1500, "withdrawn")], [])

    def test_a_payment_that_was_paid_back_cannot_be_voided(self, shop):
        order = send(paid(), m.Refund("Why", 100))
        with pytest.raises(r.AlreadyRefunded):
            send(order, m.ConfirmRefund(order.refunds[0].id), m.VoidPayment(order.payments[0].id, "Why"))

    def test_a_reorder_takes_over_the_money_that_has_not_gone_back(self, shop):
        old = send(in_state("CANCELLED"), transfer(1500), m.Reorder("again"))
        new = Order.objects.get(key="again")
        assert (old.status, old.kept, refunds(old)) == ("CANCELLED", 0, [(1500, "withdrawn"), (1500, "carried")])
        assert (new.status, new.paid, new.customer.email) == ("PAID", 1500, "ada@example.com")
        assert send(old, m.Reorder("and-again")).refunded == 1500
        assert Order.objects.get(key="and-again").paid == 0

    def test_a_reorder_under_a_taken_reference_leaves_the_refund_as_it_was(self, shop):
        old = send(paid(), m.Cancel("Why"))
        for taken in place().key, old.key:
            with pytest.raises(r.DuplicateReference):
                send(old, m.Reorder(taken))
        assert refunds(send(old)) == [(1500, "requested")]


class TestEdits:
    def test_editing_a_quantity_back_restores_the_total(self, shop):
        order = place(line(), line("POT"), tax=571, discount=1000)
        for quantity in 1, 0, 3:
            send(order, m.EditLines([m.NewQuantity(order.lines[0].id, quantity)]))
        assert (order.total, order.tax, order.discount) == (2571, 571, 1000)

    def test_an_edit_that_refunds_the_last_of_the_money_holds_the_order(self, shop):
        order = send(paid(), m.Refund("Late", 1000))
        with pytest.raises(r.OnHold, match="Open holds: refunded"):
            send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 2)]), m.Ship())

    def test_fewer_units_refund_their_share_and_free_their_stock(self, shop):
        set_stock("MUG", 5)
        order = paid(tax=300, discount=150)
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 2)]))
        assert (order.total, order.tax, order.discount, order.refunded, stock()) == (1100, 200, 100, 550, (5, 2))

    def test_more_units_hold_a_paid_order_until_the_balance_is_paid(self, shop):
        set_stock("MUG", 5)
        order = paid()
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]))
        assert (order.due, stock(), "ship" in order.actor_type.actions(order)) == (500, (5, 4), False)
        assert send(order, transfer(500), m.Ship()).status == "SHIPPED"

    def test_shipped_units_cannot_be_edited_away(self, shop):
        order = paid()
        with pytest.raises(r.AlreadyShipped):
            send(order, m.Ship(lines=units(order, 2)), m.EditLines([m.NewQuantity(order.lines[0].id, 1)]))

    def test_the_history_keeps_the_old_values(self, shop):
        order = place()
        send(order, m.EditAddress(m.Address(city="Wien")), m.EditLines([m.NewQuantity(order.lines[0].id, 1)]))
        before = order.as_of(version=0)
        assert (order.customer.shipping_address.city, order.customer.name, order.total) == ("Wien", "Ada Example", 500)
        assert (before.customer.shipping_address.city, before.lines[0].quantity, before.total) == ("Berlin", 3, 1500)
