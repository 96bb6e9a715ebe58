"""The queue cases again, beside 100,000 each of future timers, dead jobs, and letters and jobs that are held up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from uuid import uuid4

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from actors.models import DeadLetter, Letter, OutboxJob, Timer
from benchmarks import actors, commands
from benchmarks.harness import Case, cases, require
from benchmarks.workload.models import Add, Nothing, Tally

_CROWD = 100_000


def _copy(row: Model, **varied: str) -> None:
    """Stores the row and copies of it. `varied` has the SQL of the columns that differ."""
    row.save(force_insert=True)
    columns = [field.column for field in row._meta.concrete_fields if field.column != "id"]
    table, values = row._meta.db_table, ", ".join(varied.get(column, column) for column in columns)
    connection.cursor().execute(
        f"insert into {table} ({', '.join(columns)}) "
        f"select {values} from {table}, generate_series(2, %s) n where tenant = %s",
        [_CROWD, row.tenant],
    )


@contextmanager
def _crowd() -> Iterator[None]:
    """It has the actor type and the destination of the work that is measured. All the letters are for one key."""
    now = timezone.now()
    later, where = now + timedelta(days=1), {"actor": Tally.actor_type.name, "tenant": uuid4().hex, "key": "1"}
    add, job = {"name": Add.stored_name, "body": {"amount": 1}}, {"name": Nothing.stored_name, "body": {}}
    held_up = {"version": 1, "destination": Nothing().destination, "stream": 1, "run_at": later, "lease": 60}
    tables = [model.objects.filter(tenant=where["tenant"]) for model in (Timer, DeadLetter, Letter, OutboxJob)]
    try:
        _copy(Timer(**where, **add, timer="later", due_at=later, attempts=0), key="n::text")
        _copy(DeadLetter(**where, **job, attempts=10, resend={}, created_at=now), key="n::text")
        _copy(Letter(**where, **add, sent_at=now, retry_at=later), retry_at="null")
        _copy(OutboxJob(**where, **job, **held_up, idempotency_key=uuid4()))
        yield
        require([rows.count() for rows in tables], [_CROWD] * len(tables), "the crowd")
    finally:
        for rows in tables:
            rows.delete()
            connection.cursor().execute(f"vacuum {rows.model._meta.db_table}")


def _crowded(measure: Callable[[], float]) -> float:
    with _crowd():
        return measure()


for _measure in commands.command, commands.deadlines, actors.outbox_drain, actors.ask_100_keys, actors.mailbox_drain:
    cases[f"{_measure.__name__}_crowded"] = Case(f"{_measure.__name__}_crowded", partial(_crowded, _measure))
