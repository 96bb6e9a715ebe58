"""Gives committed events their places in each tenant's feed, in which only a restore leaves a gap.

Ids are taken before the commit, so a reader that followed them would skip a late one. Positions are
given out afterwards, by one sequencer at a time.
"""

from django.db import connection

from actors.storage import feed_sql, sql
from actors.write import wake

#: The name of the event that follows the gap which a restore leaves. It is no actor's, so projections do not get it.
RESTORED = "feed.restored"
_EVENTS_A_STEP = 5000


def is_behind() -> bool:
    return bool(sql.query(feed_sql.ANY_PENDING()))


def sequence_feed() -> int:
    """Place all events that are committed. Returns how many."""
    total = 0
    while True:
        calls = [feed_sql.LOCK_FEED(), feed_sql.SEQUENCE_EVENTS(_EVENTS_A_STEP)]
        placed: int = sql.together(calls)[1]
        if placed:
            wake.after_commit(connection, calls)
        total += placed
        if placed < _EVENTS_A_STEP:
            return total
