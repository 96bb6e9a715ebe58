"""Brings together the rows that share a key, however far apart they are, without holding the file in memory."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter

import msgspec

from orders.files.parsing.sources import Cell

#: A row's number, cells and fault.
Stored = tuple[int, dict[str, Cell], str]

_CREATE = "create table runs (first_row integer primary key, key text, rows blob)"
_ADD = "insert into runs values (?, ?, ?)"
_INDEX = "create index runs_by_key on runs (key)"
_BY_KEY = """select runs.key, runs.rows from runs as opening cross join runs on runs.key = opening.key
             where opening.first_row = (select min(first_row) from runs where key = opening.key)
             order by opening.first_row, runs.first_row"""
_LONGEST_RUN = 1000
_decode = msgspec.msgpack.Decoder(list[Stored]).decode


class Spool:
    """A nameless temporary file, which SQLite sorts. Neighbouring rows with one key are stored as one run."""

    def __init__(self) -> None:
        # A streaming response may be read on by another thread.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute(_CREATE)

    def fill(self, rows: Iterator[tuple[str, Stored]]) -> None:
        def runs() -> Iterator[tuple[int, str, bytes]]:
            for key, neighbours in groupby(rows, itemgetter(0)):
                stored = map(itemgetter(1), neighbours)
                while run := list(islice(stored, _LONGEST_RUN)):
                    yield run[0][0], key, msgspec.msgpack.encode(run)

        self._db.executemany(_ADD, runs())
        self._db.execute(_INDEX)

    def groups(self) -> Iterator[Iterator[Stored]]:
        """In the order in which their keys first appear."""
        for _, runs in groupby(self._db.execute(_BY_KEY), itemgetter(0)):
            yield (row for _, run in runs for row in _decode(run))

    def close(self) -> None:
        self._db.close()
