"""Commands that wait at the same time in one process share a commit.

A caller that finds nothing running runs the batch itself, unless it has a deadline: inside a handler,
it could not leave on time. Those that come meanwhile gather, and a background thread takes them all
at once. A batch waits only briefly for a lock: an actor that is held elsewhere is set aside with its
commands, and waits on another thread. So is one whose handler is slow.
"""

import asyncio
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from actors.errors import Busy
from actors.messages import Address
from actors.threads import Threads
from actors.write.command import Command, Outcome
from actors.write.overruns import Relief, Relieved
from actors.write.path import attempt, execute
from actors.write.tally import tally

_COMMANDS_A_COMMIT = 500
#: Seconds after which a running batch counts as slow, and those that wait get another thread.
#: With less, a busy machine would run two batches at once, which then wait for each other's locks.
_PATIENCE = 0.05
#: Seconds that a held actor is waited for at a time, before other held actors get their turn.
_TURN = 0.25


class Waiter:
    """A command, and the thread or task that waits for its outcome."""

    __slots__ = ("alarm", "command", "future", "give_up_at", "outcome", "target")

    def __init__(self, command: Command, wait: float, future: "asyncio.Future[Outcome] | None" = None) -> None:
        self.command, self.target, self.future = command, command.target, future
        self.give_up_at = time.monotonic() + wait
        self.outcome: Outcome | None = None
        self.alarm: Any = None


class SharedCommits:
    def __init__(self) -> None:
        self._runners = Threads("actors-commit", most=8)
        self._lock_waiters = Threads("actors-lock-wait", most=6)
        self._watch = Threads("actors-watch", most=1)
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[Waiter] = []
        self._unsettled: set[Waiter] = set()
        #: The actors that a batch or a lock wait has in hand. Their later commands keep their place in line.
        self._in_hand: set[object] = set()
        self._running = 0
        self._started_at = 0.0
        self._watching = False
        #: The threads that are running a batch. Its observers may ask, and must not wait in line behind it.
        self._committers: set[int] = set()

    def run(self, command: Command, wait: float) -> Outcome:
        """The command's outcome once committed, `Busy` after `wait` seconds, or `TimeoutError` at its deadline."""
        if threading.get_ident() in self._committers:
            return execute([command], wait=wait)[0]
        waiter = Waiter(command, wait)
        waiter.alarm = threading.Lock()
        waiter.alarm.acquire()
        try:
            if self._join(waiter):
                if command.deadline == math.inf:
                    self._run_batches(once=True)
                else:
                    self._runners.submit(self._run_batches)
            waiter.alarm.acquire()
        except BaseException:
            command.deadline = 0
            raise
        assert waiter.outcome is not None
        return waiter.outcome

    async def arun(self, command: Command, wait: float) -> Outcome:
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        if self._join(Waiter(command, wait, future)):
            self._runners.submit(self._run_batches)
        try:
            return await future
        except asyncio.CancelledError:
            command.deadline = 0
            raise

    def count(self, target: object) -> int:
        """How many commands wait in this process at one actor, behind the one whose turn it is."""
        with self._lock:
            return max(sum(waiter.target == target for waiter in self._unsettled) - 1, 0)

    def _join(self, waiter: Waiter) -> bool:
        """True if the caller must see to it that batches run."""
        with self._lock:
            self._waiting.append(waiter)
            self._unsettled.add(waiter)
            if not self._watching:
                self._watching = True
                self._watch.submit(self._keep_watch)
            return self._enlist(not self._running)

    def _enlist(self, needed: bool) -> bool:
        if needed:
            self._running += 1
            self._started_at = time.monotonic()
        return needed

    def _take(self) -> list[Waiter]:
        taken: list[Waiter] = []
        left: list[Waiter] = []
        for waiter in self._waiting:
            if waiter.outcome is None:
                (left if waiter.target in self._in_hand or len(taken) == _COMMANDS_A_COMMIT else taken).append(waiter)
        self._waiting = left
        self._in_hand.update([waiter.target for waiter in taken])
        return taken

    def _run_batches(self, once: bool = False) -> None:
        while True:
            with self._lock:
                batch = self._take()
                self._started_at = time.monotonic()
                self._running -= not batch
            if not batch:
                return
            try:
                if not self._commit(batch, 0, self._run_batches):
                    return
            except BaseException:
                self._runners.submit(self._run_batches)
                raise
            if once:
                with self._lock:
                    self._running -= not (more := bool(self._waiting))
                if more:
                    self._runners.submit(self._run_batches)
                return

    def _commit(self, batch: list[Waiter], wait: float, successor: Callable[[], None]) -> bool:
        """False if this thread got stuck in a handler. Another has then answered, and gone on with `successor`."""

        def take_over(slow: Address, outcomes: list[Outcome]) -> None:
            self._finish(batch, outcomes)
            self._runners.submit(successor)

        mixed = len(batch) > 1 and any(waiter.target != batch[0].target for waiter in batch)
        self._committers.add(thread := threading.get_ident())
        try:
            outcomes = attempt([waiter.command for waiter in batch], wait, relief=Relief(take_over, impatient=mixed))
        except Relieved:
            return False
        except BaseException as error:
            failure = error if isinstance(error, Exception) else InterruptedError("The committing thread was stopped.")
            self._finish(batch, [Outcome(failure)] * len(batch))
            if failure is not error:
                raise
        else:
            self._finish(batch, outcomes)
        finally:
            self._committers.remove(thread)
        return True

    def _finish(self, batch: list[Waiter], outcomes: list[Outcome]) -> None:
        now = time.monotonic()
        held, settled = defaultdict(list), []
        for waiter, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome.error, Busy) and now < waiter.give_up_at:
                held[waiter.target].append(waiter)
            else:
                settled.append((waiter, outcome))
        with self._lock:
            self._in_hand.difference_update([waiter.target for waiter in batch if waiter.target not in held])
        self._settle(settled)
        for waiters in held.values():
            self._lock_waiters.submit(partial(self._wait_for_lock, waiters))

    def _wait_for_lock(self, waiters: list[Waiter]) -> None:
        target = waiters[0].target
        with self._lock:
            waiters += [waiter for waiter in self._waiting if waiter.target == target]
            self._waiting = [waiter for waiter in self._waiting if waiter.target != target]
        if self._commit(waiters, _TURN, self._resume):
            self._resume()

    def _resume(self) -> None:
        with self._lock:
            needed = self._enlist(bool(self._waiting) and not self._running)
        if needed:
            self._runners.submit(self._run_batches)

    def _settle(self, settled: list[tuple[Waiter, Outcome]]) -> None:
        by_loop, ended = defaultdict(list), []
        with self._lock:
            for waiter, outcome in settled:
                if waiter.outcome is None:
                    waiter.outcome = outcome
                    self._unsettled.remove(waiter)
                    ended.append((waiter.command, outcome))
                    if waiter.future is None:
                        waiter.alarm.release()
                    else:
                        by_loop[waiter.future.get_loop()].append(waiter)
        tally.add(ended)
        for loop, waiters in by_loop.items():
            if not loop.is_closed():
                loop.call_soon_threadsafe(_resolve, waiters)

    def _keep_watch(self) -> None:
        """One thread times every waiter, which is far cheaper than a timer for each."""
        while True:
            time.sleep(_PATIENCE / 4)
            now = time.monotonic()
            with self._lock:
                if not self._unsettled and now > self._started_at + 1:
                    self._watching = False
                    return
                late = [waiter for waiter in self._unsettled if waiter.command.deadline < now]
                free = any(waiter.target not in self._in_hand for waiter in self._waiting)
                stalled = self._enlist(free and now > self._started_at + _PATIENCE)
            self._settle([(waiter, Outcome(TimeoutError())) for waiter in late])
            if stalled:
                self._runners.submit(self._run_batches)


def _resolve(waiters: list[Any]) -> None:
    for waiter in waiters:
        if not waiter.future.done():
            waiter.future.set_result(waiter.outcome)


shared = SharedCommits()
