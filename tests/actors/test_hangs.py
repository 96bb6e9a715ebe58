"""A handler or a job that hangs is a failure like any other, and holds up nothing else."""

import asyncio
import signal
import threading
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction

from actors import Command, Pipe, SetTimer, execute, submit, threads, watchdog
from actors.models import DeadLetter, Letter, OutboxJob
from actors.testing import drain
from actors.workers import turns
from actors.workers.outbox import drain_outbox
from tests.actors.cast import batch, count, do, errors, job, meanwhile, returning, sql, stored
from tests.actors.zoo.jobs import Call
from tests.actors.zoo.messages import Add, Heard
from tests.actors.zoo.models import Counter, Keeper

pytestmark = pytest.mark.usefixtures("commits")


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    monkeypatch.setattr(watchdog, "_TICK", 0.02)
    monkeypatch.setattr(Counter, "handler_timeout", 0.3)
    monkeypatch.setattr(Call, "lease", timedelta(seconds=0.3))
    monkeypatch.setattr(Call, "max_attempts", 2)
    for kind in Call, Counter:
        monkeypatch.setattr(kind, "backoff", lambda attempts: timedelta())


class Hang:
    """Whoever calls it sleeps for an hour, or until it is ended. It then carries on as if nothing had happened."""

    def __init__(self):
        self.callers, self._over = [], threading.Event()

    def __call__(self, *_):
        self.callers.append(threading.current_thread())
        with suppress(BaseException):
            self._over.wait(3600)
        return "late"

    def message(self):
        def handler(actor, msg):
            self()
            actor.count += 1000
            return [msg.reply("late")]

        return do(handler)

    def end(self):
        self._over.set()
        for thread in self.callers:
            thread.join(30)


@pytest.fixture
def hang():
    yield (hang := Hang())
    hang.end()


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")


def spin(*_):
    while True:
        pass


@pytest.mark.slow
def test_handlers_that_sleep_for_an_hour_are_logged_retried_and_parked_while_other_keys_go_on(
    worker, hang, heard, caplog, monkeypatch
):
    monkeypatch.setattr(watchdog, "SLOW", 0.1)
    keys = [f"hung-{number}" for number in range(5)]  # More than the turns that mailboxes may have at once.
    with transaction.atomic():
        for key in keys:
            for message in Add(1), hang.message(), Add(2):
                Counter.ref(key).tell(message)
        for key in "az":
            Counter.ref(key).tell(Add(5))
    eventually(lambda: not Letter.objects.exists() and len(heard) == 15)
    hang.end()
    assert [count(key) for key in [*keys, "a", "z"]] == [3] * 5 + [5, 5]
    assert sorted(DeadLetter.objects.values_list("key", "attempts")) == [(key, 2) for key in keys]
    assert DeadLetter.objects.get(key="hung-0").error == (
        "TimeoutError: The handler of zoo.Counter(hung-0) was still running after 0.3 seconds."
    )
    assert [signal for signal, key, *_ in heard if key == "hung-0"] == ["crashed", "crashed", "dead_lettered"]
    assert "self._over.wait(3600)" in caplog.text


@pytest.mark.slow
def test_other_keys_do_not_wait_for_the_timeout_and_a_handler_that_is_only_slow_applies_once(worker, hang, monkeypatch):
    monkeypatch.setattr(watchdog, "SLOW", 0.1)
    monkeypatch.setattr(Counter, "handler_timeout", 3600)
    with transaction.atomic():
        for key, message in ("a", Add()), ("slow", hang.message()), ("z", Add()):
            Counter.ref(key).tell(message)
    eventually(lambda: count("a") == count("z") == 1)
    hang.end()
    eventually(lambda: not Letter.objects.exists())
    assert (count("slow"), DeadLetter.objects.count()) == (1000, 0)


@pytest.mark.parametrize("stuck", [spin, lambda *_: sql("select pg_sleep(3600)")], ids=["loop", "query"])
def test_a_loop_or_a_query_is_ended_and_fails_only_its_own_command(stuck):
    def handler(actor, msg):
        Keeper.objects.create(name="never")
        stuck()

    assert errors(batch(Add(), do(handler), Add())) == [None, TimeoutError, None]
    assert (count(), Keeper.objects.count()) == (2, 0)


def test_a_timer_that_hangs_is_parked():
    batch(returning(SetTimer("t", do(spin), after=timedelta())))
    drain()
    assert list(DeadLetter.objects.values_list("name", "attempts")) == [("do", 2)]


def test_a_hang_in_the_callers_transaction_ends_that_with_an_error():
    with pytest.raises(OperationalError, match="ran past its timeout"), transaction.atomic():
        Keeper.objects.create(name="never")
        Counter.ref("a").ask(do(spin))
    assert (Keeper.objects.count(), Counter.ref("a").ask(Add())) == (0, 1)


def test_a_sync_ask_times_out_while_its_handler_still_runs_and_the_actor_goes_on(hang, monkeypatch):
    monkeypatch.setattr(Counter, "handler_timeout", 3600)
    with pytest.raises(TimeoutError, match="did not answer do within"):
        Counter.ref("a").ask(hang.message(), timeout=0.5)
    assert Counter.ref("a").ask(Add(), timeout=60) == 1
    hang.end()
    assert count() == 1


def test_asks_that_share_a_commit_with_a_slow_one_leave_it_behind(hang, monkeypatch):
    monkeypatch.setattr(watchdog, "SLOW", 0.1)
    monkeypatch.setattr(Counter, "handler_timeout", 3600)

    async def together():
        first = asyncio.ensure_future(Counter.ref("first").aask(do(lambda a, msg: [msg.reply(time.sleep(0.01))]), 60))
        slow = asyncio.ensure_future(Counter.ref("slow").aask(hang.message(), 60))
        quick = await Counter.ref("quick").aask(Add(), 60)
        hang._over.set()
        return await first, quick, await slow

    assert (asyncio.run(together()), count("slow")) == ((None, 1, "late"), 1000)


def test_a_callers_own_thread_loses_its_locks_and_gets_the_timeout_when_it_wakes(hang):
    stuck = meanwhile(lambda: submit(Command(Counter, hang.message(), key="a")))
    eventually(lambda: hang.callers)
    assert execute([Command(Counter, Add(), key="a")], wait=60)[0].check().reply == 1
    hang.end()
    assert (errors([stuck.result()]), count()) == ([TimeoutError], 1)


@pytest.mark.slow
def test_a_job_that_hangs_is_retried_and_parked_and_its_late_result_is_dropped(worker, hang):
    batch(returning(Pipe(job(hang), then=Heard("piped")), job(lambda attempt: None)))
    eventually(lambda: not OutboxJob.objects.exists() and stored().notes)
    hang.end()
    assert (stored().notes, len(hang.callers)) == ([["piped", None, "TIMEOUT"]], 2)
    assert DeadLetter.objects.get().error.startswith("TimeoutError")


def test_a_job_that_hangs_loses_its_locks_and_its_writes():
    def hold(attempt):
        with transaction.atomic():
            Keeper.objects.create(name="held")
            spin()

    batch(returning(job(hold)))
    drain()
    assert (Keeper.objects.count(), DeadLetter.objects.count(), OutboxJob.objects.count()) == (0, 1, 0)


def test_an_async_job_is_cancelled():
    cancelled = []

    async def sleep(attempt):
        try:
            await asyncio.sleep(3600)
        finally:
            cancelled.append(attempt.number)

    batch(returning(job(sleep)))
    drain()
    assert cancelled == [1, 2]
    assert "at the end of its lease of 0.3 seconds" in DeadLetter.objects.get().error


def test_jobs_that_were_claimed_with_a_slow_one_do_not_wait_for_it(hang, monkeypatch):
    monkeypatch.setattr(watchdog, "SLOW", 0.1)
    monkeypatch.setattr(Call, "lease", timedelta(hours=1))
    ran = []
    for key, run in zip("abcd", [ran.append, ran.append, hang, ran.append], strict=True):
        batch(returning(job(run)), key=key)
    stuck = meanwhile(drain_outbox)
    eventually(lambda: hang.callers)
    eventually(lambda: drain_outbox() is not None and OutboxJob.objects.count() == 1)
    hang.end()
    stuck.result()
    assert (sorted(attempt.key for attempt in ran), OutboxJob.objects.count()) == (["a", "b", "d"], 0)


def test_a_pool_gets_back_the_connection_of_a_thread_that_hangs(hang, monkeypatch):
    monkeypatch.setattr(watchdog, "_GRACE", 0.05)
    connection.close()
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", 0)
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "pool", {"min_size": 0, "max_size": 8})
    try:
        meanwhile(lambda: batch(hang.message()))
        eventually(lambda: hang.callers)
        eventually(lambda: connection.pool.get_stats().get("returns_bad"))
    finally:
        hang.end()
        connection.close()
        connection.close_pool()


def test_a_worker_with_too_many_stuck_threads_shuts_down(hang, monkeypatch):
    stops = []
    monkeypatch.setattr(turns, "_MOST_STUCK", threads.count_stuck() + 1)
    before = signal.signal(signal.SIGTERM, lambda *_: stops.append("asked to stop"))
    try:
        turns._retire_if_worn_out()
        assert not stops
        assert turns._steps.call(lambda: batch(hang.message()), if_stuck="stuck") == "stuck"
        turns._retire_if_worn_out()
        eventually(lambda: stops)
    finally:
        signal.signal(signal.SIGTERM, before)
