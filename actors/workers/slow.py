"""Keeps actors with slow handlers out of the batches of the others."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial

from actors import watchdog
from actors.messages import Address
from actors.signals import logger
from actors.threads import Threads
from actors.write.command import Outcome
from actors.write.overruns import Relief, Relieved


class SlowActors:
    """Actors whose handlers have held up a batch. Each is served alone in the background, until it is quick again."""

    #: How many are served at once, each with a connection.
    MOST = 8
    #: Seconds after which one that has had no further message is forgotten.
    MEMORY = 3600

    def __init__(self, serve: Callable[[list[Address], Relief], int]) -> None:
        self._serve_batch = serve
        self._threads = Threads("actors-slow", most=self.MOST, linger=0)
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._noted_at: dict[Address, float] = {}
        self._in_hand: set[Address] = set()

    def note(self, address: Address, outcomes: list[Outcome] | None = None) -> None:
        now = time.monotonic()
        with self._lock:
            self._noted_at = {a: at for a, at in self._noted_at.items() if now - at < self.MEMORY} | {address: now}
            self._in_hand.discard(address)

    def take_from(self, addresses: list[Address]) -> list[Address]:
        """Start on the slow ones as far as there is room, those that have waited longest first. Gives the others."""
        with self._lock:
            slow = sorted((self._noted_at.keys() & addresses) - self._in_hand, key=self._noted_at.__getitem__)
            for address in slow[: self.MOST - len(self._in_hand)]:
                self._in_hand.add(address)
                self._threads.submit(partial(self._serve, address))
            return [address for address in addresses if address not in self._noted_at]

    def _serve(self, address: Address) -> None:
        started, served = time.monotonic(), 0
        try:
            served = self._serve_batch([address], Relief(self.note, impatient=False))
        except Relieved:
            return
        except Exception:
            logger.exception("Could not serve %s", address)
        self.note(address)
        if served and time.monotonic() - started < watchdog.SLOW:
            with self._lock:
                self._noted_at.pop(address, None)
