"""Both stores over one stock, through a real web server, worker and beat: with every fault on, and the worker killed.

`make channels-trial` runs it with 1,000 orders in each store.
"""

import os
import time
from collections import Counter
from contextlib import ExitStack, suppress

import pytest

from actors import testing
from actors.models import DeadLetter, OutboxJob
from orders.channels import desk, queueing, stock, upkeep
from orders.channels.base import store_of
from orders.models import Hold, Order, SentMail
from orders.providers.standins import Faults
from orders.services.audit import audit
from tests.config.installation import Installation, wait_for
from tests.orders import cast
from tests.orders.channels.stories import STORIES, Life
from tests.orders.channels.world import STAND_INS, connect

ORDERS = int(os.environ.get("TRIAL_ORDERS") or len(STORIES))
UNITS = 10 * ORDERS
#: Each throttled call stops its whole channel for a second or two.
FAULTS = {"throttle": min(0.02, 10 / ORDERS), "fail": 0.04, "fail_after": 0.06, "drop": 0.3, "duplicate": 0.25}


class Trial(ExitStack):
    def __init__(self, installation, clock):
        super().__init__()
        self.installation, self.clock, self.hosts, self.stores = installation, clock, {}, {}
        self.polled = self.advanced = time.monotonic()
        self.callback(installation.close)

    def connect(self, kind):
        store = self.enter_context(STAND_INS[kind]("key", "secret", "", seed=7))
        for sku in "MUG", "POT":
            store.set_stock(sku, UNITS)
        channel = connect(kind, store.channel_settings() | {"sync_stock": True})
        store_of(channel).register_webhooks()
        store.faults = Faults(**FAULTS, delay=2, slow=0.01, next=["fail_after", "throttle", "fail", "fail_after"])
        store.run_by_itself()
        self.stores[channel] = store

    def start(self, *roles):
        for role in roles:
            self.hosts[role] = self.installation.start("up", "--only", role, f"--port={self.installation.port}")

    def hurry(self):
        """Polls and retries come sooner than in life. The clock stays slow enough for a job to keep its lease."""
        time.sleep(0.3)
        if time.monotonic() - self.polled > 2 + ORDERS / 100:
            self.polled = time.monotonic()
            upkeep.queue_what_is_due()
            for channel in self.stores:
                queueing.once(channel, queueing.PollStore(channel.name))
                desk.resume(channel)
        if time.monotonic() - self.advanced > 10 + ORDERS / 50:
            self.advanced = time.monotonic()
            self.clock.advance(seconds=30)

    def kill_worker(self):
        writing = OutboxJob.objects.filter(name="write_to_store", leased_until__isnull=False)
        with suppress(AssertionError):
            wait_for(writing.exists, seconds=3)
        self.hosts["worker"].kill()
        assert self.hosts["worker"].wait() == -9
        self.clock.advance(minutes=3)
        self.start("worker")


@pytest.fixture
def trial(committed_shop, tmp_path, settings):
    installation = Installation(tmp_path)
    installation.env |= {name: os.environ.get(name, "") for name in ("DATABASE_URL", "PATH", "LD_LIBRARY_PATH")}
    installation.env |= {"SECRET_KEY": settings.SECRET_KEY, "ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE": "1"}
    settings.PUBLIC_URL = installation.env["ORDERKEEP_PUBLIC_URL"] = f"http://127.0.0.1:{installation.port}"
    with testing.clock() as clock, Trial(installation, clock) as made:
        made.start("worker", "beat", "web")
        wait_for(installation.is_healthy, 240)
        for sku in "MUG", "POT":
            cast.set_stock(sku, UNITS)
        for kind in STAND_INS:
            made.connect(kind)
        yield made


def differences(life):
    """Each as what we have, and what the store's records or the story say."""
    if (ours := life.ours()) is None:
        return {"order": None}
    theirs, end = life.store.standing(life.id), life.end
    parcels = sorted(one.tracking_number for one in ours.shipments if one.tracking_number)
    refunds = [one for one in ours.refunds if one.counts]
    pairs = {
        "status": (ours.status, end.status),
        "number": (ours.key in (theirs.number, f"{life.channel}-{theirs.number.lstrip('#')}"), True),
        "cancelled": (ours.status == "CANCELLED", theirs.cancelled),
        "fulfilled": (ours.status == "SHIPPED", theirs.fulfilled),
        "total": (ours.total, theirs.total),
        "paid": (ours.paid, theirs.paid),
        "owed": (ours.owed, theirs.paid * end.owed),
        "refunds": (sorted(one.amount for one in refunds), sorted(theirs.refunds)),
        "refunds made": ([one.status for one in refunds], ["succeeded"] * end.refunds),
        "paid back": (ours.refunded, theirs.paid_back),
        "parcels here": (parcels, end.tracking_numbers),
        "parcels there": (sorted(theirs.tracking_numbers), end.tracking_numbers),
    }
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@pytest.mark.slow
@pytest.mark.timeout(600 + 5 * ORDERS)
def test_both_sides_end_with_the_same_orders_parcels_money_and_stock(trial):
    stores = trial.stores.items()
    lives = [Life(store, channel, STORIES[n % len(STORIES)], n) for n in range(ORDERS) for channel, store in stores]
    unborn, living, kills = list(lives), [], [len(lives) * part // 4 for part in ([1, 2, 3] if ORDERS > 50 else [2])]
    while unborn or living:
        room = 60 - len(living)
        living, unborn = [life for life in living + unborn[:room] if life.go_on()], unborn[room:]
        if kills and len(lives) - len(unborn) - len(living) >= kills[0]:
            del kills[0]
            trial.kill_worker()
        trial.hurry()

    left = {"MUG": UNITS - sum(life.end.mugs for life in lives), "POT": UNITS - sum(bool(x.end.mugs) for x in lives)}
    unsettled, failing = list(lives), []

    def stocks():
        return [{sku: store.stock_of(sku) for sku in left} for store in trial.stores.values()]

    def at_rest():
        trial.hurry()
        # Polls never end and the faults stay on, so a later look could meet one that has just been throttled.
        failing[:] = OutboxJob.objects.exclude(error=None).values_list("name", "key", "error")
        if failing or OutboxJob.objects.exclude(name="poll_store").exists():
            return False
        unsettled[:] = [life for life in unsettled if differences(life)]
        return (
            not unsettled and not any(stock.unchecked(channel) for channel in trial.stores) and stocks() == [left] * 2
        )

    with suppress(AssertionError):
        wait_for(at_rest, 90 + ORDERS)
    assert failing == []
    assert {(str(life.channel), life.id, life.story): found for life in lives if (found := differences(life))} == {}
    assert (stocks(), {sku: cast.stock(sku) for sku in left}) == ([left] * 2, {k: (n, 0) for k, n in left.items()})
    assert Order.objects.count() == len(lives)
    assert [link for channel in trial.stores for link in desk.problems(channel)] == []
    assert (list(audit()), list(DeadLetter.objects.all()), SentMail.objects.count()) == ([], [], 0)
    assert not Hold.objects.filter(kind="conflict").exists()
    for channel, store in stores:
        assert not store.faults.next and store.injected["drop"] and store.injected["duplicate"]
        print(f"\n{channel}: {dict(store.injected)}")
    print(dict(Counter(Order.objects.values_list("status", flat=True))), left)
