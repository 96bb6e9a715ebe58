"""Gives committed events their places in each tenant's feed, which has no gaps.

Ids are taken before the commit, so a reader that followed them would skip a late one. Positions are
given out afterwards, by one sequencer at a time.
"""

from actors.storage import sql

_MOST = 5000


def sequence() -> int:
    """Place all events that are committed. Returns how many."""
    total = 0
    while True:
        placed: int = sql.together([sql.LOCK_FEED(), sql.SEQUENCE_EVENTS(_MOST)])[1]
        total += placed
        if placed < _MOST:
            return total
