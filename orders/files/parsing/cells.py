"""Keeps text from becoming a formula on the way out, and takes a spreadsheet's marks off on the way in."""

import re
from functools import lru_cache

from orders.files.parsing.sources import Cell
from orders.text import fold

# An apostrophe makes a spreadsheet take the cell as text. Before a letter it is part of a name: 't Hooft.
_SIGNS = "=+@\\-\uff1d\uff0b\uff20\uff0d"
_SHIELDED = re.compile(rf"'(?:[{_SIGNS}'#\d\s]|.*\s\Z)", re.DOTALL)
_AS_FORMULA = re.compile(r'="([^"]*)"')
_WHOLE_FLOAT = r"\d{3,}\.0"
_SPOILT = r"\d(?:[.,]\d+)?E\+\d\d|\d{1,3}(?:[,\u00a0\u202f]\d{3})+|#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!)"
_NEEDS_SHIELD = re.compile(rf"[{_SIGNS}'\s]|.*\s\Z|(?:{_WHOLE_FLOAT}|{_SPOILT})\Z", re.DOTALL)
_IDENTIFIER = re.compile(f"(?P<whole>{_WHOLE_FLOAT})|{_SPOILT}")
# Where Excel splits at semicolons it ignores our quotes, so a cell also begins after each of these.
_INNER_START = re.compile(rf"([;\t\r\n])(?=['\" ]*[{_SIGNS}])")
_INNER_SHIELD = re.compile(rf"([;\t\r\n])'(?=['\" ]*[{_SIGNS}])")


def shield(text: str) -> str:
    """The cell that `plain` and `identifier` read back as exactly this text."""
    text = _INNER_START.sub(r"\1'", text)
    return "'" + text if _NEEDS_SHIELD.match(text) else text


def plain(cell: Cell) -> str:
    if not isinstance(cell, str):
        return f"{cell:.15G}"
    if "'" in cell:
        cell = _INNER_SHIELD.sub(r"\1", cell)
    if cell.startswith(("'", "=")):
        if _SHIELDED.match(cell):
            return cell[1:]
        if formula := _AS_FORMULA.fullmatch(cell):
            return formula[1]
    return cell.strip()


def simplified(cell: Cell) -> str:
    """A heading or a word, without its case, accents, spaces and punctuation."""
    return _letters_and_digits(plain(cell)[:200])


@lru_cache(1024)
def _letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))


def identifier(cell: Cell) -> str:
    """A reference, SKU or tracking number, which a spreadsheet may have taken for a number."""
    text = plain(cell)
    if (odd := _IDENTIFIER.fullmatch(text)) is None or cell == "'" + text:
        return text
    if odd["whole"]:
        return text[:-2]
    raise ValueError("A spreadsheet has spoilt it. Format the column as text, and fill it in again.")
