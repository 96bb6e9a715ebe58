"""Gives up on handlers and jobs that hang.

Python cannot stop a thread that waits in a call. So the watchdog takes away what that thread has: its connection, and
with it its locks and its chance to commit, and its place in its pool. It also has `Abandoned` raised in the thread,
which ends a loop at once, and a call as soon as that returns.
"""

import ctypes
import os
import socket
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Self, TypeVar

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper

from actors.threads import Threads, write_off

S = TypeVar("S")

#: Seconds after which other work stops waiting behind a handler or a job.
SLOW = 2.0
_TICK = 0.1
#: Seconds for an abandoned thread to close its connection by itself.
_GRACE = 1

_watchdog = Threads("actors-watchdog", most=1)
rescuers = Threads("actors-rescue", most=8, linger=0)


class Abandoned(BaseException):
    """The watchdog has given up on what this thread was doing. No handler or job is meant to catch this."""


class Watch(ABC, Generic[S]):
    """A block that runs handlers or jobs. Once it has been abandoned, it can only end with `Abandoned`."""

    def __init__(self, db: BaseDatabaseWrapper) -> None:
        self.db, self.thread = db, threading.current_thread()
        self.abandoned = False
        self._lock = threading.Lock()
        self._left = self._given_up = False
        self._rescued: threading.Event
        self._step: object = None
        self._ticks = 0

    @abstractmethod
    def running(self) -> S | None:
        """The handler or job that is running, as an object that no other one has. None between two."""

    @abstractmethod
    def overrun(self, running: S, seconds: float) -> None:
        """Called on every tick of the watchdog for which the same one has been running. It must not wait."""

    def __enter__(self) -> Self:
        _watched.add(self)
        if not _watched.ticking:
            _watched.ticking = True
            _watchdog.submit(_keep_watch)
        return self

    def __exit__(self, *error: object) -> None:
        _watched.discard(self)
        with self._lock:
            self._left = True
        if self.abandoned:
            raise Abandoned

    def tick(self) -> None:
        # Ticks are counted, and not the clock, or a process that was suspended would blame whatever it was running.
        step = self.running()
        self._step, self._ticks = step, self._ticks + 1 if step is self._step else 0
        if step is not None and self._ticks and not self._given_up:
            self.overrun(step, self._ticks * _TICK)

    def timeout(self, message: str) -> TimeoutError:
        """An error whose log entry shows where the thread is stuck."""
        error = TimeoutError(message)
        if frame := sys._current_frames().get(self.thread.ident or 0):
            error.add_note(f"It was at:\n{''.join(traceback.format_stack(frame, limit=12))}")
        return error

    def abandon(self, rescue: Callable[[], None]) -> None:
        """Unless the block ends first. `rescue` then runs on another thread, and does what this one no longer can."""
        self._given_up, self._rescued = True, threading.Event()
        rescuers.submit(partial(self._abandon, rescue))

    def wait_for_rescue(self) -> None:
        """For an abandoned thread that has come back, before it goes on."""
        self.db.close()
        self._rescued.wait()

    def _abandon(self, rescue: Callable[[], None]) -> None:
        with self._lock:
            if self._left:
                return
            self.abandoned = True
            _watched.discard(self)
            if (connection := self.db.connection) is not None:
                _cut(connection)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self.thread.ident or 0), ctypes.py_object(Abandoned)
            )
        try:
            rescue()
        finally:
            write_off(self.thread)
            self._rescued.set()
            if connection is not None and getattr(self.db, "pool", None):
                threading.Timer(_GRACE, self._return_to_pool, [connection]).start()

    def _return_to_pool(self, connection: psycopg.Connection[object]) -> None:
        """The pool makes a new connection only for one that it has got back."""
        if self.db.connection is connection:
            self.db.inc_thread_sharing()
            try:
                self.db.close()
            finally:
                self.db.dec_thread_sharing()


def _cut(connection: psycopg.Connection[object]) -> None:
    """Have the server roll back. `close` would free memory that the other thread may be using."""
    with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as line:
        # In the middle of a statement, the server would not notice that the line is dead.
        with suppress(psycopg.Error):
            connection.cancel_safe(timeout=_GRACE)
        line.shutdown(socket.SHUT_RDWR)


class _Watched(set[Watch[Any]]):
    ticking = False

    def reset(self) -> None:
        self.clear()
        self.ticking = False

    def tick(self) -> None:
        """In a frame of its own, or the last watch would keep its batch in memory until the next tick."""
        for watch in self.copy():
            watch.tick()


_watched = _Watched()
os.register_at_fork(after_in_child=_watched.reset)


def _keep_watch() -> None:
    try:
        while True:
            time.sleep(_TICK)
            if not _watched:
                return
            _watched.tick()
    finally:
        _watched.ticking = False
        if _watched:  # One began just now, and saw that we were still ticking.
            _watched.ticking = True
            _watchdog.submit(_keep_watch)
