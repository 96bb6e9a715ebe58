"""What a handler may know about the batch that it runs in."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from datetime import datetime
from functools import wraps
from typing import Any, Protocol, TypeVar

from django.utils import timezone

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Surroundings(Protocol):
    """The part of a batch that its handlers may see."""

    sender: str
    sender_id: object
    memo: dict[object, Any]

    @property
    def now(self) -> datetime: ...

    def messages(self) -> list[tuple[str, str | None, object]]: ...

    def query(self, calls: list[Any], *, reading: bool) -> list[Any]: ...


current_batch: ContextVar[Surroundings | None] = ContextVar("current_batch", default=None)


def now() -> datetime:
    """In a handler, the database's clock when the lock was taken. Elsewhere, this machine's."""
    batch = current_batch.get()
    return batch.now if batch else timezone.now()


def in_handler() -> bool:
    """False where a test calls a handler by itself, with no database."""
    return current_batch.get() is not None


def sender() -> str:
    """In a handler, who sent the message, as the history will name them."""
    batch = current_batch.get()
    return batch.sender if batch else ""


def sender_id() -> str | None:
    """In a handler, the `user_id` of the command as text, or None if no user sent it."""
    batch = current_batch.get()
    return None if batch is None or batch.sender_id is None else str(batch.sender_id)


def batch_messages(tenant: str, kind: type[T]) -> list[tuple[str | None, T]]:
    """In a handler, the batch's commands of one kind for a tenant, each with its key. One read can then serve them all.

    It is only a forecast: letters are not among them, and a command may yet be left for a later batch.
    """
    found = batch.messages() if (batch := current_batch.get()) else []
    return [(key, message) for owner, key, message in found if owner == tenant and isinstance(message, kind)]


def once_per_batch(read: Callable[[K], T]) -> Callable[[K], T]:
    """Share a read, such as a tenant's settings, among the handlers of one batch."""

    @wraps(read)
    def remembered(key: K) -> T:
        batch = current_batch.get()
        if batch is None:
            return read(key)
        if (read, key) not in batch.memo:
            batch.memo[read, key] = read(key)
        value: T = batch.memo[read, key]
        return value

    return remembered
