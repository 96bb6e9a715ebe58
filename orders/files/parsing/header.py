"""Finds a file's header, the format that it belongs to, and which of its columns holds which field."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from orders.files.parsing.cells import plain, simplified
from orders.files.parsing.layout import Holds, Layout, Table
from orders.files.parsing.sources import BrokenText, Cell, Grid
from orders.files.results import FileError, Options

_HEADER_WITHIN = 50
_POSITION = re.compile(r"\s*#?([1-9]\d{0,3})\s*", re.ASCII)


def find_table(grids: list[Grid], layouts: Sequence[Layout], options: Options) -> Table:
    """The header is the first row that has every column needed, which also tells the separator."""
    fitting = [layout for layout in layouts if options.columns.keys() <= layout.fields.keys()]
    found: list[Table] = []
    near: list[Table] = []
    broken: list[BrokenText] = []
    for grid in grids:
        try:
            for table in _candidates(grid, fitting, options):
                if not table.missing and not _absent(table):
                    found.append(table)
                    break
                near.append(table)
        except BrokenText as error:
            broken.append(error)
    if len(found) > 1 and found[0].grid.sheet:
        sheets = ", ".join(repr(table.grid.sheet) for table in found)
        raise FileError(f"Several sheets could be meant: {sheets}. Choose one with {options.named('sheet')}.")
    if found:
        # Positions alone can fit several separators. In a tie the comma loses, since cells often have one.
        return _unambiguous(_without_false_header(max(reversed(found), key=lambda table: len(table.header))))
    if not near:
        if unknown := [field for field in options.columns if field not in layouts[-1].fields]:
            raise FileError(f"There is no field {unknown[0]!r}. The fields are {', '.join(layouts[-1].fields)}.")
        raise broken[0] if broken else FileError("The file is empty.")
    raise _no_header(max(near, key=lambda table: (len(table.columns), sum(map(bool, table.header)))))


def unread(table: Table, width: int) -> list[int]:
    """The positions that no field reads, and that the mapping does not leave out on purpose."""
    options, headings = table.options, table.layout.headings
    dropped = [name for field, to in options.columns.items() if not to for name in headings.get(field, [field])]
    names = _names(table.header)
    left_out = {_name(name) for name in (*options.ignore, *dropped)} - {""}
    known = {*table.columns.values(), *(_position(name, names) for name in options.ignore)}
    known |= {at for at, name in enumerate(names) if name in left_out}
    return [at for at in range(width) if at not in known]


def _name(heading: Cell) -> str:
    """Punctuation does not matter, but "Tax %" holds something else than "Tax"."""
    return simplified(plain(heading).replace("%", "rate"))


def _names(header: list[Cell]) -> list[str]:
    return [_name(cell) for cell in header]


def _candidates(grid: Grid, layouts: Sequence[Layout], options: Options) -> Iterator[Table]:
    for number, header in enumerate(islice(grid.rows(), _HEADER_WITHIN), 1):
        if not any(names := _names(header)):
            continue
        # Only the first that fits, so that a known format that lacks a column is not read as a plain table.
        fitting = (layout for layout in layouts if set(map(_name, layout.known_by)) <= set(names))
        if layout := next(fitting, None):
            columns = _columns(names, layout, options)
            constants = {
                field: word.strip()
                for field, word in options.columns.items()
                if field not in columns and simplified(word) in layout.constants.get(field, ())
            }
            yield Table(layout, grid, options, number, header, columns, constants)


def _position(column: str, names: list[str]) -> int | None:
    """Of a column that is given by its heading, or as #3 or 3."""
    numbered, name = _POSITION.fullmatch(column), _name(column)
    if name and name in names and not (numbered and "#" in column):
        return names.index(name)
    return int(numbered[1]) - 1 if numbered else None


def _columns(names: list[str], layout: Layout, options: Options) -> dict[str, int]:
    mapped = {field: _position(column, names) for field, column in options.columns.items()}
    taken = {*mapped.values(), *(_position(column, names) for column in options.ignore)}
    free = {name: at for at, name in reversed(list(enumerate(names))) if name and at not in taken}
    columns = {}
    for field in layout.fields:
        usual = (free[name] for name in map(_name, layout.headings.get(field, [field])) if name in free)
        at = mapped[field] if field in mapped else next(usual, None)
        if at is not None and at < len(names):
            columns[field] = at
    for heading, fields in layout.following.items():
        last = free.get(_name(heading), len(names))
        columns.update(zip(fields, sorted(at for at in free.values() if at > last), strict=False))
    return columns


def _absent(table: Table) -> list[str]:
    found = table.columns.keys() | table.constants.keys()
    return [column for field, column in table.options.columns.items() if column and field not in found]


def _by_position(table: Table, field: str) -> bool:
    return bool(_POSITION.fullmatch(table.options.columns.get(field, "")))


def _without_false_header(table: Table) -> Table:
    """With positions the file may have no header. Its first row is then data, which shows by its digits."""
    required = [field for fields in table.layout.required for field in fields if field in table.columns]
    if not all(_by_position(table, field) for field in required):
        return table
    columns = {field: at for field, at in table.columns.items() if _by_position(table, field)}
    figures = [plain(table.header[at]) for field, at in columns.items() if table.layout.fields[field] != Holds.TEXT]
    if not any(char.isdigit() for cell in figures for char in cell):
        return table
    return replace(table, header_row=table.header_row - 1, header=[""] * len(table.header), columns=columns)


def _unambiguous(table: Table) -> Table:
    names, options = _names(table.header), table.options
    spare = [names[at] for at in unread(table, len(names))]
    for field, at in table.columns.items():
        if names[at] in spare and not _by_position(table, field):
            fix = f"Rename one, or choose by position with {options.named('map', f'{field}=#{at + 1}')}."
            raise FileError(f"Row {table.header_row} has two columns called {table.heading(field)!r}. {fix}")
    return table


def _no_header(best: Table) -> FileError:
    seen = f"Row {best.header_row} has " + ", ".join(repr(plain(cell)[:40]) for cell in best.header[:80] if cell)
    if absent := _absent(best):
        return FileError(f"The file has no column {', '.join(map(repr, absent))}. {seen}.")
    layout, fix = best.layout, best.options.named("map", f"{best.missing[0][0]}=COLUMN")
    if layout.known_by:
        missing = ", ".join(repr(layout.headings.get(fields[0], fields)[0]) for fields in best.missing)
        advice = f"Export it with all columns, or name the column with {fix}."
        return FileError(f"The file looks like {layout.name}, but has no column {missing}. {seen}. {advice}")
    missing = ", ".join(" or ".join(fields) for fields in best.missing)
    return FileError(f"The file has no column for {missing}. {seen}. Name it with {fix}.")
