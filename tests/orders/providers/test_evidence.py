"""Money is booked only on the order that it is proved to be for, and only once."""

import json
from itertools import permutations

import msgspec
import pytest
from django.core.signing import Signer
from django.db import connection
from django.test import Client

from actors import Refused
from actors.testing import drain
from orders import files
from orders import messages as m
from orders.models import IncomingMessage, Order, PaymentAttempt, ProviderAccount, UnmatchedPayment
from orders.providers import inbox
from orders.providers.reports import PaymentReport
from orders.refusals import PaymentTaken
from orders.services.configuration import configure
from tests.emptying import empty_tables
from tests.orders.cast import SHOP, place, send
from tests.orders.providers.world import fates, post, refunds


def restore_to_before(order):
    """As a backup from before it would leave things. Gives the order that then gets its id."""
    empty_tables(keep=["orders_shop", "orders_provideraccount"])
    with connection.cursor() as cursor:
        cursor.execute("select setval(pg_get_serial_sequence('orders_order', 'id'), %s, false)", [order.id])
    successor = place(email="bob@example.com")
    assert successor.id == order.id
    return successor


def old_link(order):
    return f"/pay/{Signer(salt='orders.links', sep='.').sign(str(order.id))}/"


def bodies_by_type(world):
    return {json.loads(body)["type"]: body for body in world.intercept()}


@pytest.mark.parametrize("by", ["settle", "reconcile"])
def test_another_systems_payment_refund_and_dispute_are_left_alone(world, stripe, mailoutbox, by):
    orders = [place(), send(place(), m.Pay(1500)), send(place(), m.Cancel("Unwanted"))]
    drain()
    versions, _ = [order.version for order in orders], mailoutbox.clear()
    for order in orders:
        payment = world.own_checkout(order_id=str(order.id), site_url="https://woo.example")["id"]
        stripe.refund_in_dashboard(payment, 100)
        stripe.dispute(payment)
        world.own_checkout(orderkeep_token=f"{order.id}-{'0' * 32}")
    getattr(world, by)()
    drain()
    assert [send(order).version for order in orders] == versions
    assert (mailoutbox, len(stripe.objects["refund"]), UnmatchedPayment.objects.count()) == ([], 3, 0)


def test_the_shops_own_checkout_pays_with_the_metadata_that_the_api_gives(world, api):
    order = place()
    world.own_checkout(**api.get(f"orders/{order.id}/").json()["payment_metadata"])
    world.settle()
    assert send(order).status == "PAID"


@pytest.mark.parametrize("left", [{"attempt"}, {"orderkeep_token"}, set()])
def test_a_session_is_known_by_its_key_its_token_or_its_id(world, left):
    """Those that release 0.1 opened have only the key."""
    order = world.waiting()
    (session,) = world.sessions(order)
    session["metadata"] = session["intent_metadata"] = {name: session["metadata"][name] for name in left}
    world.stripe.pay(session["id"])
    world.settle()
    assert (send(order).status, PaymentAttempt.objects.get().state) == ("PAID", "paid")


def test_another_provider_is_believed_for_its_key_and_not_for_an_id(world):
    order, account = world.waiting(), ProviderAccount.objects.get(provider="stripe")
    report = PaymentReport(state="paid", order_id=order.id, payment=["p1"], amount=1500, currency="EUR")
    assert inbox.record(account, report, inbox.Source.WEBHOOK).status == "ignored"
    keyed = msgspec.structs.replace(report, key=str(PaymentAttempt.objects.get().id))
    assert inbox.record(account, keyed, inbox.Source.WEBHOOK).status == "applied"


def test_reports_that_release_01_kept_are_still_applied(world):
    order = world.waiting()
    paid = {"type": "PaymentReport", "state": "paid", "order_id": order.id, "key": str(PaymentAttempt.objects.get().id)}
    lost = {"type": "DisputeReport", "state": "lost", "reference": "dp_1"}
    for report in paid | {"currency": "EUR", "detail": ""}, lost:
        stored = {"report": report | {"payment": ["pi_1"], "amount": 1500}, "subject": "pi_1", "status": "kept"}
        IncomingMessage.objects.create(shop_id=SHOP, provider="stripe", order=order, **stored)
    world.reconcile()
    assert (send(order).paid, order.kept, fates()) == (1500, 0, ["applied"] * 2)


class TestAfterARestore:
    def test_links_and_payments_of_a_lost_order_match_nothing(self, world, stripe):
        lost = world.waiting()
        link, (session,) = lost.payment_url, world.sessions(lost)
        successor = send(restore_to_before(lost), m.RequestPayment())
        assert [Client().get(url).status_code for url in (link, f"{link}status/", old_link(lost))] == [404] * 3
        stripe.pay(session["id"])
        world.own_checkout(**lost.payment_metadata)
        world.settle()
        world.reconcile()
        assert (send(successor).status, successor.paid, stripe.objects["refund"]) == ("AWAITING_PAYMENT", 0, {})

    def test_a_link_of_release_01_reaches_the_order_that_had_it_also_once_that_is_paid(self, world):
        order = world.waiting()
        Order.history.filter(id=order.id, version=1).update(payment_url=f"https://old.example{old_link(order)}")
        assert Client().get(old_link(order))["Location"] == world.sessions(order)[0]["url"]
        world.pay(order)
        assert "Thank you" in Client().get(f"{old_link(order)}status/").text

    @pytest.mark.parametrize("link", ["x", "1.", ".a", f"{'9' * 30}.a", "1.é", "1.%00"])
    def test_a_broken_link_gets_our_own_page(self, shop, link):
        answer = Client().get(f"/pay/{link}/")
        assert answer.status_code == 404 and "do not know this link" in answer.text


class TestOnePaymentWithTwoIds:
    @pytest.mark.parametrize("api_version", ["2020-08-27", "2025-09-30.clover"])
    def test_pay_with_the_charge_and_then_the_events_book_it_once(self, world, stripe, api_version):
        stripe.api_version = api_version
        for turn in permutations(range(2)):
            order = world.waiting()
            payment = world.pay(order)
            send(order, m.Pay(1500, "stripe", stripe.find("payment_intent", payment)["latest_charge"]))
            bodies = world.intercept()
            for at in turn:
                world.post(stripe, bodies[at])
                assert (send(order).paid, order.refunded) == (1500, 0)
            assert "kept" not in fates()
            world.settle()
            assert (send(order).paid, stripe.kept(payment)) == (1500, 1500)

    def test_a_second_payment_is_still_refunded(self, world, stripe):
        order = world.waiting()
        payment = world.pay(order)
        bodies = bodies_by_type(world)
        send(order, m.Pay(1500, "stripe", world.own_checkout()["latest_charge"]))
        PaymentAttempt.objects.update(poll_at=None)
        world.post(stripe, bodies["checkout.session.completed"])
        world.settle()
        assert (send(order).paid, refunds(order), stripe.kept(payment)) == (3000, [(1500, "succeeded")], 0)

    def test_the_charge_of_a_booked_intent_cannot_be_booked_again(self, world, stripe):
        order = world.waiting()
        charge = stripe.find("payment_intent", world.pay(order))["latest_charge"]
        for body in reversed(world.intercept()):
            world.post(stripe, body)
        assert send(order, m.RecordPayment(1500, "card", charge)).paid == 1500
        with pytest.raises(PaymentTaken):
            send(place(), m.Pay(1500, "stripe", charge))


class TestModes:
    def test_a_test_event_is_ignored_with_a_live_key_though_its_secret_is_still_set(self, world, stripe):
        order = place()
        world.own_checkout(**order.payment_metadata)
        live = 'api_key = "sk_live_1"\nwebhook_secret = "live"\nprevious_webhook_secret = "secret_for_stripe"'
        configure(SHOP, f"[stripe]\n{live}")
        (body,) = world.intercept()
        assert post(stripe.webhook_url, body, stripe.sign(body)).status_code == 200
        assert send(order).version == 0 and "test mode" in IncomingMessage.objects.get().reason

    def test_a_live_event_that_met_a_test_key_is_booked_once_the_key_is_right(self, world, stripe):
        order, stripe.api_key = place(), "rk_live_1"
        configure(SHOP, '[stripe]\napi_key = "rk_test_1"')
        world.own_checkout(**order.payment_metadata)
        world.settle()
        assert send(order).status == "NEW"
        configure(SHOP, '[stripe]\napi_key = "rk_live_1"')
        world.reconcile()
        assert send(order).status == "PAID"


def test_a_payment_in_another_currency_waits_for_staff_once_and_nobody_is_mailed(world, stripe, mailoutbox):
    order = world.waiting(reference="1001")
    mailoutbox.clear()
    stripe.convert(world.sessions(order)[0]["id"], "usd", "1.10")
    payment = world.pay(order)
    world.settle()
    world.reconcile()
    queued = UnmatchedPayment.objects.get(status="open")
    assert (queued.amount, queued.currency, queued.reference) == (1650, "USD", payment)
    assert "order 1001, which is in EUR" in queued.problem
    assert (send(order).paid, mailoutbox, stripe.kept(payment)) == (0, [], 1650)
    with pytest.raises(Refused, match="is in EUR"):
        files.assign(queued, order)
