"""What a worker process does: each duty on a thread of its own, woken by NOTIFY and by the clock."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import psycopg
from django.conf import settings
from django.db import Error, connection

from actors import feed, mailbox, outbox, projector, recovery, upkeep
from actors.signals import logger
from actors.storage.pipeline import is_pooled
from actors.threads import Threads

#: Seconds between looks when nothing wakes the worker.
_POLL = 0.5
#: Each destination's first thread is its own, and its extra ones are shared. So slow lanes cannot starve another.
_LANES, _EXTRAS, _EXTRAS_PER_LANE = 32, 9, 3
#: The duties that run handlers, and how many threads each may have while slow handlers hold it up.
_HANDLING, _HANDLING_THREADS = {"mailboxes", "timers"}, 4
#: Seconds that those duties wait for a starting worker's first turns, should a handler hang in them.
_RECOVERY = 5

#: A round of these costs nearly the same for one event as for hundreds. So after a small one they rest so many seconds.
_RESTS, _SMALL = {"feed": 0.025, "projections": 0.1}, 500

#: Each returns how much it did, and is called again until that is nothing.
duties: dict[str, Callable[[], int]] = {
    "mailboxes": mailbox.drain_mailboxes,
    "timers": mailbox.fire_timers,
    "feed": feed.sequence,
    "projections": projector.project,
}


class Worker:
    def __init__(self, only: Iterable[str] | None = None) -> None:
        self._names = {*duties, "outbox"} if only is None else set(only)
        self._duty_threads = Threads("actors-duty", most=len(duties) + 1 + len(_HANDLING) * _HANDLING_THREADS)
        self._lane_threads = Threads("actors-lane", most=_LANES)
        self._extra_threads = Threads("actors-lane-extra", most=_EXTRAS)
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._busy: Counter[str] = Counter()
        #: Work that was woken while it ran, and so may have missed something.
        self._again: set[str] = set()
        self._began_at: dict[str, float] = {}
        #: Until then, handlers run only in `recovery`. It is None before the first look.
        self._recovering_until: float | None = None

    def start(self) -> None:
        threading.Thread(target=self._listen, name="actors-listen", daemon=True).start()

    def stop(self, timeout: float = 30) -> None:
        """Take nothing new, and wait for the work in hand."""
        self._stopping.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._busy.total(), timeout)

    def look(self, *names: str) -> None:
        """Start the named duties, or all of them. It returns at once."""
        now = time.monotonic()
        if self._recovering_until is None and self._names & _HANDLING:
            self._recovering_until = now + _RECOVERY
            self._spawn("recovery", self._recover, self._duty_threads)
        for name in self._names.intersection(names or self._names):
            if name == "outbox":
                self._spawn(name, self._open_lanes, self._duty_threads)
            elif name not in _HANDLING:
                self._spawn(name, duties[name], self._duty_threads)
            elif now > (self._recovering_until or 0):
                held_up = now > self._began_at.get(name, 0) + _POLL
                self._spawn(name, duties[name], self._duty_threads, _HANDLING_THREADS if held_up else 1)

    def _recover(self) -> int:
        try:
            recovery.take_first_turns()
        finally:
            self._recovering_until = 0
        self.look()
        return 0

    def _open_lanes(self) -> int:
        for destination in outbox.due_destinations():
            self._open_lane(destination)
        return 0

    def _open_lane(self, destination: str) -> None:
        def go_on(slow: bool) -> bool:
            if slow:
                self._open_lane(destination)
            return not (self._stopping.is_set() or self._lane_threads.crowded)

        # A further thread joins whenever the lane is woken, since those in it may be stuck in a call.
        drain, lane = partial(outbox.drain_lane, destination, go_on), f"lane {destination}"
        if self._busy[lane]:
            self._spawn(f"{lane}, more", drain, self._extra_threads, _EXTRAS_PER_LANE)
        self._spawn(lane, drain, self._lane_threads)

    def _spawn(self, name: str, work: Callable[[], int], threads: Threads, most: int = 1) -> None:
        with self._changed:
            if self._busy[name] >= most:
                self._again.add(name)
            elif not self._stopping.is_set():
                self._busy[name] += 1
                threads.submit(partial(self._repeat, name, work, threads))

    def _repeat(self, name: str, work: Callable[[], int], threads: Threads) -> None:
        more = True
        while more:
            if name in _HANDLING:
                self._began_at[name] = time.monotonic()
            try:
                done = 0 if self._stopping.is_set() else work()
                if (more := done > 0) and done < _SMALL and name in _RESTS:
                    self._stopping.wait(_RESTS[name])
            except BaseException as error:  # Whatever it was, the count below must come down.
                logger.error("%s failed: %s", name, error, exc_info=not isinstance(error, Error))
                connection.close()
                more = False
            with self._changed:
                more = (more or name in self._again) and not self._stopping.is_set()
                self._again.discard(name)
                if not more:
                    self._busy -= Counter([name])
                    self._changed.notify_all()
                elif threads.crowded:
                    threads.submit(partial(self._repeat, name, work, threads))
                    return

    def _listen(self) -> None:
        while not self._stopping.is_set():
            try:
                upkeep.publish_types()
                connection.close()
                with self._listening() as listener:
                    self._relay(listener)
            except (psycopg.Error, Error) as error:
                logger.warning("Not listening for wake-ups: %s", error)
                connection.close()
                self.look()
                self._stopping.wait(_POLL)

    def _listening(self) -> psycopg.Connection[tuple[object, ...]]:
        direct: str | None = getattr(settings, "ACTORS_LISTEN_URL", None)
        listener = psycopg.connect(direct) if direct else psycopg.connect(**connection.get_connection_params())
        listener.autocommit = True
        # A pooler would hand the notifications to whichever client has that session next.
        if not is_pooled(listener):
            listener.execute("listen actors")
        return listener

    def _relay(self, listener: psycopg.Connection[tuple[object, ...]]) -> None:
        # Behind a pooler no notification comes, and this is left as a poll.
        while not self._stopping.is_set():
            self.look()
            for notification in listener.notifies(timeout=_POLL):
                self.look(*notification.payload.split(","))
