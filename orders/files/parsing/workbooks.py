"""The cells of an XLSX sheet, as its reader sees them on the screen."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from itertools import islice
from typing import Any

#: Stands for a formula that no spreadsheet has worked out. No cell can hold this, as XML has no NUL.
UNCALCULATED = "\0formula"
#: A format that shows 0.19 as 19%. A sign that is in quotes or escaped is only a label.
_PERCENT = re.compile(r'(?:"[^"]*"|[\\_].|[^"\\_%])*%')


def rows_of(sheet: Any, with_formulas: Callable[[], Any], *, zeros_are_stale: bool) -> Iterator[list[str | float]]:
    """`sheet` has the saved values. The same sheet with formulas is read beside it, once a cell needs that."""
    formulas: Iterator[Any] | None = None
    for number, row in enumerate(_whole(sheet)):
        values = [_value(cell) for cell in row]
        suspects = [at for at, cell in enumerate(row) if _may_lack_value(cell, zeros_are_stale)]
        if suspects and formulas is None:
            formulas = islice(_whole(with_formulas()), number, None)
        written = () if formulas is None else next(formulas)
        for at in suspects:
            if written[at].data_type == "f":
                values[at] = UNCALCULATED
        yield values


def _whole(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    yield from sheet.iter_rows()


def _may_lack_value(cell: Any, zeros_are_stale: bool) -> bool:
    """A formula whose result is empty text has the type of text. A cell that is not in the file has no row."""
    is_blank = cell.value is None or (zeros_are_stale and cell.value == 0)
    return is_blank and cell.data_type == "n" and hasattr(cell, "row")


def _value(cell: Any) -> str | float:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, date):
        return value.isoformat()
    if type(value) in (int, float) and "%" in cell.number_format and _PERCENT.match(cell.number_format):
        return f"{value * 100:.10g}%"
    if type(value) is int and not (shown := cell.number_format).strip("0"):
        return str(value).zfill(len(shown)) if value < 10**15 else float(value)  # A format such as 00000.
    return float(value) if type(value) in (int, float) else str(value)
