"""Sends a task for each lane that has work, and is what that task does."""

import os
import random
import signal
import threading
import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from celery import Celery
from celery._state import pop_current_task, push_current_task  # type: ignore[attr-defined]

from actors.signals import logger
from actors.threads import Threads, count_stuck
from actors.workers.lanes import Lane, duties
from actors.workers.outbox import release_connection
from actors.workers.shares import shares

#: Seconds after which a turn gives its thread back, and sends its task again.
_TURN = 2
#: Seconds that a turn waits for more work before it ends, so that a steady trickle does not cost a task a row.
_LINGER = 0.1
#: Seconds after which a task that has not started here is sent again. It was lost, or went to another worker.
_RESEND = 1
_SMALL_STEP = 500
#: A thread that hangs for good keeps its memory until its process ends. With this many, the worker has itself replaced.
_MOST_STUCK = 500

#: Celery cannot replace a thread of its pool, nor shut down while one hangs. So a task waits for each of its steps on
#: one of these, and goes on without it if it gets stuck. Celery's pool still bounds how many are in use.
_steps = Threads("actors-step", most=10_000)

#: The lanes that have a turn in this process, or lately had, each with the event that says "there is more".
_more: dict[Lane, threading.Event] = {}
_sent_at: dict[Lane, float] = {}


def take_turn(app: Celery, lane: Lane) -> None:
    duty, task = duties[lane.task], app.tasks[lane.task]
    _sent_at.pop(lane, None)
    with shares.turn(lane, duty.most_turns) as admitted:
        if not admitted:
            return
        more, until = _more.setdefault(lane, threading.Event()), time.monotonic() + _TURN
        while (started := time.monotonic()) < until:
            more.clear()
            if (done := _steps.call(partial(_step, lane, task, vars(task.request)), if_stuck=None)) is None:
                shares.note_pace(lane, started)
                _retire_if_worn_out()
                more.set()
            elif done:
                shares.note_pace(lane, started, done)
                time.sleep(duty.rest if done < _SMALL_STEP else 0)
            elif not more.wait(_LINGER if shares.is_quiet else 0):
                break
    if not shares.turns(lane):
        _more.pop(lane, None)
    # A wake-up that came as the turn was ending found the lane taken, and sent no task.
    if done or more.is_set():
        _send(app, lane)


def _step(lane: Lane, task: Any, request: dict[str, Any]) -> int | None:
    # Celery keeps `current_task` and its request by thread, and this is not the task's own.
    push_current_task(task)
    task.push_request(**request)
    try:
        return duties[lane.task].step(lane)
    finally:
        task.pop_request()
        pop_current_task()
        release_connection()


def _retire_if_worn_out() -> None:
    if count_stuck() >= _MOST_STUCK:
        logger.critical("%d threads hang, so this worker shuts down, to be started again", _MOST_STUCK)
        os.kill(os.getpid(), signal.SIGTERM)


def look(app: Celery, tasks: Iterable[str] | None = None) -> None:
    """Get a turn for each lane of these tasks that has work. A look at all of them also adds turns for backlogs."""
    for duty in duties.values() if tasks is None else [duties[task] for task in tasks if task in duties]:
        # Shuffled, so that the same lanes are not always the ones for which no share is left.
        random.shuffle(waiting := list(duty.waiting()))
        now = time.monotonic()
        for lane in _sent_at.copy().keys() - waiting:
            if lane.task == duty.task:
                _sent_at.pop(lane, None)
        for lane in waiting:
            if more := _more.get(lane):
                more.set()
            wanted = shares.admits(lane, duty.most_turns if tasks is None else 1)
            if wanted and now > _sent_at.get(lane, 0) + _RESEND and _is_ours(app, lane):
                _send(app, lane)


def _arguments(lane: Lane) -> dict[str, Any]:
    return {"tenant": lane.tenant, "destination": lane.destination, "job": lane.job} if lane.job else {}


def _is_ours(app: Celery, lane: Lane) -> bool:
    """A worker sends only what it would take itself, so nothing piles up in a queue whose workers are down."""
    amqp: Any = app.amqp
    return amqp.router.route({}, lane.task, (), _arguments(lane))["queue"].name in amqp.queues.consume_from


def _send(app: Celery, lane: Lane) -> None:
    _sent_at[lane] = time.monotonic()
    app.tasks[lane.task].apply_async(kwargs=_arguments(lane), retry=False)
