"""Orders through a real web server, worker and beat: with every fault on, a restore, a killed worker and an outage.

`make trial` runs it with 1,000 orders.
"""

import itertools
import os
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta

import pytest
import requests
from django.db import connection
from django.utils import timezone

from actors.models import DeadLetter, OutboxJob, Timer
from benchmarks.harness import database
from config.embedded.site import PROGRAMS, WHEEL_ROOT
from orders.models import ApiKey, IncomingMessage, Order, Shipment, WebhookEndpoint
from orders.providers import upkeep
from orders.providers.standins import Faults
from orders.providers.watching import Round
from orders.rules.money.cash import unrefunded
from orders.services.audit import audit
from tests.config.installation import Installation, wait_for
from tests.database import GIVEN_URL, NAME
from tests.orders.providers.stories import ENDS, Life, Stories, right_end
from tests.orders.providers.world import World
from tests.orders.test_webhooks import Receiver

ORDERS = int(os.environ.get("TRIAL_ORDERS") or 2 * len(ENDS))
#: How many orders of each kind are staged around the restore and the outage.
STAGED = max(ORDERS // 100, 1)
FAULTS = {"throttle": 0.08, "fail": 0.05, "fail_after": 0.08, "drop": 0.2, "duplicate": 0.25}
ROLES = "worker", "beat", "web"
#: Longer than staging takes by the trial's fast clock, and shorter than any other order's window.
SHORT_WINDOW = {"hours": 12}


class Trial(ExitStack):
    def __init__(self, installation, shop, clock):
        super().__init__()
        self.installation, self.clock, self.hosts = installation, clock, {}
        web = installation.env["ORDERKEEP_PUBLIC_URL"]
        self.world, self.pool = self.enter_context(World(clock, web)), self.enter_context(ThreadPoolExecutor(4))
        self.stripe, self.stories = self.world.stripe, Stories(self.world, web, ApiKey.issue(shop)[1])
        self.receiver = self.enter_context(Receiver())
        self.callback(self.receiver.shutdown)
        WebhookEndpoint.objects.create(shop=shop, url=self.receiver.url, event_types=["order.created"])
        #: The payments for orders that the restore has lost.
        self.orphans = []

    def start(self, *roles):
        for role in roles:
            self.hosts[role] = self.installation.start("up", "--only", role, f"--port={self.installation.port}")
        if "web" in roles:
            wait_for(self.installation.is_healthy, 240)

    def crash(self):
        self.installation.kill()
        for host in self.hosts.values():
            host.wait()
        wait_for(lambda: not self.installation.processes())

    def hurry(self):
        self.clock.advance(seconds=20)
        upkeep.poll(Round(everything=True, seconds=2))
        upkeep.reconcile(Round(everything=True))

    def step(self, lives):
        """Gives those that go on."""
        living = [life for life, alive in zip(lives, self.pool.map(Life.go_on, lives), strict=True) if alive]
        self.hurry()
        time.sleep(0.2)
        return living

    def stage(self, *names, window=SHORT_WINDOW):
        """For each name, some orders whose customers are at the checkout."""
        numbers = itertools.count()
        groups = [[Life(self.stories.waiting(next(numbers), name, window)) for _ in range(STAGED)] for name in names]
        living = [life for group in groups for life in group]
        while living:
            living = self.step(living)
        return [[life.result for life in group] for group in groups]

    def kill_worker(self):
        with suppress(AssertionError):
            wait_for(OutboxJob.objects.filter(leased_until__isnull=False, error=None).exists, seconds=3)
        self.hosts["worker"].kill()
        assert self.hosts["worker"].wait() == -9
        self.start("worker")

    def restore(self):
        """By pg_restore and without `after_restore`, so new orders get the ids of the lost ones.

        The backup is taken with jobs and webhooks under way, which the lost life finishes and the next does again.
        """
        backup = self.installation.run("backup", "backup")
        assert backup.returncode == 0, backup.stderr
        paid, at_checkout, at_own_checkout = self.stage("lost_paid", "lost_at_checkout", "lost_at_own_checkout")
        self.orphans += [self.stripe.pay(order["session"])["id"] for order in paid]
        lost = {order["id"]: order for order in paid + at_checkout + at_own_checkout}
        heard_of = WebhookEndpoint.objects.get().attempts.filter(order__in=lost, error="").values("order").distinct()
        wait_for(lambda: heard_of.count() == len(lost))
        self.crash()
        self._switch_to_copy(self.installation.folder / "backup/database.dump")
        wait_for(lambda: not upkeep.reconcile(Round(everything=True)).failures, 100 + ORDERS)
        self.start(*ROLES)

        heirs = self.stage(*["heir_to_a_lost_id"] * 3, window={"days": 7})
        assert lost.keys() & {order["id"] for group in heirs for order in group}
        self.orphans += [self.stripe.pay(order["session"])["id"] for order in at_checkout]
        self.orphans += [self.stories.own_checkout(order) for order in at_own_checkout]
        links = [requests.get(order["payment_url"], allow_redirects=False, timeout=60) for order in lost.values()]
        assert {answer.status_code for answer in links} == {404}

    def _switch_to_copy(self, dump):
        url = self.enter_context(database(os.environ["DATABASE_URL"], f"{NAME}_restored"))
        program = (GIVEN_URL and shutil.which("pg_restore")) or WHEEL_ROOT / PROGRAMS / "pg_restore"
        subprocess.run([program, "--single-transaction", f"--dbname={url}", dump], check=True)
        self.installation.env["DATABASE_URL"] = url
        self._connect_to(f"{NAME}_restored")
        self.callback(self._connect_to, NAME)
        self.callback(self.crash)

    def _connect_to(self, name):
        connection.close()
        connection.settings_dict["NAME"] = name
        self.clock.advance()  # Each database has the clock's offset of its own.

    def outage(self):
        """Everything is down while customers pay and their deadlines pass, and Stripe gives up on its webhooks."""
        kinds = "paid_in_outage", "own_checkout_in_outage", "debit_in_outage", "unpaid_in_outage"
        by_link, by_own_checkout, by_debit, _ = self.stage(*kinds)
        self.crash()
        self.stripe.faults.drop = 1
        for order in by_link:
            self.stripe.pay(order["session"])
        for order in by_own_checkout:
            self.stories.own_checkout(order)
        debits = [self.stripe.pay(order["session"], "delayed")["id"] for order in by_debit]
        self.stripe.faults.drop = FAULTS["drop"]
        self.clock.advance(**SHORT_WINDOW)
        # The deadlines fire before any poll or reconciliation can find the money.
        self.start("worker")
        wait_for(lambda: not Timer.objects.filter(due_at__lte=timezone.now() + self.clock.ahead).exists(), 240)
        self.start("beat", "web")
        unpaid = Order.objects.filter(key__startswith="unpaid_in_outage").exclude(status="CANCELLED")
        wait_for(lambda: self.hurry() or not unpaid.exists(), 100 + ORDERS)
        for debit in debits:
            self.stripe.settle(debit)


@pytest.fixture
def trial(shop, clock, tmp_path, settings, monkeypatch):
    # Time runs fast here: keys are soon forgotten, and a charge that left no trace is soon given up.
    monkeypatch.setattr("orders.providers.charges.GIVE_UP_AFTER", timedelta(seconds=20))
    installation = Installation(tmp_path)
    installation.env |= {name: os.environ.get(name, "") for name in ("DATABASE_URL", "PATH", "LD_LIBRARY_PATH")}
    installation.env |= {"SECRET_KEY": settings.SECRET_KEY, "ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE": "1"}
    installation.env["ORDERKEEP_PUBLIC_URL"] = f"http://127.0.0.1:{installation.port}"
    with Trial(installation, shop, clock) as made:
        made.callback(installation.close)
        made.world.easypost.pace = 0.5
        for stand_in in made.stripe, made.world.easypost:
            stand_in.faults = Faults(**FAULTS, delay=2, slow=0.02, key_lifetime=3)
            stand_in.run_by_itself()
        made.start(*ROLES)
        yield made


def wrong_ends():
    ends = {order.key: (order.status, order.kept) for order in Order.objects.all()}
    return {reference: end for reference, end in ends.items() if end != right_end(reference)}


@pytest.mark.timeout(600 + 2 * ORDERS)
def test_every_order_ends_right_and_both_ledgers_agree(trial, clock):
    stripe, names = trial.stripe, list(ENDS)
    unborn, living = [Life(trial.stories.whole(n, names[n % len(names)])) for n in range(ORDERS)], []
    mishaps = {3: trial.restore, 5: trial.kill_worker, 7: trial.outage}
    for tenth in range(10):
        living = trial.step(living + unborn[tenth * ORDERS // 10 : (tenth + 1) * ORDERS // 10])
        if tenth in mishaps:
            mishaps[tenth]()
    while living:
        living = trial.step(living)

    waiting = Order.objects.filter(status="AWAITING_PAYMENT").exclude(key__regex="^(abandoned|heir)")
    wait_for(lambda: trial.hurry() or not waiting.exists(), 60 + ORDERS)
    clock.advance(days=8)

    def at_rest():
        clock.advance(hours=1)
        trial.hurry()
        busy = stripe.unsent or OutboxJob.objects.exists() or Shipment.objects.filter(status="shipped").exists()
        return not busy and not wrong_ends()

    with suppress(AssertionError):
        wait_for(at_rest, 60 + ORDERS / 4)
    assert wrong_ends() == {} and Order.objects.count() == ORDERS + 7 * STAGED

    intents = stripe.objects["payment_intent"]
    theirs = {id: stripe.kept(id) for id, one in intents.items() if one["amount_received"]}
    assert [theirs.pop(id) for id in trial.orphans] == [intents[id]["amount"] for id in trial.orphans]
    ours = [(payment.reference, unrefunded(o, payment)) for o in Order.objects.all() for payment in o.payments]
    assert sorted(ours) == sorted(theirs.items())

    sent = zip(trial.receiver.requests, trial.receiver.payloads, strict=True)
    hooks = {(headers["webhook-id"], body["snapshot"]["reference"]) for (headers, _), body in sent}
    assert len(hooks) == len(dict(hooks)) == ORDERS + 10 * STAGED, "Each order's creation has one id of its own."

    assert (list(audit()), list(DeadLetter.objects.all()), list(OutboxJob.objects.all())) == ([], [], [])
    assert not IncomingMessage.objects.filter(status="kept").exists()
    assert Shipment.objects.filter(status="trouble").count() == Order.objects.filter(status="SHIPPED").count()
    assert all(stripe.injected[fault] for fault in FAULTS)
    ends, faults = (
        Counter(Order.objects.values_list("status", flat=True)),
        stripe.injected + trial.world.easypost.injected,
    )
    print(f"\n{dict(ends)}\n{len(ours)} payments, {sum(theirs.values())} cents kept on both sides\n{dict(faults)}")
    print(f"{len(trial.orphans)} payments for lost orders were left alone")
