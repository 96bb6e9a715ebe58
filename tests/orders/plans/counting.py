"""Counts the rows that each step of an order's life reads. `make hosts ARGS=suites` runs it on PostgreSQL 15."""

from django.db import transaction

from actors import Command, execute
from actors.models import OutboxJob
from actors.testing import drain
from tests.actors.cast import sql
from tests.config.installation import wait_for

GROWTH = 400
_OURS = "select {} from pg_class where relname ~ '^(actors|orders)_' and relkind in ({})"


def all_tables():
    return ", ".join(name for (name,) in sql(_OURS.format("relname", "'r'")))


def to_each(model, make, targets):
    for outcome in execute([Command(model, make(target["key"]), **target) for target in targets]):
        outcome.check()


def empty_the_queues():
    """An index forgets a deleted row when it is next read, once no transaction on the server is older than the delete.

    Tests that run beside this one may share the server, and their transactions would make every step count those rows.
    """
    drain(jobs=False)
    OutboxJob.objects.all().delete()
    [(now,)] = sql("select pg_current_xact_id()::text")
    wait_for(lambda: sql("select pg_snapshot_xmin(pg_current_snapshot()) > %s::xid8", now) == [(True,)])
    drain()


def ok(answer):
    assert answer.status_code in (200, 201), answer.content
    return answer.json()


@transaction.atomic
def scans(steps):
    """For each step, the tables and indexes of which it has read a good part."""
    counting, found = _OURS.format("relname, pg_stat_get_xact_tuples_returned(oid)", "'r', 'i'"), []
    before = dict(sql(counting))
    for step in steps:
        after = dict(sql(counting))
        found += [(step, name, read) for name in after if (read := after[name] - before[name]) >= GROWTH * 0.8]
        before = after
    return found
