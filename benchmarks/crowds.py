"""The queue cases again, beside 100,000 each of future timers, dead jobs, and letters and jobs that are held up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from uuid import uuid4

from django.db import connection
from django.utils import timezone

from actors.models import DeadLetter, Letter, OutboxJob, Timer
from benchmarks import actors, commands
from benchmarks.harness import Case, cases, require
from benchmarks.workload.models import Add, Nothing, Tally

_CROWD = 100_000


@contextmanager
def _crowd() -> Iterator[None]:
    """It has the actor type and the destination of the work that is measured. All the letters are for one key."""
    now = timezone.now()
    later, where = now + timedelta(days=1), {"actor": Tally.actor_type.name, "tenant": uuid4().hex}
    add, job = {"name": Add.stored_name, "body": {"amount": 1}}, {"name": Nothing.stored_name, "body": {}}
    held_up = {"version": 1, "destination": Nothing().destination, "stream": 1, "run_at": later, "lease": 60}
    rows: dict[type, Callable[[int], dict[str, object]]] = {
        Timer: lambda n: {**add, "key": str(n), "timer": "later", "due_at": later, "attempts": 0},
        DeadLetter: lambda n: {**job, "key": str(n), "attempts": 10, "resend": {}, "created_at": now},
        Letter: lambda n: {**add, "key": "blocked", "sent_at": now, "retry_at": None if n else later},
        OutboxJob: lambda n: {**job, **held_up, "key": "blocked", "idempotency_key": uuid4()},
    }
    try:
        for model, values in rows.items():
            model.objects.bulk_create((model(**where, **values(n)) for n in range(_CROWD)), batch_size=5000)
        yield
        require([model.objects.filter(**where).count() for model in rows], [_CROWD] * len(rows), "the crowd")
    finally:
        for model in rows:
            model.objects.filter(**where).delete()
            connection.cursor().execute(f"vacuum {model._meta.db_table}")


def _crowded(measure: Callable[[], float]) -> float:
    with _crowd():
        return measure()


for _measure in commands.command, commands.deadlines, actors.outbox_drain, actors.ask_100_keys, actors.mailbox_drain:
    cases[f"{_measure.__name__}_crowded"] = Case(f"{_measure.__name__}_crowded", partial(_crowded, _measure))
