"""The Celery app: `celery -A config.celery ...`."""

import os

import django
from celery import Celery, signals
from django.apps import apps
from django.db import connection

if not apps.models_ready:  # Imported by the `celery` command, and not by Django.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()

app = Celery("orderkeep")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.worker_init.connect
@signals.beat_init.connect
def start_embedded_database(**_: object) -> None:
    """The broker connects without Django, so it would not start the server by itself."""
    connection.get_connection_params()
