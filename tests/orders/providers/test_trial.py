"""Orders through a real web server, worker and beat, with every fault on and the worker killed.

`make trial` runs it with 1,000 orders.
"""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
import requests
from django.db import connection

from actors.models import DeadLetter, OutboxJob
from orders.audit import audit
from orders.models import ApiKey, IncomingMessage, Order, Shipment
from orders.providers import upkeep
from orders.providers.standins import Faults
from orders.providers.watching import Round
from orders.rules.cash import unrefunded
from tests.config.installation import Installation, wait_for
from tests.orders.cast import ORDER_BODY
from tests.orders.providers.world import World

ORDERS = int(os.environ.get("TRIAL_ORDERS") or 30)
FAULTS = {"throttle": 0.08, "fail": 0.05, "fail_after": 0.08, "drop": 0.2, "duplicate": 0.25}

#: For each story, the state that it ends in and the part of the total that the shop keeps.
ENDS = {
    "delivered": ("DELIVERED", 1),
    "second_try": ("DELIVERED", 1),
    "charged": ("DELIVERED", 1),
    "linked": ("DELIVERED", 1),
    "delayed": ("DELIVERED", 1),
    "paid_twice": ("DELIVERED", 1),
    "part_refunded": ("DELIVERED", 0.5),
    "dashboard": ("DELIVERED", 0.5),
    "lost_parcel": ("SHIPPED", 1),
    "disputed": ("PAID", 0),
    "cancelled": ("CANCELLED", 0),
    "paid_late": ("CANCELLED", 0),
    "declined": ("CANCELLED", 0),
    "abandoned": ("CANCELLED", 0),
    "refund_fails": ("CANCELLED", 1),
}


class Trial:
    def __init__(self, world, web, key):
        self.stripe, self.world, self.web, self.key = world.stripe, world, web, key

    def call(self, path, body, key):
        """As a client should, it repeats under one key whatever may be repeated."""
        headers = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": key}
        answer = requests.post(f"{self.web}/api/v1/orders/{path}", json=body, headers=headers, timeout=60)
        assert answer.ok or "Retry-After" in answer.headers, answer.text
        return answer.ok and answer.json()

    def do(self, order, command, **body):
        return lambda: self.call(f"{order.id}/{command}/", body, f"{order.id}-{command}")

    def session(self, order):
        order.refresh_from_db()
        answer = requests.get(order.payment_url, allow_redirects=False, timeout=60)
        return answer.status_code == 303 and answer.headers["Location"].rpartition("/")[2]

    def story(self, number, name):
        """Yields each step that may have to be repeated, and gets its result."""
        stripe, total = self.stripe, 2 * random.Random(number).randint(50, 50_000)
        body = ORDER_BODY | {"reference": f"{name}-{number}", "lines": [{"quantity": 1, "unit_price": total}]}
        order = Order.objects.get(id=(yield lambda: self.call("", body, f"new-{number}"))["id"])

        def booked():
            return Order.objects.filter(id=order.id, status="PAID").exists()

        if name == "charged":
            yield self.do(order, "charge", customer=f"cus_{number}", payment_method="pm_card_visa")
        elif name == "linked":
            payment = self.world.own_checkout(total)["id"]
            yield self.do(order, "pay", amount=total, provider="stripe", payment_id=payment)
        else:
            yield self.do(order, "request_payment")
            session = yield lambda: self.session(order)
            if name == "abandoned":
                return
            if name == "second_try":
                stripe.pay(session, "declined")
            payment = stripe.pay(session, "delayed" if name in ("delayed", "declined", "paid_late") else "paid")["id"]
            if name == "paid_late":
                yield self.do(order, "cancel", reason="Too slow")
            if name in ("delayed", "declined", "paid_late"):
                stripe.settle(payment, paid=name != "declined")
            if name in ("declined", "paid_late"):
                return
            if name == "dashboard":
                yield booked
                stripe.refund_in_dashboard(payment, total // 2)
            elif name == "disputed":
                yield booked
                return stripe.close_dispute(stripe.dispute(payment)["id"], "lost")
            elif name == "paid_twice":
                self.world.own_checkout(total, **order.payment_metadata)
        yield booked
        if name in ("cancelled", "refund_fails"):
            yield self.do(order, "cancel", reason="Unwanted")
            if name == "refund_fails":
                stripe.move_refund((yield lambda: stripe.of(payment, "refund"))[0]["id"], "failed")
            return
        yield self.do(order, "ship", carrier="UPS", tracking_number=f"EZ{6 if name == 'lost_parcel' else 4}{number}")
        if name == "part_refunded":
            yield self.do(order, "refund", reason="Broken", amount=total // 2)


class Life:
    def __init__(self, story):
        self.story, self.step = story, next(story)

    def go_on(self):
        """As far as it can now. False once it has ended."""
        try:
            while result := self.step():
                self.step = self.story.send(result)
        except StopIteration:
            return False
        finally:
            connection.close()
        return True


@pytest.fixture
def installation(shop, tmp_path, settings):
    made = Installation(tmp_path)
    made.env |= {"DATABASE_URL": os.environ["DATABASE_URL"], "SECRET_KEY": settings.SECRET_KEY}
    made.env["ORDERKEEP_PUBLIC_URL"] = f"http://127.0.0.1:{made.port}"
    yield made
    made.close()


def wrong_ends():
    ends = {order: ENDS[order.key.partition("-")[0]] for order in Order.objects.all()}
    return [o.key for o, (status, share) in ends.items() if (o.status, o.kept) != (status, o.total * share)]


@pytest.mark.timeout(600 + 2 * ORDERS)
def test_every_order_ends_right_and_both_ledgers_agree(installation, shop, clock, monkeypatch):
    web = installation.env["ORDERKEEP_PUBLIC_URL"]
    # Time runs fast here: keys are soon forgotten, and a charge that left no trace is soon given up.
    monkeypatch.setattr("orders.providers.charges.GIVE_UP_AFTER", timedelta(seconds=20))
    with World(clock, web) as world, ThreadPoolExecutor(4) as pool:
        stripe, world.easypost.pace = world.stripe, 0.5
        for stand_in in stripe, world.easypost:
            stand_in.faults = Faults(**FAULTS, delay=2, slow=0.02, key_lifetime=3)
            stand_in.run_by_itself()
        roles = "worker", "beat", "web"
        worker, *_ = [installation.start("up", "--only", role, f"--port={installation.port}") for role in roles]
        wait_for(installation.is_healthy, 240)
        trial = Trial(world, web, ApiKey.issue(shop)[1])
        unborn = [Life(trial.story(number, list(ENDS)[number % len(ENDS)])) for number in range(ORDERS)]
        living, killed = [], False

        def hurry():
            clock.advance(seconds=20)
            upkeep.poll(Round(everything=True, seconds=2))
            upkeep.reconcile(Round(everything=True))

        while living or unborn:
            living, unborn = living + unborn[: ORDERS // 10], unborn[ORDERS // 10 :]
            steps = pool.map(Life.go_on, living)
            if not killed and len(unborn) <= ORDERS // 2:
                with suppress(AssertionError):
                    wait_for(OutboxJob.objects.filter(leased_until__isnull=False, error=None).exists, seconds=3)
                worker.kill()
                killed = installation.start("up", "--only", "worker")
            living = [life for life, alive in zip(living, steps, strict=True) if alive]
            hurry()
            time.sleep(0.2)

        def waiting():
            return Order.objects.filter(status="AWAITING_PAYMENT").exclude(key__startswith="abandoned").exists()

        wait_for(lambda: hurry() or not waiting(), 60 + ORDERS)
        clock.advance(days=8)

        def at_rest():
            clock.advance(hours=1)
            hurry()
            busy = stripe.unsent or OutboxJob.objects.exists() or Shipment.objects.filter(status="shipped").exists()
            return not busy and not wrong_ends()

        with suppress(AssertionError):
            wait_for(at_rest, 60 + ORDERS / 4)
    assert wrong_ends() == [] and Order.objects.count() == ORDERS
    theirs = {id: stripe.kept(id) for id, one in stripe.objects["payment_intent"].items() if one["amount_received"]}
    ours = [(payment.reference, unrefunded(o, payment)) for o in Order.objects.all() for payment in o.payments]
    assert sorted(ours) == sorted(theirs.items())
    assert (list(audit()), list(DeadLetter.objects.all()), list(OutboxJob.objects.all())) == ([], [], [])
    assert not IncomingMessage.objects.filter(status="kept").exists()
    assert Shipment.objects.filter(status="trouble").count() == Order.objects.filter(status="SHIPPED").count()
    assert all(stripe.injected[fault] for fault in FAULTS) and worker.wait() == -9
    ends, faults = Counter(Order.objects.values_list("status", flat=True)), stripe.injected + world.easypost.injected
    print(f"\n{dict(ends)}\n{len(ours)} payments, {sum(theirs.values())} cents kept on both sides\n{dict(faults)}")
