"""Payments that do not start at our link: the shop's own checkout, and saved cards."""

from datetime import timedelta
from functools import partial
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from actors import Command, execute
from actors.testing import drain, race
from orders import messages as m
from orders import tasks
from orders.models import Order, Payment, PaymentAttempt, Shop
from orders.providers.standins.stripe import DECLINED, DELAYED
from orders.refusals import PaymentTaken
from orders.rules.importing.past import Import, PastPayment
from orders.services.erasure import erase_customer
from tests.orders.cast import SHOP, Api, in_state, line, place, send
from tests.orders.providers.world import fates, refunds

CARD = {"customer": "cus_1", "payment_method": "pm_card_visa"}


def charged(world, order):
    return [intent["amount_received"] for intent in world.all("payment_intent", order)]


def code(answer):
    return answer.status_code, answer.json().get("code")


class TestLinking:
    @pytest.mark.parametrize("id", ["id", "latest_charge"])
    def test_a_linked_charge_is_booked_once_and_refunded_like_any_other(self, world, stripe, api, id):
        order = place()
        intent = world.own_checkout(**order.payment_metadata)
        api.command(order, "pay", {"amount": 1500, "provider": "stripe", "payment_id": intent[id]})
        world.settle()
        send(order, m.Refund("Late", 100))
        world.settle()
        assert (send(order).paid, refunds(order), stripe.kept(intent["id"])) == (1500, [(100, "succeeded")], 1400)

    def test_a_refund_and_a_dispute_from_before_the_link_are_applied_after_it(self, world, stripe):
        order, payment = place(), world.own_checkout()["id"]
        stripe.refund_in_dashboard(payment, 100)
        stripe.dispute(payment)
        world.settle()
        assert fates() == ["ignored", "kept", "kept"]
        send(order, m.Pay(1500, "stripe", payment))
        drain()
        assert refunds(order) == [(100, "succeeded")]
        assert [hold.kind for hold in order.open_holds] == ["refunded", "dispute"]

    def test_one_payment_is_on_one_order_however_many_want_it(self, world, stripe):
        orders = [place() for _ in range(6)]
        payment = world.own_checkout(**orders[0].payment_metadata)["id"]
        pay = m.Pay(1500, "stripe", payment)
        results = race(partial(world.post, stripe, *world.intercept()), *[partial(send, o, pay) for o in orders[1:]])
        assert results[0].status_code == 200 and Payment.objects.count() == 1
        assert sum(isinstance(result, PaymentTaken) for result in results) >= 4

    def test_that_holds_within_a_batch_and_for_imports_and_stops_at_the_shop(self, shop):
        Shop.objects.create(slug="rival", name="Rival")
        past = Import(
            currency="EUR", lines=[line()], payments=[PastPayment(amount=1, provider="stripe", reference="pi_2")]
        )
        Order.ref("old", tenant=SHOP).ask(past)
        wanted = [(place(), "pi_1"), (place(), "pi_1"), (place(), "pi_2"), (place(shop="rival"), "pi_1")]
        outcomes = execute([Command(Order, m.Pay(1500, "stripe", id), tenant=o.tenant, id=o.id) for o, id in wanted])
        assert [isinstance(outcome.error, PaymentTaken) for outcome in outcomes] == [False, True, True, False]

    def test_a_payment_that_was_voided_can_go_to_the_right_order(self, shop):
        wrong = send(place(), m.Pay(1500, "stripe", "pi_1"))
        send(wrong, m.VoidPayment(wrong.payments[0].id, "Wrong order"))
        assert send(place(), m.Pay(1500, "stripe", "pi_1")).status == "PAID"


class TestCharge:
    def test_it_pays_the_order_closes_its_page_and_replays_its_answer(self, world, api):
        order = world.waiting()
        first, again = [api.command(order, "charge", CARD, idempotency_key="k") for _ in range(2)]
        assert (first.json()["status"], again.content, again["Idempotent-Replayed"]) == ("PAID", first.content, "true")
        other = api.command(order, "charge", CARD | {"customer": "cus_2"}, idempotency_key="k")
        assert code(other) == (422, "IDEMPOTENCY_KEY_REUSED")
        world.settle()
        assert (charged(world, order), send(order).paid, world.sessions(order)[0]["status"]) == (
            [1500],
            1500,
            "expired",
        )

    def test_it_collects_a_balance_and_cannot_be_voided(self, world, api):
        order = place()
        api.command(order, "charge", CARD)
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]))
        assert (api.command(order, "charge", CARD).json()["holds"], charged(world, order)) == ([], [1500, 500])
        void = {"payment": send(order).payments[0].id, "reason": "Mistake"}
        assert code(api.command(order, "void_payment", void)) == (409, "PAYMENT_CONFIRMED")

    def test_what_the_order_refuses_never_reaches_stripe(self, world, api):
        assert code(api.command(in_state("CANCELLED"), "charge", CARD)) == (409, "ILLEGAL_TRANSITION")
        assert code(api.command(place(line(unit_price=0)), "charge", CARD)) == (409, "NOTHING_DUE")
        assert code(api.command(place(), "charge", CARD, if_match='"7"')) == (412, "STALE_VERSION")
        assert code(api.command(place(), "charge", {"customer": ""})) == (400, "INVALID")
        rival = Api(Shop.objects.create(slug="rival", name="Rival"))
        assert code(rival.command(place(), "charge", CARD)) == (404, "NOT_FOUND")
        assert code(rival.command(place(shop="rival"), "charge", CARD)) == (409, "NO_PROVIDER")
        assert world.calls == []

    def test_a_decline_leaves_the_order_for_another_card(self, world, api):
        order = world.waiting()
        for _ in range(2):
            answer = api.command(order, "charge", CARD | {"payment_method": DECLINED}, idempotency_key="k")
            assert code(answer) == (409, "PAYMENT_DECLINED") and "card was declined" in answer.json()["detail"]
        world.settle()
        assert (api.command(order, "charge", CARD).json()["status"], charged(world, order)) == ("PAID", [0, 1500])

    def test_many_callers_at_once_charge_once(self, world, api):
        order = place()
        answers = race(*[lambda: api.command(order, "charge", CARD).status_code] * 6)
        world.settle()
        assert (set(answers) - {409}, charged(world, order), send(order).paid) == ({200}, [1500], 1500)

    @pytest.mark.parametrize("first", ["retry", "webhook", "beat", "command"])
    def test_a_charge_whose_answer_was_lost_is_booked_once_whatever_finds_it(self, world, stripe, api, first):
        order = place()
        stripe.faults.next, stripe.faults.key_lifetime = ["fail_after"], 0
        retry = partial(api.command, order, "charge", CARD, idempotency_key="k")
        assert (code(retry()), send(order).status) == ((503, "PROVIDER_UNAVAILABLE"), "NEW")
        assert code(api.command(order, "charge", CARD | {"payment_method": "pm_2"})) == (409, "REQUEST_IN_PROGRESS")
        PaymentAttempt.objects.update(poll_at=timezone.now())
        stripe.objects["event"].clear()
        command = partial(call_command, "reconcile", stdout=StringIO())
        ways = {"retry": retry, "webhook": world.settle, "beat": tasks.reconcile_providers, "command": command}
        for way in ways[first], *ways.values():
            way()
            assert (send(order).status, order.paid, charged(world, order)) == ("PAID", 1500, [1500])
        assert retry().status_code == 200

    def test_one_that_succeeded_while_the_order_was_cancelled_is_refunded(self, world, stripe, api, monkeypatch):
        order = place()
        with monkeypatch.context() as patch:
            patch.setattr("orders.rules.provider_facts.confirm_payment", lambda *arguments: 1 / 0)
            assert api.command(order, "charge", CARD).status_code == 500
        world.intercept()
        send(order, m.Cancel("Unwanted"))
        world.reconcile()
        drain()
        assert (refunds(order), order.status) == ([(1500, "succeeded")], "CANCELLED")

    def test_one_that_left_no_trace_is_given_up_so_that_another_can_be_made(self, world, stripe, api):
        order, stripe.faults.next = place(), ["fail"]
        api.command(order, "charge", CARD)
        world.reconcile()
        assert api.command(order, "charge", CARD).status_code == 503
        PaymentAttempt.objects.update(created_at=timezone.now() - timedelta(hours=1))
        world.reconcile()
        assert (api.command(order, "charge", CARD).status_code, charged(world, order)) == (200, [1500])

    def test_a_debit_that_takes_days_blocks_a_second_charge_meanwhile(self, world, stripe, api):
        order = place()
        assert api.command(order, "charge", CARD | {"payment_method": DELAYED}).json()["status"] == "NEW"
        assert code(api.command(order, "charge", CARD)) == (409, "REQUEST_IN_PROGRESS")
        stripe.settle(world.all("payment_intent", order)[0]["id"])
        world.settle()
        assert send(order).status == "PAID"


def test_a_debit_of_an_erased_customer_forgets_their_ids_and_is_still_booked(world, stripe, api):
    order = place()
    api.command(order, "charge", CARD | {"payment_method": DELAYED})
    erase_customer(SHOP, "ada@example.com")
    world.reconcile()
    assert list(PaymentAttempt.objects.values_list("customer", "payment_method", "state")) == [("", "", "processing")]
    stripe.settle(world.all("payment_intent", order)[0]["id"])
    world.intercept()
    world.reconcile()
    assert send(order).paid == 1500
