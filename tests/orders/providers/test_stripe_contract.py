"""What Orderkeep expects of Stripe. It runs against test mode if STRIPE_TEST_KEY is set, and else the stand-in.

Test mode cannot reach this machine with a webhook, and only a browser can pay on its pages. So these go by calls and
by the list of events, and pay with Stripe's test payment methods.
"""

from datetime import timedelta
from uuid import uuid4

import pytest
import stripe
from django.test import Client
from django.utils import timezone

from actors.testing import drain, race
from orders import messages as m
from orders.models import PaymentAttempt
from orders.providers import charges, upkeep
from orders.providers.base import PaymentRequest, ProviderRefused, ProviderUnavailable, payments_at
from orders.providers.standins import StripeStandIn
from orders.providers.standins.stripe import DECLINED, DISPUTED
from orders.providers.watching import Round
from tests.config.installation import wait_for
from tests.orders.cast import place, send
from tests.orders.providers.contracts import account_in_test_mode
from tests.orders.providers.world import refunds


def connected():
    return account_in_test_mode("stripe", StripeStandIn, "sk_test_", "rk_test_")


@pytest.fixture
def account(shop):
    with connected() as account:
        yield account


@pytest.fixture
def own(account):
    """Stripe, as the shop's own checkout and its dashboard use it."""
    return stripe.StripeClient(account.api_key, base_addresses={"api": account.api_base} if account.api_base else {}).v1


def pay(own, metadata, method="pm_card_visa", amount=1500, **more):
    values = {"amount": amount, "currency": "eur", "payment_method": method, "confirm": True, "metadata": metadata}
    no_redirects = {"automatic_payment_methods": {"enabled": True, "allow_redirects": "never"}}
    return own.payment_intents.create(values | no_redirects | more)


def reconciled(order, holds):
    """Stripe lists an event some seconds after it has happened."""

    def look():
        assert upkeep.reconcile(Round(everything=True)).failures == []
        drain()
        return holds(send(order))

    wait_for(look, 60)
    return order


def open_checkout(account, request):
    return payments_at(account).open_checkout(request, request.created_at + timedelta(hours=1), "https://example.com/")


def request_for(amount=1500, currency="EUR"):
    return PaymentRequest(str(uuid4()), 1, "Order 1", amount, currency, timezone.now(), "1-a")


def test_a_live_key_is_refused(monkeypatch):
    monkeypatch.setenv("STRIPE_TEST_KEY", "sk_live_1")
    with pytest.raises(ValueError, match="sk_test_"):
        connected().__enter__()


def test_a_wrong_key_is_worth_another_try(account):
    account.api_key = "sk_test_wrong"
    with pytest.raises(ProviderUnavailable, match="API key"):
        payments_at(account).check_checkout("cs_test_1")


def test_a_link_leads_to_a_page_that_the_deadline_closes(account, clock):
    order = send(place(), m.RequestPayment())
    drain()
    checkout = PaymentAttempt.objects.get()
    report = payments_at(account).check_checkout(checkout.reference)
    assert (report.state, report.key, report.token, report.amount) == ("open", str(checkout.id), order.token, 1500)
    assert Client().get(order.payment_url)["Location"] == checkout.url
    clock.advance(days=8)
    drain()
    assert (send(order).status, payments_at(account).close_checkout(checkout.reference).state) == (
        "CANCELLED",
        "expired",
    )


def test_one_key_opens_one_page_however_many_send_it_at_once(account):
    request = request_for()
    pages = race(*[lambda: open_checkout(account, request)] * 4)
    assert set(pages) == {open_checkout(account, request)}


@pytest.mark.parametrize("amount", [10, 10**12])
def test_stripe_refuses_what_is_beyond_its_limits(account, amount):
    with pytest.raises(ProviderRefused, match="Stripe says"):
        open_checkout(account, request_for(amount))


def test_a_saved_card_is_charged_found_again_and_refunded(account, own):
    order, customer = place(), own.customers.create().id
    method = own.payment_methods.attach("pm_card_visa", {"customer": customer}).id
    charges.charge(order.id, customer, method)
    attempt = PaymentAttempt.objects.get()
    found = payments_at(account).find_charge(charges.attempts.request_for(attempt), customer)
    assert (send(order).status, found.state, found.payment[0]) == ("PAID", "paid", order.payments[0].reference)
    send(order, m.Refund("Late", 100))
    reconciled(order, lambda order: refunds(order) == [(100, "succeeded")])
    assert [one.refund_id for one in payments_at(account).refunds_of(found.payment[1])] == [order.refunds[0].token]


def test_only_a_payment_that_succeeds_with_the_token_is_booked(own):
    order = place()
    pay(own, {"order_id": str(order.id)}, amount=700)
    with pytest.raises(stripe.CardError):
        pay(own, order.payment_metadata, DECLINED)
    payment = pay(own, order.payment_metadata)
    assert [one.reference for one in reconciled(order, lambda order: order.paid).payments] == [payment.id]


def test_a_partial_capture_and_a_dashboard_refund_leave_what_stripe_keeps(own):
    order = place()
    payment = pay(own, order.payment_metadata, amount=2000, capture_method="manual")
    own.payment_intents.capture(payment.id, {"amount_to_capture": 1500})
    own.refunds.create({"payment_intent": payment.id, "amount": 200})
    assert reconciled(order, lambda order: order.refunded).kept == 1300


def test_a_dispute_holds_the_order_and_blocks_its_refund(own):
    order = place()
    pay(own, order.payment_metadata, DISPUTED)
    assert [hold.kind for hold in reconciled(order, lambda order: order.open_holds).open_holds] == ["dispute"]
    send(order, m.Refund("Late", 100))
    drain()
    assert refunds(order) == [(100, "failed")]
