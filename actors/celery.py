"""Puts the engine's tasks into a Celery app.

This module is imported before Django is set up, so it imports the engine only inside its functions.
"""

import threading
from typing import Any

from celery import Celery, bootsteps


def install(app: Celery) -> None:
    """Make the app's workers run mailboxes, timers, the outbox and the feed, and its beat sweep and tidy up."""
    for name in "mailboxes", "timers", "outbox", "feed", "projections":
        _add_lane_task(app, f"actors.{name}")

    @app.task(name="actors.sweep", ignore_result=True, shared=False)
    def sweep() -> None:
        from actors.workers import turns

        turns.look(app)

    @app.task(name="actors.prune", ignore_result=True, shared=False)
    def prune() -> None:
        from actors.workers import pruning

        while pruning.prune():
            pass

    @app.task(name="actors.vacuum", ignore_result=True, shared=False)
    def vacuum() -> None:
        from actors.workers import pruning

        pruning.vacuum_queues()

    app.steps["worker"].add(Prepare)
    app.steps["consumer"].add(Listen)
    # A tick that nobody took in time is dropped, since the next one covers it.
    app.add_periodic_task(5, sweep.s(), name="actors.sweep", expires=5)
    app.add_periodic_task(10, vacuum.s(), name="actors.vacuum", expires=10)
    app.add_periodic_task(600, prune.s(), name="actors.prune", expires=600)


def _add_lane_task(app: Celery, task: str) -> None:
    @app.task(name=task, ignore_result=True, shared=False)
    def take_turn(tenant: str = "", destination: str = "", job: str = "") -> None:
        from actors.workers import lanes, turns

        turns.take_turn(app, lanes.Lane(task, tenant, destination, job))


class Prepare(bootsteps.Step):
    """By now Django has loaded the apps, which may have added duties of their own."""

    def create(self, worker: Any) -> None:
        from actors.workers.lanes import duties
        from actors.workers.shares import shares

        shares.threads = worker.concurrency
        for task in duties.keys() - worker.app.tasks.keys():
            _add_lane_task(worker.app, task)


class Listen(bootsteps.StartStopStep):
    """It runs while the worker is connected to the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    stopping = threading.Event()

    def start(self, consumer: Any) -> None:
        from actors.workers.listener import listen

        self.stopping = threading.Event()
        threading.Thread(target=listen, args=(consumer.app, self.stopping), name="actors-listen", daemon=True).start()

    def stop(self, consumer: Any) -> None:
        self.stopping.set()

    shutdown = stop
