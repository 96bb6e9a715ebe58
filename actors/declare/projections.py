"""How a read model is declared. `actors.projector` feeds it."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args, get_type_hints

from django.db import models

from actors import bodies
from actors.declare.machine import methods
from actors.errors import UnknownMessage
from actors.messages import Event, Named
from actors.storage.feed_sql import Interest, Published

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
        if len(cls.stored_names) > 1:
            raise TypeError(f"{cls.__name__} would start again from the first event. Keep its old name with `name=`.")
        if not abstract:
            cls._register(cls.registry)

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
    def interest(cls) -> Interest:
        table = _methods(cls)
        return Interest(sorted(filter(None, table)), None in table, [s.actor_type.name for s in cls.sources])

    @classmethod
    def event_class(cls, name: str) -> type[Event] | None:
        """What it reads the events of this name as, if it has a method for them."""
        return _methods(cls)[name][0] if name in _methods(cls) else None

    def fold(self, batch: list[Published], deployed: Interest) -> None:
        """`deployed` is the interest of the release that ran `migrate` last, which may be newer than this one."""
        table, own = _methods(type(self)), self.interest()
        for published in batch:
            if own != deployed:
                if deployed.claim_on(published) > own.claim_on(published):
                    raise UnknownMessage(f"Only the release that ran `migrate` last folds {published.name}.")
                if not own.claim_on(published):
                    continue
            kind, method = table.get(published.name) or table[None]
            method(self, Event() if kind is Event else bodies.read(published.body, kind), published)
        self.save()


def _find_methods(projection: type[Projection]) -> Methods:
    table: Methods = {}
    for method in methods(projection):
        for kind in events_taken(method) if hasattr(method, "folds") else ():
            for name in [None] if kind is Event else kind.stored_names:
                if table.setdefault(name, (kind, method)) != (kind, method):
                    raise TypeError(f"{projection.__name__} has two methods for events called {name or 'event'!r}.")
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


def event_classes(base: type[Event] = Event) -> Iterator[type[Event]]:
    for kind in base.__subclasses__():
        yield kind
        yield from event_classes(kind)


def _namesakes(kind: type[Event]) -> Iterator[type[Event]]:
    # By `repr`, since `dataclass(slots=True)` makes a class twice, and the first must not count as a namesake.
    return (other for other in event_classes() if other.stored_name == kind.stored_name and repr(other) != repr(kind))
