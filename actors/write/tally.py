"""Counts commands by outcome. A process counts in memory, and now and then adds that to the totals in the database.

So a command pays for no round trip, and the totals cover every process on every host.
"""

import atexit
import os
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings

from actors.errors import Refused
from actors.storage import sql, upkeep_sql
from actors.threads import Threads
from actors.write.command import Command, Outcome

#: Milliseconds to wait for another process's addition.
_LOCK_WAIT = 2000


def _label(outcome: Outcome) -> str:
    if outcome.replayed:
        return "REPLAYED"
    if outcome.error is None:
        return "OK"
    if isinstance(outcome.error, Refused):
        return outcome.error.code
    return "TIMEOUT" if isinstance(outcome.error, TimeoutError) else "CRASHED"


class Tally:
    def __init__(self) -> None:
        self._saver = Threads("actors-tally", most=1, linger=0)
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._scheduled = self._saves_at_exit = False

    def add(self, ended: Iterable[tuple[Command, Outcome]]) -> None:
        with self._lock:
            for command, outcome in ended:
                if command.message is not None:
                    self._counts[command.model.actor_type.name, command.message.stored_name, _label(outcome)] += 1
            if self._counts and not self._scheduled:
                self._schedule()

    def save(self) -> None:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        try:
            if counts:
                sql.together([upkeep_sql.ADD_COUNTS(list(counts.items()))], _LOCK_WAIT)
        except Exception:
            with self._lock:
                self._counts.update(counts)
            raise

    def _schedule(self) -> None:
        self._scheduled = True
        self._saver.submit(self._save_soon)
        if not self._saves_at_exit:
            # Exit handlers run last first. Registered on import, this one would run after the handler that stops an
            # embedded database, and the counts would be lost.
            self._saves_at_exit = True
            atexit.register(self._try_to_save)

    def _save_soon(self) -> None:
        time.sleep(getattr(settings, "ACTORS_TALLY_SECONDS", 5))
        self._try_to_save()
        with self._lock:
            self._scheduled = False
            if self._counts:
                self._schedule()

    def _try_to_save(self) -> None:
        with suppress(Exception):  # The counts are kept for the next try, and commands report an outage themselves.
            self.save()


tally = Tally()
