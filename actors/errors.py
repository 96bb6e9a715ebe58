"""What can go wrong with a message: one class for each way in which a caller reacts."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, ClassVar

import django_fsm
import msgspec
from django.core.exceptions import PermissionDenied


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


class Refused(Exception):
    """A message was understood and turned down, and nothing changed.

    A subclass's `code` defaults to its name in capitals, and its message to its docstring.
    """

    code: str = "REFUSED"
    #: The same message may pass later, so the refusal is not stored under an idempotency key.
    retryable: ClassVar[bool] = False
    details: dict[str, Any] = {}
    _known: ClassVar[dict[tuple[str, str], type["Refused"]]] = {}

    def __init_subclass__(cls) -> None:
        if "code" not in vars(cls):
            cls.code = snake_case(cls.__name__).upper()
        cls._known[cls.code, cls.__name__] = cls

    def __init__(self, message: str = "", **details: Any) -> None:
        super().__init__(message or (self.__doc__ or self.code).partition("\n")[0])
        self.details = details


class IllegalTransition(Refused, django_fsm.InvalidTransition):
    """The message has no edge from the current state."""


class ConditionsUnmet(IllegalTransition, django_fsm.TransitionConditionsUnmet):
    """A condition of the transition does not hold, and has no refusal of its own."""

    code = IllegalTransition.code


class NotPermitted(Refused, PermissionDenied):
    """The user lacks the permission of the transition."""


class Invalid(Refused):
    """The message's values make no sense for this actor."""


class NotFound(Refused):
    """There is no such actor."""


class NotStarted(Refused):
    """The actor does not exist, and its type has no default state to start from."""


class AlreadyStarted(Refused):
    """The actor exists already."""


class IdempotencyKeyReused(Refused):
    """This idempotency key was first used for a different request."""


class ConcurrentUpdate(Refused):
    """Another writer got there first."""

    retryable = True


class StaleVersion(ConcurrentUpdate):
    """The actor has changed since the version that the sender saw."""

    code = ConcurrentUpdate.code
    retryable = False


class Busy(ConcurrentUpdate):
    """The actor is busy, and the message's turn did not come in time."""

    code = ConcurrentUpdate.code


class RequestInProgress(Busy):
    """A request with this idempotency key is still being handled."""


class MailboxFull(Refused):
    """The actor's mailbox is at its limit."""

    retryable = True


class NotYet(Refused):
    """The message needs a rollout to go further. A queued one waits and uses up no attempt."""

    retryable = True
    #: How long such work rests before a worker looks at it again.
    rest: ClassVar[timedelta] = timedelta(seconds=1)


class UnknownState(NotYet):
    """The actor is in a state that this process does not know."""


class UnknownMessage(NotYet):
    """This process does not know the message."""


class UnknownFields(NotYet):
    """Something was stored with other fields than its class has in this process."""


class StateNotEnabled(NotYet):
    """The message leads to a state that nothing may enter now."""


class ReentrancyError(RuntimeError):
    """A handler asked an actor that is itself waiting for that handler."""


class DirectWrite(RuntimeError):
    """Code tried to store an actor or its children without going through the write path."""


class Crashed(RuntimeError):
    """A handler or a job in another process raised an exception."""


class Lethal(Crashed):
    """A queued message took its process down each time that it was tried."""


def is_final(error: BaseException | None) -> bool:
    """Whether it is a refusal that trying again would not change."""
    return isinstance(error, Refused) and not error.retryable


def is_stored(error: BaseException) -> bool:
    """Whether an idempotency key keeps it. A message that came before its actor or its right must get through later."""
    return is_final(error) and not isinstance(error, NotStarted | NotPermitted)


@dataclass(frozen=True)
class Failure:
    """An exception as data, so that it can be stored and sent to whoever waits."""

    code: str
    message: str
    kind: str = ""
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        kind, message = type(error).__name__, storable(str(error))
        if isinstance(error, Refused):
            return cls(error.code, message, kind, msgspec.to_builtins(error.details, enc_hook=str))
        return cls("TIMEOUT" if isinstance(error, TimeoutError) else "CRASHED", message, kind)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"

    def exception(self) -> Exception:
        if self.code == "TIMEOUT":
            return TimeoutError(self.message)
        if self.code == "CRASHED":
            return Crashed(str(self))
        refusal = Refused._known.get((self.code, self.kind), Refused)
        # A subclass may have its own __init__, whose arguments were not stored.
        error = refusal.__new__(refusal, self.message)
        error.code, error.details = self.code, self.details
        return error


def storable(text: str) -> str:
    """An error may quote the very characters that PostgreSQL refused."""
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
