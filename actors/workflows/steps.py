"""How a workflow is declared: its steps, what each does, and the events that it follows."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin, get_type_hints

from actors.client.refs import Ref
from actors.declare.effects import Job
from actors.declare.machine import members, methods
from actors.declare.projections import events_taken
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
    def __init__(self, method: Callable[[Any], Action[R] | None]) -> None:
        self.begin, self.name = method, method.__name__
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


def step(method: Callable[[Any], Action[R] | None]) -> Step[R]:
    """Steps run in the order in which they are declared. One that returns None is skipped."""
    return Step(method)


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
        self.steps: dict[str, Step[Any]] = {s.name: s for s in members(model).values() if isinstance(s, Step)}
        #: The messages and events that it waits for, starts on or reacts to, by name.
        self.kinds = {name: kind for s in self.steps.values() for name, kind in s.awaits.items()}
        self.starters, self.reactions = self._marked(model, "starts_on"), self._marked(model, "reacts_to")
        self.events = tuple(kind for kind in self.kinds.values() if issubclass(kind, Event))
        self.messages = tuple(kind for kind in self.kinds.values() if not issubclass(kind, Event))

    def _marked(self, model: type, mark: str) -> dict[str, Callable[[Any, Any], Effects | None]]:
        found: dict[str, Any] = {}
        for method in methods(model):
            for kind in events_taken(method) if hasattr(method, mark) else ():
                self.kinds[kind.stored_name] = kind
                if found.setdefault(kind.stored_name, method) is not method:
                    raise TypeError(f"{model.__name__} has two `{mark}` methods for {kind.__name__}.")
        return found

    def after(self, name: str) -> list[Step[Any]]:
        """The steps that follow the named one, or all of them if the name is empty."""
        return list(self.steps.values())[list(self.steps).index(name) + 1 if name else 0 :]
