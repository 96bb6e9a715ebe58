"""Runs jobs at least once: claimed under a lease, run outside any transaction, and finished behind a fence."""

import inspect
import random
import time
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from asgiref.sync import async_to_sync
from django.db import connection, transaction

from actors import signals, wake
from actors.effects import Attempt, Job, RetryAfter
from actors.errors import Failure, Refused
from actors.messages import Address, Reply, decode
from actors.storage import records, sql
from actors.storage.pipeline import Call, Statement, run
from actors.write import declare

MOST = 1000
#: Seconds that a claim should take to work off. It bounds how much a crash repeats, and how much of a lease is spent.
_SLICE = 0.25


def enqueue(jobs: Iterable[tuple[Address, int, Job]]) -> None:
    """Queue jobs from outside a handler, in the caller's transaction. Each is for an actor at a version."""
    if rows := [declare.job_record(address, version, job) for address, version, job in jobs]:
        run(calls := [sql.ADD_JOBS(rows)])
        wake.after_commit(connection, calls)


def due_destinations() -> list[str]:
    return sql.query(sql.DUE_DESTINATIONS()) or []


def drain_outbox() -> int:
    """Run every job that is due, on this thread. Returns how many ran."""
    return sum(drain_lane(destination) for destination in due_destinations())


def drain_lane(destination: str, go_on: Callable[[bool], bool] = lambda slow: True) -> int:
    """Run one destination's due jobs. Before each further claim, `go_on` hears whether the jobs are slow."""
    total, size = 0, 1
    while jobs := sql.query(sql.CLAIM_JOBS(destination, size, list(Job.registry))):
        started = time.monotonic()
        ran = _work_off(jobs, started + _SLICE)
        each = (time.monotonic() - started) / ran
        total += ran
        # Quick jobs are claimed by the hundred, and slow ones singly so that other threads get their share.
        size = max(1, min(size * 10, MOST, int(_SLICE / 2 / each)))
        if not go_on(each > 0.002):
            break
    return total


def _work_off(jobs: list[records.Job], until: float) -> int:
    done: dict[int | None, int] = {}
    ran = 0
    for job in jobs:
        if ran and time.monotonic() > until:
            break
        ran += 1
        try:
            value = _run(job)
            if job.reply_to is None:
                done[job.id] = job.attempts
            else:
                _finish(job, _answer(job, value, None))
        except Exception as error:
            _fail(job, error)
    unstarted = {job.id: job.attempts for job in jobs[ran:]}
    sql.together([s(fences) for s, fences in ((sql.FINISH_JOBS, done), (sql.RELEASE_JOBS, unstarted)) if fences])
    return ran


def _run(job: records.Job) -> Any:
    kind = Job.registry[job.name]
    if job.attempts > kind.max_attempts:
        raise TimeoutError("Its worker died or outlasted the lease, on the last attempt.")
    attempt = Attempt(str(job.idempotency_key), job.attempts, job.actor, job.tenant, job.key, job.version)
    result = decode(job.body, kind).run(attempt)
    return async_to_sync(_await)(result) if result is not None and inspect.isawaitable(result) else result


async def _await(result: Any) -> Any:
    return await result


def _answer(job: records.Job, value: object, failure: Failure | None) -> list[Call]:
    if job.reply_to is None:
        return []
    statement: Statement
    statement, reply = declare.route(Reply(job.reply_to, value, failure))
    return [statement([reply])]


def _finish(job: records.Job, calls: list[Call]) -> bool:
    """Remove the job together with what follows from it, unless another worker has taken it over."""
    with transaction.atomic():
        if owned := bool(sql.query(sql.FINISH_JOBS({job.id: job.attempts}))):
            sql.together(calls)
            wake.after_commit(connection, calls)
    return owned


def _fail(job: records.Job, error: Exception) -> None:
    kind, failure = Job.registry[job.name], Failure.of(error)
    final = isinstance(error, Refused | msgspec.ValidationError) and not getattr(error, "retryable", False)
    signals.notify(signals.refused if final else signals.crashed, job.address, job.name, None, error)
    if not final and job.attempts < kind.max_attempts:
        pause = kind.backoff(job.attempts) * random.uniform(0.8, 1.2)
        if isinstance(error, RetryAfter):
            pause = error.delay
        sql.query(sql.RETRY_JOB({job.id: job.attempts}, pause.total_seconds(), str(failure)))
        return
    calls = _answer(job, None, failure)
    # A refusal that an actor waits for is that actor's to deal with.
    dead = not (calls and isinstance(error, Refused))
    if dead:
        resend = {name: getattr(job, name) for name in ("version", "destination", "lease", "idempotency_key")}
        letter = records.DeadLetter(*job.address, job.name, job.body, str(failure), job.attempts, resend)
        calls.append(sql.ADD_DEAD_LETTERS([letter]))
    if _finish(job, calls) and dead:
        signals.notify(signals.dead_lettered, job.address, job.name, None, error)
