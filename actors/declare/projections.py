"""How a read model is declared. `actors.projector` feeds it."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args, get_type_hints

from django.db import models

from actors.declare.machine import methods
from actors.messages import Event, Named, decode
from actors.storage.feed_sql import Published

F = TypeVar("F", bound=Callable[..., None])
#: For the name of each event, its class and the method that folds it. None stands for all other events.
Methods = dict[str | None, tuple[type[Event], Callable[[Any, Any, Published], None]]]


def folds(method: F) -> F:
    """Fold the event, or the union of events, that the first parameter is annotated with.

    The second parameter is its `Published`. `Event` itself stands for all that have no method of their own.
    """
    vars(method)["folds"] = True
    return method


class Projection(Named):
    """Folds each tenant's events into a read model, in order and exactly once.

    An instance lives for one batch of one tenant, and what it writes commits with its place in the feed.
    Put subclasses in an app's `projections` module.
    """

    #: The read models, each with a `tenant` field. A rebuild empties them.
    tables: ClassVar[Sequence[type[models.Model]]] = ()
    #: The actor types whose events count. By default, all.
    sources: ClassVar[Sequence[type[Any]]] = ()
    #: The most events in one transaction.
    batch_size: ClassVar[int] = 2000
    #: Leave out what happened before the first `migrate` that saw this projection.
    skips_the_past: ClassVar[bool] = False
    registry: ClassVar[dict[str, type["Projection"]]] = {}

    def __init_subclass__(cls, *, abstract: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not abstract:
            cls._enter(cls.registry)

    def __init__(self, tenant: str) -> None:
        self.tenant = tenant

    def save(self) -> None:
        """Called after the batch's last event, to write what the methods have gathered on `self`."""

    def reset(self) -> None:
        """Remove all that was folded for the tenant."""
        if not self.tables:
            raise TypeError(f"{self.stored_name} has no `tables` and no `reset`, so it cannot be rebuilt.")
        for table in self.tables:
            table._default_manager.filter(tenant=self.tenant).delete()

    @classmethod
    def backoff(cls, attempts: int) -> timedelta:
        """The pause after an event has failed so many times. It is never skipped."""
        return timedelta(seconds=min(2 ** (attempts - 1), 60))

    @classmethod
    def wanted(cls) -> tuple[list[str] | None, list[str] | None]:
        """The names of the events and of the actor types to read. None stands for all."""
        names = _methods(cls)
        return None if None in names else list(map(str, names)), [s.actor_type.name for s in cls.sources] or None

    def fold(self, batch: list[Published]) -> None:
        table = _methods(type(self))
        for published in batch:
            kind, method = table.get(published.name) or table[None]
            method(self, Event() if kind is Event else decode(published.body, kind), published)
        self.save()


def _find_methods(projection: type[Projection]) -> Methods:
    table: Methods = {}
    for method in methods(projection):
        for kind in events_taken(method) if hasattr(method, "folds") else ():
            name = None if kind is Event else kind.stored_name
            if table.setdefault(name, (kind, method)) != (kind, method):
                raise TypeError(f"{projection.__name__} has two methods for events called {kind.stored_name!r}.")
            if not projection.sources and (twin := next(_namesakes(kind), None)):
                raise TypeError(f"{kind} and {twin} are both stored as {name!r}. Pass one a `name=`, or set `sources`.")
    return table


_methods: Callable[[Any], Methods] = cache(_find_methods)


def events_taken(method: Callable[..., Any]) -> list[type[Event]]:
    """The events in the annotation of the parameter after `self` or `cls`."""
    parameters = list(inspect.signature(method).parameters)
    annotation: Any = get_type_hints(method).get(parameters[1]) if parameters[1:] else None
    kinds = list(get_args(annotation) or [annotation])
    if not all(isinstance(kind, type) and issubclass(kind, Event) for kind in kinds):
        raise TypeError(f"{method.__qualname__} must annotate its first parameter with an Event subclass.")
    return kinds


def _namesakes(kind: type[Event], base: type[Event] = Event) -> Iterator[type[Event]]:
    for other in base.__subclasses__():
        # `dataclass(slots=True)` leaves a first class of the same name behind.
        if other.stored_name == kind.stored_name and repr(other) != repr(kind):
            yield other
        yield from _namesakes(kind, other)
