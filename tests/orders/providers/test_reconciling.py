"""Reading Stripe's events: no one of them stops it, and it stays within Stripe's allowance."""

from datetime import timedelta

import pytest
from django.utils import timezone

from orders import tasks
from orders.models import IncomingMessage, ProviderAccount
from orders.providers import events, upkeep
from orders.providers.watching import Round
from orders.rules import provider_facts
from tests.orders.cast import place, send
from tests.orders.providers.world import fates


def paid_unheard(world):
    order = place()
    world.own_checkout(**order.payment_metadata)
    return order


@pytest.mark.parametrize("spoilt", [{}, {"amount_total": "many"}, {"currency_conversion": {"fx_rate": "?"}}])
def test_an_event_with_a_decimal_or_with_nonsense_stops_nothing(world, stripe, spoilt):
    before, converted = paid_unheard(world), world.waiting()
    (session,) = world.sessions(converted)
    stripe.convert(session["id"], "eur", "1.000")
    stripe.emit("checkout.session.completed", session | {"payment_status": "paid", "payment_intent": "pi_1"} | spoilt)
    after = paid_unheard(world)
    world.reconcile()
    assert [send(order).status for order in (before, after)] == ["PAID"] * 2
    assert (send(converted).status == "PAID") == ("amount_total" not in spoilt)
    assert IncomingMessage.objects.count() == 3


def test_an_event_that_cannot_be_applied_is_kept_and_holds_up_no_other(world, monkeypatch):
    orders, confirm = [paid_unheard(world) for _ in range(3)], provider_facts.confirm_payment
    with monkeypatch.context() as patch:
        patch.setattr(
            provider_facts, "confirm_payment", lambda o, *rest: confirm(o, *rest) if o != orders[1] else 1 / 0
        )
        assert len(upkeep.reconcile(Round(everything=True)).failures) == 1
    assert [send(order).status for order in orders] == ["PAID", "NEW", "PAID"]
    world.stripe.objects["event"].clear()
    world.reconcile()
    assert (send(orders[1]).status, fates()) == ("PAID", ["applied"] * 3)


def test_every_page_is_read(world):
    oldest = paid_unheard(world)
    for _ in range(100):
        world.own_checkout()
    world.reconcile()
    assert (send(oldest).status, len(fates())) == ("PAID", 101)


class TestAllowance:
    @pytest.fixture
    def listings(self, world, monkeypatch):
        """Runs beat for so many minutes, and gives those in which it listed the events."""

        def run(minutes):
            start, listed = timezone.now(), []
            for minute in range(1, minutes + 1):
                monkeypatch.setattr(timezone, "now", lambda at=start + timedelta(minutes=minute): at)
                world.calls.clear()
                tasks.poll_providers()
                tasks.reconcile_providers()
                listed += [minute for call in world.calls if "/v1/events" in call.url]
            return listed

        return run

    def test_an_idle_shop_makes_under_3000_reads_a_month(self, listings):
        assert listings(60) == [15, 30, 45, 60]

    def test_one_order_is_looked_after_closely_at_first_and_costs_little(self, listings):
        place()
        listed = listings(75)
        assert listed[:3] == [1, 2, 3] and len(listed) < 20 and listed[-1] - listed[-2] >= 12

    def test_a_shop_whose_customers_are_paying_is_read_on_every_beat(self, world):
        world.paid()
        world.reconcile()
        assert events.is_due(ProviderAccount.objects.get(provider="stripe"))


def test_a_long_list_of_events_gets_to_its_end_though_pages_fail(world, stripe, monkeypatch):
    order = paid_unheard(world)
    for _ in range(200):
        world.own_checkout()
    faults = iter([None, "throttle", None, "fail"])
    monkeypatch.setattr(stripe, "_fault", lambda method: next(faults, None))
    world.reconcile()
    assert send(order).status == "PAID"
