"""What every benchmark shares: cases, clocks, databases and side processes."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psycopg

ROOT = Path(__file__).resolve().parent.parent
F = TypeVar("F", bound=Callable[[], Any])


class Peer(NamedTuple):
    name: str
    #: The ratio to reach.
    target: float
    #: The peer's name for the same work, if it has another.
    case: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    #: Does the work once, checks that it was done, and gives the rate per second, or that and other figures by name.
    measure: Callable[[], float | dict[str, float]]
    peers: tuple[Peer, ...] = ()
    #: For a case that gives milliseconds instead of a rate, the most that it should give.
    most_ms: float | None = None
    #: For a case with no peer, the rate to reach.
    least: float | None = None
    #: For a case too long to repeat. It runs only when it is named.
    runs: int | None = None

    @property
    def has_target(self) -> bool:
        return bool(self.peers) or self.most_ms is not None or self.least is not None


cases: dict[str, Case] = {}


def case(*peers: tuple[Any, ...], **options: Any) -> Callable[[F], F]:
    def register(measure: F) -> F:
        cases[measure.__name__] = Case(measure.__name__, measure, tuple(Peer(*peer) for peer in peers), **options)
        return measure

    return register


def rate(count: int, work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return count / (time.perf_counter() - started)


async def arate(count: int, work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return count / (time.perf_counter() - started)


def require(done: object, expected: object, what: str) -> None:
    if done != expected:
        raise SystemExit(f"The work was not done: {what} is {done}, and should be {expected}.")


def database_url(server: str, name: str) -> str:
    return re.sub(r"(://[^/?]*)[^?]*", rf"\1/{name}", server, count=1)


@contextmanager
def database(server: str, name: str, keep: bool = False) -> Iterator[str]:
    def execute(statement: str) -> None:
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute(statement)

    drop = f"drop database if exists {name} with (force)"  # Background threads still hold connections.
    if not keep:
        execute(drop)
    with suppress(psycopg.errors.DuplicateDatabase):
        execute(f"create database {name}")
    try:
        yield database_url(server, name)
    finally:
        if not keep:
            execute(drop)


@contextmanager
def running(*arguments: str, **settings: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=ROOT, env=os.environ | settings, stdout=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
