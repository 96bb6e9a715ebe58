"""An order is cancelled at its deadline only once the provider has said that it is not paid."""

from datetime import timedelta
from itertools import permutations

import pytest
from django.test import Client
from django.utils import timezone

from actors.testing import drain
from orders import messages as m
from orders.admin.orders.timeline import entries
from orders.models import Order, ProviderAccount
from orders.providers.standins.stripe import DELAYED
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.orders.cast import SHOP, events_of, place, send
from tests.orders.providers.world import refunds

WAITING = "AWAITING_PAYMENT"


def subjects(mailoutbox):
    return " ".join(mail.subject for mail in mailoutbox).lower()


def timeline(order):
    return " ".join(text for entry in entries(send(order), 50) for text in entry.details)


def debit(world, api, order, way):
    """Gives the payment's id."""
    if way == "link":
        return world.pay(order, "delayed")
    if way == "charge":
        api.command(order, "charge", {"customer": "cus_1", "payment_method": DELAYED})
        return world.all("payment_intent", order)[0]["id"]
    return world.stripe.debit(world.stripe.new_intent(1500, "eur", order.payment_metadata)["id"])["id"]


def test_without_a_provider_the_timer_itself_cancels(shop, clock):
    order = send(place(), m.RequestPayment())
    clock.advance(days=8)
    drain(jobs=False)
    assert send(order).status == "CANCELLED"


def test_an_unpaid_order_is_reminded_and_then_cancelled_with_its_page_closed(world, mailoutbox):
    order = world.waiting()
    world.later(days=6, hours=1)
    assert "reminder" in subjects(mailoutbox) and world.sessions(order)[0]["status"] == "open"
    world.later(days=1)
    assert (send(order).status, [one["status"] for one in world.sessions(order)]) == ("CANCELLED", ["expired"])
    assert Order.history.filter(id=order.id).latest("version").history_change_reason == "Not paid by the deadline."


@pytest.mark.parametrize("way", ["link", "own checkout", "charge"])
@pytest.mark.parametrize("outage", [6.5, 8, 25])
def test_an_order_that_was_paid_before_an_outage_is_paid_after_it(world, stripe, api, mailoutbox, way, outage):
    order, stripe.faults.drop = world.waiting(), 1
    if way == "link":
        world.pay(order)
    elif way == "charge":
        stripe.faults.next = ["fail_after"]
        api.command(order, "charge", {"customer": "cus_1", "payment_method": "pm_card_visa"})
    else:
        world.own_checkout(**order.payment_metadata)
    world.later(days=outage)
    assert (send(order).status, order.paid, refunds(order)) == ("PAID", 1500, [])
    assert "cancelled" not in events_of(order) and "reminder" not in subjects(mailoutbox)


@pytest.mark.parametrize("way", ["link", "own checkout", "charge"])
@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.parametrize(("paid", "end"), [(True, "PAID"), (False, "CANCELLED")])
def test_a_bank_debit_is_waited_for_and_not_reminded_of(world, stripe, api, mailoutbox, way, lost, paid, end):
    order, stripe.faults.drop = world.waiting(), lost
    payment = debit(world, api, order, way)
    world.settle()
    for days in 6.5, 1, 13:
        world.later(days=days)
    assert (send(order).status, list(audit())) == (WAITING, []) and "reminder" not in subjects(mailoutbox)
    assert "on its way" in Client().get(order.payment_url).text and "A bank debit is on its way" in timeline(order)
    stripe.settle(payment, paid=paid)
    world.reconcile()
    world.settle()
    assert (send(order).status, refunds(order)) == (end, [])


def test_a_debit_after_a_declined_card_is_waited_for_in_whatever_order_that_is_reported(world, stripe):
    configure(SHOP, '[stripe]\napi_key = ""')
    orders = []
    for turn in permutations(range(2)):
        orders.append(order := world.waiting())
        intent = stripe.new_intent(1500, "eur", order.payment_metadata)
        stripe.settle(intent["id"], paid=False)
        stripe.debit(intent["id"])
        bodies = world.intercept()
        for at in turn:
            world.post(stripe, bodies[at])
    world.later(days=8)
    assert [send(order).status for order in orders] == [WAITING] * 2
    world.later(days=60)
    assert [send(order).status for order in orders] == ["CANCELLED"] * 2


def test_a_debit_of_the_shops_own_checkout_blocks_a_charge_and_the_link(world, api):
    order = send(place(), m.RequestPayment())
    debit(world, api, order, "own checkout")
    world.post(world.stripe, *world.intercept())
    answer = api.command(order, "charge", {"customer": "cus_1", "payment_method": "pm_card_visa"})
    assert answer.json()["code"] == "REQUEST_IN_PROGRESS"
    assert "on its way" in Client().get(order.payment_url).text and world.sessions(order) == []


class TestWhileStripeIsDown:
    @pytest.fixture
    def order(self, world, stripe):
        order, stripe.faults.drop, stripe.faults.fail = world.waiting(), 1, 1
        world.later(days=20)
        return send(order)

    def test_the_order_waits_and_says_why(self, world, stripe, order):
        world.later(days=2, hours=23)
        assert (send(order).status, list(audit())) == (WAITING, [])
        assert "waits for up to 3 days" in timeline(order)
        assert "whether you paid" in Client().get(order.payment_url).text

    @pytest.mark.parametrize("end", ["PAID", "CANCELLED"])
    def test_its_answer_decides_once_it_is_back(self, world, stripe, order, end):
        if end == "PAID":
            world.pay(order)
        stripe.faults.fail = 0
        stripe.keys.clear()
        world.later(hours=2)
        assert send(order).status == end

    def test_the_wait_has_a_limit(self, world, order):
        world.later(days=3, hours=2)
        assert send(order).status == "CANCELLED"

    def test_a_later_deadline_calls_the_question_off(self, world, stripe, order):
        send(order, m.ExtendDeadline(order.deadline_at + world.clock.ahead))
        stripe.faults.fail = 0
        stripe.keys.clear()
        world.later(days=4)
        assert (send(order).status, Client().get(order.payment_url).status_code) == (WAITING, 303)

    def test_an_order_that_is_paid_by_transfer_does_not_wait(self, world, stripe):
        order, stripe.faults.fail = world.waiting(payment_method="transfer"), 1
        world.later(days=8)
        assert send(order).status == "CANCELLED"


def test_orders_that_are_due_together_share_one_reading_of_the_events(world):
    world.clock.advance(days=-8)
    orders = [world.waiting(payment_method="transfer") for _ in range(5)]
    world.later(days=8)
    assert {send(order).status for order in orders} == {"CANCELLED"}
    assert sum("/v1/events" in call.url for call in world.calls) == 1


def test_a_host_whose_clock_is_ahead_does_not_take_an_earlier_reading_for_a_later_one(world, stripe):
    order = world.waiting(deadline=timezone.now() + timedelta(seconds=30))
    world.reconcile()
    ProviderAccount.objects.update(reconciled_at=timezone.now() + timedelta(minutes=2))
    stripe.faults.drop = 1
    world.own_checkout(**order.payment_metadata)
    world.later(seconds=40)
    assert send(order).status == "PAID"
