"""What goes out to a store, and how it is told from what comes back."""

from datetime import timedelta

import pytest
from django.core import mail

from actors import testing
from actors.models import OutboxJob
from actors.testing import drain
from orders import messages as m
from orders.channels import desk
from orders.channels.base import StoreRefused, StoreUnavailable, Throttled
from orders.channels.seen import refund_key
from orders.channels.snapshot import RefundedPart
from orders.models import Order, ProviderAccount
from orders.providers import inbox
from orders.providers.reports import RefundReport
from tests.orders.cast import SHOP, send, units
from tests.orders.channels.scripted import parcel, refund
from tests.orders.channels.world import conflicts, connect, held_for, refunds


def done(order, *commands):
    send(order, *commands)
    drain()
    return send(order)


def stripe_reports(amount, reference="re_1"):
    account, _ = ProviderAccount.objects.get_or_create(shop_id=SHOP, provider="stripe")
    report = RefundReport(state="succeeded", reference=reference, payment=["pi_p1", "ch_p1"], amount=amount)
    inbox.record(account, report, inbox.Source.WEBHOOK)
    drain()


def test_a_refund_names_its_units_with_the_stores_tax(script):
    order = script.shows()
    done(order, m.Refund("Unwanted", lines=units(order, 2)))
    (asked,) = script.writes
    assert (asked.amount, asked.payment, asked.through_gateway) == (2380, "p1", True)
    assert asked.parts == [RefundedPart(line="a", quantity=2, amount=2380, tax=380, unshipped=2)]


@pytest.mark.parametrize("reference", ["", "re_1"])
@pytest.mark.parametrize("first", ["stripe", "store", "stripe before the order"])
def test_a_refund_seen_at_stripe_and_in_the_store_counts_once(script, first, reference):
    if first != "stripe before the order":
        script.shows()
    if first != "store":
        stripe_reports(1190)
    order = script.shows(refunds=[refund(1190, 1, reference=reference)])
    stripe_reports(1190)
    assert (send(order).refunded, order.balance, order.units_to_ship, held_for(order)) == (1190, 0, 2, [])
    stripe_reports(1190, "re_2")
    assert (send(order).refunded, script.writes) == (2380, [])


@pytest.mark.parametrize("reference", ["", "re_1"])
@pytest.mark.parametrize("first", ["stripe", "store"])
@pytest.mark.parametrize(
    ("mugs", "another_is_back", "here", "there"), [(1, False, 0, 1190), (1, True, 1190, 0), (3, False, 2380, 1190)]
)
def test_it_also_counts_once_after_a_replacement(script, first, reference, mugs, another_is_back, here, there):
    order = script.shows(fulfilments=[parcel(3)])
    done(order, m.Replace(lines=units(order, 1)), *[m.ReceiveReturn(units(order, 2))] * another_is_back)
    if first == "stripe":
        stripe_reports(1190 * mugs)
    script.shows(refunds=[refund(1190 * mugs, mugs, reference=reference)])
    stripe_reports(1190 * mugs)

    new = Order.objects.get(key="1001-R1")
    assert (send(order).refunded - 1190, order.lines[0].credited - 1190, held_for(order)) == (here, here, [])
    assert (new.refunded, new.balance, held_for(new), script.writes) == (there, 0, ["refunded"] * bool(there), [])


def test_our_own_refund_coming_back_from_stripe_counts_once(script):
    order = done(script.shows(), m.Refund("Sorry", 500))
    stripe_reports(500)
    assert (refunds(order), held_for(order), len(script.writes)) == ([(500, "succeeded", "store")], [], 1)


def test_one_that_the_store_cannot_make_falls_to_staff_and_is_then_recorded_there(script):
    script.errors = [StoreRefused("No gateway.")]
    order = done(script.shows(), m.Refund("Sorry", 500))
    assert order.refunds[0].awaits_staff and "No gateway." in order.refunds[0].reason
    done(order, m.ConfirmRefund(order.refunds[0].id))
    assert ([one.through_gateway for one in script.writes], order.refunded) == ([False], 500)


def test_money_that_the_store_never_had_goes_back_by_hand(script):
    order = done(script.shows(payments=[]), m.RecordPayment(3570, "transfer", "bank-1"), m.Refund("Sorry", 500))
    assert (refunds(order), script.writes) == ([(500, "requested", "")], [])


def test_an_uncertain_refund_goes_to_staff_and_is_never_sent_again(script):
    order = send(script.shows(), m.Refund("Sorry", 500))
    script.has(refunds=[refund(500, key=refund_key(order.refunds[0]), state="uncertain")])
    assert (refunds(done(order)), script.writes) == ([(500, "requested", "")], [])
    assert "before paying" in order.refunds[0].reason


def test_a_refund_with_no_answer_is_given_time_to_show(script):
    script.errors = [Throttled("Wait.", timedelta()), StoreUnavailable("No answer.")]
    with testing.clock() as clock:
        order = done(script.shows(), m.Refund("Sorry", 500))
        clock.advance(seconds=15)
        assert (refunds(done(order)), script.errors, script.writes) == ([(500, "requested", "store")], [], [])
        clock.advance(seconds=20)
        assert refunds(done(order)) == [(500, "succeeded", "store")]


def test_a_cancellation_here_pays_only_what_the_stores_own_refund_left(script):
    order = script.shows()
    script.has(refunds=[refund(1190, 1)])
    done(order, m.Cancel("Unwanted"))
    assert [one.amount for one in script.orders["1"].refunds] == [1190, 2380]
    assert (order.refunded, order.balance, script.writes[0]) == (3570, 0, "cancellation")


def test_one_that_crosses_the_stores_parcel_refunds_nothing_by_itself(script):
    order = script.shows()
    script.has(fulfilments=[parcel(3)])
    done(order, m.Cancel("Unwanted"))
    assert conflicts(order) == [("Parcel", "cancelled", "shipped 3 of MUG")]
    assert (refunds(order), script.writes) == ([(3570, "requested", "")], [])


def test_after_a_restore_what_staff_do_again_is_not_written_again(script):
    order = script.shows()
    lost_life = {"fulfilments": [parcel(2, key="lost", tracking_number="T1")], "refunds": [refund(1190, 1, key="lost")]}
    script.has(**lost_life)
    done(order, m.Ship("DHL", "T1", units(order, 2)), m.Refund("Unwanted", lines=units(order, 1)))
    assert (script.writes, refunds(order), len(order.shipments)) == ([], [(1190, "succeeded", "store")], 1)


def test_a_parcel_that_the_store_has_a_part_of_gets_the_rest(script):
    order = script.shows()
    script.has(fulfilments=[parcel(1, tracking_number="T1")])
    done(order, m.Ship("DHL", "T1"))
    assert ([(one.units, one.last) for one in script.writes], len(order.shipments)) == ([({"a": 2}, True)], 1)


def test_a_corrected_tracking_number_follows_either_way(script):
    order = done(script.shows(), m.Ship("DHL", "T1"))
    done(order, m.CorrectTracking(order.shipments[0].id, "T2"))
    (there,) = script.orders["1"].fulfilments
    assert there.tracking_number == "T2"
    order = script.shows(fulfilments=[parcel(3, id=there.id, key=there.key, tracking_number="T3")])
    assert (order.shipments[0].tracking_number, len(script.writes)) == ("T3", 2)


def test_a_write_that_the_store_refuses_is_shown_until_it_is_tried_again(script):
    script.errors = [StoreRefused("No such location.")]
    done(script.shows(), m.Ship("DHL", "T1"))
    assert (script.link().problem, script.writes) == ("The store refused the parcel: No such location.", [])
    desk.read_again(script.link())
    drain()
    assert (script.link().problem, len(script.writes)) == ("", 1)


def test_writes_wait_while_the_channel_is_off(script):
    order = script.shows()
    connect("web", {"enabled": False})
    done(order, m.Ship("DHL", "T1"))
    assert (desk.backlog(script.channel), script.writes) == ((0, 1), [])
    connect("web", {"enabled": True})
    drain()
    assert (OutboxJob.objects.count(), len(script.writes)) == (0, 1)


@pytest.mark.parametrize(("store_mails", "sent"), [(True, 0), (False, 1)])
def test_one_side_mails_and_the_store_tells_of_its_own_changes(script, store_mails, sent):
    connect("web", {"store_mails": store_mails})
    done(script.shows(refunds=[refund(1190, 1)]), m.Ship("DHL", "T1"))
    assert len(mail.outbox) == sent


@pytest.mark.parametrize(("first", "warned"), [(StoreUnavailable("No answer."), True), (None, False)])
def test_a_refusal_after_a_lost_answer_does_not_pass_for_proof_that_nothing_was_paid(script, first, warned):
    script.errors = [*filter(None, [first]), Throttled("Wait.", timedelta()), StoreRefused("Busy.")]
    with testing.clock() as clock:
        order = done(script.shows(), m.Refund("Sorry", 500))
        for _ in range(4):
            clock.advance(minutes=5)
            (ours,) = done(order).refunds
    assert (ours.awaits_staff, "before paying" in ours.reason) == (True, warned)
    script.shows(refunds=[refund(500, key=refund_key(ours))])
    assert [(amount, status) for amount, status, _ in refunds(order)] == [(500, "succeeded")]


def test_a_refund_that_gives_way_to_the_stores_own_says_so(script):
    order = script.shows()
    script.has(refunds=[refund(500)])
    done(order, m.Refund("Late", 500))
    done(order, m.Refund("Later still", 500))
    assert [one.amount for one in script.orders["1"].refunds] == [500, 500]
    news = Order.history.filter(id=order.id, history_command="store_followed_refund").order_by("version")
    assert ["ours was not sent" in (row.history_change_reason or "") for row in news] == [True, False]
