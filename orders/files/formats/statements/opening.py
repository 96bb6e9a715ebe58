"""Tells what kind of payment file this is, and presents it as a table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

from orders import money
from orders.files.formats.statements import camt, ofx, swift
from orders.files.formats.statements.entries import Entry, joined, unwrapped
from orders.files.formats.statements.layouts import FIELDS, LAYOUTS, StatementLayout
from orders.files.parsing.cells import plain, simplified
from orders.files.parsing.header import find_table, unread
from orders.files.parsing.layout import Holds, Table
from orders.files.parsing.sources import Cell, Grid
from orders.files.results import FileError, Options

_ENTRY = StatementLayout(FIELDS | {"related": Holds.IDENTIFIER}, [], {})
_DOCUMENTS: list[tuple[str, StatementLayout, Callable[[IO[bytes], Options], Iterator[Entry]]]] = [
    (r"\A\W*(?:OFXHEADER|<.*<OFX>|OFX>)", replace(_ENTRY, name="an OFX statement"), ofx.entries),
    (r"\A\s*<.*[<:]BkToCstmr", replace(_ENTRY, name="a CAMT statement"), camt.entries),
    (r"(?:^|@@|\{4:):20:.*(?:^|@@):25:", replace(_ENTRY, name="an MT940 statement", ids="loose"), swift.entries),
]
_NUMBERED = re.compile(r"(\D+)\d\d?")
_NO_CREDIT = re.compile(r"\D*[-(\u2212]\D*\d.*|.*\d-|")


def table_of(stream: IO[bytes], grids: list[Grid], options: Options) -> Table:
    if not grids[0].sheet:
        stream.seek(0)
        # Whatever the encoding, the marks that tell the format are ASCII.
        start = re.sub(rb"[^\x01-\x7f]", b"", stream.read(8192)).decode().replace("\r", "\n")
        for mark, layout, entries in _DOCUMENTS:
            if re.search(mark, start, re.DOTALL | re.MULTILINE | re.IGNORECASE):
                return _of_entries(stream, layout, entries, options)
        if start.lstrip().startswith("<"):
            raise FileError("This is XML or HTML, but neither a CAMT nor an OFX statement.")
    return _with_whole_text(_with_plain_debits(_with_currency_above(find_table(grids, LAYOUTS, options))))


def _of_entries(
    stream: IO[bytes],
    layout: StatementLayout,
    entries: Callable[[IO[bytes], Options], Iterator[Entry]],
    options: Options,
) -> Table:
    def rows() -> Iterator[list[Cell]]:
        stream.seek(0)
        return map(list, entries(stream, options))

    columns = {field: at for at, field in enumerate(Entry._fields)}
    return Table(layout, Grid(rows), options, 0, list(Entry._fields), columns, {})


def _rewritten(table: Table, rewrite: Callable[[list[Cell]], None]) -> Grid:
    def rows() -> Iterator[list[Cell]]:
        for row in table.grid.rows():
            if row != table.header:
                row += [""] * (len(table.header) - len(row))
                rewrite(row)
            yield row

    return Grid(rows, table.grid.sheet)


def _with_currency_above(table: Table) -> Table:
    """Some banks name the account's currency only once, in a line above the header."""
    if "currency" not in table.columns and "currency" not in table.options.columns:
        labels = set(map(simplified, table.layout.headings.get("currency", ())))
        for row in islice(table.grid.rows(), table.header_row):
            *label, code = re.findall(r"\w+", " ".join(map(plain, row))[:100]) or [""]
            if simplified("".join(label)) in labels and code in money.currencies():
                return replace(table, constants=table.constants | {"currency": code})
    return table


def _with_plain_debits(table: Table) -> Table:
    """A row that is a debit by its amount is skipped anyway, so its unread cells need not stop the file."""
    amount, spare = table.columns["amount"], unread(table, len(table.header))

    def clear(row: list[Cell]) -> None:
        if _NO_CREDIT.fullmatch(plain(row[amount])[:100]):
            for at in spare:
                if at not in texts and row[at] and any(is_telling(row[at]) for _, is_telling in tests[at]):
                    row[at] = ""

    if (doubts := table.layout.doubts) is None:
        return table
    texts = _further_texts(table)
    tests = {at: list(doubts.tests_for(table.heading_at(at), table.columns)) for at in spare}
    return replace(table, grid=_rewritten(table, clear))


def _further_texts(table: Table) -> list[int]:
    """The columns that go on where `purpose` ends, such as VWZ2 to VWZ14, or a memo beside a description."""
    if (first := table.columns.get("purpose")) is None:
        return []
    # A column that a mapping names for the text stands alone, but for its numbered sequels.
    usual = () if "purpose" in table.options.columns else table.layout.headings["purpose"]
    names = {simplified(heading) for heading in usual}
    stem = _stem(table.header[first])
    spare = unread(table, len(table.header))
    return [at for at in spare if simplified(table.header[at]) in names or (stem and _stem(table.header[at]) == stem)]


def _stem(heading: Cell) -> str:
    return numbered[1] if (numbered := _NUMBERED.fullmatch(name := simplified(heading))) else name


def _with_whole_text(table: Table) -> Table:
    """Gathers the text under the field `text`, in the first of its further columns."""
    if not (further := _further_texts(table)):
        return table
    first = table.columns["purpose"]
    lines = [first, *(at for at in further if _stem(table.header[at]) == _stem(table.header[first]))]

    def gather(row: list[Cell]) -> None:
        purpose = unwrapped(row[at] if isinstance(row[at], str) else plain(row[at]) for at in lines)  # type: ignore[misc]
        text = joined([plain(purpose), *(plain(row[at]) for at in further if at not in lines)])
        for at in further:
            row[at] = ""
        row[further[0]] = text

    layout = replace(table.layout, fields={**table.layout.fields, "text": Holds.TEXT})
    return replace(table, layout=layout, grid=_rewritten(table, gather), columns=table.columns | {"text": further[0]})
