"""How a method becomes a handler, and which other actors it needs."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_type_hints, overload

from actors.declare.machine import as_states, methods, transitions_of
from actors.messages import Effects, Message

F = TypeVar("F", bound=Callable[..., Any])


@overload
def receives(method: F, /) -> F: ...
@overload
def receives(*, state: str | Iterable[str]) -> Callable[[F], F]: ...
def receives(method: Any = None, /, *, state: str | Iterable[str] | None = None) -> Any:
    """Handle the message that the first parameter is annotated with, in any state or in the given ones."""

    def mark(function: Any) -> Any:
        function.receives_in = None if state is None else as_states(state)
        return function

    return mark(method) if method else mark


def creates(method: F) -> F:
    """Handle the message that brings an actor into being. A type that has one never starts by default."""
    vars(method).update(receives_in=None, creates=True)
    return method


@dataclass(frozen=True)
class Need:
    #: None stands for the handler's own type.
    model: Any
    #: A function, or the names of a kind of child and of its field that holds the keys.
    keys: Any


def needs(model: type | str, keys: Callable[..., Iterable[str]] | str) -> Callable[[F], F]:
    """Lock other actors of the same tenant, and pass the handler a dict of those that exist.

    The handler changes them in place. `keys` takes the actor and the message, or names a text field of its
    children, as in "lines.sku". For actors of the same type, `model` is "self" and `keys` takes the message alone.
    """
    need = Need(None if model == "self" else model, tuple(keys.split(".")) if isinstance(keys, str) else keys)

    def mark(method: F) -> F:
        vars(method)["needs"] = (need, *getattr(method, "needs", ()))
        return method

    return mark


def will_ask(model: type, keys: Callable[[Any], Iterable[str]]) -> Callable[[F], F]:
    """Say which actors of the same tenant the handler may ask or send a `Then`, whether or not they exist yet.

    `keys` takes the message. They are then locked for a whole batch in one round trip, and not in one each.
    """

    def mark(method: F) -> F:
        vars(method)["will_ask"] = (Need(model, keys), *getattr(method, "will_ask", ()))
        return method

    return mark


@dataclass(frozen=True)
class Handler:
    call: Callable[..., Effects | None]
    message: type[Message]
    #: None stands for every state that has no handler of its own.
    states: tuple[str, ...] | None
    creates: bool
    needs: tuple[Need, ...]


def handlers_of(model: type) -> list[Handler]:
    found = []
    for method in methods(model):
        sources = as_states(transitions_of(method))
        if not sources and not hasattr(method, "receives_in"):
            continue
        body = inspect.unwrap(method)
        if inspect.iscoroutinefunction(body) or inspect.isgeneratorfunction(body):
            raise TypeError(f"{method.__qualname__} must be a plain function that returns a list of effects.")
        parameters = list(inspect.signature(method).parameters)
        annotation: Any = get_type_hints(method).get(parameters[1]) if parameters[1:] else None
        messages = [cls for cls in get_args(annotation) or [annotation] if _is_message(cls)]
        if not messages and not sources:
            raise TypeError(f"{method.__qualname__} must annotate its first parameter with a Message subclass.")
        states = sources or method.receives_in
        wanted = getattr(method, "needs", ())
        found += [Handler(method, message, states, hasattr(method, "creates"), wanted) for message in messages]
    return found


def _is_message(cls: object) -> bool:
    return isinstance(cls, type) and issubclass(cls, Message)
