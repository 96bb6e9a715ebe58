"""A format's declaration, and the table that a file turns out to have in that format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from orders.files.parsing.cells import plain
from orders.files.parsing.cells import simplified as simplified
from orders.files.parsing.doubts import Doubts
from orders.files.parsing.sources import Cell, Grid
from orders.files.results import Options

#: What tracking files and payment files both call these columns, best first.
ORDER_HEADINGS = ["order reference", "order ref", "order number", "order no", "order", "order name", "order id"]
WAREHOUSE_HEADINGS = ["warehouse", "warehouse name", "warehouse code"]
TRACKING_HEADINGS = ["tracking number", "tracking no", "tracking", "tracking code", "tracking id", "waybill", "awb"]


class Holds(Enum):
    TEXT = auto()
    IDENTIFIER = auto()
    COUNT = auto()
    MONEY = auto()
    RATE = auto()
    TIME = auto()


@dataclass(frozen=True, eq=False)
class Layout:
    """One format. A loader lists those that it knows, and last the general one, which has no `known_by`."""

    fields: Mapping[str, Holds]
    #: Of each entry, one field must be there.
    required: Sequence[tuple[str, ...]]
    #: A field's headings, best first, if it has others than its name.
    headings: Mapping[str, Sequence[str]]
    #: Completes "Read as ...".
    name: str = "a plain table"
    #: A header that has all of these is of this format.
    known_by: Sequence[str] = ()
    #: The decimal mark of the program that writes this layout, known by this field.
    usual_mark: tuple[str, str] = ("", "")
    #: How that program writes 01/02/2024, if it does so in every country: dmy or mdy.
    usual_dates: str = ""
    #: Without these, the columns that no field reads are taken to be of no consequence.
    doubts: Doubts | None = None
    #: The fields of the columns that follow a heading, for a format that names those after the user's own things.
    following: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: The simplified words that a mapping may give a field in place of a column, for every row.
    constants: Mapping[str, Collection[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    layout: Layout
    grid: Grid
    options: Options
    #: The rows after this one are the table's. A file without a header has empty headings.
    header_row: int
    header: list[Cell]
    #: Each field's position, from 0.
    columns: dict[str, int]
    #: The fields that the mapping gives one value for the whole file.
    constants: dict[str, str]

    def heading(self, field: str) -> str:
        return self.heading_at(self.columns[field]) if field in self.columns else field

    def heading_at(self, at: int) -> str:
        return (plain(self.header[at]) if at < len(self.header) else "") or f"#{at + 1}"

    @property
    def missing(self) -> list[tuple[str, ...]]:
        return [fields for fields in self.layout.required if self.columns.keys().isdisjoint(fields)]
