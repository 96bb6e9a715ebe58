"""The engine by itself. Each run has a tenant of its own, and every change writes its history row."""

import asyncio
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from actors import Command, Message, execute, feed, projector, testing
from actors.models import Letter, OutboxJob
from actors.workers import mailbox
from benchmarks.callers import ask_together
from benchmarks.client import p99_ms
from benchmarks.harness import case, rate, require, running
from benchmarks.sizes import ASKS_ALONE, JOBS, KEYS, LETTERS
from benchmarks.workload.models import Add, Delay, Enqueue, Publish, Remind, Sum, Sums, Tally

_SAMPLES = 300
_EVENTS = 100_000


def _send(tenant: str, messages: Sequence[Message]) -> None:
    """One message for each key."""
    commands = [Command(Tally, message, tenant=tenant, key=str(key)) for key, message in enumerate(messages)]
    for start in range(0, len(commands), 1000):
        for outcome in execute(commands[start : start + 1000]):
            outcome.check()


def _require_totals(tenant: str, keys: int, total: int) -> None:
    require(Tally.objects.filter(tenant=tenant, total=total).count(), keys, f"the counters at {total}")
    require(Tally.history.filter(tenant=tenant, history_command="add").count(), keys * total, "the history rows")


def _ask_together(keys: int) -> float:
    tenant, one = uuid4().hex, Add(1)
    refs = [Tally.ref(key, tenant=tenant) for key in range(keys)]
    speed, total = asyncio.run(ask_together(lambda key: refs[key].aask(one), keys))
    _require_totals(tenant, keys, total)
    return speed


@case(("pgqueuer", 3))
def outbox_drain() -> float:
    """Through a Celery worker, which is stopped while the jobs are queued. The time includes its task's way there."""
    tenant = uuid4().hex
    with _idle_worker() as worker:
        time.sleep(1)  # Until its last turn has ended.
        worker.send_signal(signal.SIGSTOP)
        try:
            _send(tenant, [Enqueue()] * JOBS)
            feed.sequence_feed()
        finally:
            started = time.monotonic()
            worker.send_signal(signal.SIGCONT)
        _wait_for(last := Delay.objects.filter(tenant=tenant), 1, "the notes that every job has run")
    require(OutboxJob.objects.filter(tenant=tenant).count(), 0, "the jobs left")
    return JOBS / (last.get().seconds - started)


@case(("casty", 5))
def ask_hot_key() -> float:
    return _ask_together(1)


@case(("casty", 2))
def ask_100_keys() -> float:
    return _ask_together(KEYS)


@case(("dbos", 10))
def ask_one_caller() -> float:
    ref = Tally.ref("only", tenant=uuid4().hex)
    ref.ask(Add(1))
    speed = rate(ASKS_ALONE, lambda: [ref.ask(Add(1)) for _ in range(ASKS_ALONE)])
    _require_totals(ref.tenant, 1, ASKS_ALONE + 1)
    return speed


@case(("procrastinate", 30))
def mailbox_drain() -> float:
    _send(tenant := uuid4().hex, [Add(1)] * KEYS)
    with transaction.atomic():
        for number in range(LETTERS):
            Tally.ref(number % KEYS, tenant=tenant).tell(Add(1))
    speed = rate(LETTERS, lambda: list(iter(mailbox.drain_mailboxes, 0)))
    _require_totals(tenant, KEYS, LETTERS // KEYS + 1)
    require(Letter.objects.filter(tenant=tenant).count(), 0, "the letters left")
    return speed


@case()
def projection_rebuild() -> float:
    tenant = uuid4().hex
    for _ in range(_EVENTS // KEYS // 10):
        _send(tenant, [Publish(10)] * KEYS)
    feed.sequence_feed()
    speed = rate(_EVENTS, lambda: projector.rebuild(Sums, tenant=tenant))
    require(Sum.objects.filter(tenant=tenant, total=_EVENTS // KEYS).count(), KEYS, "the sums that are right")
    return speed


def _wait_for(rows: QuerySet, count: int, what: str) -> None:
    give_up_at = time.monotonic() + 60
    while rows.count() < count and time.monotonic() < give_up_at:
        time.sleep(0.2)
    require(rows.count(), count, what)


@contextmanager
def _idle_worker() -> Iterator[subprocess.Popen[bytes]]:
    """A whole worker in another process, with nothing left over from other cases."""
    testing.drain(jobs=False)
    OutboxJob.objects.all().delete()
    with running("-m", "benchmarks.worker") as worker:
        _send(tenant := uuid4().hex, [Enqueue(time.monotonic())])
        _wait_for(Delay.objects.filter(tenant=tenant), 1, "the jobs that the worker ran")
        yield worker


@case(most_ms=25 if os.environ.get("CELERY_BROKER_URL") else 100)
def outbox_latency_p99() -> float:
    """The clock starts before the command, so its own commit is counted too. The pauses let each turn end."""
    ref, pauses = Tally.ref("only", tenant=uuid4().hex), random.Random(0)
    delays = Delay.objects.filter(tenant=ref.tenant)
    with _idle_worker():
        for _ in range(_SAMPLES):
            ref.ask(Enqueue(time.monotonic()))
            time.sleep(pauses.uniform(0.15, 0.2))
        _wait_for(delays, _SAMPLES, "the jobs that ran")
    return p99_ms(delays.values_list("seconds", flat=True))


@case(most_ms=1000)
def deadline_lateness_max() -> float:
    tenant = uuid4().hex
    fired = Tally.objects.filter(tenant=tenant, late__gte=0)
    with _idle_worker():
        first = timezone.now() + timedelta(seconds=1)
        _send(tenant, [Remind(first + timedelta(seconds=number / 100)) for number in range(_SAMPLES)])
        _wait_for(fired, _SAMPLES, "the timers that fired, and not early")
    return 1000 * max(fired.values_list("late", flat=True))
