"""A provider that hangs holds no web thread. Here it hangs until the test lets go of the stand-in's lock."""

import threading
from functools import partial

import pytest
from django.db import connection
from django.test import Client

from actors.testing import race
from orders import messages as m
from orders.providers import errands
from orders.providers.base import ProviderUnavailable
from orders.providers.standins.stripe import DECLINED, DELAYED
from tests.config.installation import wait_for
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import SHOP, place, send

CARD = {"customer": "cus_1", "payment_method": "pm_card_visa"}
TRIES_AGAIN = 'http-equiv="refresh"'


def follow(url):
    return Client().get(url)


def errand_threads():
    return [thread for thread in threading.enumerate() if thread.name == "errand"]


@pytest.fixture
def hanging(stripe, monkeypatch):
    """Afterwards the errands have ended, and requests are patient again."""

    class Hanging:
        def __enter__(self):
            self.patience = errands.PATIENCE
            monkeypatch.setattr(errands, "PATIENCE", 0.05)
            stripe.lock.acquire()

        def __exit__(self, *error):
            stripe.lock.release()
            for thread in errand_threads():
                thread.join()
            monkeypatch.setattr(errands, "PATIENCE", self.patience)

    return Hanging()


def test_sixteen_customers_get_a_page_that_tries_again_and_then_their_checkout(world, hanging):
    links = [send(place(), m.RequestPayment()).payment_url for _ in range(16)]
    with hanging:
        pages = [follow(link) for link in links]
        assert {(page.status_code, TRIES_AGAIN in page.text) for page in pages} == {(503, True)}
        wait_for(lambda: len(world.calls) == len(errand_threads()) == errands.MOST_STUCK)
        others = "select count(*) from pg_stat_activity where datname = current_database() and query like '%orders_%'"
        wait_for(lambda: connection.cursor().execute(others).fetchone() == (1,))
    assert len({follow(link)["Location"] for link in links}) == len(world.stripe.objects["checkout.session"]) == 16


def test_a_session_that_is_open_needs_no_call(world, hanging):
    order = world.waiting()
    session, world.calls = world.sessions(order)[0], []
    with hanging:
        assert (follow(order.payment_url)["Location"], world.calls) == (session["url"], [])


def test_the_customer_who_comes_back_is_not_asked_to_pay_again_meanwhile(world, hanging):
    order = world.waiting()
    back = world.sessions(order)[0]["success_url"]
    world.pay(order)
    with hanging:
        page = follow(back).text
        assert TRIES_AGAIN in page and "Pay now" not in page
    assert "Thank you" in follow(back).text


@pytest.mark.parametrize(
    ("method", "outcome", "taken"),
    [("pm_card_visa", "PAID", [1500]), (DECLINED, 409, [0]), (DELAYED, "NEW", [0])],
)
def test_a_slow_charge_is_made_once_and_a_repeat_learns_its_outcome(world, api, hanging, method, outcome, taken):
    order = place()
    charge = partial(api.command, order, "charge", CARD | {"payment_method": method}, idempotency_key="k")
    with hanging:
        assert [charge().json()["code"] for _ in range(3)] == ["PROVIDER_UNAVAILABLE"] * 3
    assert (charge().json()["status"], len(world.calls)) == (outcome, 1)
    assert [intent["amount_received"] for intent in world.all("payment_intent", order)] == taken


def test_a_slow_charge_in_the_back_office_is_booked_with_no_second_click(world, shop, hanging):
    order, staff = place(), Staff("manager", shop)
    url = f"{ORDERS}{order.id}/charge/"
    with hanging:
        page = staff.post(url, values(staff.get(url)) | CARD)
        assert "has not answered yet" in text(page)
    assert send(order).status == "PAID"
    staff.post(url, values(page))
    assert len(world.all("payment_intent", order)) == 1
    staff.user.delete()  # The fixture empties only the product's own tables.


class TestWaiting:
    """With no provider or database: which requests wait."""

    @pytest.fixture
    def run(self, monkeypatch, settings):
        settings.WEB_THREADS, self.end = 4, threading.Event()
        self.now = 0
        monkeypatch.setattr(errands, "time", self)
        monkeypatch.setattr(errands, "PATIENCE", 1000)
        yield errands.Errands().run
        self.end.set()

    def monotonic(self):
        return self.now

    def get_stuck(self, run, shop):
        """Its errand never ends, and the end of another wakes its request once that is overdue."""

        woken = threading.Event()

        def hang():
            self.now += 2000
            run("healthy", shop, int)
            woken.set()
            self.end.wait()

        with pytest.raises(ProviderUnavailable):
            run(shop, "first", hang)
        assert woken.wait(60)

    def test_a_stuck_shop_waits_no_more_and_a_healthy_one_is_served_many_at_once(self, run):
        self.get_stuck(run, "stuck")
        for name in range(16):
            with pytest.raises(ProviderUnavailable):
                run("stuck", name, self.end.wait)
        together = threading.Barrier(8, timeout=60)
        assert sorted(race(*[partial(run, SHOP, name, together.wait) for name in range(8)])) == list(range(8))

    def test_when_several_shops_are_stuck_half_of_the_threads_stay_free(self, run):
        for shop in "stuck", "also-stuck":
            self.get_stuck(run, shop)
        refused = threading.Semaphore(0)

        def visit(shop):
            try:
                return run(shop, "link", self.end.wait)
            except ProviderUnavailable:
                refused.release()

        def end_once_two_are_refused():
            assert refused.acquire(timeout=60) and refused.acquire(timeout=60)
            self.end.set()

        assert race(*[partial(visit, f"shop-{n}") for n in range(4)], end_once_two_are_refused).count(True) == 2
