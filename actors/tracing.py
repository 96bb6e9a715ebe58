"""The id of the request that caused the work in hand. It is stored with messages, events and jobs, and logged."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


@contextmanager
def caused_by(identity: str | None) -> Iterator[None]:
    token = request_id.set(identity)
    try:
        yield
    finally:
        request_id.reset(token)


def headers() -> dict[str, str]:
    """For a call or a mail, so that its receiver can name the request too."""
    return {"X-Request-ID": identity} if (identity := request_id.get()) else {}
