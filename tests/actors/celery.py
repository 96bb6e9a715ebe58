"""A Celery app with the engine's tasks, and its broker in memory."""

from contextlib import contextmanager
from uuid import uuid4

from celery import Celery
from celery.contrib.testing.worker import start_worker

import actors.celery

OPTIONS = {"pool": "threads", "concurrency": 128}


def new_app():
    app = Celery("zoo", broker="memory://", set_as_current=False)
    app.conf.update(
        broker_transport_options={"polling_interval": 0.005},
        task_default_queue=uuid4().hex,
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
    )
    actors.celery.install(app)
    return app


@contextmanager
def running_worker():
    """In this process, so that it can run the tests' closures. Gives a function that makes it look for work."""
    app = new_app()
    with start_worker(app, perform_ping_check=False, loglevel="ERROR", shutdown_timeout=60, **OPTIONS):
        yield app.tasks["actors.sweep"].run
