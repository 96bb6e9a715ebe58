"""What was under way when the upgrade came goes on, once. The orders are those of `stories.py` and `record.py`."""

import io
from collections import Counter
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db.models import Sum
from django.test import Client
from django.urls import reverse

from actors import testing
from actors.models import DeadLetter, OutboxJob
from orders.models import ApiKey, Order, OrdersPlaced, PaymentAttempt
from orders.services.configuration import configure
from orders.text import tidy
from tests.upgrade.trade import Trader, differences


def refunds(order):
    return [(refund["amount"], refund["status"]) for refund in order["refunds"]]


def subjects(mailoutbox, order):
    return [mail.subject for mail in mailoutbox if mail.to == [order["email"]]]


def test_queued_refunds_are_paid_once(acme, stripe):
    with testing.clock() as clock:
        clock.advance(minutes=1)
        acme.settle()
    for order in map(acme.find, ["refund-queued", "refund-sent-unheard"]):
        assert refunds(order) == [(10_000, "succeeded")]
        assert [refund["amount"] for refund in stripe.of(order["payments"][0]["reference"], "refund")] == [10_000]
    assert not OutboxJob.objects.exists()
    assert list(DeadLetter.objects.values_list("key", flat=True)) == ["letter-dead"]


def test_queued_mail_goes_once(acme, mailoutbox):
    acme.settle()
    acme.settle()
    assert list(Counter(subjects(mailoutbox, acme.find("refund-queued"))).values()) == [1, 1, 1]
    waiting = acme.find("checkout-queued")
    (request,) = [mail.body for mail in mailoutbox if mail.to == [waiting["email"]]]
    assert waiting["payment_url"] in request


def test_queued_webhooks_go_once_with_the_order_as_it_was(release, acme, receiver):
    queued = [job["body"]["position"] for job in release["tables"]["actors_outboxjob"] if job["name"] == "webhook"]
    said = {(one["id"], one["version"]): one for old in release["orders"] for one in [*old["versions"], old["now"]]}
    acme.settle()
    sent = [payload for payload in receiver.payloads if payload["position"] in queued]
    assert sorted(payload["position"] for payload in sent) == sorted(queued) != []
    for payload in sent:
        assert differences(said[payload["order"], payload["version"]], payload["snapshot"]) == []
    ids = {headers["webhook-id"] for headers, _ in receiver.requests}
    assert {f"evt_{payload['id']}" for payload in sent} <= ids, "They may have gone out under these before."


def test_a_queued_letter_arrives_and_a_dead_one_can_be_replayed(acme):
    assert DeadLetter.objects.get().replay()
    acme.settle()
    for order in map(acme.find, ["letter-queued", "letter-dead"]):
        assert (order["status"], order["paid"], order["due"]) == ("PAID", 10_000, 0)


def test_timers_remind_and_then_cancel(acme, mailoutbox):
    acme.settle()
    with testing.clock() as clock:
        clock.advance(days=6, hours=12)
        acme.settle()
        order = acme.find("never-paid")
        assert (order["status"], len(subjects(mailoutbox, order))) == ("AWAITING_PAYMENT", 1)
        clock.advance(days=1)
        acme.settle()
    assert (acme.refresh(order)["status"], order["due"], len(subjects(mailoutbox, order))) == ("CANCELLED", 0, 2)


def test_a_repeated_request_gets_its_first_answer(release, acme):
    version = acme.find("receipts")["version"]
    for receipt in release["receipts"]:
        response = acme.call("POST", receipt["path"], receipt["body"], idempotency_key=receipt["key"])
        assert (response.status_code, response.json()) == (receipt["status"], receipt["answer"]), receipt["path"]
    assert acme.find("receipts")["version"] == version


def test_a_stored_key_is_still_refused_for_another_request(release, acme):
    first = release["receipts"][0]
    response = acme.call("POST", first["path"], first["body"] | {"tax": 1}, idempotency_key=first["key"])
    assert response.json()["code"] == "IDEMPOTENCY_KEY_REUSED"


def test_an_open_checkout_pays_its_own_order(acme, stripe):
    stripe.pay(PaymentAttempt.objects.get(order__key="checkout-open").reference)
    acme.settle()
    assert [acme.find(name)["paid"] for name in ("checkout-open", "checkout-also-open")] == [1000, 0]


def test_a_mailed_link_pays_its_own_order(release, acme, stripe):
    links = {order["now"]["reference"]: order["now"]["payment_url"] for order in release["orders"]}
    for reference, price in ("checkout-also-open", 2000), ("checkout-queued", 4000):
        page = Client().get(urlsplit(links[reference]).path)["Location"]
        stripe.pay(page.rpartition("/")[2])
        acme.settle()
        order = acme.find(reference)
        assert (order["status"], order["paid"], order["refunded"]) == ("PAID", price, 0)
    assert acme.find("checkout-open")["paid"] == 0


def test_a_pending_refund_ends_as_stripe_says(acme, stripe):
    order = acme.find("refund-pending")
    stripe.move_refund(order["refunds"][0]["reference"], "failed")
    acme.settle()
    assert (refunds(acme.refresh(order)), order["refunded"], order["owed"]) == ([(1000, "failed")], 0, 1000)


def test_a_kept_message_is_applied_when_its_payment_is_booked(acme, stripe):
    (payment,) = [id for id, intent in stripe.objects["payment_intent"].items() if intent["amount"] == 4242]
    order = acme.do(acme.find("kept-message"), "pay", amount=4242, provider="stripe", payment_id=payment)
    acme.settle()
    assert refunds(acme.refresh(order)) == [(242, "succeeded")]


def test_an_old_export_imports_with_the_same_figures(release, shops):
    def figures(order):
        money = {name: order[name] for name in ("status", "currency", "total", "paid", "refunded", "due", "owed")}
        return money, [(tidy(line["sku"]), line["amount"], line["refunded"]) for line in order["lines"]]

    for slug, export in release["exports"].items():
        shop, _ = configure(f"{slug}-again", "")
        again = Trader(shop.slug, ApiKey.issue(shop)[1])
        again.load("orders", export)
        # By their place, since a reference may have been stored in a spelling that is now tidied.
        imported = Order.objects.filter(tenant=shop.slug).order_by("id").values_list("key", flat=True)
        exported = [order["now"] for order in release["orders"] if order["shop"] == slug]
        for old, reference in zip(exported, imported, strict=True):
            assert figures(again.find(reference)) == figures(old), reference


def test_reports_are_rebuilt_from_the_old_events(acme):
    acme.settle()
    placed = OrdersPlaced.objects.aggregate(Sum("orders"))
    call_command("projections", "rebuild", "orders_by_day", "time_in_states", verbosity=0, stdout=io.StringIO())
    assert OrdersPlaced.objects.aggregate(Sum("orders")) == placed != {"orders__sum": None}


def test_staff_can_open_the_old_orders_and_have_the_new_commands(release, acme):
    browser = Client()
    browser.force_login(clerk := User.objects.get(username="finance-of-acme"))
    assert clerk.has_perm(Order.actor_type.permission("credit"))
    for order in Order.objects.filter(tenant="acme").exclude(key__regex=r"^life-1?[^0]-"):
        assert browser.get(reverse("admin:orders_order_change", args=[order.id])).status_code == 200
