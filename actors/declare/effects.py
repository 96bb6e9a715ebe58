"""What a handler can declare besides replies and events. Each is a value, and does nothing by itself."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from actors.errors import Refused
from actors.messages import Address, Answer, Asking, Effect, Event, Message, Named

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=Message)
M_contra = TypeVar("M_contra", bound=Message, contravariant=True)
R = TypeVar("R")


def seconds(timeout: timedelta | float) -> float:
    return timeout.total_seconds() if isinstance(timeout, timedelta) else timeout


class Target(Protocol[M_contra]):
    """A `Ref`, as far as an effect needs it."""

    def tell(self, message: M_contra) -> None: ...

    @property
    def address(self) -> Address: ...

    @property
    def initial(self) -> dict[str, Any] | None: ...


@dataclass(frozen=True)
class Tell(Effect, Generic[M]):
    """Queue a message for another actor, or for this one."""

    to: Target[M]
    message: M


@dataclass(frozen=True)
class Request(Effect, Generic[M, R]):
    """Ask without holding this actor. `then` comes back once, with the value or the failure filled in."""

    to: Target[M]
    #: One that is not `Askable` is answered with None once it has been handled.
    message: Asking[M, R]
    _: KW_ONLY
    then: Answer[R]
    timeout: timedelta | float | None = timedelta(seconds=10)
    #: A repeat within the tenant gets the first outcome and changes nothing.
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Then(Effect, Generic[M]):
    """Have this actor, or `to`, handle a message next. It stands or falls with this one, as a version of its own."""

    message: M
    to: Target[M] | None = None


@dataclass(frozen=True)
class Instead(Effect):
    """As a handler's last effect: drop the others and its changes to the actors, and handle this message instead.

    It is for a command that turns out to need somebody's consent. The command's `review` has seen what it would do.
    """

    message: Message


@dataclass(frozen=True)
class OnBehalf(Effect):
    """As `Then`, for a message that somebody asked for earlier. They are its sender, and its refusal undoes only it."""

    message: Message
    _: KW_ONLY
    by: str
    user_id: object = None
    #: Makes the message that this actor handles after a refusal.
    if_refused: Callable[[Refused], Message]


@dataclass(frozen=True)
class Record(Effect):
    """Fold an event into the actor with the current state's reaction, and publish it."""

    event: Event


@dataclass(frozen=True)
class Append(Effect):
    """Store a new row of an `Appended` model with this version. The earlier rows are not loaded for it."""

    row: Any


@dataclass(frozen=True)
class Ignore(Effect):
    """Leave a record that the message was taken but not acted on."""

    reason: str


@dataclass(frozen=True)
class SetTimer(Effect):
    """Send this actor a message later. It replaces the timer of the same name."""

    name: str
    message: Message
    _: KW_ONLY
    at: datetime | None = None
    after: timedelta | None = None
    every: timedelta | None = None
    #: A state or a group. Leaving it cancels the timer.
    while_in: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if (self.at is None) == (self.after is None) and (self.at is not None or self.every is None):
            raise ValueError("A timer needs either `at` or `after`, or else `every`.")
        if self.at is not None and self.at.tzinfo is None:
            raise ValueError("A timer's `at` needs a time zone.")
        if self.every is not None and self.every <= timedelta():
            raise ValueError("A timer's `every` must be positive.")

    def due(self, now: datetime) -> datetime:
        if self.at:
            return self.at.astimezone(UTC)
        return now + (self.after if self.after is not None else self.every or timedelta())


@dataclass(frozen=True)
class CancelTimer(Effect):
    name: str


@dataclass(slots=True)
class Attempt:
    """One try at a job, and the actor that declared it."""

    #: The same on every retry and replay. Pass it to the other side.
    idempotency_key: str
    number: int
    actor: str
    tenant: str
    key: str
    version: int


class Job(Named, Effect):
    """Work outside the database. A worker runs it at least once, outside any transaction.

    Subclass it with a frozen dataclass. One actor's jobs for one destination run in order.
    """

    max_attempts: ClassVar[int] = 10
    #: How long one attempt may take before another worker takes the job over.
    lease: ClassVar[timedelta] = timedelta(seconds=60)
    registry: ClassVar[dict[str, type["Job"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._register(cls.registry)

    @property
    def destination(self) -> str:
        """A tenant's jobs for one destination share a lane, and a slow lane delays no other."""
        return self.stored_names[0]  # A renamed job must still queue behind those of its old name.

    def run(self, attempt: Attempt) -> Any:
        """Do the work; it may be `async`. Raise `Refused` to give up, and anything else to be retried."""
        raise NotImplementedError

    @classmethod
    def runner(cls, run: F) -> F:
        """Supply `run` from another module, so that the handlers that declare the job need not import it."""
        cls.run = run  # type: ignore[method-assign]
        return run

    @classmethod
    def backoff(cls, attempts: int) -> timedelta:
        """The pause after so many failed attempts, before jitter."""
        return timedelta(seconds=min(3 ** (attempts - 1), 3600))


class RetryAfter(Exception):
    """Raised by a job when the other side has said when to come back."""

    def __init__(self, message: str, delay: timedelta) -> None:
        super().__init__(message)
        self.delay = delay


@dataclass(frozen=True)
class Pipe(Effect):
    """Run a job, and get `then` back once with its result or its final failure filled in."""

    job: Job
    _: KW_ONLY
    then: Answer[Any]
    timeout: timedelta | float | None = None
    #: A UUID for the job's attempts to carry, if it repeats an earlier job. By default it gets a new one.
    idempotency_key: str | None = None
