"""Webhooks, whatever they say: signatures, repeats, strangers, secrets and erasure."""

import json
import logging
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from stripe import WebhookSignature

from actors.models import OutboxJob
from actors.testing import drain, race
from orders import messages as m
from orders.models import IncomingMessage, ProviderAccount, Shop
from orders.providers.base import payments_at
from orders.secrets import Undecryptable
from orders.services.configuration import configure
from orders.services.erasure import erase_customer
from tests.orders.cast import SHOP, paid, place, send
from tests.orders.providers.world import fates, post


def succeeded(order, id="evt_1", **more):
    intent = {"id": "pi_1", "amount_received": 1500, "currency": "eur", "metadata": order.payment_metadata}
    return json.dumps({"id": id, "type": "payment_intent.succeeded", "data": {"object": intent | more}}).encode()


def signed(body, secret="secret_for_stripe", at=None):
    return {"Stripe-Signature": WebhookSignature.generate_signature_header(body.decode(), secret, at)}


def test_a_bad_signature_or_body_gets_a_400_and_changes_nothing(world, stripe, easypost):
    order = place()
    body = succeeded(order)
    signatures = [{}, signed(body, "wrong"), signed(body, at=1), signed(body + b" "), {"Stripe-Signature": "t=1,v1=é"}]
    answers = [post(stripe.webhook_url, body, headers) for headers in signatures]
    answers += [post(easypost.webhook_url, b"{}", headers) for headers in ({}, {"X-Hmac-Signature": "é"})]
    nonsense = [b"", b"[]", b"{}", b"\xff", b"[" * 100_000]
    answers += [world.post(stand_in, bad) for bad in nonsense for stand_in in (stripe, easypost)]
    spoilt = [{"amount_received": "many"}, {"amount_received": -1}, {"id": "pi_\0"}, {"id": "\ud800"}, {"currency": 1}]
    answers += [world.post(stripe, succeeded(order).replace(b'"evt_1"', b"null"))]
    answers += [world.post(stripe, json.loads(body) | {"data": {"object": {"id": "pi_1"} | bad}}) for bad in spoilt]
    assert {(answer.status_code, answer.json()["code"]) for answer in answers} == {(400, "INVALID")}
    assert (send(order).version, fates()) == (0, [])


def test_a_shop_with_no_secret_accepts_nothing(world, stripe):
    configure(SHOP, '[stripe]\nwebhook_secret = ""')
    body = succeeded(place())
    for shop in SHOP, "nobody":
        assert post(f"/webhooks/stripe/{shop}/", body, signed(body, "")).status_code == 400
    assert fates() == []


def test_both_secrets_work_during_a_rotation_and_only_the_new_one_afterwards(world, stripe):
    body = succeeded(place())

    def accepted():
        return [post(stripe.webhook_url, body, signed(body, s)).status_code for s in ("new", "secret_for_stripe")]

    configure(SHOP, '[stripe]\nwebhook_secret = "new"\nprevious_webhook_secret = "secret_for_stripe"')
    assert accepted() == [200, 200]
    configure(SHOP, '[stripe]\nprevious_webhook_secret = ""')
    assert accepted() == [200, 400]
    two = signed(body, "new")["Stripe-Signature"].replace(",", f",v1={'0' * 64},")
    assert post(stripe.webhook_url, body, {"Stripe-Signature": two}).status_code == 200


def test_one_event_that_comes_eight_times_at_once_is_applied_once(world, stripe):
    order = place()
    answers = race(*[lambda: world.post(stripe, succeeded(order)).json()["results"][0]["status"]] * 8)
    assert sorted(answers) == ["applied"] + ["ignored"] * 7
    assert (send(order).version, order.paid, IncomingMessage.objects.get().repeats) == (1, 1500, 7)


def test_a_message_is_not_stored_unless_it_is_applied(world, stripe, monkeypatch):
    order = place()
    with monkeypatch.context() as patch:
        patch.setattr("orders.rules.provider_facts.confirm_payment", lambda *arguments: 1 / 0)
        assert world.post(stripe, succeeded(order)).status_code == 500
    assert fates() == []
    world.post(stripe, succeeded(order))
    assert (send(order).status, fates()) == ("PAID", ["applied"])


def test_unknown_events_and_other_shops_orders_are_ignored_with_a_reason(world, stripe):
    Shop.objects.create(slug="rival", name="Rival")
    theirs = place(shop="rival")
    world.post(stripe, succeeded(theirs))
    world.post(stripe, succeeded(theirs, "evt_2", metadata={"orderkeep_token": "9" * 30 + "-a"}))
    world.post(stripe, {"id": "evt_3", "type": "customer.created", "data": {"object": {"email": "ada@example.com"}}})
    assert list(IncomingMessage.objects.order_by("id").values_list("status", "reason", "payload")) == [
        *[("ignored", "Nothing ties it to an order of this shop, so it is left alone.", "")] * 2,
        ("ignored", "Orderkeep has no use for this type of event.", ""),
    ]
    assert send(theirs).version == 0


def test_a_fact_that_needs_a_disabled_state_waits_for_it(world, stripe):
    order = place()
    call_command("states", "disable", "orders.Order", "PAID", stdout=StringIO())
    try:
        assert world.post(stripe, succeeded(order)).json()["results"][0]["status"] == "kept"
    finally:
        call_command("states", "enable", "orders.Order", "PAID", stdout=StringIO())
    world.reconcile()
    assert (send(order).status, fates()) == ("PAID", ["applied"])


def test_erasure_scrubs_stored_payloads_and_later_ones_are_not_stored(world, stripe, easypost):
    order, other = place(), place(email="bob@example.com")
    world.post(stripe, succeeded(order, receipt_email="ada@example.com", client_secret="pi_1_secret"))
    world.post(stripe, succeeded(other, "evt_2", receipt_email="bob@example.com").replace(b"pi_1", b"pi_2"))
    send(order, m.Ship("UPS", "1Z1"))
    easypost.scan("1Z1", "delivered")
    world.settle()

    def stored():
        return json.dumps(list(IncomingMessage.objects.values("payload", "report", "reason")))

    assert "ada@" in stored() and "Neighbour" in stored() and "pi_1_secret" not in stored()
    erase_customer(SHOP, "ada@example.com")
    world.post(stripe, succeeded(order, "evt_3", receipt_email="ada@example.com"))
    assert "ada@" not in stored() and "Neighbour" not in stored() and "bob@" in stored()


def test_a_provider_cannot_be_called_in_a_transaction(world):
    with transaction.atomic(), pytest.raises(RuntimeError, match="in a transaction"):
        payments_at(ProviderAccount.objects.get(provider="stripe")).refunds_of("pi_1")
    assert world.calls == []


def test_a_shop_without_providers_reads_nothing_and_queues_nothing_for_them(shop, monkeypatch):
    order = place(email="")
    with CaptureQueriesContext(connection) as queries, monkeypatch.context() as patch:
        patch.delattr("orders.models.shop._shop")
        order.self_ref.ask(m.Pay(1500))
        order.self_ref.ask(m.Ship("DHL", "T1"))
    assert not [query for query in queries if "orders_shop" in query["sql"] or "provideraccount" in query["sql"]]
    send(paid(email=""), m.Cancel("Unwanted"))
    assert send(place(email=""), m.RequestPayment()).payment_url is None
    drain(jobs=False)
    assert not OutboxJob.objects.exists()


class TestSecrets:
    def test_they_are_not_in_the_database_the_log_or_an_error(self, world, stripe, caplog):
        caplog.set_level(logging.INFO, "orders")
        stripe.api_key = "rotated"
        world.waiting()
        with connection.cursor() as cursor:
            cursor.execute("select a::text from orders_provideraccount a union select error from actors_outboxjob")
            written = str(cursor.fetchall()) + caplog.text
        assert "does not accept the shop's API key" in written
        assert "key_for_" not in written and "secret_for_" not in written

    def test_they_outlive_a_rotation_of_the_secret_key(self, world, settings):
        def key():
            return ProviderAccount.objects.get(provider="stripe").api_key

        old, settings.SECRET_KEY = settings.SECRET_KEY, "another"
        with pytest.raises(Undecryptable, match="SECRET_KEY_FALLBACKS"):
            key()
        settings.SECRET_KEY_FALLBACKS = [old]
        call_command("reencrypt_secrets", stdout=StringIO())
        settings.SECRET_KEY_FALLBACKS = []
        assert key() == "key_for_stripe"

    def test_one_whose_key_is_lost_can_be_set_again(self, world, settings):
        settings.SECRET_KEY = "another"
        configure(SHOP, '[stripe]\napi_key = "new"\nwebhook_secret = "newer"')
        assert ProviderAccount.objects.get(provider="stripe").api_key == "new"

    @pytest.mark.parametrize(
        "toml", ['[stripe]\napi_key = "sk_two words"', '[stripe]\napi_base = "x"', "[providers.x]"]
    )
    def test_a_bad_setting_is_named_and_not_quoted(self, shop, toml):
        with pytest.raises(ValueError, match=r"^(stripe\.api_(key|base)|x\.provider): ") as error:
            configure(SHOP, toml)
        assert "sk_two" not in str(error.value) and not ProviderAccount.objects.exists()
