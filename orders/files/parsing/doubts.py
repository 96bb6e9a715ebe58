"""Stops a file of an unknown format if a column that nothing reads may change what its rows mean."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from orders import money
from orders.files.parsing.cells import plain, simplified
from orders.files.parsing.sources import Cell
from orders.text import fold

#: What any kind of file may say of a row that does not count, or not yet.
UNDONE = frozenset(
    [
        *["void", "voided", "cancel", "cancelled", "canceled", "cancellation", "deleted", "reversed", "reversal"],
        *["failed", "failure", "declined", "denied", "rejected", "expired", "pending", "refund", "refunded"],
        *["storno", "storniert", "fehlgeschlagen", "ausstehend", "erstattet", "annule", "annulee", "rembourse"],
        *["anulado", "cancelado", "reembolsado", "annullato", "rimborsato", "geannuleerd"],
    ]
)
#: "State" is missing because it is usually part of an address. Its cells are still looked at.
_STATUS = re.compile(r"status|statut|\b(?:stato|etat|zustand|outcome|result)\b")
_NOTHING = re.compile(r"\W*(?:[0.,]*|false|falsch|no|n|nein|non|none|null|n/?a)\W*", re.IGNORECASE)
_LONGEST_WORD = 30
_AMOUNT = re.compile(r"\D{0,4}[\d.,' ]*[1-9][\d.,' ]*\D{0,4}")

Test = Callable[[Cell], bool]


def says_nothing(cell: Cell) -> bool:
    """Such as 0.00, "No" or a dash."""
    return len(text := plain(cell)) <= _LONGEST_WORD and bool(_NOTHING.fullmatch(text))


def is_amount(cell: Cell) -> bool:
    """One that is not zero."""
    return len(text := plain(cell)) <= _LONGEST_WORD and bool(_AMOUNT.fullmatch(text))


def one_of(words: Collection[str]) -> Test:
    return lambda cell: isinstance(cell, str) and len(cell) <= _LONGEST_WORD and simplified(cell) in words


@dataclass(frozen=True)
class Hint:
    """A kind of column that matters, under whatever heading a program gives it."""

    #: The field that would read it, if there is one. The hint lapses once that field has a column.
    field: str
    #: Searched in the heading's words, which are in lower case. A column without a heading has its number.
    heading: str
    is_telling: Test = lambda cell: not says_nothing(cell)
    #: Further fields that make the column needless.
    unless: Collection[str] = ()


#: A currency that the money was converted from, or that a fee is in, is not the row's.
CURRENCY = Hint(
    "currency",
    r"^(?!.*\b(?:orig\w*|foreign|local|fee)\b).*(?:currency|\bccy\b|wae?hrung)|^\d+$",
    lambda cell: plain(cell).upper() in money.currencies(),
)
TRIAL = Hint("", r"^(?:is )?(?:test|sandbox)(?: mode| order| label| payment)?$")


@dataclass(frozen=True)
class Doubts:
    """What gives such a column away. Write each word as `simplified` leaves it."""

    #: The field that would read such a column, which the error suggests.
    field: str
    #: As a whole cell, or as a word in the heading of a column that is filled in, such as "Voided at".
    words: Collection[str] = UNDONE
    #: Only as a whole cell, since they are too short or too common to judge a heading by.
    marks: Collection[str] = ()
    #: All that a column with "status" in its heading may say.
    harmless: Collection[str] = ()
    hints: Sequence[Hint] = ()

    def tests_for(self, heading: Cell, read: Collection[str]) -> Iterator[tuple[str, Test]]:
        """Each reason to stop at a filled cell under this heading, with the field that would read it."""
        said = " ".join(_words(heading))
        for hint in self.hints:
            if re.search(hint.heading, said) and not any(field in read for field in (hint.field, *hint.unless)):
                yield hint.field, hint.is_telling
        yield self.field, self._test_for(heading)

    def _test_for(self, heading: Cell) -> Test:
        words = _words(heading)
        if _STATUS.search(" ".join(words)):
            return lambda cell: simplified(cell) not in self.harmless and not says_nothing(cell)
        if any(word in self.words for word in words):
            return lambda cell: not says_nothing(cell)
        return one_of({*self.words, *self.marks})


def _words(heading: Cell) -> list[str]:
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", plain(heading)[:200].replace("%", " rate "))).split()
