"""Finds stored work that this code cannot serve, by reading it as a worker would."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from django.apps import apps
from django.db import transaction
from django.db.models import Count, QuerySet, TextField
from django.db.models.functions import Cast

from actors import bodies
from actors.declare.effects import Job
from actors.declare.projections import Projection, event_classes
from actors.declare.registry import ActorType, hosted
from actors.errors import NotYet, UnknownMessage
from actors.messages import Message
from actors.models import DeadLetter, FeedEvent, HostedType, Letter, OutboxJob, PendingEvent, Timer
from actors.storage.records import Envelope


class Stranded(NamedTuple):
    """So many pieces of one kind of work, which all fail for one reason."""

    actor: str
    #: "letter", "timer", "job", "event", "workflow" or "dead letter".
    kind: str
    #: Its stored name, or for a workflow, its state.
    name: str
    reason: str
    rows: int

    def __str__(self) -> str:
        return f"{self.actor}: {self.rows:,} {self.kind}{'s' * (self.rows > 1)} ({self.name}). {self.reason}"


class Search:
    """`narrow` picks the rows to look at. With a `limit`, it reads no more than that many of each kind."""

    #: Further places to look, which `actors.workflows` adds: in an actor's row, and inside a message to it.
    in_rows: list[Callable[["Search", ActorType], Iterable[Stranded]]] = []
    in_messages: list[Callable[[ActorType, Message], object]] = []

    def __init__(
        self, narrow: Callable[[QuerySet[Any]], QuerySet[Any]] = lambda rows: rows, limit: int | None = None
    ) -> None:
        self.narrow, self.limit = narrow, limit
        #: Whether the limit has kept it from reading something.
        self.stopped_short = False

    def queued(self, actor: str) -> Iterator[Stranded]:
        """The letters, timers and jobs of a type, and what its rows hold."""
        for kind, rows, columns, read in [
            ("letter", Letter.objects, ["stored", "initial"], _read_message),
            ("timer", Timer.objects, ["stored"], _read_message),
            ("job", OutboxJob.objects, ["stored"], _read_job),
        ]:
            yield from self._envelopes(actor, kind, rows.all(), columns, read)
        for look in self.in_rows if actor in hosted else ():
            yield from look(self, hosted[actor])

    def dead(self, actor: str) -> Iterator[Stranded]:
        """The dead letters that a replay would leave waiting."""
        jobs = {"resend__has_key": "destination"}
        yield from self._envelopes(actor, "dead letter", DeadLetter.objects.filter(**jobs), ["stored"], _read_job)
        yield from self._envelopes(actor, "dead letter", DeadLetter.objects.exclude(**jobs), ["stored"], _read_message)

    def events(self, actor: str) -> Iterator[Stranded]:
        """All that a projection would meet, since a rebuild starts from the first."""
        followers = [p for p in Projection.registry.values() if actor in (p.interest().sources or hosted)]
        known = {name for kind in event_classes() for name in kind.stored_names}

        def read(actor: str, name: str, body: str) -> None:
            if name not in known:
                raise UnknownMessage("This code has no event of that name.")
            for kind in {projection.event_class(name) for projection in followers} - {None}:
                bodies.read(body.encode(), kind)

        for table in (PendingEvent, FeedEvent) if followers else ():
            yield from self._envelopes(actor, "event", table.objects.all(), ["stored"], read)

    def among(
        self, actor: str, kind: str, rows: QuerySet[Any], columns: list[str], read: Callable[..., object]
    ) -> Iterator[Stranded]:
        """Calls `read` with each row's columns, of which the first is its name, and counts what it raises."""
        rows, faults = self.narrow(rows).order_by(), Counter[tuple[str, str]]()
        if self.limit is None:
            # Many rows are alike, and need reading only once.
            found: Iterable[Any] = rows.values_list(*columns).annotate(alike=Count("*")).iterator()
        else:
            found = [(*values, 1) for values in rows.values_list(*columns)[: self.limit]]
            self.stopped_short |= len(found) == self.limit
        with transaction.atomic():  # Outside a transaction, a pooler would part the cursor from its session.
            for *values, count in found:
                try:
                    read(*values)
                except (NotYet, msgspec.ValidationError) as error:
                    faults[values[0], str(error)] += count
        return (Stranded(actor, kind, name, reason, count) for (name, reason), count in sorted(faults.items()))

    def _envelopes(
        self, actor: str, kind: str, rows: QuerySet[Any], columns: list[str], read: Callable[..., object]
    ) -> Iterator[Stranded]:
        rows = rows.filter(actor=actor).annotate(stored=Cast("body", TextField()))
        return self.among(actor, kind, rows, ["name", *columns], lambda *values: read(actor, *values))


def unhosted_types() -> list[str]:
    """The names that have queued work and no model here. Another project's published types are left to it."""
    names: set[str] = set()
    for table in Letter, Timer, OutboxJob:
        names.update(table.objects.exclude(actor__in=list(hosted)).values_list("actor", flat=True).distinct())
    for name in HostedType.objects.filter(name__in=list(names), name__contains=".").values_list("name", flat=True):
        names.remove(name)
        with suppress(LookupError):
            apps.get_app_config(name.partition(".")[0])
            names.add(name)
    return sorted(names)


def _read_message(actor: str, name: str, body: str, initial: dict[str, Any] | None = None) -> None:
    if actor not in hosted:
        raise UnknownMessage("This code has no such actor type. A renamed model keeps its name with `stored_name`.")
    message = hosted[actor].decode(Envelope(actor, "", "", name, msgspec.Raw(body)))
    hosted[actor].decode_initial(initial or {})
    for look in Search.in_messages:
        look(hosted[actor], message)


def _read_job(actor: str, name: str, body: str) -> None:
    if name not in Job.registry:
        raise UnknownMessage("This code has no job of that name.")
    bodies.read(body.encode(), Job.registry[name])
