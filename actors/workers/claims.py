"""What the jobs that a worker has claimed together can share: reads, a connection, a log that is written once.

They are of one tenant and one destination, and all start within a quarter of a second. After one fails, the rest
begin afresh.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import msgspec

from actors import bodies
from actors.declare.effects import Job
from actors.errors import NotYet
from actors.signals import logger
from actors.storage import records

J = TypeVar("J", bound=Job)
P = ParamSpec("P")
T = TypeVar("T")


class Shared:
    def __init__(self, upcoming: Callable[[], Iterable[records.Job]]) -> None:
        self.upcoming = upcoming
        self.values: dict[Hashable, Any] = {}
        self.exits = ExitStack()

    def drop(self) -> None:
        self.values.clear()
        try:
            self.exits.close()
        except Exception:
            logger.exception("Could not close what jobs had shared")


_current: ContextVar[Shared] = ContextVar("shared_by_jobs")


@contextmanager
def sharing(upcoming: Callable[[], Iterable[records.Job]]) -> Iterator[Shared]:
    token = _current.set(shared := Shared(upcoming))
    try:
        yield shared
    finally:
        shared.drop()
        _current.reset(token)


def _shared() -> Shared:
    if (shared := _current.get(None)) is None:
        raise RuntimeError("Only a job that a worker has claimed can share anything. In a test, use `testing.drain`.")
    return shared


def once_per_claim(make: Callable[P, T]) -> Callable[P, T]:
    """In a job, share the function's result with the jobs that were claimed with it."""

    @wraps(make)
    def remembered(*arguments: P.args, **options: P.kwargs) -> T:
        values, name = _shared().values, (make, arguments, *options.items())
        if name not in values:
            values[name] = make(*arguments, **options)
        return cast(T, values[name])

    return remembered


def until_claim_ends(resource: AbstractContextManager[T]) -> T:
    """In a job, enter the context now, and leave it before the claim's jobs are marked as done."""
    return _shared().exits.enter_context(resource)


def claimed_jobs(kind: type[J]) -> Iterator[J]:
    """In a job, those of one kind that come after it, so that one read can serve them all. It is only a forecast."""
    for job in _shared().upcoming():
        if job.name in kind.stored_names:
            with suppress(NotYet, msgspec.ValidationError):
                yield bodies.read(job.body, kind)
