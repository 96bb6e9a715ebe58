"""Background threads that come when there is work, and leave with their connection when there is none."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TypeVar, cast

from django.db import connections

T = TypeVar("T")
logger = logging.getLogger("actors")


class _Member(threading.Thread):
    pool: "Threads"
    #: It is stuck in its task, and its pool no longer counts it.
    written_off = False
    #: Frees whoever waits for its task.
    release: Callable[[], None] | None = None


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
        self._busy: set[_Member] = set()
        self._count = 0

    def submit(self, task: Callable[[], object]) -> None:
        with self._lock:
            self._tasks.append(task)
            self._find_thread()

    def call(self, task: Callable[[], T], if_stuck: T) -> T:
        """Wait for the task's result, or give `if_stuck` once its thread has been written off."""
        result: Future[T] = Future()

        def release() -> None:
            with suppress(InvalidStateError):
                result.set_result(if_stuck)

        def run() -> None:
            cast(_Member, threading.current_thread()).release = release
            with suppress(InvalidStateError):
                try:
                    result.set_result(task())
                except BaseException as error:
                    connections.close_all()
                    result.set_exception(error)

        self.submit(run)
        return result.result()

    @property
    def crowded(self) -> bool:
        """Whether a task is waiting for a thread."""
        return bool(self._tasks) and self._count == self.most

    def _find_thread(self) -> None:
        if self._idle:
            self._idle.pop().release()
        elif self._count < self.most:
            self._count += 1
            thread: _Member = _Member(name=self.name, daemon=True, target=lambda: self._serve(thread))
            thread.pool = self
            thread.start()

    def _write_off(self, thread: _Member) -> None:
        with self._lock:
            if thread not in self._busy:
                return
            self._busy.remove(thread)
            thread.written_off = True
            self._count -= 1
            if self._tasks:
                self._find_thread()
        if thread.release:
            thread.release()

    def _serve(self, thread: _Member) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while task := self._next(thread, alarm):
            try:
                task()
            except BaseException:  # Even sys.exit() must not cost the pool a thread.
                logger.exception("%s failed", self.name)
                connections.close_all()
        connections.close_all()

    def _next(self, thread: _Member, alarm: threading.Lock) -> Callable[[], object] | None:
        while True:
            with self._lock:
                if thread.written_off:
                    return None
                if self._tasks:
                    self._busy.add(thread)
                    return self._tasks.popleft()
                self._busy.discard(thread)
                self._idle.append(alarm)
            if not alarm.acquire(timeout=self.linger):
                with self._lock:
                    if alarm in self._idle:
                        self._idle.remove(alarm)
                        self._count -= 1
                        return None
                alarm.acquire()


def can_be_written_off() -> bool:
    return isinstance(threading.current_thread(), _Member)


def write_off(thread: threading.Thread) -> None:
    """Have a stuck thread's pool go on without it. It ends with its task. Other threads are not ours to replace."""
    if isinstance(thread, _Member):
        thread.pool._write_off(thread)


def count_stuck() -> int:
    return sum(isinstance(thread, _Member) and thread.written_off for thread in threading.enumerate())
