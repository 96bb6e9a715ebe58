"""What comes in from a store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from threading import Barrier

import pytest
from django.core import mail
from django.db import connection
from django.utils import timezone

from actors import testing
from actors.testing import drain
from orders import messages as m
from orders import refusals
from orders.channels import desk, polling, reading
from orders.channels.base import StoreUnavailable
from orders.channels.snapshot import RefundedPart
from orders.models import Entry, Order
from orders.rules.importing.past import Import, PastParcel
from orders.services.erasure import erase_customer
from tests.orders.cast import ADDRESS, SHOP, events_of, line, place, send, set_stock, stock, units
from tests.orders.channels.scripted import Script, by_card, mugs, parcel, refund, sale
from tests.orders.channels.world import conflicts, held_for, refunds

MOVED = replace(ADDRESS, line1="9 Quince Lane", postal_code="20095")


def imported(reference="1001", **more):
    values = {"email": "ada@example.com", "shipping_address": ADDRESS, "status": "PAID"} | more
    Order.ref(reference, tenant=SHOP).ask(Import(currency="EUR", lines=[mugs(external_id="")], **values))
    return Order.objects.get(key=reference)


class TestIntake:
    def test_two_stores_with_one_number_make_two_orders_over_one_stock(self, script):
        first, second = script.shows(), Script("outlet").shows(payments=[by_card(id="other")])
        assert [(one.key, one.channel) for one in (first, second)] == [("1001", "web"), ("outlet-1001", "outlet")]
        assert (stock(), events_of(first)) == ((20, 6), ["created", "paid"])

    def test_another_customers_order_with_the_number_is_left_alone(self, script):
        other = place(mugs(), reference="1001", email="bob@example.com")
        assert (script.shows().key, send(other).channel, other.paid) == ("web-1001", "", 0)

    def test_an_order_from_a_file_is_linked_and_its_past_counts_once(self, script):
        order = imported(status="SHIPPED", refunded=1500, parcels=[PastParcel(tracking_number="T1")])
        past = {"refunds": [refund(1000), refund(500, id="r2")], "fulfilments": [parcel(3, tracking_number="t1")]}
        assert script.shows(**past).id == order.id
        assert (send(order).channel, order.paid, order.refunded, len(order.shipments)) == ("web", 3570, 1500, 1)
        assert (held_for(order), stock()) == ([], (20, 0))
        assert script.shows(refunds=[*past["refunds"], refund(100, id="r3")]).refunded == 1600

    def test_one_that_differs_from_its_file_waits_for_staff(self, script):
        order = imported()
        script.shows(sale=sale(mugs(4)), payments=[by_card(4760)])
        assert conflicts(order) == [("MUG", "3 for EUR 35.70", "4 for EUR 47.60")]
        desk.take_theirs(script.link(), "kim")
        assert (script.read().total, send(order).paid, held_for(order)) == (4760, 4760, [])

    def test_a_linked_order_loses_its_deadline_and_cannot_be_given_one(self, script):
        order = send(place(mugs(), reference="1001"), m.RequestPayment())
        assert (script.shows(payments=[]).id, send(order).deadline_at) == (order.id, None)
        with pytest.raises(refusals.StoreOrder):
            send(order, m.ExtendDeadline(timezone.now() + timedelta(days=9)))
        with pytest.raises(refusals.NothingToMail):
            send(order, m.ResendMail("payment_request"))

    def test_one_that_cannot_be_taken_in_is_shown_and_stops_no_other(self, script):
        script.has(sale=sale(total=1))
        script.has("2", sale=sale(email="not an address", payment_method="klarna"))
        polling.poll(script.channel)
        drain()
        (link,) = desk.problems(script.channel)
        assert (link.number, link.order, Order.objects.get().key) == ("1001", None, "1002")
        assert "EUR 35.70" in link.problem
        assert (script.shows(sale=sale()).key, script.link().problem) == ("1001", "")

    def test_a_paid_order_without_stock_is_held_and_its_parcel_is_a_fact(self, script):
        set_stock("MUG", 1)
        assert held_for(script.shows()) == ["stock"]
        order = script.shows(fulfilments=[parcel()])
        assert (order.status, held_for(order), stock()) == ("SHIPPED", [], (0, 0))

    def test_one_with_nothing_to_send_is_not_written_to_and_may_be_refunded_there(self, script):
        assert script.shows(sale=sale(mugs(requires_shipping=False))).status == "DELIVERED"
        order = script.shows(cancelled=True, refunds=[refund(3570)])
        assert (order.kept, held_for(order), script.writes) == (0, [], [])

    def test_the_stores_hold_comes_and_goes(self, script):
        assert held_for(script.shows(hold="On hold in the store.")) == ["manual"]
        assert held_for(script.shows(hold="")) == []
        assert held_for(script.shows("2", test=True)) == ["manual"]


class TestOlderOrders:
    def test_they_come_only_when_asked_and_cause_no_mail_refund_or_stock_movement(self, script):
        script.channel.store_mails = False
        script.channel.save()
        then = timezone.now() - timedelta(days=90)
        old = {"sale": sale(created_at=then), "updated_at": then}
        script.has("1", **old, fulfilments=[parcel(at=then)], refunds=[refund(1190, 1, at=then + timedelta(days=1))])
        script.has("2", **old, cancelled=True, payments=[replace(by_card(), at=then, references=[])])
        script.has("3", **old)
        script.has("4", sale=sale(created_at=then - timedelta(days=9)))
        polling.poll(script.channel)
        assert script.read() is None and not script.channel.orders.exists()

        desk.take_older(script.channel, then, expected := desk.count_older(script.channel, then))
        assert (expected, desk.older_progress(script.channel)) == (3, (0, 3))
        drain()
        script.channel.refresh_from_db()
        assert desk.older_progress(script.channel) == (3, 3)
        ends = list(Order.objects.order_by("key").values_list("status", "refunded"))
        assert ends == [("DELIVERED", 1190), ("CANCELLED", 0), ("PAID", 0)]
        assert (stock(), mail.outbox, script.writes) == ((20, 0), [], [])
        assert not Entry.objects.exclude(kind="payment").filter(at__gt=then + timedelta(days=2)).exists()


class TestEdits:
    def test_they_follow_with_the_stores_figures_and_refund_nothing(self, script):
        set_stock("POT", 5)
        script.shows()
        pot = line("POT", 1, 500, tax=35, tax_rate="7", external_id="b")
        order = script.edits(mugs(1, tax=70, tax_rate="7"), pot, shipping=100, shipping_tax=19, total=1724)
        assert (order.total, order.tax, order.owed, refunds(order)) == (1724, 124, 1846, [])
        assert (stock(), stock("POT"), script.writes) == ((20, 1), (5, 1), [])
        order = script.shows(refunds=[refund(1846)])
        assert (order.balance, held_for(order)) == (0, [])

    def test_another_product_at_the_same_price_takes_the_lines_place(self, script):
        script.shows()
        order = script.edits(replace(mugs(), sku="CUP"))
        assert ([(one.sku, one.to_ship) for one in order.lines], stock()) == ([("MUG", 0), ("CUP", 3)], (20, 0))
        assert script.shows().version == order.version

    def test_a_dearer_order_waits_for_the_rest(self, script):
        script.shows()
        assert held_for(script.edits(mugs(4))) == ["balance"]
        order = script.shows(payments=[by_card(4760, id="again")])
        assert (order.paid, held_for(order), stock()) == (4760, [], (20, 4))

    def test_an_older_read_that_ends_later_changes_nothing(self, script):
        script.shows()
        earlier, order = script.orders["1"], script.edits(mugs(2))
        script.orders["1"] = earlier
        with pytest.raises(StoreUnavailable):
            script.read()
        assert send(order).total == 2380

    def test_one_after_packing_holds_the_order_until_staff_choose(self, script):
        order = script.shows()
        send(order, m.Ship("DHL", "T1", units(order, 1)))
        script.edits(mugs(2), shipping_address=MOVED)
        here, there = str(ADDRESS), str(MOVED)
        assert conflicts(order) == [("MUG", "3 for EUR 35.70", "2 for EUR 23.80"), ("Shipping address", here, there)]
        assert (send(order).total, "Quince" in order.open_holds[0].reason) == (3570, False)
        desk.take_theirs(script.link(), "kim")
        drain()
        assert (send(order).total, order.customer.shipping_address, held_for(order)) == (2380, MOVED, [])

    def test_keeping_ours_ends_the_conflict_for_good(self, script):
        order = send(script.shows(), m.EditAddress(replace(ADDRESS, line2="Rear")))
        script.edits(shipping_address=MOVED)
        assert held_for(script.read()) == ["conflict"]
        desk.keep_ours(script.link(), "kim")
        assert (held_for(script.shows()), send(order).customer.shipping_address.line2) == ([], "Rear")

    def test_a_conflict_ends_when_the_store_takes_its_change_back(self, script):
        order = send(script.shows(), m.Ship("DHL", "T1"))
        assert held_for(script.edits(mugs(5))) == ["conflict"]
        desk.take_theirs(script.link(), "kim")
        assert (held_for(script.read()), send(order).total) == (["conflict"], 3570)
        assert held_for(script.edits(mugs(3))) == []


class TestWithAWarehouse:
    @pytest.mark.parametrize(
        ("change", "end"),
        [
            (lambda script: script.edits(mugs(2)), ("PAID", 2, 0)),
            (lambda script: script.shows(cancelled=True), ("CANCELLED", 3, 0)),
            (lambda script: script.shows(refunds=[refund(1190, 1)]), ("PAID", 2, 1190)),
        ],
    )
    def test_a_change_recalls_the_units_and_follows_once_they_are_given_up(self, script, change, end):
        order = send(script.shows(), m.SendToWarehouse())
        change(script)
        assert (send(order).status, order.units_to_ship, order.handovers[0].status) == ("PAID", 3, "recalled")
        send(order, m.ConfirmRecall())
        drain()
        assert (send(order).status, order.units_to_ship, order.refunded) == end
        assert (held_for(order), script.writes) == ([], [])

    def test_more_units_do_not_slip_past_it(self, script):
        order = send(script.shows(), m.SendToWarehouse())
        script.edits(mugs(4))
        assert (conflicts(order), send(order).total) == ([("MUG", "3 for EUR 35.70", "4 for EUR 47.60")], 3570)


class TestMoney:
    def test_a_refund_of_lines_has_the_stores_amounts_and_one_by_amount_holds(self, script):
        parts = [RefundedPart(line="a", quantity=1, amount=1000, tax=160)]
        order = script.shows(refunds=[first := refund(1000, parts=parts)])
        assert (order.balance, order.units_to_ship, order.lines[0].credited_tax, held_for(order)) == (0, 2, 160, [])
        assert held_for(script.shows(refunds=[first, refund(300, id="r2")])) == ["refunded"]

    def test_money_that_staff_booked_is_not_booked_again(self, script):
        order = send(script.shows(payments=[]), m.RecordPayment(3570, "transfer", "bank-1"))
        assert (script.shows(payments=[by_card()]).paid, refunds(order)) == (3570, [])

    def test_a_late_payment_that_opens_a_cancelled_order_is_not_sent_back(self, script):
        script.shows(payments=[], cancelled=True)
        order = script.shows(payments=[by_card()], cancelled=False)
        assert (conflicts(order), order.owed) == ([("Cancellation", "cancelled", "open again")], 3570)
        assert (refunds(order), script.writes) == ([], [])

    def test_a_refund_on_an_unpaid_order_lowers_what_is_due(self, script):
        order = script.shows(payments=[], accepted=True, refunds=[refund(1190, 1), refund(80, id="r2")])
        assert (order.status, order.due, refunds(order), held_for(order)) == ("ACCEPTED", 2300, [], [])

    def test_a_pending_refund_that_fails_leaves_the_money_owed(self, script):
        assert refunds(script.shows(refunds=[refund(1190, 1, state="pending")])) == [(1190, "requested", "store")]
        order = script.shows(refunds=[refund(1190, 1, state="failed")])
        assert (refunds(order), order.owed, script.writes) == ([(1190, "failed", "store")], 1190, [])

    def test_a_return_that_the_store_has_restocked_is_on_our_shelf_too(self, script):
        script.shows(fulfilments=[parcel(3)])
        back = [RefundedPart(line="a", quantity=3, amount=3570, tax=570, returned=True)]
        assert (script.shows(refunds=[refund(3570, parts=back)]).status, stock()) == ("RETURNED", (20, 0))


@pytest.mark.parametrize("reads", range(8))
def test_the_end_is_the_same_whichever_steps_were_read(script, reads):
    steps = [
        lambda: script.has(payments=[]),
        lambda: script.has(payments=[by_card(4760)], sale=sale(mugs(4)), fulfilments=[parcel(1)]),
        lambda: script.has(refunds=[refund(1190, 1)]),
    ]
    for at, step in enumerate(steps):
        step()
        if reads >> at & 1:
            script.read()
    order = script.shows(fulfilments=[*script.orders["1"].fulfilments, parcel(id="f2")])
    assert (order.status, order.total, order.kept, order.balance, stock()) == ("SHIPPED", 4760, 3570, 0, (17, 0))
    assert (len(order.shipments), held_for(order), script.writes, mail.outbox) == (2, [], [], [])


@pytest.mark.django_db(transaction=True)
def test_reads_at_the_same_moment_make_one_order_for_each_store(script):
    outlet = Script("outlet")
    script.has(refunds=[refund(1190, 1)])
    outlet.has(payments=[by_card(id="other")])
    start = Barrier(6)

    def read(store):
        start.wait()
        with closing(connection), suppress(StoreUnavailable):
            reading.read(store.channel, "1")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(read, [script, outlet] * 3))
    ends = Order.objects.order_by("channel").values_list("channel", "paid", "refunded")
    assert (list(ends), stock()) == ([("outlet", 3570, 0), ("web", 3570, 1190)], (20, 5))
    assert Order.objects.filter(key="1001").exists()


def test_a_poll_reads_an_order_once_more_for_changes_within_its_second(script):
    script.shows()
    script.has(cancelled=True, updated_at=script.orders["1"].updated_at)
    with testing.clock() as clock:
        clock.advance(seconds=2)
        polling.poll(script.channel)
        drain()
    polling.poll(script.channel)
    assert (Order.objects.get().status, desk.backlog(script.channel)) == ("CANCELLED", (0, 0))


def test_what_the_store_deletes_is_put_to_staff(script):
    script.shows(fulfilments=[parcel(1)], refunds=[refund(1190, 1)])
    order = script.shows(fulfilments=[], refunds=[])
    assert [theirs for *_, theirs in conflicts(order)] == ["deleted", "no longer shipped"]
    order = script.shows("2")
    del script.orders["2"]
    assert conflicts(script.read("2")) == [("Order", "open", "deleted")]
    desk.take_theirs(script.link("2"), "kim")
    assert (script.read("2").status, refunds(order)) == ("CANCELLED", [])


def test_erasure_reaches_conflicts_and_a_later_read_brings_nothing_back(script):
    order = send(script.shows(), m.Ship("DHL", "T1"))
    script.edits(shipping_address=MOVED)
    assert erase_customer(SHOP, "ada@example.com") == 1
    script.edits(shipping_address=MOVED, name="Ada Quince", note="Ring twice")
    desk.read_again(script.link())
    drain()
    assert (send(order).customer.name, order.customer.shipping_address) == ("", None)
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"select count(*) from {table} t where t::text ~* 'quince|ada@|main st|ring twice'")
            assert cursor.fetchone() == (0,), table
