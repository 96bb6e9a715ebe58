"""The Celery app: `celery -A config.celery ...`."""

import os
import sys
from fnmatch import fnmatchcase
from typing import Any

import django
from celery import Celery, signals
from django.apps import apps
from django.conf import settings
from django.db import connection

import actors.celery

#: While the database is down, the pool gives up soon and is asked again, instead of waiting longer each time.
_POOL = {"min_size": 1, "max_size": 32, "max_idle": 5, "timeout": 10, "reconnect_timeout": 2}

if not apps.models_ready:  # Imported by the `celery` command, and not by Django.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()

_path = sys.path.copy()
app = Celery("orderkeep")
sys.path[:] = _path  # Celery puts the working directory first, where a user's `config` would shadow ours.
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()
actors.celery.install(app)


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.celeryd_init.connect
def choose_queues(instance: Any, **_: object) -> None:
    """However the worker was started. Celery's own `--queues` comes later, and overrides this."""
    if instance.app is app:
        app.select_queues(settings.WORKER_QUEUES)


@signals.worker_init.connect
def pool_connections(sender: Any, **_: object) -> None:
    """A worker has many more threads than it should have connections, and Celery closes one after each task."""
    if sender.app is app:
        connection.close()
        connection.settings_dict["CONN_MAX_AGE"] = 0
        connection.settings_dict["OPTIONS"]["pool"] = _POOL


def route(name: str, args: object, kwargs: dict[str, str] | None, options: object, **more: object) -> str | None:
    """The queue of the first of ORDERKEEP_ROUTES whose pattern fits the lane's SHOP/JOB."""
    if kwargs and "job" in kwargs:
        for pattern, queue in settings.WORKER_ROUTES:
            if fnmatchcase(f"{kwargs['tenant']}/{kwargs['job']}", pattern):
                return str(queue)
    return None
