"""The Celery app: `celery -A config.celery ...`."""

import os
import sys

import django
from celery import Celery, Task, signals
from django.apps import apps
from django.db import close_old_connections

import actors.celery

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


@signals.task_postrun.connect
def drop_broken_connection(task: "Task[..., object]", **_: object) -> None:
    """Connections outlast tasks, so one that a restart of the database broke would fail every later task."""
    if not task.request.is_eager:  # An eager task may be inside its caller's transaction.
        close_old_connections()
