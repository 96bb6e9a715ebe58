"""What every benchmark shares: cases, clocks, databases and side processes."""

import re
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Case:
    name: str
    #: Does the work once, checks that it was done, and gives the rate per second.
    measure: Callable[[], float]
    peer: str | None = None
    #: The peer's name for the same work.
    peer_case: str | None = None
    target: float | None = None
    #: For a case that gives milliseconds instead of a rate, the most that it should give.
    most_ms: float | None = None
    #: For a case too long to repeat. It runs only when it is named.
    runs: int | None = None


cases: dict[str, Case] = {}


def case(
    peer: str | None = None,
    target: float | None = None,
    like: str | None = None,
    most_ms: float | None = None,
    runs: int | None = None,
) -> Callable[..., Callable[[], float]]:
    def register(measure: Callable[[], float]) -> Callable[[], float]:
        cases[measure.__name__] = Case(measure.__name__, measure, peer, like or measure.__name__, target, most_ms, runs)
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
def running(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()
