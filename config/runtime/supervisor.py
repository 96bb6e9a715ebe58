"""Keeps child processes running, and sees that none outlives this one, however it ends."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from config.runtime.spawn import spawn

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10
MOST_DEATHS = 3  # A child that dies this often within a minute is broken, and restarting it would hide that.


class KeepsDying(Exception):
    pass


class Child:
    def __init__(self, name: str, module: str, *args: str) -> None:
        self.name = name
        self._command = (module, *args)
        self._deaths: list[float] = []

    def start(self) -> None:
        # Its own session: the terminal's signals reach only us, and its descendants can be ended as a group.
        self._process = spawn(*self._command, stdin=subprocess.PIPE, start_new_session=True)

    def restart_if_dead(self) -> None:
        if (status := self._process.poll()) is None:
            return
        now = time.monotonic()
        self._deaths = [*(moment for moment in self._deaths if moment > now - 60), now]
        if len(self._deaths) >= MOST_DEATHS:
            raise KeepsDying(f"The {self.name} process ended {MOST_DEATHS} times in a minute, so everything stopped.")
        logger.warning("The %s process ended with status %s. Starting it again.", self.name, status)
        self.bury(deadline=now)
        self.start()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def bury(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(deadline - time.monotonic())
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group of zombies.
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()


def supervise(children: list[Child], is_ready: Callable[[], bool], on_ready: Callable[[], None]) -> None:
    """Returns after Ctrl-C, SIGTERM or the loss of the terminal, when every child has ended."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is respected.
            signal.signal(number, lambda received, _: signals.append(received))
    for child in children:
        child.start()
    try:
        ready = False
        while not signals:
            for child in children:
                child.restart_if_dead()
            if not ready and (ready := is_ready()):
                on_ready()
            time.sleep(0.1)
    finally:
        for child in children:
            child.ask_to_stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            child.bury(deadline)


def end_with_supervisor() -> None:
    """Called by a child. Its standard input closes when the supervisor is gone, even by kill -9."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, name="supervisor-watch", daemon=True).start()
