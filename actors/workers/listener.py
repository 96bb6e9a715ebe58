"""A worker's one thread of its own. It turns the database's wake-ups, and the clock, into tasks."""

import threading
import time

import psycopg
from celery import Celery
from django.conf import settings
from django.db import Error, connection
from kombu.exceptions import KombuError

from actors.after_migrate import publish_types
from actors.signals import logger
from actors.storage.pipeline import is_pooled
from actors.workers import turns

#: Seconds between looks when nothing wakes the worker. It bounds how late a timer fires.
_POLL = 0.5
#: Seconds after a look in which wake-ups gather, so that a busy shop's commits do not cost one each.
_REST = 0.02


def listen(app: Celery, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            publish_types()
            with connect() as listener:
                # Behind a pooler no notification comes, and this is left as a poll.
                while not stopping.is_set():
                    turns.look(app)
                    until = time.monotonic() + _POLL
                    while heard := list(listener.notifies(timeout=max(until - time.monotonic(), 0), stop_after=1)):
                        turns.look(app, {f"actors.{duty}" for one in heard for duty in one.payload.split(",")})
                        time.sleep(_REST)
                        if time.monotonic() > until:
                            break
        except Exception as error:  # Whatever it was, no work would be done again if this thread ended.
            foreseen = isinstance(error, psycopg.Error | Error | KombuError)
            logger.warning("Not listening for wake-ups: %s", error, exc_info=not foreseen)
            if pool := getattr(connection, "pool", None):
                pool.check()  # Whatever cut this connection has probably cut the idle ones too.
            stopping.wait(_POLL)
        finally:
            connection.close()


def connect() -> psycopg.Connection[tuple[object, ...]]:
    direct: str | None = getattr(settings, "ACTORS_LISTEN_URL", None)
    listener = psycopg.connect(direct) if direct else psycopg.connect(**connection.get_connection_params())
    listener.autocommit = True
    # A pooler would hand the notifications to whichever client has that session next.
    if not is_pooled(listener):
        listener.execute("listen actors")
    return listener
