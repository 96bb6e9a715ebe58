"""From `request_payment` to PAID or CANCELLED, through a payment link."""

from datetime import timedelta
from functools import partial
from io import StringIO
from itertools import permutations
from unittest.mock import ANY
from urllib.parse import urlsplit

import psycopg
import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from actors.models import DeadLetter, OutboxJob
from actors.testing import drain, race
from orders import messages as m
from orders import tasks
from orders.models import IncomingMessage, PaymentAttempt
from orders.services.erasure import erase_customer
from tests.orders.cast import line, place, send, set_stock, stock
from tests.orders.providers.world import refunds


def follow(url):
    return Client().get(url)


def states(world, order):
    return [session["status"] for session in world.sessions(order)]


def test_the_request_commits_its_job_and_the_link_leads_to_the_session(world, mailoutbox):
    order = send(place(), m.RequestPayment())
    assert OutboxJob.objects.filter(name="sync_checkout").count() == 1 and world.calls == []
    drain()
    (session,) = world.sessions(order)
    assert (session["amount_total"], session["currency"]) == (1500, "eur")
    assert session["intent_metadata"] == session["metadata"] == order.payment_metadata | {"attempt": ANY}
    assert follow(order.payment_url)["Location"] == session["url"] and order.payment_url in mailoutbox[0].body
    assert follow(order.payment_url.replace(f"/{order.id}.", f"/{place().id}.")).status_code == 404


@pytest.mark.django_db(transaction=True)
def test_the_link_of_a_locked_order_says_to_come_back(world):
    order = send(place(), m.RequestPayment())  # It has no session yet, and opening one takes the lock.
    with psycopg.connect(settings.DATABASE_URL) as other:
        other.execute("select from orders_order where id = %s for update", [order.id])
        refusal = follow(order.payment_url)
    assert (refusal.status_code, refusal["Retry-After"]) == (503, "2")
    assert follow(order.payment_url)["Location"] == world.sessions(order)[0]["url"]


def test_other_methods_get_no_link(world):
    assert (world.waiting(payment_method="transfer").payment_url, world.calls) == (None, [])


@pytest.mark.parametrize("wait", [timedelta(minutes=1), timedelta(days=90)])
def test_the_link_outlives_its_sessions_whatever_the_deadline(world, stripe, wait):
    order = world.waiting(deadline=timezone.now() + wait)
    world.sessions(order)[0]["expires_at"] = 0
    PaymentAttempt.objects.update(expires_at=timezone.now())
    assert follow(order.payment_url)["Location"] == world.sessions(order)[1]["url"]
    world.settle()
    assert (send(order).status, states(world, order)) == ("AWAITING_PAYMENT", ["expired", "open"])


def test_the_link_asks_for_what_is_due_now(world):
    order = send(world.waiting(), m.RecordPayment(400, "transfer", "bank-1"))
    follow(order.payment_url)
    assert [(s["amount_total"], s["status"]) for s in world.sessions(order)] == [(1500, "expired"), (1100, "open")]


def test_many_clicks_at_once_share_one_session(world):
    order = send(place(), m.RequestPayment())
    assert len(set(race(*[lambda: follow(order.payment_url)["Location"]] * 5))) == len(world.sessions(order)) == 1


def test_webhooks_and_poll_give_one_payment_in_any_order_or_at_once(world, stripe):
    for turn in [*permutations(range(3)), None]:
        order = world.waiting()
        world.pay(order)
        steps = [*(partial(world.post, stripe, body) for body in world.intercept()), world.poll]
        results = [steps[at]() for at in turn] if turn else race(*steps)
        assert [result and result.status_code for result in results].count(200) == 2
        world.settle()
        assert (send(order).status, order.version, len(order.payments), order.refunded) == ("PAID", 2, 1, 0)


def test_beat_polls_an_order_once_it_is_due(world):
    order = world.waiting()
    world.pay(order)
    tasks.poll_providers()
    assert send(order).status == "AWAITING_PAYMENT"
    PaymentAttempt.objects.update(poll_at=timezone.now())
    tasks.poll_providers()
    assert send(order).status == "PAID"


def test_the_poll_command_names_what_it_found_and_fails_if_it_could_not_ask(world, stripe):
    order, out = world.waiting(reference="1001"), StringIO()
    payment, stripe.faults.throttle = world.pay(order), 1
    with pytest.raises(CommandError, match="Stripe gave 429"):
        call_command("poll_providers", stdout=StringIO())
    stripe.faults.throttle = 0
    call_command("poll_providers", shop="acme", stdout=out)
    assert f"acme: order 1001: payment {payment}" in out.getvalue()


def test_the_customer_who_comes_back_sees_it_paid_before_any_webhook(world):
    order = world.waiting()
    back = world.sessions(order)[0]["success_url"]
    assert "Pay now" in follow(back).text
    world.pay(order)
    assert "Thank you" in follow(back).text and "Thank you" in follow(order.payment_url).text


def test_a_failed_try_is_no_decline_and_one_that_comes_after_the_success_is_shown_as_ignored(world, stripe):
    order = world.waiting()
    world.pay(order, "declined")
    (failure,) = world.intercept()
    world.poll()
    world.pay(order)
    world.settle()
    assert world.post(stripe, failure).status_code == 200
    last = IncomingMessage.objects.filter(order=order).latest("id")
    assert (send(order).status, order.version, last.status) == ("PAID", 2, "ignored")
    assert "may try again" in last.reason


@pytest.mark.parametrize("by", ["settle", "poll"])
@pytest.mark.parametrize(("paid", "end"), [(True, "PAID"), (False, "CANCELLED")])
def test_a_delayed_payment_keeps_the_order_waiting_until_it_is_decided(world, stripe, by, paid, end):
    order = world.waiting()
    payment = world.pay(order, "delayed")
    getattr(world, by)()
    assert "on its way" in follow(order.payment_url).text and len(world.sessions(order)) == 1
    stripe.settle(payment, paid=paid)
    getattr(world, by)()
    assert send(order).status == end


def test_a_cancel_a_timeout_and_another_payment_each_close_the_session(world):
    cancelled, paid, late = world.waiting(), world.waiting(), world.waiting()
    link = late.payment_url
    send(cancelled, m.Cancel("Unwanted"))
    send(paid, m.Pay(1500))
    world.later(days=8)
    assert [states(world, order) for order in (cancelled, paid, late)] == [["expired"]] * 3
    assert "cancelled" in follow(link).text


@pytest.mark.parametrize("webhooks", ["delivered", "lost"])
def test_money_that_comes_after_the_deadline_is_refunded_once_and_the_customer_told(
    world, stripe, mailoutbox, webhooks
):
    order = world.waiting()
    world.later(days=8)
    payment = world.own_checkout(**order.payment_metadata)["id"]
    if webhooks == "lost":
        world.intercept()
    world.settle()
    world.reconcile()
    world.settle()
    assert (send(order).status, order.paid, refunds(order)) == ("CANCELLED", 1500, [(1500, "succeeded")])
    assert (stripe.kept(payment), sum("refund" in mail.subject for mail in mailoutbox)) == (0, 1)


def test_too_little_leaves_the_rest_due_and_too_much_goes_back(world):
    short, over = place(), place()
    for order, amount in (short, 1499), (over, 1600):
        world.own_checkout(amount, **order.payment_metadata)
    world.settle()
    assert [(send(o).status, o.kept) for o in (short, over)] == [("NEW", 1499), ("PAID", 1500)]


def test_the_last_unit_sold_while_a_payment_is_on_its_way_leaves_a_hold(world):
    set_stock("MUG", 3)
    first = place()
    world.own_checkout(**first.payment_metadata)
    send(place(), m.Pay(1500), m.Ship())
    world.settle()
    assert (send(first).status, [hold.kind for hold in first.open_holds], stock()) == ("PAID", ["stock"], (0, 0))


def test_a_session_comes_about_through_429s_and_replayed_500s(world, stripe):
    stripe.faults.next = ["throttle", "fail"]
    order = world.waiting()
    assert follow(order.payment_url).status_code == 503
    for _ in range(2):
        world.later(minutes=1)
    assert follow(order.payment_url)["Location"] == world.sessions(order)[0]["url"]
    assert not DeadLetter.objects.exists()


def test_the_link_that_is_followed_while_the_worker_opens_the_session_leads_to_it(world, stripe):
    order, stripe.faults.busy = send(place(), m.RequestPayment()), 1
    _, answer = race(drain, lambda: follow(order.payment_url))
    (session,) = world.sessions(order)
    assert stripe.injected["key_in_use"] and answer["Location"] == session["url"]


class TestAmountsThatStripeCannotTake:
    @pytest.mark.parametrize(
        ("amount", "currency", "why"),
        [
            (30, "EUR", "no less than EUR 0.50"),
            (49, "JPY", "no less than JPY 50"),
            (100_000_000, "EUR", "less than EUR 1,000,000.00"),
            (1_000_000, "ISK", "less than ISK 1,000,000"),
            (5124, "KWD", "steps of 0.010"),
            (501, "MGA", "no fractions"),
        ],
    )
    def test_they_are_refused_before_any_mail_or_call(self, world, api, mailoutbox, amount, currency, why):
        order = place(line(quantity=1, unit_price=amount), currency=currency)
        for name, body in ("request_payment", {}), ("charge", {"customer": "cus_1", "payment_method": "pm_1"}):
            answer = api.command(order, name, body)
            assert (answer.status_code, answer.json()["code"]) == (409, "AMOUNT_NOT_PAYABLE")
            assert why in answer.json()["detail"]
        drain()
        assert (send(order).status, mailoutbox, world.calls) == ("NEW", [], [])

    @pytest.mark.parametrize(("amount", "currency"), [(30, "GBP"), (99_999_999, "EUR"), (10**10, "IDR"), (5120, "KWD")])
    def test_those_at_the_limits_are_taken(self, world, amount, currency):
        assert world.paid(line(quantity=1, unit_price=amount), currency=currency)[0].status == "PAID"

    def test_another_method_takes_any(self, world):
        assert world.waiting(line(unit_price=1), payment_method="transfer").status == "AWAITING_PAYMENT"

    def test_the_link_explains_when_too_little_is_left_to_pay(self, world):
        order = send(world.waiting(), m.RecordPayment(1470, "transfer", "bank-1"))
        answer = follow(order.payment_url)
        assert (answer.status_code, states(world, order)) == (200, ["expired"])
        assert "cannot take the EUR 0.30" in answer.text

    def test_and_when_only_the_account_has_such_a_limit(self, world, stripe):
        stripe.minimums = {"EUR": 2000}
        answer = follow(world.waiting().payment_url)
        assert answer.status_code == 200 and "cannot take the EUR 15.00" in answer.text
        assert "below the minimum" in DeadLetter.objects.get().error


def test_erasing_a_customer_closes_their_link_and_the_providers_page(world, client):
    order = world.waiting()
    erase_customer(order.tenant, "ada@example.com")
    world.settle()
    assert "This link is closed" in client.get(order.payment_url).text
    assert [session["status"] for session in world.sessions(order)] == ["expired"]


def test_the_link_of_an_order_that_grew_says_what_has_come_and_what_is_left(world, client, mailoutbox):
    order = world.waiting()
    world.pay(order)
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]))
    said = "We have received EUR 15.00, and EUR 5.00 is left to pay."
    assert said in client.get(f"{order.payment_url}status/").text
    world.settle()
    assert [said in mail.body for mail in mailoutbox] == [False, True]


def test_a_link_that_a_mail_program_has_mangled_still_leads_to_the_payment(world, client):
    link = urlsplit(world.waiting().payment_url).path
    assert [client.get(mangled).url for mangled in (link[:-1], f"{link}).")] == [link, link]
