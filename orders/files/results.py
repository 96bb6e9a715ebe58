"""What a caller passes in with a file, and what it gets back."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from orders import money


class FileError(ValueError):
    """The file as a whole cannot be read. It is raised before anything is written."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        #: The option that would mend it, if a page can offer a likely value for that.
        self.option = option


class RowError(ValueError):
    """One row is wrong, and the others can go on."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True, kw_only=True)
class Options:
    #: For rows that name none.
    currency: str = ""
    #: The file's column for each field that it calls something else: a heading, or a position such as #3.
    #: An empty name leaves the field out. A field such as `status` also takes one value for the whole file.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: Columns that are of no consequence, although they look as if they could be.
    ignore: Sequence[str] = ()
    #: These two are needed only if the file itself does not settle 1.234 or 01/02/2024.
    decimal: Literal["", ".", ","] = ""
    dates: Literal["", "dmy", "mdy", "ymd"] = ""
    encoding: str = ""
    sheet: str = ""
    #: For the rows of a tracking file that name none.
    carrier: str = ""
    #: For a tracking file, and for the rows of a stock file that name none.
    location: str = ""
    #: What the payments of a payment file are booked as.
    method: str = "transfer"
    #: Apply a stock file although it has been loaded before.
    again: bool = False
    #: What a page calls each option. Without these, messages speak of the command line.
    labels: Mapping[str, str] = field(default_factory=dict)

    def named(self, option: str, value: str = "") -> str:
        """How the person who loads the file gives an option. It reads well after "with"."""
        if option not in self.labels:
            as_typed = value if re.fullmatch(r"(?!#)[\w=#.,/:-]*", value) else shlex.quote(value)
            return f"--{option} {as_typed}".rstrip()
        return f"“{value}” under “{self.labels[option]}”" if value else f"“{self.labels[option]}”"


class Fate(StrEnum):
    DONE = "done"
    #: It was loaded before.
    UNCHANGED = "unchanged"
    #: It was loaded before, and now says something else than the shop has. A person must decide.
    DIFFERS = "differs"
    #: There is nothing in it to load, as with a debit.
    SKIPPED = "skipped"
    #: A payment that is kept for staff.
    UNMATCHED = "unmatched"
    REFUSED = "refused"


@dataclass(slots=True)
class Result:
    """What became of a row, or in an order file of all the rows of one order."""

    #: As a spreadsheet numbers it.
    row: int
    #: The order's reference, or the SKU.
    key: str
    verdict: Fate
    message: str = ""
    order_id: int | None = None
    amount: int = 0
    currency: str = ""
    #: It went in, or was left out, for a reason that a person should look at.
    doubtful: bool = False
    #: What the order's customer still owes afterwards, in `currency`.
    due: int | None = None
    #: The names of the mails that it sends to the customer.
    mails: tuple[str, ...] = ()
    #: The format that the file was taken for.
    format: str = ""
    #: How many of the file's rows have been dealt with, and how many it has.
    rows_done: int = 0
    rows_total: int = 0

    def __str__(self) -> str:
        return f"Row {self.row}{f' ({self.key})' if self.key else ''}: {self.verdict}. {self.message}".rstrip()


class Summary:
    """Counts results, and adds up their money by currency."""

    def __init__(self, *, orders_repeat: bool = False) -> None:
        """With `orders_repeat`, an order's later result replaces what its earlier one left due."""
        self._orders_repeat = orders_repeat
        self.format = ""
        self.mails = 0
        self.due: Counter[str] = Counter()
        self._due_on: dict[str, int] = {}
        self.counts: Counter[Fate] = Counter()
        self.totals: dict[Fate, Counter[str]] = defaultdict(Counter)

    def add(self, result: Result) -> None:
        self.format = result.format
        self.counts[result.verdict] += 1
        self.mails += len(result.mails)
        if result.due is not None and result.currency:
            self.due[result.currency] += result.due - self._due_on.pop(result.key, 0)
            if result.due and self._orders_repeat:
                self._due_on[result.key] = result.due
        if result.currency:
            self.totals[result.verdict][result.currency] += result.amount

    def line(self, done: str = "done") -> str:
        """Such as "136 done (GBP 58,960.79), 7 refused."."""
        parts = []
        for verdict in Fate:
            if self.counts[verdict] or verdict in (Fate.DONE, Fate.REFUSED):
                sums = ", ".join(money.show(sum, currency) for currency, sum in sorted(self.totals[verdict].items()))
                label = done if verdict == Fate.DONE else verdict
                parts.append(f"{self.counts[verdict]:,} {label}" + (f" ({sums})" if sums else ""))
        return ", ".join(parts) + "."

    __str__ = line

    def consequences(self) -> str:
        """Such as "Mails to customers: 3. Left due: EUR 20.00."."""
        due = ", ".join(money.show(sum, currency) for currency, sum in sorted(self.due.items()) if sum)
        return f"Mails to customers: {self.mails or 'none'}." + f" Left due: {due}." * bool(due)
