"""The rows of the engine's own tables, as they travel to and from PostgreSQL."""

from datetime import datetime
from typing import Any

from msgspec import Raw, Struct, field

from actors import tracing
from actors.errors import Failure
from actors.messages import Address, ReplyTo


class Addressed(Struct, omit_defaults=True, gc=False):
    actor: str
    tenant: str
    key: str

    @property
    def address(self) -> Address:
        return Address(self.actor, self.tenant, self.key)


class Envelope(Addressed):
    """A message, event or job under its stored name."""

    name: str
    body: Raw


class Origin(Struct, frozen=True, omit_defaults=True):
    """What a sender says besides the message."""

    user_id: str | None = None
    reason: str = ""
    #: Refuse unless the actor is at this version.
    version: int | None = None
    #: The user is held to the transition's `permission`. With no `user_id`, that is an anonymous one.
    needs_permission: bool = False


class Letter(Envelope):
    #: None until it is stored.
    id: int | None = None
    sender: str = ""
    origin: Origin | None = None
    initial: dict[str, Any] | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None
    attempts: int = 0
    retry_at: datetime | None = None
    #: Seconds until whoever asked stops waiting.
    expires_in: float | None = None
    #: Seconds since it was sent.
    age: float = 0
    request_id: str | None = field(default_factory=tracing.request_id.get)


class Timer(Envelope):
    #: The timer's own name. `name` is its message's.
    timer: str
    due_at: datetime
    #: Seconds between ticks, if it repeats.
    every: float | None = None
    #: Leaving these states cancels it.
    states: list[str] | None = None
    attempts: int = 0


class ChildNumbers(Addressed):
    last: dict[str, int]


class Tried(Addressed):
    """An actor's next letter or timer, and how many tries at it began and never ended."""

    id: int
    timer: str | None
    unfinished: int


class PendingEvent(Envelope):
    """An event that has no place in the feed yet."""

    actor_id: int
    version: int
    request_id: str | None = field(default_factory=tracing.request_id.get)


class Job(Envelope):
    version: int
    destination: str
    #: Seconds that one attempt may take.
    lease: float
    reply_to: ReplyTo[object] | None = None
    idempotency_key: str | None = None
    id: int | None = None
    attempts: int = 0
    request_id: str | None = field(default_factory=tracing.request_id.get)
    #: For how many seconds it had been due when it was claimed.
    waited: float = 0


class DeadLetter(Envelope):
    error: str
    attempts: int
    #: What else a replay needs. It has a destination if this was a job.
    resend: dict[str, object]


class Ignored(Envelope):
    code: str
    reason: str


class Result(Struct, omit_defaults=True):
    """The end of an ask. It has the keys of `Answer`, so that SQL can merge it into one."""

    value: Raw = Raw(b"null")
    failure: Failure | None = None


class ReplyRecord(Struct):
    request: str
    actor: Address | None
    result: Result
    request_id: str | None = field(default_factory=tracing.request_id.get)


class StoredOutcome(Struct, omit_defaults=True):
    id: Any = None
    version: int | None = None
    reply: Result | None = None
    view: Raw = Raw(b"null")
    failure: Failure | None = None


class Receipt(Addressed):
    """The first outcome for an idempotency key. A repeat gets it if its `fingerprint` is the same."""

    idempotency_key: str
    fingerprint: str
    outcome: StoredOutcome


class Change(Struct, omit_defaults=True, gc=False):
    """What one version did to one child row. An added row has no `old`, and a removed one no `new`."""

    child: str
    id: int
    old: dict[str, Any] | None = None
    new: dict[str, Any] | None = None


class TypeInfo(Struct):
    """What a client that hosts no actors needs to know about a type."""

    messages: list[str]
    ask_timeout: float
    mailbox_limit: int | None
    when_full: str
