"""Runs jobs at least once: claimed under a lease, run outside any transaction, and finished behind a fence."""

import asyncio
import inspect
import math
import random
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec
from asgiref.sync import async_to_sync
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction

from actors import bodies, signals, watchdog
from actors.declare.effects import Attempt, Job, RetryAfter
from actors.errors import Failure, NotYet, Refused, is_final
from actors.messages import Address, Reply
from actors.storage import outbox_sql, records, sql
from actors.storage.pipeline import Call, run
from actors.tracing import caused_by, request_id
from actors.workers import claims
from actors.write import recording, wake

LARGEST_CLAIM = 1000
#: Seconds that a claim should take to work off. It bounds how much a crash repeats, and how much of a lease is spent.
_SLICE = 0.25
#: A claim costs as much as several quick jobs. So a worker that keeps up lets the next ones gather for so many seconds.
_GATHERING = 0.05
#: Jobs whose worker died take their last attempts one at a time, or the culprit would take the others down again.
_last_chance = threading.Lock()


class _Unreadable(ValueError):
    """A stored job does not fit its class, and no retry would change that."""


class _ForOtherCode(Exception):
    """Another release stored the job, and this one cannot convert it."""


def enqueue(jobs: Iterable[tuple[Address, int, Job]]) -> None:
    """Queue jobs from outside a handler, in the caller's transaction. Each is for an actor at a version."""
    if rows := [recording.job_record(address, version, job) for address, version, job in jobs]:
        run(calls := [outbox_sql.ADD_JOBS(rows)])
        wake.after_commit(connection, calls)


def due_lanes() -> list[tuple[str, str, str]]:
    """Each tenant and destination that has a job to run now, with that job's name."""
    return sql.query(outbox_sql.DUE_LANES(list(Job.registry))) or []


def drain_outbox() -> int:
    """Run every job that is due, on this thread. Returns how many ran."""
    return sum(drain_lane(tenant, destination) for tenant, destination, _ in due_lanes())


def drain_lane(tenant: str, destination: str, seconds: float = math.inf) -> int:
    """Run a lane's due jobs, and claim no more after so many seconds. Returns how many ran."""
    total, size, until = 0, 1, time.monotonic() + seconds
    while time.monotonic() < until:
        with ExitStack() as holding:
            if not (jobs := _claim(tenant, destination, size, holding)):
                break
            started = time.monotonic()
            ran = _Claim(jobs, holding).work_off(started + _SLICE)
        each = (time.monotonic() - started) / ran
        total += ran
        # Quick jobs are claimed by the hundred, and slow ones singly so that other threads get their share.
        emptied, size = len(jobs) < size, max(1, min(ran * 10, LARGEST_CLAIM, int(_SLICE / 2 / each)))
        if emptied and seconds < math.inf:
            time.sleep(max(_GATHERING - max(job.waited for job in jobs), 0))
    return total


def release_connection() -> None:
    """Call it before waiting for something outside. With Django's pool, a call that hangs then holds no connection."""
    if getattr(connection, "pool", None) and not connection.in_atomic_block:
        connection.close()


def _claim(tenant: str, destination: str, size: int, holding: ExitStack) -> list[records.Job]:
    """A job on its last attempt leaves `_last_chance` with `holding`."""
    most = {name: kind.max_attempts for name, kind in Job.registry.items()}
    if first := _last_chance.acquire(blocking=False):
        holding.callback(_last_chance.release)
    jobs: list[records.Job] = sql.query(outbox_sql.CLAIM_JOBS(tenant, destination, size, most, first)) or []
    if not (jobs and jobs[0].attempts == most[jobs[0].name]):
        holding.close()
    return jobs


class _Claim(watchdog.Watch[records.Job]):
    """Jobs that were claimed together. If one is slow, the watchdog finishes and gives back the others."""

    def __init__(self, jobs: list[records.Job], holding: ExitStack) -> None:
        super().__init__(connections[DEFAULT_DB_ALIAS])
        # Two threads may empty these, and each job must go to only one of them.
        self._unstarted, self._done = deque(jobs), deque[records.Job]()
        self._job: records.Job | None = None
        self._holding = holding

    def work_off(self, until: float) -> int:
        release_connection()
        ran = 0
        try:
            with claims.sharing(self._unstarted.copy) as shared, self:
                while (not ran or time.monotonic() < until) and (job := _take(self._unstarted)):
                    ran += 1
                    self._attempt(job, shared)
        except watchdog.Abandoned:
            self.wait_for_rescue()
        self._settle()
        return ran

    def running(self) -> records.Job | None:
        return self._job

    def overrun(self, running: records.Job, seconds: float) -> None:
        if seconds >= running.lease:
            self.abandon(partial(self._rescue, running, self.timeout(_overran(running))))
        elif seconds >= watchdog.SLOW and (self._done or self._unstarted):
            watchdog.rescuers.submit(self._settle)

    def _attempt(self, job: records.Job, shared: claims.Shared) -> None:
        token = request_id.set(job.request_id)
        try:
            self._job = job
            try:
                value = _run(job)
            finally:
                self._job = None
                if self.abandoned:  # The job has caught it, and its result comes too late.
                    raise watchdog.Abandoned
            signals.logger.info("%s(%s/%s) ran %s", job.actor, job.tenant, job.key, job.name)
            if job.reply_to is None:
                self._done.append(job)
            else:
                _finish(job, _answer(job, value, None))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            shared.drop()
            _fail(job, error)
        finally:
            request_id.reset(token)

    def _rescue(self, job: records.Job, error: TimeoutError) -> None:
        self._holding.close()
        with caused_by(job.request_id):
            _fail(job, error)
        self._settle()

    def _settle(self) -> None:
        calls = []
        for statement, jobs in (outbox_sql.FINISH_JOBS, self._done), (outbox_sql.RELEASE_JOBS, self._unstarted):
            if attempts := {job.id: job.attempts for job in iter(partial(_take, jobs), None)}:
                calls.append(statement(attempts))
        if calls:
            # The connection may have been lost during a long job, which is no reason to run that job again.
            sql.together(calls, retry=True)


def _take(jobs: deque[records.Job]) -> records.Job | None:
    try:
        return jobs.popleft()
    except IndexError:
        return None


def _run(job: records.Job) -> Any:
    kind = Job.registry[job.name]
    if job.attempts > kind.max_attempts:
        raise TimeoutError("Its worker died or outlasted the lease, on the last attempt.")
    attempt = Attempt(str(job.idempotency_key), job.attempts, job.actor, job.tenant, job.key, job.version)
    try:
        work = bodies.read(job.body, kind)
    except NotYet as error:
        raise _ForOtherCode(Failure.of(error)) from None
    except msgspec.ValidationError as error:
        raise _Unreadable(error) from None
    result = work.run(attempt)
    return async_to_sync(_await)(result, job) if result is not None and inspect.isawaitable(result) else result


async def _await(result: Any, job: records.Job) -> Any:
    """Unlike a thread, a coroutine can be cancelled."""
    try:
        async with asyncio.timeout(job.lease) as limit:
            return await result
    except TimeoutError as error:
        raise TimeoutError(_overran(job)) if limit.expired() else error from None


def _overran(job: records.Job) -> str:
    return f"It was still running at the end of its lease of {job.lease:g} seconds."


def _answer(job: records.Job, value: object, failure: Failure | None) -> list[Call]:
    if job.reply_to is None:
        return []
    statement, reply = recording.route(Reply(job.reply_to, value, failure))
    return [statement([reply])]


def _finish(job: records.Job, calls: list[Call]) -> bool:
    """Remove the job together with what follows from it, unless another worker has taken it over."""
    with transaction.atomic():
        if owned := bool(sql.query(outbox_sql.FINISH_JOBS({job.id: job.attempts}))):
            sql.together(calls)
            wake.after_commit(connection, calls)
    return owned


def _fail(job: records.Job, error: BaseException) -> None:
    if isinstance(error, _ForOtherCode):
        sql.together(
            [outbox_sql.LEAVE_JOB({job.id: job.attempts}, NotYet.rest.total_seconds(), str(error))], retry=True
        )
        return
    kind, failure = Job.registry[job.name], Failure.of(error)
    final = is_final(error) or isinstance(error, _Unreadable)
    signals.notify(signals.refused if final else signals.crashed, job.address, job.name, None, error)
    if not final and job.attempts < kind.max_attempts:
        pause = kind.backoff(job.attempts) * random.uniform(0.8, 1.2)
        if isinstance(error, RetryAfter):
            pause = error.delay
        sql.together([outbox_sql.RETRY_JOB({job.id: job.attempts}, pause.total_seconds(), str(failure))], retry=True)
        return
    calls = _answer(job, None, failure)
    # A refusal that an actor waits for is that actor's to deal with.
    dead = not (calls and isinstance(error, Refused))
    if dead:
        kept = "id", "version", "destination", "lease", "idempotency_key", "request_id"
        resend = {name: getattr(job, name) for name in kept}
        letter = records.DeadLetter(*job.address, job.name, job.body, str(failure), job.attempts, resend)
        calls.append(sql.ADD_DEAD_LETTERS([letter]))
    if _finish(job, calls) and dead:
        signals.notify(signals.dead_lettered, job.address, job.name, None, error)
