"""The one reader behind every kind of file.

It goes through the whole file before it gives out a row. So a file that is broken or ambiguous
further down changes nothing, and an order's rows come out together wherever they stood.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from itertools import islice

from orders.files.parsing import cells
from orders.files.parsing.doubts import Hint
from orders.files.parsing.header import unread
from orders.files.parsing.layout import Holds, Table
from orders.files.parsing.notation import Survey
from orders.files.parsing.rows import Row, quoted
from orders.files.parsing.sources import Cell
from orders.files.parsing.spool import Spool, Stored
from orders.files.parsing.workbooks import UNCALCULATED
from orders.files.results import FileError, Options

#: Gives the key of the group that a row belongs to.
Grouping = Callable[[dict[str, Cell]], str]

_NO_FIELD = "No field reads such a column, so change those rows"
_SUM = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|(opening|closing) balance):?", re.IGNORECASE)
_CUT_AT_THOUSANDS = re.compile(r"\D{0,4}\d{1,3},\d{3}(\.\d\d)?")


def _is_cut(raw: list[Cell], amounts: list[int]) -> bool:
    """An unquoted 1,035.00 takes two cells. If the last column is empty, the row only seems to end in a separator."""
    return any(_CUT_AT_THOUSANDS.fullmatch(f"{raw[at]},{raw[at + 1]}") for at in amounts)


class Reader:
    def __init__(self, table: Table, spool: Spool, zone: tzinfo, options: Options, hints: Sequence[Hint] = ()) -> None:
        self.table, self._spool, self._zone, self._options = table, spool, zone, options
        self._survey, self._hints = Survey(options), hints
        self.count = 0
        #: The number of the last row, if that only sums up the others.
        self.sum_row = 0

    def take_in(self, key: Grouping, most_rows: int, on_reading: Callable[[int], object]) -> None:
        self._spool.fill((key(row[1]) or f"\n{row[0]}", row) for row in self._stored(most_rows, on_reading))
        layout = self.table.layout
        field, mark = layout.usual_mark
        self._notation = self._survey.notation(self._zone, mark * (field in self.table.columns), layout.usual_dates)

    def groups(self, most: int) -> Iterator[tuple[list[Row], int]]:
        """At most that many rows of each group, and how many it has."""
        for group in self._spool.groups():
            rows = [Row(*stored, self.table, self._notation) for stored in islice(group, most)]
            yield rows, len(rows) + sum(1 for _ in group)

    def digest(self, describe: Callable[[Row], object]) -> str:
        """The same for two files that say the same, however they were saved or sorted."""
        hashes = (hashlib.sha256(repr(describe(row)).encode()) for rows, _ in self.groups(self.count) for row in rows)
        return f"{sum(int(one.hexdigest(), 16) for one in hashes):x}"

    def _stored(self, most_rows: int, on_reading: Callable[[int], object]) -> Iterator[Stored]:
        table, survey, currency = self.table, self._survey, self._options.currency
        columns: dict[Holds, list[tuple[str, int, str]]] = {holds: [] for holds in Holds}
        for field, at in table.columns.items():
            columns[table.layout.fields[field]].append((field, at, table.heading(field)))
        texts = columns[Holds.TEXT] + columns[Holds.RATE]
        identifiers, times = columns[Holds.IDENTIFIER], columns[Holds.TIME]
        numbers = [(*column, holds == Holds.MONEY) for holds in (Holds.COUNT, Holds.MONEY) for column in columns[holds]]
        amounts = [at for _, at, _ in columns[Holds.MONEY]]
        width, plain = len(table.header), cells.plain
        for number, raw in self._undoubted(self._body()):
            self.count += 1
            if self.count > most_rows:
                raise FileError(f"The file has more than {most_rows:,} rows. Split it into several files.")
            if not self.count % 1000:
                on_reading(self.count)
            fault = ""
            if len(raw) < width:
                raw += [""] * (width - len(raw))
            elif len(raw) > width and not table.grid.sheet and (any(map(plain, raw[width:])) or _is_cut(raw, amounts)):
                fault = f"It has {len(raw)} cells and the header has {width}. Put quotes around text with a separator."
            if table.grid.sheet and UNCALCULATED in raw:
                self._check_calculated(number, raw)
            values: dict[str, Cell] = {field: text for field, at, _ in texts if raw[at] and (text := plain(raw[at]))}
            values.update(table.constants)
            for field, at, heading in identifiers:
                try:
                    text = cells.identifier(raw[at])
                except ValueError as error:
                    text, fault = plain(raw[at]), f"{heading} {quoted(raw[at])}: {error}"
                if text:
                    values[field] = text
            currency = str(values.get("currency", currency))
            for field, at, heading, is_money in numbers:
                if type(cell := raw[at]) is float:
                    values[field] = cell
                elif cell and (text := plain(cell)):
                    values[field] = text
                    if not fault and not text.isdigit():
                        survey.number(number, heading, text, currency if is_money else "")
            for field, at, heading in times:
                if text := plain(raw[at]):
                    values[field] = text
                    if not fault:
                        survey.date(number, heading, text)
            yield number, values, fault

    def _check_calculated(self, number: int, raw: list[Cell]) -> None:
        for at in self.table.columns.values():
            if raw[at] == UNCALCULATED:
                raise FileError(
                    f"Row {number} has a formula with no saved value under {self.table.heading_at(at)!r}. "
                    "Open the workbook in a spreadsheet, and save it."
                )

    def _undoubted(self, rows: Iterator[tuple[int, list[Cell]]]) -> Iterator[tuple[int, list[Cell]]]:
        table, named = self.table, self._options.named
        if (doubts := table.layout.doubts) is None:
            yield from rows
            return
        doubts = replace(doubts, hints=[*doubts.hints, *self._hints])
        width, tests = 0, []
        for number, raw in rows:
            if len(raw) > width:
                width = len(raw)
                spare = unread(table, width)
                tests = [(at, *test) for at in spare for test in doubts.tests_for(table.heading_at(at), table.columns)]
            for at, field, is_telling in tests:
                if at < len(raw) and raw[at] and is_telling(raw[at]):
                    column = table.heading_at(at)
                    fix = f"Have it read, as with {named('map', f'{field}={column}')}" if field else _NO_FIELD
                    raise FileError(
                        f"Row {number} has {quoted(raw[at])} in the column {column!r}, which is not read and may "
                        f"change what the row means. {fix}, or leave it out with {named('ignore', column)}."
                    )
            yield number, raw

    def _body(self) -> Iterator[tuple[int, list[Cell]]]:
        """Without empty rows, repeats of the header, or a sum at the foot."""
        table = self.table
        held: tuple[int, list[Cell]] | None = None
        for number, raw in islice(enumerate(table.grid.rows(), 1), table.header_row, None):
            if raw != table.header and any(map(cells.plain, raw)):
                if held:
                    yield held
                held = number, raw
        if held and self.count and _SUM.fullmatch(next(filter(None, map(cells.plain, held[1])))):
            self.sum_row = held[0]
        elif held:
            yield held
