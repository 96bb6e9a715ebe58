"""Runs named statements on Django's connection: prepared once, and many to a round trip.

Every statement takes and gives JSON, so nothing needs psycopg's adapters. Its cursors cost five times
as much as its `pq` layer for such a pipeline, which is most of a command's time.
"""

import itertools
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import psycopg
from django.db import DEFAULT_DB_ALIAS, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils.functional import Promise
from psycopg import generators
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGconn, PGresult
from psycopg.waiting import Wait


def _plain_text(value: object) -> str:
    """Django's safe and lazy strings, which a model field takes and msgspec does not."""
    if not isinstance(value, str | Promise):
        raise TypeError(f"A value of type {type(value).__name__} cannot be stored.")
    return str.__str__(str(value))


_encode = msgspec.json.Encoder(enc_hook=_plain_text).encode
#: For each connection, the name under which it has prepared each statement's SQL. No name is used twice.
#: One that goes through a pooler has None.
_prepared: WeakKeyDictionary[psycopg.Connection[object], dict[bytes, bytes] | None] = WeakKeyDictionary()
_numbers = itertools.count()


class Statement:
    """SQL that gives at most one value, as JSON that decodes to `result`.

    A str argument is passed as it is, None as NULL, and anything else as JSON.
    """

    def __init__(self, name: str, sql: str, result: object = None) -> None:
        self.name = name
        self.sql = f"/* {name} */ {sql}".encode()
        self.decode = msgspec.json.Decoder(result).decode if result else None

    def __call__(self, *arguments: object) -> "Call":
        return self, [a.encode() if isinstance(a, str) else None if a is None else _encode(a) for a in arguments]


#: A statement with its encoded arguments.
Call = tuple[Statement, list[bytes | None]]
BEGIN = Statement("begin", "begin isolation level read committed")
_BACKEND = Statement("backend", "select pg_backend_pid()")
_LOST = "The connection to the database was lost."
#: For each connection, the calls that `send_ahead` has started and whose results are still on the wire.
_ahead: dict[BaseDatabaseWrapper, Sequence[Call]] = {}


def run(calls: Sequence[Call], db: BaseDatabaseWrapper | None = None, *, retry: bool = False) -> list[Any]:
    """Give each call's value. Outside a transaction, the calls together make one.

    With `retry`, calls that are safe to repeat get a second try if the connection turns out to be dead.
    """
    db = db or connections[DEFAULT_DB_ALIAS]
    if retry and db.connection is not None:
        try:
            return run(calls, db)
        except OperationalError:
            if db.connection is not None:
                raise
    if db.connection is None:
        db.ensure_connection()
    db.validate_no_broken_transaction()
    catch_up(db)
    with _connection_of(db) as connection:
        idle = connection.pgconn.transaction_status == TransactionStatus.IDLE
        # psycopg begins the caller's transaction only with its own first statement, which has not come yet.
        begins = idle and not db.autocommit and calls and calls[0][0] is not BEGIN
        opening = [_begin(connection.isolation_level)()] if begins else []
        _send(connection, calls := [*opening, *calls])
        return _receive(connection, calls)[len(opening) :]


@cache
def _begin(level: psycopg.IsolationLevel | None) -> Statement:
    return Statement("begin", f"begin isolation level {level.name.replace('_', ' ')}" if level else "begin")


def send_ahead(calls: Sequence[Call], db: BaseDatabaseWrapper) -> None:
    """In an open transaction, start calls and go on meanwhile. `catch_up` must precede any other use of `db`."""
    catch_up(db)
    db.validate_no_broken_transaction()
    with _connection_of(db) as connection:
        _send(connection, calls)
    _ahead[db] = calls


def catch_up(db: BaseDatabaseWrapper) -> None:
    """Wait for the calls that were sent ahead. If one failed, the block cannot commit, whoever catches the error."""
    if calls := _ahead.pop(db, None):
        # The mark is set first and taken back afterwards, so that it stays if `_receive` raises.
        marked, db.needs_rollback = db.needs_rollback, True
        with _connection_of(db) as connection:
            _receive(connection, calls)
        db.needs_rollback = marked


@contextmanager
def _connection_of(db: BaseDatabaseWrapper) -> Iterator[psycopg.Connection[object]]:
    connection: psycopg.Connection[object] = db.connection
    with db.wrap_database_errors:
        try:
            yield connection
        except BaseException:
            # An interrupted pipeline leaves answers on the wire, so the connection is of no more use.
            if connection.closed or connection.pgconn.pipeline_status:
                connection.close()  # Or Django's pool would lend it out again.
                db.close()
            raise


def is_pooled(connection: psycopg.Connection[object]) -> bool:
    """True if the next transaction may get another session. A pooler gives itself away by a made-up process id."""
    pgconn = connection.pgconn
    result = pgconn.exec_(_BACKEND.sql)
    if pgconn.status != ConnStatus.OK:
        raise psycopg.OperationalError(_LOST)
    if result.status == ExecStatus.FATAL_ERROR:
        raise _error(connection, _BACKEND, result)
    return result.get_value(0, 0) != b"%d" % pgconn.backend_pid


def _prepare(connection: psycopg.Connection[object], calls: Sequence[Call]) -> dict[bytes, bytes] | None:
    """Behind a pooler nothing is prepared, since there a name could mean another process's statement."""
    if connection not in _prepared:
        _prepared[connection] = None if is_pooled(connection) else {}
    if (prepared := _prepared[connection]) is None:
        return None
    for statement, _ in calls:
        if statement.sql not in prepared:
            name = b"actors_%d" % next(_numbers)
            result = connection.pgconn.prepare(name, statement.sql)
            if result.status == ExecStatus.FATAL_ERROR and connection.pgconn.status == ConnStatus.OK:
                raise _error(connection, statement, result)
            prepared[statement.sql] = name
    return prepared


def _send(connection: psycopg.Connection[object], calls: Sequence[Call]) -> None:
    pgconn, prepared = connection.pgconn, _prepare(connection, calls)
    pgconn.enter_pipeline_mode()
    for statement, arguments in calls:
        if prepared is None:
            pgconn.send_query_params(statement.sql, arguments)
        else:
            pgconn.send_query_prepared(prepared[statement.sql], arguments)
    pgconn.pipeline_sync()
    if pgconn.flush():
        connection.wait(generators.send(pgconn))


def _receive(connection: psycopg.Connection[object], calls: Sequence[Call]) -> list[Any]:
    results = connection.wait(_collect(connection.pgconn, len(calls)))
    connection.pgconn.exit_pipeline_mode()
    values = []
    for (statement, _), result in zip(calls, results, strict=True):
        if result.status == ExecStatus.FATAL_ERROR:
            raise _error(connection, statement, result)
        value = result.get_value(0, 0) if statement.decode and result.ntuples else None
        values.append(statement.decode(value) if value and statement.decode else None)
    return values


def _collect(pgconn: PGconn, count: int) -> Generator[Wait, int, list[PGresult]]:
    results = []
    # Each statement gives a result and then None, and one more result ends the pipeline.
    for _ in range(2 * count + 1):
        while pgconn.is_busy():
            if (yield Wait.R):
                pgconn.consume_input()
        if (result := pgconn.get_result()) is not None:
            results.append(result)
    if len(results) <= count or results[-1].status != ExecStatus.PIPELINE_SYNC:
        raise psycopg.OperationalError(_LOST)
    return results[:count]


def _error(connection: psycopg.Connection[object], statement: Statement, result: PGresult) -> psycopg.Error:
    error = psycopg.errors.error_from_result(result)
    if isinstance(error, psycopg.errors.InvalidSqlStatementName):  # someone ran DEALLOCATE ALL
        _prepared.pop(connection, None)
    error.add_note(statement.name)
    return error


def in_transaction(db: BaseDatabaseWrapper | None = None) -> bool:
    db = db or connections[DEFAULT_DB_ALIAS]
    return db.in_atomic_block or not (db.autocommit or db.connection is None)


def is_aborted(db: BaseDatabaseWrapper) -> bool:
    """A statement of the open transaction has failed. PostgreSQL would answer a COMMIT by rolling back, in silence."""
    return db.connection is not None and db.connection.pgconn.transaction_status == TransactionStatus.INERROR


def failed_in(error: Exception, statement: Statement) -> bool:
    return statement.name in getattr(error.__cause__, "__notes__", ())
