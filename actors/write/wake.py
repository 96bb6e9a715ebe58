"""Tells workers to look now. A lost wake-up loses nothing, since they also look by themselves.

NOTIFY holds a cluster-wide lock through its commit. So it is sent afterwards, from one thread, and
many commits share one.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from django.db import Error
from django.db.backends.base.base import BaseDatabaseWrapper

from actors.storage import feed_sql, outbox_sql, sql
from actors.storage.pipeline import Call, run
from actors.threads import Threads

_DUTIES = {
    sql.ADD_LETTERS: "mailboxes",
    sql.ANSWER_ACTORS: "mailboxes",
    outbox_sql.ADD_JOBS: "outbox",
    outbox_sql.HURRY_STREAMS: "outbox",
    feed_sql.ADD_EVENTS: "feed",
    feed_sql.SEQUENCE_EVENTS: "projections",
}
_PAUSE = 0.01

_wanted: set[str] = set()
_sender = Threads("actors-wake", most=1)
os.register_at_fork(after_in_child=_wanted.clear)


def after_commit(db: BaseDatabaseWrapper, calls: Iterable[Call]) -> None:
    """Wake whoever works off the rows that these calls added."""
    if duties := {_DUTIES[statement] for statement, _ in calls if statement in _DUTIES}:
        if db.in_atomic_block:
            db.on_commit(partial(_want, duties))
        else:
            _want(duties)


def _want(duties: set[str]) -> None:
    if not duties <= _wanted:
        _wanted.update(duties)
        _sender.submit(_send)


def _send() -> None:
    if duties := _wanted.copy():
        _wanted.difference_update(duties)
        with suppress(Error):
            run([sql.NOTIFY(",".join(duties))])
        time.sleep(_PAUSE)
