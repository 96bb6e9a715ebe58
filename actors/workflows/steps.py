"""How a workflow is declared: its steps, what each does, and the events that it follows."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from functools import partial
from types import UnionType
from typing import Any, Generic, Protocol, TypeVar, Union, get_args, get_origin, get_type_hints, overload

from actors import bodies
from actors.client.refs import Ref
from actors.declare.effects import Job
from actors.declare.machine import members, methods
from actors.declare.projections import events_taken
from actors.errors import UnknownMessage, UnknownState
from actors.messages import Asking, Effects, Event, Message

M = TypeVar("M", bound=Message)
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Effects | None])


class Action(Generic[R]):
    """What a step does. It ends with an `R` or with a failure."""


class Call(Action[R]):
    """Ask an actor. There is no timeout, which would leave open whether there is something to undo."""

    def __init__(self, to: Ref[M], message: Asking[M, R]) -> None:
        self.to: Ref[Any] = to
        self.message: Any = message


@dataclass(frozen=True)
class Run(Action[R]):
    """Run a job, until it returns an `R`, refuses, or has used up its attempts."""

    job: Job


@dataclass(frozen=True)
class Sleep(Action[None]):
    #: How long, or until when.
    time: timedelta | datetime


@dataclass(frozen=True)
class Wait(Action[M]):
    """Wait for the message or event in the step's return annotation. One that came early counts."""

    timeout: timedelta | datetime | None
    _: KW_ONLY
    #: If not, a timeout skips the step, and does not fail the workflow.
    required: bool = True


class Step(Generic[R]):
    def __init__(self, method: Callable[[Any], Action[R] | None], formerly: Sequence[str], retired: bool) -> None:
        self.begin, self.name, self.retired = method, method.__name__, retired
        #: Every name under which an instance may have planned it.
        self.names = (*formerly, self.name)
        self.on_done: Callable[[Any, R], Effects | None] | None = None
        self.on_undo: Callable[[Any], Call[Any] | Run[Any] | None] | None = None
        actions = _members(get_type_hints(method).get("return"))
        results = tuple(get_args(action)[0] for action in actions if get_args(action))
        self.result: Any = Union[results] if results else Any  # noqa: UP007
        waits = [get_args(action)[0] for action in actions if get_origin(action) is Wait]
        self.awaits: dict[str, type[Message]] = {kind.stored_name: kind for wait in waits for kind in _members(wait)}

    def done(self, method: Callable[[Any, R], Effects | None]) -> Callable[[Any, R], Effects | None]:
        """Take the step's result. Raising fails the workflow, and then this step is undone too."""
        self.on_done = method
        return method

    def undo(
        self, method: Callable[[Any], Call[Any] | Run[Any] | None]
    ) -> Callable[[Any], Call[Any] | Run[Any] | None]:
        """Say how to take the step back, once it has finished."""
        self.on_undo = method
        return method


class _StepDecorator(Protocol):
    def __call__(self, method: Callable[[Any], Action[R] | None], /) -> Step[R]: ...


@overload
def step(method: Callable[[Any], Action[R] | None], /) -> Step[R]: ...
@overload
def step(*, formerly: str | Sequence[str] = (), retired: bool = False) -> _StepDecorator: ...
def step(method: Any = None, /, *, formerly: str | Sequence[str] = (), retired: bool = False) -> Any:
    """Steps run in the order in which they were declared when the instance began. One that returns None is skipped.

    `formerly` gives the earlier names of a renamed step. A `retired` one runs only in instances that began with it.
    """
    declare = partial(Step, formerly=[formerly] if isinstance(formerly, str) else formerly, retired=retired)
    return declare(method) if method else declare


def starts_on(method: F) -> F:
    """Start a workflow for each event of the first parameter's type. The method fills in its fields."""
    vars(method)["starts_on"] = True
    return method


def reacts_to(method: F) -> F:
    """Handle the event of the first parameter's type, whichever step the workflow is at."""
    vars(method)["reacts_to"] = True
    return method


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


class Plan:
    """All that one workflow model declares."""

    def __init__(self, model: type) -> None:
        self.workflow = model.__name__
        declared: list[Step[Any]] = [member for member in members(model).values() if isinstance(member, Step)]
        #: The names of the steps that a new instance takes, in order.
        self.order = [step.name for step in declared if not step.retired]
        #: Each step under all of its names.
        self.steps = {name: step for step in declared for name in step.names}
        if len(self.steps) < sum(len(step.names) for step in declared):
            raise TypeError(f"{self.workflow} has two steps of one name. A former name cannot be used again.")
        #: The messages and events that it waits for, starts on or reacts to, by name.
        self.kinds = {name: kind for step in declared for name, kind in step.awaits.items()}
        self.starters, self.reactions = self._marked(model, "starts_on"), self._marked(model, "reacts_to")
        self.events = tuple(kind for kind in self.kinds.values() if issubclass(kind, Event))
        self.messages = tuple(kind for kind in self.kinds.values() if not issubclass(kind, Event))
        self._readable = {name: kind for kind in self.kinds.values() for name in kind.stored_names}

    def _marked(self, model: type, mark: str) -> dict[str, Callable[[Any, Any], Effects | None]]:
        found: dict[str, Any] = {}
        for method in methods(model):
            for kind in events_taken(method) if hasattr(method, mark) else ():
                self.kinds[kind.stored_name] = kind
                if found.setdefault(kind.stored_name, method) is not method:
                    raise TypeError(f"{model.__name__} has two `{mark}` methods for {kind.__name__}.")
        return found

    def step(self, name: str) -> Step[Any]:
        """Raises a `NotYet` if this code lacks it, so the message that needs it waits for code that has it."""
        if name not in self.steps:
            raise UnknownState(f"{self.workflow} has no step `{name}` in this version of the code.")
        return self.steps[name]

    def open(self, name: str, body: object) -> Message:
        """The message or event that a `Carried` holds."""
        if name not in self._readable:
            raise UnknownMessage(f"{self.workflow} does not follow {name} in this version.")
        message: Message = bodies.read_parsed(body, self._readable[name])
        return message
