"""Puts the engine into a Celery app. Work is in rows, so a task only ever says "look now"."""

from typing import TYPE_CHECKING, Any

from celery import Celery, bootsteps

if TYPE_CHECKING:
    from actors.worker import Worker


def install(app: Celery) -> None:
    """Make the app's workers run mailboxes, timers, the outbox and the feed, and its beat sweep and tidy up."""
    running: list[Worker] = []

    class RunActors(bootsteps.StartStopStep):
        requires = ("celery.worker.components:Pool",)

        def start(self, parent: Any) -> None:
            from actors.worker import Worker  # Django is set up only by now.

            running.append(Worker())
            running[0].start()

        def stop(self, parent: Any) -> None:
            while running:
                running.pop().stop()

    @app.task(name="actors.sweep", ignore_result=True, shared=False)
    def sweep() -> None:
        for worker in running:
            worker.look()

    @app.task(name="actors.prune", ignore_result=True, shared=False)
    def prune() -> None:
        from actors import upkeep

        while upkeep.prune():
            pass

    @app.task(name="actors.vacuum", ignore_result=True, shared=False)
    def vacuum() -> None:
        from actors import upkeep

        upkeep.vacuum_queues()

    app.steps["worker"].add(RunActors)
    # A tick that nobody took in time is dropped, since the next one covers it.
    app.add_periodic_task(1, sweep.s(), name="actors.sweep", expires=5)
    app.add_periodic_task(10, vacuum.s(), name="actors.vacuum", expires=10)
    app.add_periodic_task(600, prune.s(), name="actors.prune", expires=600)
