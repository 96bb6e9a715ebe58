"""Stops a file of an unknown format if a column that nothing reads may change what its rows mean."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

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
_STATUS = re.compile(r"status|statut|\b(?:stato|etat|zustand|outcome)\b")
_NOTHING = re.compile(r"\W*(?:[0.,]*|false|falsch|no|n|nein|non|none|null|n/?a)\W*", re.IGNORECASE)
_LONGEST_WORD = 30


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

    def test_for(self, heading: Cell) -> Callable[[Cell], bool]:
        """Tells whether a filled cell under this heading is a reason to stop."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", plain(heading)[:200])
        words = fold(spaced).split()
        if _STATUS.search(" ".join(words)):
            return lambda cell: simplified(cell) not in self.harmless and not says_nothing(cell)
        if any(word in self.words for word in words):
            return lambda cell: not says_nothing(cell)
        telling = {*self.words, *self.marks}
        return lambda cell: isinstance(cell, str) and len(cell) <= _LONGEST_WORD and simplified(cell) in telling


def says_nothing(cell: Cell) -> bool:
    """Such as 0.00, "No" or a dash."""
    return len(text := plain(cell)) <= _LONGEST_WORD and bool(_NOTHING.fullmatch(text))
