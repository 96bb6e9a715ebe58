"""Keeps any one tenant, or kind of outside call, from taking all the threads of a worker's pool.

A call that hangs holds its thread until it times out. So a task whose share is used up ends at once, and leaves
its rows for a later one.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from actors.workers.lanes import Lane

#: Seconds for one call, beyond which its lane counts as slow until it has had a quick one.
_SLOW = 3


class Shares:
    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._lock = threading.Lock()
        self._held: Counter[object] = Counter()
        self._slow: set[Lane] = set()

    def turns(self, lane: Lane) -> int:
        return self._held[lane]

    @property
    def is_quiet(self) -> bool:
        return self._held["outside"] <= self.threads // 8

    def admits(self, lane: Lane, most_turns: int = 1) -> bool:
        if self._held[lane] >= most_turns:
            return False
        # Lanes that are known to be slow, and further turns for a backlog, leave room for those that may be quick.
        if lane.job and (self._held[lane] or lane in self._slow) and self._is_full(lane, scale=0.5):
            return False
        return not self._is_full(lane, scale=1)

    def _is_full(self, lane: Lane, scale: float) -> bool:
        return any(self._held[group] >= max(self.threads * share * scale, 1) for group, share in _groups(lane))

    @contextmanager
    def turn(self, lane: Lane, most_turns: int = 1) -> Iterator[bool]:
        """Gives whether the lane may have this thread."""
        taken = Counter([lane, *(group for group, _ in _groups(lane))])
        with self._lock:
            if admitted := self.admits(lane, most_turns):
                self._held.update(taken)
        try:
            yield admitted
        finally:
            if admitted:
                with self._lock:
                    self._held = self._held - taken

    def note_pace(self, lane: Lane, started: float, calls: int = 1) -> None:
        if time.monotonic() - started > _SLOW * calls:
            self._slow.add(lane)
        else:
            self._slow.discard(lane)


def _groups(lane: Lane) -> list[tuple[object, float]]:
    """What the lane counts towards, each with the most of the pool that it may hold."""
    if not lane.job:
        return []
    return [
        (("tenant's job", lane.tenant, lane.job), 1 / 4),
        (("tenant", lane.tenant), 1 / 2),
        (("job", lane.job), 1 / 2),
        ("outside", 7 / 8),
    ]


#: This process's. The worker tells it the size of the pool as it starts.
shares = Shares()


@contextmanager
def fair_share(tenant: str, kind: str) -> Iterator[bool]:
    """For a task of your own that calls something outside. Gives whether it may go ahead, one a tenant at a time."""
    lane, started = Lane("", tenant, job=kind), time.monotonic()
    with shares.turn(lane) as admitted:
        yield admitted
    if admitted:
        shares.note_pace(lane, started)
