"""Background threads that come when there is work, and leave with their connection when there is none."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable

from django.db import connections

logger = logging.getLogger("actors")


class Threads:
    """Unlike an executor's, idle threads end, so a quiet process holds no connection and a forked one starts clean."""

    def __init__(self, name: str, most: int, linger: float = 2.0) -> None:
        self.name, self.most, self.linger = name, most, linger
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._tasks: deque[Callable[[], object]] = deque()
        #: A lock for each idle thread to sleep on. The newest is woken first, so that the others can leave.
        self._idle: list[threading.Lock] = []
        self._count = 0

    def submit(self, task: Callable[[], object]) -> None:
        with self._lock:
            self._tasks.append(task)
            if self._idle:
                self._idle.pop().release()
            elif self._count < self.most:
                self._count += 1
                threading.Thread(target=self._serve, name=self.name, daemon=True).start()

    @property
    def crowded(self) -> bool:
        """Whether a task is waiting for a thread."""
        return bool(self._tasks) and self._count == self.most

    def _serve(self) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while task := self._next(alarm):
            try:
                task()
            except BaseException:  # Even sys.exit() must not cost the pool a thread.
                logger.exception("%s failed", self.name)
                connections.close_all()
        connections.close_all()

    def _next(self, alarm: threading.Lock) -> Callable[[], object] | None:
        while True:
            with self._lock:
                if self._tasks:
                    return self._tasks.popleft()
                self._idle.append(alarm)
            if not alarm.acquire(timeout=self.linger):
                with self._lock:
                    if alarm in self._idle:
                        self._idle.remove(alarm)
                        self._count -= 1
                        return None
                alarm.acquire()
