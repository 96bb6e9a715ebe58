"""A trial's own processes. Signals go nowhere else."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

from config.embedded.site import Account

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
ROOT = Path(__file__).resolve().parents[2]

# Below the range that the kernel hands out, so that nothing else gets a port while its server is down.
_ports: Iterator[int] = iter(random.sample(range(15_000, 32_000), 2000))


class TrialError(Exception):
    """The trial could not go on. It says nothing about the guarantees."""


def spare_port() -> int:
    for port in _ports:
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise TrialError("There is no free port.")


def listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False


def poll(condition: Callable[[], T], seconds: float, pause: float = 0.05) -> T:
    """The condition's first true value, or its last one."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
    return result


class Process:
    """A program that can be started again after it has ended. It has a session of its own, as a host would."""

    def __init__(
        self, log: Path, command: Sequence[object], env: dict[str, str], account: Account | None = None
    ) -> None:
        self.name, self.log, self.env = log.stem, log, env
        self.command = [str(word) for word in command]
        self._options: dict[str, Any] = {"cwd": log.parent, "stdin": subprocess.DEVNULL, "start_new_session": True}
        if account and account.uid != os.geteuid():
            self._options |= {"user": account.uid, "group": account.gid, "extra_groups": []}
        self._running: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._running = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log, **self._options)

    def run(self) -> None:
        self.start()
        if self.wait(300):
            raise self.failure("failed")

    @property
    def alive(self) -> bool:
        return self._running is not None and self._running.poll() is None

    def family(self) -> list[psutil.Process]:
        """The process and then its descendants."""
        with suppress(psutil.NoSuchProcess):
            if self._running and self.alive:
                head = psutil.Process(self._running.pid)
                return [head, *head.children(recursive=True)]
        return []

    def send(self, number: signal.Signals) -> None:
        if self._running:
            self._running.send_signal(number)

    def wait(self, seconds: float = 60) -> int:
        assert self._running
        try:
            return self._running.wait(seconds)
        except subprocess.TimeoutExpired:
            raise self.failure(f"did not end within {seconds} seconds") from None

    def kill(self) -> None:
        self.send(signal.SIGSTOP)  # So that it starts no child between the listing and its death.
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        if self._running:
            self.wait()

    def is_ready(self) -> bool:
        return self.alive

    def await_ready(self) -> None:
        poll(lambda: not self.alive or self.is_ready(), 120)
        if not self.alive or not poll(self.is_ready, 2):
            raise self.failure("did not start")

    def failure(self, what: str) -> TrialError:
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-12:])
        return TrialError(f"{self.name} {what}. Its log ends with:\n{ending}")


class Server(Process):
    port: int

    def is_ready(self) -> bool:
        return listens(self.port)
