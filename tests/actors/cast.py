"""What the engine's tests share."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

from django.db import connection, transaction

from actors import Command, execute
from tests.actors.zoo.jobs import Call, scripts
from tests.actors.zoo.messages import Do
from tests.actors.zoo.models import Counter


def _named(function):
    scripts[name := uuid4().hex] = function
    return name


def do(handler):
    """A message that is handled by `handler(actor, message)`."""
    return Do(_named(handler))


def returning(*effects):
    return do(lambda actor, msg: [*effects, msg.reply(None)])


def setting(**values):
    def assign(actor, msg):
        for name, value in values.items():
            setattr(actor, name, value)
        return [msg.reply(None)]

    return do(assign)


def job(run, lane="calls"):
    return Call(_named(run), lane)


def crash(*_):
    raise ZeroDivisionError("on purpose")


def stored(key="a", model=Counter):
    return model.objects.get(key=key)


def count(key="a", model=Counter):
    return model.objects.filter(key=key).values_list("count", flat=True).first()


def batch(*messages, key="a", model=Counter, **options):
    return execute([Command(model, message, key=key, **options) for message in messages])


def errors(outcomes):
    return [outcome.error and type(outcome.error) for outcome in outcomes]


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def meanwhile(function):
    """Start it on a thread and connection of its own, and give its future."""

    def run():
        try:
            return function()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


class Gate:
    """Whoever calls it waits there until it is opened."""

    def __init__(self):
        self._reached, self._open = threading.Event(), threading.Event()

    def __call__(self, *_):
        self._reached.set()
        assert self._open.wait(60)

    def reached(self):
        assert self._reached.wait(60)

    def open(self):
        self._open.set()


@contextmanager
def uncommitted(work):
    """Another session has done the work, and commits when the block ends."""
    gate = Gate()

    def hold():
        with transaction.atomic():
            work()
            gate()

    done = meanwhile(hold)
    gate.reached()
    try:
        yield
    finally:
        gate.open()
        done.result()


def held(*keys, model=Counter):
    return uncommitted(lambda: [model.ref(key).ask(returning()) for key in keys])


def someone_waits_for_a_lock():
    return sql("select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'")
