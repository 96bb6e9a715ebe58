"""Schema changes beside live traffic. Writes queue behind one that waits for its lock, so it must not wait long."""

import time
from collections.abc import Callable

from django.core.management import CommandError
from django.db import OperationalError, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from psycopg.errors import DeadlockDetected, LockNotAvailable

from actors.storage import column_sql
from actors.storage import rollout_sql as sql

#: Milliseconds to wait for a lock that commands queue behind, and for one that they do not.
_BRIEFLY, _PATIENTLY = 200, 3000
#: Seconds between two tries, in which the queue clears, and until the migration gives up.
_PAUSE, PERSISTENCE = 0.5, 60


def alone(editor: BaseDatabaseSchemaEditor, table: str, step: Callable[[], None]) -> None:
    """Take a step that needs the table to itself for a moment."""

    def locked() -> None:
        editor.execute(sql.LOCK_OUT_VACUUM.format(table=editor.quote_name(table)), None)
        editor.execute(sql.SET_LOCK_TIMEOUT.format(_BRIEFLY), None)
        step()

    persist(editor, table, locked)


def persist(editor: BaseDatabaseSchemaEditor, table: str, step: Callable[[], None]) -> None:
    """Take a step in a transaction of its own, and again if it could not have its locks."""

    def show(boundary: str) -> None:
        if editor.collect_sql:
            editor.execute(boundary)

    give_up_at = time.monotonic() + PERSISTENCE
    while time.monotonic() < give_up_at:
        try:
            with transaction.atomic(editor.connection.alias):
                show("begin")
                editor.execute(sql.SET_LOCK_TIMEOUT.format(_PATIENTLY), None)
                step()
                return show("commit")
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                raise
        time.sleep(_PAUSE)
    raise CommandError(
        f"A long transaction has kept {table} busy for {PERSISTENCE} seconds. "
        "The earlier rules are still in force. Run `migrate` again when it has ended."
    )


def lock(editor: BaseDatabaseSchemaEditor, tables: list[str]) -> None:
    """Have all of these tables to itself until the caller's transaction ends. Between tries it holds none of them."""
    quoted = ", ".join(map(editor.quote_name, tables))

    def take() -> None:
        editor.execute(sql.LOCK_OUT_VACUUM.format(table=quoted), None)
        editor.execute(sql.SET_LOCK_TIMEOUT.format(_BRIEFLY), None)
        editor.execute(column_sql.LOCK_TABLES.format(tables=quoted), None)
        editor.execute(column_sql.RESET_LOCK_TIMEOUT, None)

    persist(editor, tables[0], take)
