"""Settles what is ambiguous in one cell, such as 1.234 or 01/02/2024, from the whole file."""

from dataclasses import dataclass, field
from datetime import tzinfo

from orders import money
from orders.files.parsing import dates, numbers
from orders.files.results import FileError, Options


@dataclass(frozen=True)
class Notation:
    zone: tzinfo
    decimal: str
    dates: str


@dataclass
class _Question:
    fix: str
    #: The answers that cells have given away.
    seen: set[str] = field(default_factory=set)
    #: The first cell that depends on the answer.
    doubt: str = ""

    def answer(self, given: str, usual: str = "") -> str:
        if given or len(self.seen) == 1:
            return given or next(iter(self.seen))
        if self.doubt and (self.seen or not usual):
            why = "the file has both kinds" if self.seen else "nothing else in the file settles it"
            raise FileError(f"{self.doubt} can be read in two ways, and {why}. {self.fix}")
        return usual


class Survey:
    """Looks at every number and date before any is used."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._mark = _Question(f"Say whether the decimal mark is a point or a comma with {options.named('decimal')}.")
        self._order = _Question(f"Say whether the day (dmy) or month (mdy) is first with {options.named('dates')}.")

    def number(self, row: int, column: str, text: str, currency: str) -> None:
        try:
            number = numbers.written(text)
        except ValueError:
            return
        if len(number.readings) == 1:
            self._mark.seen.update(number.readings)
        elif not self._mark.doubt and number.ambiguous:
            known = currency.upper() in money.currencies()
            if not (known and numbers.implied_mark(text, currency.upper())):
                self._mark.doubt = f"Row {row}: {column} {text!r}"

    def date(self, row: int, column: str, text: str) -> None:
        fits = dates.readings_of(text)
        if len(fits) == 1:
            self._order.seen.add(fits[0])
        elif fits and not self._order.doubt and not dates.customary_reading(text):
            self._order.doubt = f"Row {row}: {column} {text!r}"

    def notation(self, zone: tzinfo, usual_mark: str, usual_dates: str) -> Notation:
        mark, order = self._options.decimal, self._options.dates
        return Notation(zone, self._mark.answer(mark, usual_mark), self._order.answer(order, usual_dates))
