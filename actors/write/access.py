"""A handler's own SQL, which must find and leave the database as if each message had a transaction to itself.

Before a message's first query, all that the earlier messages decided is written, and a savepoint is set. If the
message then fails, the transaction goes back to that savepoint. A message that makes no query costs nothing here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from actors.storage import sql
from actors.storage.pipeline import Call, catch_up, run
from actors.write.slots import Holdings, Slots
from actors.write.unsaved import Mark


class Access:
    def __init__(self, slots: Slots) -> None:
        self._slots, self._db = slots, slots.db
        #: Where the outermost running message began. Nothing before that can be undone any more.
        self.settled: Mark | None = None
        #: How many savepoints there have been. A message that fails goes back to the first that was set during it.
        self.count = 0
        #: The innermost running message has one.
        self.covered = False
        self._written: Mark | None = None
        #: The savepoints that are not released, each with what the batch had locked when it was set.
        self._open: list[Holdings] = []
        self._plan: Callable[[Mark], list[Call]] = lambda mark: []

    @contextmanager
    def intercepting(self, plan: Callable[[Mark], list[Call]]) -> Iterator[None]:
        """`plan` gives the calls that write what was decided before a mark, starting with `release`."""
        db, connection = self._db, self._db.connection
        make_cursor = connection.cursor_factory

        def execute_wrapper(execute: Callable[..., object], *arguments: object) -> object:
            self.run([])
            return execute(*arguments)

        def cursor_factory(*arguments: object, **options: object) -> object:
            self.run([])
            return make_cursor(*arguments, **options)

        # Django's wrapper misses `copy` and `callproc`, and psycopg's factory misses the cursors of `iterator()`.
        self._plan, connection.cursor_factory = plan, cursor_factory
        db.execute_wrappers.append(execute_wrapper)
        try:
            yield
        finally:
            # The plan refers back to the batch, which would keep its rows in memory until the collector's next run.
            self._plan = lambda mark: []
            db.execute_wrappers.remove(execute_wrapper)
            connection.cursor_factory = make_cursor

    def run(self, calls: list[Call], *, reading: bool = False) -> list[Any]:
        """Run a handler's calls, in one round trip with what must precede them. Only `reading` needs no savepoint."""
        catch_up(self._db)
        first: list[Call] = []
        if self.settled is not None and self.settled is not self._written:
            first, self._written = self._plan(self.settled), self.settled
        if covering := not (reading or self.covered or self.settled is None):
            first.append(sql.savepoint("set", len(self._open))())
        if not first:
            return run(calls, self._db) if calls else []
        try:
            values = run([*first, *calls], self._db)
        except Exception:
            # The error may be about an earlier message's rows, so this one must not get past it by catching it.
            self._db.needs_rollback = True
            raise
        if covering:
            self._open.append(self._slots.holdings())
            self.count, self.covered = self.count + 1, True
        return values[len(first) :]

    def release(self) -> list[Call]:
        """To precede the batch's own writes. Savepoints that stayed would nest ever deeper, and slow each of those."""
        were_open, self._open = self._open, []
        return [sql.savepoint("release", 0)()] if were_open else []

    def roll_back(self, count: int) -> None:
        """Undo all SQL since there had been `count` savepoints."""
        number = len(self._open) - (self.count - count)
        self._db.needs_rollback = False
        run([sql.savepoint("roll back", number)()], self._db)
        del self._open[number + 1 :]
        self.count = count + 1
        # PostgreSQL has let go of the locks that were taken since, so those actors must be locked and loaded anew.
        self._slots.go_back_to(self._open[number])
