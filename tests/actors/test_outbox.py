import asyncio
import sys
import threading
from datetime import timedelta

import pytest
from celery import current_task

from actors import Command, Pipe, RetryAfter, execute, feed
from actors.models import DeadLetter, FeedEvent, OutboxJob
from actors.testing import drain, race
from actors.workers import outbox
from tests.actors.cast import Gate, crash, job, meanwhile, returning, sql, stored, uncommitted
from tests.actors.zoo.messages import Add, Heard
from tests.actors.zoo.models import Counter, TooMuch
from tests.config.installation import wait_for

pytestmark = pytest.mark.usefixtures("commits")
a, b = Counter.ref("a"), Counter.ref("b")


def raising(error):
    def run(attempt):
        raise error

    return job(run)


def test_a_failing_job_backs_off_under_one_key_is_parked_and_can_be_replayed(time, heard):
    attempts = []
    a.ask(returning(job(lambda attempt: attempts.append(attempt) or len(attempts) > 3 or crash())))
    pauses = []
    for _ in range(2):
        outbox.drain_outbox()
        pauses.append(sql("select run_at - actors_now() from actors_outboxjob")[0][0])
        time.advance(seconds=pauses[-1].total_seconds() + 0.01)
    drain()
    assert pauses[0] < pauses[1]
    assert (DeadLetter.objects.get().attempts, heard[-1]) == (3, ("dead_lettered", "a", "call", ZeroDivisionError))
    assert DeadLetter.objects.get().replay()
    drain()
    assert [attempt.number for attempt in attempts] == [1, 2, 3, 1]
    assert len({attempt.idempotency_key for attempt in attempts}) == 1
    assert not OutboxJob.objects.exists()


def test_every_job_has_a_key_of_its_own():
    a.ask(returning(*[job(print)] * 50))
    assert OutboxJob.objects.values("idempotency_key").distinct().count() == 50


def test_a_retrying_job_blocks_its_own_stream_only_and_a_dead_one_releases_it(time):
    ran = []
    first = raising(RetryAfter("later", timedelta(hours=1)))
    a.ask(returning(first, job(lambda _: ran.append("behind")), job(lambda _: ran.append("other lane"), "other")))
    b.ask(returning(job(lambda _: ran.append("other key"))))
    drain(), time.advance(minutes=59), drain()
    assert (sorted(ran), OutboxJob.objects.earliest("id").attempts) == (["other key", "other lane"], 1)
    for _ in range(2):
        time.advance(hours=2), drain()
    assert ran[2:] == ["behind"]


def test_a_refused_or_unreadable_job_is_parked_at_once():
    a.ask(returning(raising(TooMuch()), job(print, "changed")))
    OutboxJob.objects.filter(destination="changed").update(body={"script": 1})
    drain()
    assert [dead.attempts for dead in DeadLetter.objects.all()] == [1, 1]


@pytest.mark.parametrize("error", [SystemExit(1), asyncio.CancelledError(), ValueError("nul \0 \ud800")])
def test_whatever_a_job_raises_is_a_failed_attempt(error, caplog):
    caplog.set_level("CRITICAL", "actors")  # A parallel run cannot pass on a log with half a surrogate pair in it.
    a.ask(returning(raising(error)))
    outbox.drain_outbox()
    assert OutboxJob.objects.get().error.startswith(type(error).__name__)


@pytest.mark.parametrize("late_end", [lambda: 1, sys.exit])
def test_of_two_workers_that_see_an_expired_lease_one_runs_it_and_the_old_owners_result_is_refused(late_end, time):
    old, new, numbers = Gate(), Gate(), []

    def run(attempt):
        numbers.append(attempt.number)
        return old() or late_end() if attempt.number == 1 else new() or 2

    a.ask(returning(Pipe(job(run), then=Heard("piped"))))
    owner = meanwhile(outbox.drain_outbox)
    old.reached()
    assert outbox.drain_outbox() == 0
    time.advance(minutes=2)
    rivals = meanwhile(lambda: race(outbox.drain_outbox, outbox.drain_outbox))
    new.reached(), old.open(), owner.result()
    assert OutboxJob.objects.values_list("attempts", "error").get() == (2, None)
    new.open()
    assert sorted(rivals.result()) == [0, 1]
    drain()
    assert (numbers, stored().notes) == ([1, 2], [["piped", 2, None]])


def test_a_job_that_outlives_its_workers_connection_is_not_run_again():
    def cut(attempt):
        [(backend,)] = sql("select pg_backend_pid()")
        race(lambda: sql("select pg_terminate_backend(%s, 60000)", backend))

    a.ask(returning(job(cut)))
    assert (outbox.drain_outbox(), OutboxJob.objects.count()) == (1, 0)


def test_a_job_on_its_last_attempt_is_claimed_alone():
    leased = []
    look = job(lambda _: leased.append(OutboxJob.objects.exclude(leased_until=None).count()))
    execute([Command(Counter, returning(look), key=key) for key in "abcd"])
    OutboxJob.objects.update(attempts=2)
    drain()
    assert leased == [1] * 4


def test_slow_destinations_do_not_delay_another(worker):
    gate, delivered, stuck = Gate(), threading.Event(), []
    slow = [job(lambda attempt: stuck.append(attempt) or gate(), f"slow {n}") for n in range(7)]
    execute([Command(Counter, returning(*slow), key=key) for key in "abcde"])
    try:
        wait_for(lambda: len(stuck) >= 7)
        for _ in range(5):  # Each look offers the slow lanes another thread.
            worker()
            threading.Event().wait(0.05)
        a.ask(returning(job(lambda _: delivered.set(), "quick")))
        assert delivered.wait(20)
    finally:
        gate.open()
    wait_for(lambda: not OutboxJob.objects.exists())


def positions(tenant=""):
    return list(FeedEvent.objects.filter(tenant=tenant).order_by("position").values_list("position", "key", "version"))


def test_an_event_that_commits_late_gets_a_later_place_in_the_feed():
    with uncommitted(lambda: a.ask(Add())):
        b.ask(Add())
        feed.sequence_feed()
        assert positions() == [(1, "b", 1)]
    feed.sequence_feed()
    assert positions() == [(1, "b", 1), (2, "a", 1)]


def test_racing_writers_and_sequencers_leave_each_tenants_feed_without_gaps_and_in_version_order():
    def write(tenant, key):
        for _ in range(25):
            execute([Command(Counter, Add(), tenant=tenant, key=key)])
            feed.sequence_feed()

    assert race(*[lambda t=tenant, k=key: write(t, k) for tenant in "xy" for key in "aab"]) == [None] * 6
    for tenant in "xy":
        placed = positions(tenant)
        assert [position for position, _, _ in placed] == list(range(1, 76))
        assert [version for _, key, version in placed if key == "a"] == list(range(1, 51))


def test_a_job_sees_the_celery_task_that_runs_it(worker):
    seen = []
    a.ask(returning(job(lambda attempt: seen.append((current_task.name, current_task.request)), "post")))
    wait_for(lambda: seen)
    [(name, request)] = seen
    assert (name, request.kwargs["destination"], request.called_directly) == ("actors.outbox", "post", False)
