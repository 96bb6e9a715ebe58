"""An entry of a statement that is no table, and what the readers of those share."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from orders.files.parsing.sources import Cell

#: Stands between texts that came from different fields, so that no reference is read across two.
APART = " | "
#: A parser holds what it has read since the last tag, so a file that has none for so many bytes is refused.
LONGEST_GAP = 2**23
NO_TAG = f"The file has more than {LONGEST_GAP // 2**20} MB without a tag, so it is no statement."


class Entry(NamedTuple):
    """Its fields are those of a table's row. A debit has a negative amount."""

    amount: Cell
    currency: str
    date: str
    transaction_id: str = ""
    related: str = ""
    reference: str = ""
    purpose: str = ""
    payer: str = ""
    type: str = ""
    status: str = ""


def figure(text: str, *, debit: bool = False) -> Cell:
    """These formats have no thousands separator, so 1.250 leaves no doubt. Anything odd stays text, to be refused."""
    if re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)", text, re.ASCII):
        return float(text.replace(",", ".")) * (-1 if debit else 1)
    return f"-{text}" if debit else text


def joined(texts: Iterable[str | None]) -> str:
    return APART.join(dict.fromkeys(text.strip() for text in texts if text and text.strip()))


def unwrapped(lines: Iterable[str], widths: Container[int] = (27, 35)) -> str:
    """A bank cuts text into lines of a fixed width. Only a full line may end in the middle of a word."""
    return "".join(line if len(line) in widths else f"{line} " for line in lines).strip()
