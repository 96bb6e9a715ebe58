"""Finds a file's header, and which of its columns holds which field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from orders.files.parsing.cells import plain
from orders.files.parsing.sources import BrokenText, Cell, Grid
from orders.files.results import FileError
from orders.text import fold

#: What tracking files and payment files both call these columns, best first.
ORDER_HEADINGS = ["order reference", "order ref", "order number", "order no", "order", "order name", "order id"]
TRACKING_HEADINGS = ["tracking number", "tracking no", "tracking", "tracking code", "tracking id", "waybill", "awb"]

_HEADER_WITHIN = 50


class Holds(Enum):
    TEXT = auto()
    IDENTIFIER = auto()
    COUNT = auto()
    MONEY = auto()
    RATE = auto()
    TIME = auto()


@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of table."""

    fields: Mapping[str, Holds]
    #: Of each entry, one field must be there.
    required: Sequence[tuple[str, ...]]
    #: A field's headings, best first, if it has others than its name.
    headings: Mapping[str, Sequence[str]]
    #: The decimal mark of the program that writes this layout, known by this field.
    usual_mark: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Table:
    layout: Layout
    grid: Grid
    header_row: int
    header: list[Cell]
    #: Each field's position.
    columns: dict[str, int]

    def heading(self, field: str) -> str:
        return plain(self.header[self.columns[field]]) if field in self.columns else field

    @property
    def missing(self) -> list[tuple[str, ...]]:
        return [fields for fields in self.layout.required if self.columns.keys().isdisjoint(fields)]


@lru_cache(256)
def simplified(heading: Cell) -> str:
    return re.sub(r"[\W_]", "", fold(plain(heading)[:200]))


def find_table(grids: list[Grid], layouts: Sequence[Layout], mapped: Mapping[str, str]) -> Table:
    """The header is the first row that has every column needed, which also tells the separator."""
    if unknown := [field for field in mapped if not any(field in layout.fields for layout in layouts)]:
        raise FileError(f"There is no field {unknown[0]!r}. The fields are {', '.join(layouts[-1].fields)}.")
    found: list[Table] = []
    near: list[Table] = []
    broken: list[BrokenText] = []
    for grid in grids:
        try:
            for table in _candidates(grid, layouts, mapped):
                if not table.missing and not _absent(table, mapped):
                    found.append(table)
                    break
                near.append(table)
        except BrokenText as error:
            broken.append(error)
    if len(found) > 1 and found[0].grid.sheet:
        sheets = ", ".join(repr(table.grid.sheet) for table in found)
        raise FileError(f"Several sheets could be meant: {sheets}. Choose one with --sheet.")
    if found:
        return _unambiguous(found[0])
    if not near:
        raise broken[0] if broken else FileError("The file is empty.")
    raise _no_header(max(near, key=lambda table: (len(table.columns), sum(map(bool, table.header)))), mapped)


def _candidates(grid: Grid, layouts: Sequence[Layout], mapped: Mapping[str, str]) -> Iterator[Table]:
    for number, header in enumerate(islice(grid.rows(), _HEADER_WITHIN), 1):
        names = [simplified(cell) for cell in header]
        if any(names):
            yield from (Table(layout, grid, number, header, _columns(names, layout, mapped)) for layout in layouts)


def _columns(names: list[str], layout: Layout, mapped: Mapping[str, str]) -> dict[str, int]:
    taken = {simplified(heading) for heading in mapped.values()}
    columns = {}
    for field in layout.fields:
        if field in mapped:
            wanted = [simplified(mapped[field])]
        else:
            wanted = [name for name in map(simplified, layout.headings.get(field, [field])) if name not in taken]
        if name := next((name for name in wanted if name in names), ""):
            columns[field] = names.index(name)
    return columns


def _absent(table: Table, mapped: Mapping[str, str]) -> list[str]:
    return [heading for field, heading in mapped.items() if heading and field not in table.columns]


def _unambiguous(table: Table) -> Table:
    names = [simplified(cell) for cell in table.header]
    for field, at in table.columns.items():
        if names.count(names[at]) > 1:
            raise FileError(f"Row {table.header_row} has two columns called {table.heading(field)!r}. Rename one.")
    return table


def _no_header(best: Table, mapped: Mapping[str, str]) -> FileError:
    seen = f"Row {best.header_row} has " + ", ".join(repr(plain(cell)[:40]) for cell in best.header[:80] if cell)
    if absent := _absent(best, mapped):
        return FileError(f"The file has no column {', '.join(map(repr, absent))}. {seen}.")
    missing = ", ".join(" or ".join(fields) for fields in best.missing)
    return FileError(f"The file has no column for {missing}. {seen}. Name it with --map {best.missing[0][0]}=COLUMN.")
