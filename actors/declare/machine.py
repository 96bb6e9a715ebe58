"""State machines: django-fsm-2's transitions, with coded guards, conditional targets and hooks."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

import django_fsm
from django.db import models

from actors.context import in_handler
from actors.errors import ConditionsUnmet, IllegalTransition, Refused
from actors.messages import Effects, Message

F = TypeVar("F", bound=Callable[..., Any])
Condition = Callable[[Any], bool]
#: The attribute under which a handler's copy of an actor lists its transitions, for the signals after the commit.
MOVES = "_moves"

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class Group(tuple[str, ...]):
    """Several states under one name. Use it wherever a source state goes."""

    name: str

    def __new__(cls, name: str | Iterable[str], *states: str) -> Self:
        if not isinstance(name, str):
            # Django rebuilds a tuple in a filter by calling its type with the items, as for `status__in`.
            name, states = "", tuple(name)
        group = super().__new__(cls, states)
        group.name = name
        return group

    def __getnewargs__(self) -> tuple[str, ...]:
        return self.name, *self


def as_states(states: str | Iterable[str]) -> tuple[str, ...]:
    return (str(states),) if isinstance(states, str) else tuple(map(str, states))


class When(django_fsm.State):
    """A target that is entered if the condition holds after the handler. If not, the state stays, or is `otherwise`."""

    def __init__(self, condition: Condition, state: str, *, otherwise: str | None = None) -> None:
        self.condition, self.state, self.otherwise = condition, str(state), otherwise and str(otherwise)
        self.allowed_states = [self.state, self.otherwise] if self.otherwise else [self.state]

    def get_state(self, model: Any, result: Any, args: Any = None, kwargs: Any = None) -> Any:
        return self.state if self.condition(model) else self.otherwise or model.status


def guard(refusal: type[Refused], explain: Callable[[Any], str] | None = None) -> Callable[[Condition], Condition]:
    """Give a transition's condition the refusal that callers get when it does not hold.

    `explain` makes its message from the actor. The refusal becomes one of django-fsm-2's `TransitionNotAllowed`.
    """
    if not issubclass(refusal, django_fsm.TransitionNotAllowed):
        # Not a subclass made here, or a refusal that is read back from a receipt would no longer be of the same class.
        refusal.__bases__ += (django_fsm.TransitionConditionsUnmet,)

    def mark(condition: Condition) -> Condition:
        vars(condition).update(refusal=refusal, explain=explain)
        return condition

    return mark


def on_enter(states: str | Iterable[str]) -> Callable[[F], F]:
    """Add the method's effects to every transition that enters the state or group from outside it."""
    return _hook("enters", as_states(states))


def on_exit(states: str | Iterable[str]) -> Callable[[F], F]:
    """Add the method's effects to every transition that leaves the state or group."""
    return _hook("exits", as_states(states))


def _hook(side: str, states: tuple[str, ...]) -> Callable[[F], F]:
    def mark(method: F) -> F:
        vars(method).setdefault(side, []).append(states)
        return method

    return mark


def refusal_of(condition: object) -> type[Refused]:
    return getattr(condition, "refusal", IllegalTransition)


def refuse(condition: object, actor: object) -> Refused:
    error: Refused
    if not hasattr(condition, "refusal"):
        error = ConditionsUnmet(f"The condition {getattr(condition, '__qualname__', condition)} does not hold.")
    elif explain := getattr(condition, "explain", None):
        error = refusal_of(condition)(explain(actor))
    else:
        error = refusal_of(condition)()
    vars(error).update(object=actor, failed_condition=condition)
    return error


def illegal(name: str, status: str) -> IllegalTransition:
    return IllegalTransition(f"{name} is not possible in state {status}.", state=status)


class StatusField(django_fsm.FSMFieldMixin, _TextField):
    """An actor's state, which only a transition can change. The field must be called `status`."""

    def __init__(
        self,
        states: type[models.TextChoices] | Iterable[str],
        *,
        initial: str,
        final: Iterable[str] = (),
        waiting: Mapping[str, type[Message]] | Iterable[str] = (),
        groups: Iterable[Group] = (),
        **options: Any,
    ) -> None:
        choices = states.choices if isinstance(states, type) else [(state, state) for state in states]
        self.states = tuple(str(state) for state, _ in choices)
        self.initial, self.final, self.waiting = str(initial), as_states(final), as_states(waiting)
        self.deadlines = {str(state): msg for state, msg in waiting.items()} if isinstance(waiting, Mapping) else {}
        self.groups = tuple(groups)
        super().__init__(choices=choices, default=self.initial, protected=True, editable=False, **options)

    @classmethod
    def adopt(cls, field: Any, model: type) -> None:
        """Make a plain `FSMField` one of these. Its default is the initial state, and those with no exit are final."""
        edges = [edge for method in methods(model) for edge in _edges(method)]
        named = [field.default, *(state for edge in edges for state in (edge.source, edge.target) if state)]
        states = as_states(dict(field.flatchoices) or dict.fromkeys(s for s in named if s not in ("*", "+")))
        exits = {edge.source for edge in edges if edge.target not in (None, edge.source)}
        declared = vars(cls(states, initial=field.default, final=[state for state in states if state not in exits]))
        field.__class__, field.choices = cls, field.choices or [(state, state) for state in states]
        for name in "states", "initial", "final", "waiting", "deadlines", "groups", "protected", "editable":
            setattr(field, name, declared[name])

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        # To a migration this is plain text. The machine is in the model's constraints.
        return self.name, "django.db.models.TextField", [], self._storage()

    def clone(self) -> Any:
        return models.TextField(**self._storage())

    def _storage(self) -> dict[str, Any]:
        return {option: value for option in ("db_column", "db_index") if (value := getattr(self, option))}

    def get_state(self, instance: models.Model) -> Any:
        return instance.__dict__.get("status") or super().get_state(instance)

    def set_state(self, instance: models.Model, state: Any) -> None:
        instance.__dict__["status"] = str(state)

    def change_state(self, instance: Any, method: Any, *args: Any, **kwargs: Any) -> Effects:
        source = instance.status
        if (transition := method._django_fsm.get_transition(source)) is None:
            raise illegal(method.__name__, source)
        for condition in transition.conditions:
            if not condition(instance):
                raise refuse(condition, instance)
        if in_handler():
            effects: Effects = self._move_quietly(instance, method, transition.target, args, kwargs) or []
        else:
            effects = super().change_state(instance, method, *args, **kwargs) or []
        if instance.status != source:
            for hook in hooks(instance.__class__, source, instance.status):
                effects = [*effects, *(hook(instance) or ())]
        return effects

    def _move_quietly(self, instance: Any, method: Any, target: Any, args: tuple[Any, ...], kwargs: Any) -> Any:
        """As django-fsm-2 does, but for its signals: the move may yet be rolled back, and the handler run again."""
        source, result = instance.status, method(instance, *args, **kwargs)
        if target is not None:
            computed = isinstance(target, django_fsm.State)
            state = target.get_state(instance, result, args=args, kwargs=kwargs) if computed else target
            self.set_proxy(instance, state)
            self.set_state(instance, state)
        arguments = {"name": method.__name__, "field": self, "source": source, "target": target}
        arguments["method_args"], arguments["method_kwargs"] = args, kwargs
        vars(instance).setdefault(MOVES, []).append((arguments, instance.status))
        return result


def members(model: type) -> dict[str, Any]:
    """What the class and its bases declare, in order, without running any descriptor."""
    return {name: member for cls in reversed(model.__mro__) for name, member in vars(cls).items()}


def methods(model: type) -> Iterator[Any]:
    """The model's plain functions, in the order in which they were declared."""
    return filter(inspect.isfunction, members(model).values())


@cache
def hooks(model: type, source: str | None, target: str) -> list[Callable[[Any], Effects]]:
    """The exit and then the entry methods for one move. An actor that starts has no source."""

    def crossing(side: str, inside: str | None, outside: str | None) -> list[Any]:
        marked = ((method, getattr(method, side, ())) for method in methods(model))
        return [method for method, groups in marked if any(inside in g and outside not in g for g in groups)]

    return crossing("exits", source, target) + crossing("enters", target, source)


@dataclass(frozen=True)
class Edge:
    source: str
    handler: str
    #: None when the handler leaves the state as it is.
    target: str | None
    #: The target is entered only if a condition holds.
    conditional: bool
    #: The codes with which its guards refuse.
    guards: tuple[str, ...]


@dataclass(frozen=True)
class Machine:
    """A model's rules, as data."""

    states: tuple[str, ...]
    initial: str
    final: tuple[str, ...]
    waiting: tuple[str, ...]
    groups: dict[str, tuple[str, ...]]
    edges: tuple[Edge, ...]
    #: For each waiting state, the message with which its timer ends the wait.
    deadlines: dict[str, type[Message]]

    @property
    def moves(self) -> list[tuple[str, str]]:
        return sorted({(e.source, e.target) for e in self.edges if e.target not in (None, e.source) and e.target})

    @classmethod
    def of(cls, model: type[models.Model]) -> Self | None:
        field = next((field for field in model._meta.fields if isinstance(field, StatusField)), None)
        if field is None:
            return None
        edges = tuple(edge for method in methods(model) for edge in _edges(method))
        groups = {group.name: as_states(group) for group in field.groups}
        return cls(field.states, field.initial, field.final, field.waiting, groups, edges, field.deadlines)


def transitions_of(method: object) -> dict[Any, django_fsm.Transition]:
    meta: django_fsm.FSMMeta | None = getattr(method, "_django_fsm", None)
    return meta.transitions if meta else {}


def _edges(method: Any) -> Iterator[Edge]:
    for source, transition in transitions_of(method).items():
        target: Any = transition.target
        conditional = isinstance(target, django_fsm.State)
        guards = tuple(refusal_of(condition).code for condition in transition.conditions)
        for state in target.allowed_states or () if conditional else [target]:
            yield Edge(str(source), method.__name__, state and str(state), conditional, guards)
