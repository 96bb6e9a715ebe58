"""A `Ref` names an actor, and is how code talks to it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypedDict, TypeVar, Unpack, overload

from asgiref.sync import sync_to_async

from actors.client import letters, senders
from actors.client.asks import Ask
from actors.declare.registry import hosted
from actors.messages import Address, Asking, Message, decode
from actors.write import recording
from actors.write.command import User

M = TypeVar("M", bound=Message, contravariant=True)
R = TypeVar("R")
Timeout = timedelta | float | None

#: Keys are indexed, and PostgreSQL limits the size of an index entry.
LONGEST_KEY = 255


def _check_key(text: object, what: str) -> None:
    if not isinstance(text, str) or len(text) > LONGEST_KEY or "\0" in text:
        raise ValueError(f"{what} is text of at most {LONGEST_KEY} characters, without NUL.")


def _checked(idempotency_key: str | None) -> str | None:
    """An empty key, as from a header that was not sent, is no key."""
    if idempotency_key:
        _check_key(idempotency_key, "An idempotency key")
    return idempotency_key or None


class Options(TypedDict, total=False):
    #: A repeat within the tenant gets the first outcome and changes nothing.
    idempotency_key: str | None
    #: Who sends it. They need the `permission` of its transition, and the history names them.
    user: User | None
    #: For the history, unless the message has a `reason` of its own.
    reason: str
    #: Refuse with `StaleVersion` unless the actor is at this version.
    version: int | None


def _sending_options(
    idempotency_key: str | None = None, user: User | None = None, reason: str = "", version: int | None = None
) -> tuple[str | None, senders.Sender]:
    return _checked(idempotency_key), senders.identify(user, reason, version)


@dataclass(frozen=True)
class Ref(Generic[M]):
    """An actor that takes `M`. It can be stored and sent. A client that hosts no actors makes one by name."""

    actor: str
    key: str
    tenant: str = ""

    def __post_init__(self) -> None:
        _check_key(self.key, "A key")
        _check_key(self.tenant, "A tenant")

    @property
    def address(self) -> Address:
        return Address(self.actor, self.tenant, self.key)

    @property
    def initial(self) -> dict[str, Any] | None:
        return vars(self).get("_initial")

    def starting_with(self, **state: Any) -> "Ref[M]":
        """A ref that starts the actor with these fields if need be. They do not travel with it."""
        ref: Ref[M] = Ref(self.actor, self.key, self.tenant)
        vars(ref)["_initial"] = state
        return ref

    def tell(self, message: M, **options: Unpack[Options]) -> None:
        """Queue the message, as part of the caller's transaction if there is one. It is applied exactly once."""
        key, sender = _sending_options(**options)
        letter = recording.letter(self, message, sender.name or "tell")
        letter.idempotency_key, letter.origin = key, sender.origin
        decode(letter.body, type(message))  # A value that does not fit its field is refused now, and not parked later.
        letters.check_startable(letter)
        letters.post(letter)

    async def atell(self, message: M, **options: Unpack[Options]) -> None:
        await sync_to_async(self.tell)(message, **options)

    @overload
    def ask(self, message: Asking[M, R], timeout: Timeout = None, **options: Unpack[Options]) -> R: ...
    @overload
    def ask(self, message: M, timeout: Timeout = None, **options: Unpack[Options]) -> None: ...
    def ask(self, message: Any, timeout: Timeout = None, **options: Unpack[Options]) -> Any:
        """Have the message handled, after all that is queued ahead of it, and return its reply.

        A `TimeoutError` does not say whether it was applied. An idempotency key makes the retry safe.
        """
        return Ask(self, message, timeout, *_sending_options(**options)).run()

    @overload
    async def aask(self, message: Asking[M, R], timeout: Timeout = None, **options: Unpack[Options]) -> R: ...
    @overload
    async def aask(self, message: M, timeout: Timeout = None, **options: Unpack[Options]) -> None: ...
    async def aask(self, message: Any, timeout: Timeout = None, **options: Unpack[Options]) -> Any:
        def make() -> Ask:
            return Ask(self, message, timeout, *_sending_options(**options))

        # The database has the limits of a type that is hosted elsewhere, and the request's user.
        ask = make() if self.actor in hosted and senders.current_request() is None else await sync_to_async(make)()
        return await ask.arun()
