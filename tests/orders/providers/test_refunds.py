"""Money on its way back: our refunds, the dashboard's, and disputes."""

from itertools import permutations

import pytest

from actors.models import DeadLetter
from actors.testing import drain
from orders import messages as m
from orders.jobs import SendRefund
from orders.models import Order
from orders.refusals import OnHold
from orders.services.configuration import configure
from tests.orders.cast import SHOP, line, place, send
from tests.orders.providers.world import fates, refunds


def keys(world):
    return [call.headers["Idempotency-Key"] for call in world.calls if call.url.endswith("/v1/refunds")]


@pytest.mark.parametrize(
    ("currency", "ours", "theirs"), [("JPY", 9899, 9899), ("KWD", 1230, 1230), ("ISK", 5, 500), ("MGA", 500, 5)]
)
def test_amounts_go_to_stripe_in_its_units_and_come_back_in_ours(world, stripe, currency, ours, theirs):
    order, payment = world.paid(line(quantity=2, unit_price=ours), currency=currency)
    send(order, m.Refund("Broken", ours))
    world.settle()
    assert [refund["amount"] for refund in stripe.of(payment, "refund")] == [theirs]
    assert (order.paid, refunds(order)) == (2 * ours, [(ours, "succeeded")])


def test_a_double_click_makes_one_refund(world, stripe, api):
    order, payment = world.paid()
    for _ in range(2):
        api.command(order, "refund", {"reason": "Late", "amount": 100}, idempotency_key="click")
    world.settle()
    assert stripe.kept(payment) == 1400


@pytest.mark.parametrize("key_lifetime", [86_400, 0])
def test_a_refund_whose_answer_was_lost_is_not_made_again_even_if_its_key_is_forgotten(world, stripe, key_lifetime):
    order, payment = world.paid()
    stripe.faults.next, stripe.faults.drop, stripe.faults.key_lifetime = ["fail_after"], 1, key_lifetime
    send(order, m.Refund("Late", 100))
    drain()
    assert refunds(order) == [(100, "requested")]
    world.later(minutes=1)
    assert (refunds(order), stripe.kept(payment)) == ([(100, "succeeded")], 1400)


def test_a_dead_refund_that_is_replayed_days_later_is_not_made_again(world, stripe, monkeypatch):
    order, payment = world.paid()
    monkeypatch.setattr(SendRefund, "max_attempts", 1)
    stripe.faults.next, stripe.faults.drop, stripe.faults.key_lifetime = ["fail_after"], 1, 0
    world.clock.advance(days=-3)
    send(order, m.Refund("Late", 100))
    drain()
    world.clock.advance(days=3)
    DeadLetter.objects.get().replay()
    drain()
    assert (refunds(order), stripe.kept(payment)) == ([(100, "succeeded")], 1400)


def test_retries_keep_their_key_until_stripe_stops_replaying_its_500(world, stripe):
    order, payment = world.paid()
    stripe.faults.next = ["throttle", "fail"]
    send(order, m.Refund("Late", 100))
    for _ in range(3):
        world.later(minutes=1)
    assert stripe.kept(payment) == 1500
    stripe.keys.clear()
    world.later(days=1)
    assert (refunds(order), len(keys(world)), len(set(keys(world)))) == ([(100, "succeeded")], 4, 1)


def test_a_refund_that_fails_late_is_owed_in_whatever_order_that_is_reported(world, stripe):
    stripe.refund_status = "pending"
    for turn in permutations(range(3)):
        order, payment = world.paid()
        send(order, m.Cancel("Unwanted"))
        drain()
        assert refunds(order) == [(1500, "requested")]
        for status in "succeeded", "failed":
            stripe.move_refund(stripe.of(payment, "refund")[0]["id"], status)
        bodies = world.intercept()
        for at in turn:
            world.post(stripe, bodies[at])
        assert (refunds(order), order.owed) == ([(1500, "failed")], 1500)


def test_reconciliation_finds_refunds_whose_webhooks_were_lost(world, stripe):
    order, payment = world.paid()
    stripe.refund_status, stripe.faults.drop = "pending", 1
    send(order, m.Refund("Late", 100))
    drain()
    stripe.of(payment, "refund")[0]["status"] = stripe.refund_status = "succeeded"
    for _ in range(3):
        stripe.refund_in_dashboard(payment, 200)
    world.reconcile()
    world.reconcile()
    assert (refunds(order), order.owed, order.due) == ([(100, "succeeded"), *[(200, "succeeded")] * 3], 0, 0)


def test_a_refused_refund_is_owed_and_staff_can_pay_it_by_hand(world, stripe, api):
    order, payment = world.paid()
    stripe.dispute(payment)
    send(order, m.Cancel("Unwanted"))
    world.settle()
    assert (refunds(order), order.owed, DeadLetter.objects.count()) == ([(1500, "failed")], 1500, 0)
    body = api.command(order, "refund", {"reason": "By transfer", "amount": 1500, "by_hand": True}).json()
    send(order, m.ConfirmRefund(body["refunds"][-1]["id"]))
    world.settle()
    assert (refunds(order)[1:], order.owed, len(keys(world))) == ([(1500, "succeeded")], 0, 1)


@pytest.mark.parametrize("webhook_first", [True, False])
def test_a_dashboard_refund_that_beats_ours_leaves_nothing_owed(world, stripe, webhook_first):
    order, payment = world.paid()
    send(order, m.Cancel("Unwanted"))
    stripe.refund_in_dashboard(payment, 1500)
    (body,) = world.intercept()
    if webhook_first:
        world.post(stripe, body)
    drain()
    assert (refunds(order), order.owed) == ([(1500, "failed"), (1500, "succeeded")], 0)
    assert "kept" not in fates()


def test_a_refund_for_staff_that_they_make_in_the_dashboard_counts_once(world, stripe):
    order, payment = world.paid()
    send(order, m.Refund("Late", 100, by_hand=True))
    stripe.refund_in_dashboard(payment, 100)
    world.settle()
    assert refunds(order) == [(100, "succeeded")]


def test_an_old_api_version_reports_a_refund_within_its_charge(world, stripe):
    order, payment = world.paid()
    listed = {"data": [stripe.refund_in_dashboard(payment, 1500)]}
    charge = {"id": "ch_1", "payment_intent": payment, "refunds": listed}
    world.post(stripe, {"id": "evt_1", "type": "charge.refunded", "data": {"object": charge}})
    assert refunds(order) == [(1500, "succeeded")]
    world.settle()
    assert (refunds(order), [hold.kind for hold in order.open_holds]) == ([(1500, "succeeded")], ["refunded"])


def test_each_refund_goes_through_the_payment_that_it_reverses(world, stripe):
    order = send(place(), m.RecordPayment(500, "transfer", "bank-1"))
    payment = world.own_checkout(1000, **order.payment_metadata)["id"]
    world.settle()
    send(order, m.Cancel("Unwanted"))
    world.settle()
    assert (refunds(order), stripe.kept(payment)) == ([(1000, "succeeded"), (500, "requested")], 0)


def test_money_that_a_reorder_carried_goes_back_through_the_first_payment(world, stripe):
    order, payment = world.paid()
    send(order, m.Cancel("A mistake"))
    world.settle()
    stripe.move_refund(stripe.of(payment, "refund")[0]["id"], "failed")
    (failure,) = world.intercept()
    world.post(stripe, failure)
    send(order, m.Reorder("again"))
    again = send(Order.objects.get(key="again"), m.Refund("Late", 100))
    stripe.refund_in_dashboard(payment, 200)
    world.settle()
    world.post(stripe, failure.replace(b"evt_", b"evt_2"))
    assert (sorted(refunds(again)), again.kept) == ([(100, "succeeded"), (200, "succeeded")], stripe.kept(payment))
    assert refunds(order) == [(1500, "failed"), (1500, "carried")]


def test_a_refund_for_a_shop_that_has_dropped_its_key_falls_to_staff(world):
    order, _ = world.paid()
    send(order, m.Refund("Late", 100))
    configure(SHOP, '[stripe]\napi_key = ""')
    drain()
    assert [refund.awaits_staff for refund in send(order, m.Refund("Late", 100)).refunds] == [False, True]


def test_a_dispute_holds_the_order(world, stripe):
    order, payment = world.paid()
    stripe.dispute(payment)
    world.settle()
    with pytest.raises(OnHold):
        send(order, m.Ship())


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("status", "holds", "kept"), [("won", set(), 1500), ("lost", {"dispute", "refunded"}, 0)])
def test_a_dispute_ends_the_same_in_either_order(world, stripe, step, status, holds, kept):
    order, payment = world.paid()
    stripe.close_dispute(stripe.dispute(payment)["id"], status)
    for body in world.intercept()[::step]:
        world.post(stripe, body)
    assert ({hold.kind for hold in send(order).open_holds}, order.kept, order.owed) == (holds, kept, 0)


def test_an_amount_that_stripe_cannot_move_is_left_to_staff(world):
    order, _ = world.paid(line(quantity=4, unit_price=1255), currency="KWD")
    send(order, m.Refund("Broken", 1255))
    world.settle()
    assert [(refund.amount, refund.awaits_staff) for refund in send(order).refunds] == [(1255, True)]
