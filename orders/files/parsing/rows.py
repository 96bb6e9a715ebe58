"""One row of a file. It reads its cells as values, or says which cell is wrong and why."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, get_args

from orders import money
from orders.files.parsing import dates, numbers
from orders.files.parsing.cells import plain
from orders.files.parsing.layout import Table
from orders.files.parsing.notation import Notation
from orders.files.parsing.sources import Cell
from orders.files.results import RowError
from orders.values import MOST_UNITS, Key, Name, Short

T = TypeVar("T")

_FLAGS = dict.fromkeys(["true", "yes", "y", "1"], True) | dict.fromkeys(["false", "no", "n", "0"], False)


def rule_of(hint: Any) -> Callable[[str], str]:
    """Holds a file's text to what the same field of a message must be."""
    meta = getattr(hint, "__metadata__", get_args(Name)[1:])[0]
    fits = re.compile(meta.pattern).match

    def check(text: str) -> str:
        if len(text) > meta.max_length:
            raise ValueError(f"It is longer than {meta.max_length:,} characters.")
        if not fits(text):
            raise ValueError(meta.extra["must"])
        return text

    return check


KEY, SHORT, NAME = map(rule_of, (Key, Short, Name))


def currency_code(text: str) -> str:
    if text.upper() not in money.currencies():
        raise ValueError("It is not an ISO 4217 currency code, such as EUR.")
    return text.upper()


def quoted(cell: Cell) -> str:
    text = plain(cell)
    return repr(text if len(text) <= 60 else text[:60] + "…")


@dataclass(slots=True)
class Row:
    number: int
    #: By field, without the empty ones.
    cells: dict[str, Cell]
    #: Why the row cannot be trusted as a whole.
    fault: str
    table: Table
    notation: Notation

    def check(self, *required: str) -> None:
        if self.fault:
            raise RowError(self.number, self.fault)
        for field in required:
            if field not in self.cells:
                raise RowError(self.number, f"{self.table.heading(field)} is empty.")

    def wrong(self, field: str, why: object) -> RowError:
        return RowError(self.number, f"{self.table.heading(field)} {quoted(self.cells.get(field, ''))}: {why}")

    def read(self, field: str, parse: Callable[..., T], *arguments: Any) -> T | None:
        if (cell := self.cells.get(field)) is None:
            return None
        try:
            return parse(cell, *arguments)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise self.wrong(field, error) from None

    def text(self, field: str, rule: Callable[[str], str] = NAME) -> str:
        return self.read(field, rule) or ""

    def count(self, field: str, least: int = 0) -> int | None:
        count = self.read(field, numbers.whole_number, self.notation.decimal)
        if count is not None and not least <= count <= MOST_UNITS:
            raise self.wrong(field, f"It must be at least {least:,}." if count < least else "It is too large.")
        return count

    def money(self, field: str, currency: str, *, signed: bool = False) -> int | None:
        amount = self.read(field, numbers.parse_money, currency, self.notation.decimal)
        if amount and amount < 0 and not signed:
            raise self.wrong(field, "It must not be negative.")
        return amount

    def rate(self, field: str) -> str | None:
        return self.read(field, numbers.parse_rate)

    def time(self, field: str) -> datetime | None:
        return self.read(field, dates.parse_time, self.notation.zone, self.notation.dates)

    def flag(self, field: str, default: bool = False) -> bool:
        if field not in self.cells:
            return default
        if (flag := _FLAGS.get(self.text(field).lower())) is None:
            raise self.wrong(field, "It must be true or false.")
        return flag
