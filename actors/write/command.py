"""What goes into the write path, and what comes out."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Protocol

import msgspec

from actors import tracing
from actors.declare import effects
from actors.declare.registry import ActorModel, hosted
from actors.messages import DISCARD, Askable, Effects, Message, as_requested
from actors.storage.records import Origin
from actors.storage.rows import ActorId

#: How a command names its actor: the type's name, the tenant, and a key or an id.
Target = tuple[str, str, ActorId]


class User(Protocol):
    """One of Django's, or an `AnonymousUser`."""

    @property
    def pk(self) -> object: ...

    def get_username(self) -> str: ...


@dataclass(slots=True, eq=False)
class Command:
    """A message for one actor, named by its key or by its id. Without a message, it works off the actor's queue."""

    model: type[ActorModel]
    message: Message | None
    _: KW_ONLY
    tenant: str = ""
    key: str | None = None
    id: ActorId | None = None
    #: Refuse unless the actor is at this version.
    version: int | None = None
    #: Who sent it. They need the `permission` of its transition, and `by` and `user_id` default to theirs.
    user: User | None = None
    #: Who sent it, for the history alone. The name outlives the user.
    by: str = ""
    user_id: object = None
    #: Why, for a message that has no `reason` of its own.
    reason: str = ""
    #: A repeat within the tenant gets the first outcome and changes nothing.
    idempotency_key: str | None = None
    #: What a repeat must match. By default, the actor and the message.
    fingerprint: str | None = None
    #: The state to start from, if the actor does not exist.
    initial: dict[str, Any] | None = None
    #: Renders the actor as this command left it, for `Outcome.view`.
    view: Callable[[Any], object] | None = None
    #: Sees the actor and the effects after each handler that this command runs, `Then`s included, and may refuse.
    review: Callable[[Any, Effects], None] | None = None
    #: The request that caused it, for the logs of all that follows.
    request_id: str | None = field(default_factory=tracing.request_id.get)
    #: The monotonic time after which nobody waits for it any more, and it must not commit.
    deadline: float = math.inf
    #: The id of the newest letter that may go ahead of it. Without one, a steady stream would hold it back for ever.
    horizon: float = field(default=math.inf, init=False)
    target: Target = field(init=False)

    def __post_init__(self) -> None:
        key_or_id = self.key if self.id is None else self.id
        if key_or_id is None or (self.key is not None and self.id is not None):
            raise TypeError("A command names its actor by `key` or by `id`.")
        self.target = self.model.actor_type.name, self.tenant, key_or_id
        if self.user is not None:
            self.by, self.user_id = self.by or self.user.get_username(), self.user.pk
        if self.idempotency_key is not None and self.fingerprint is None:
            self.fingerprint = fingerprint(self.model.actor_type.name, self.key or self.id, self.message)

    def sent_with(self, origin: Origin, user: User | None) -> None:
        self.user, self.user_id, self.reason, self.version = user, origin.user_id, origin.reason, origin.version

    def passed_on(self, to: effects.Target[Any], message: Message) -> "Command":
        """A command for another actor, on behalf of this one's sender."""
        actor, tenant, key = to.address
        return Command(
            hosted[actor].model,
            message,
            tenant=tenant,
            key=key,
            initial=to.initial,
            by=self.by,
            user_id=self.user_id,
            reason=self.reason,
            review=self.review,
        )


def fingerprint(actor: str, key: object, message: Message | None) -> str:
    if isinstance(message, Askable):
        message = replace(message, reply_to=DISCARD)
    request = [actor, key, message and message.stored_names[0], as_requested(message)]
    return hashlib.sha256(msgspec.json.encode(request)).hexdigest()


@dataclass(slots=True)
class Outcome:
    error: Exception | None = None
    #: The actor's id and version afterwards.
    id: Any = None
    version: int | None = None
    #: Whether the handler replied at once, and with what. With no message, whether anything was queued.
    answered: bool = False
    reply: Any = None
    #: The JSON of the command's view.
    view: bytes = b""
    #: An earlier command with the same idempotency key got this outcome.
    replayed: bool = False

    def check(self) -> "Outcome":
        if self.error is not None:
            raise self.error
        return self
