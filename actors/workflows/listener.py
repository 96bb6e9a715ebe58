"""Brings events from the feed to workflows, as letters that commit with a projection's cursor."""

from typing import Any, ClassVar, Union

import msgspec
from django.db import connection

from actors.declare.projections import Projection, folds
from actors.messages import Address, Event
from actors.models import Letter
from actors.storage import sql
from actors.storage.feed_sql import Published
from actors.workflows.messages import Heard, Triggered
from actors.write import recording, wake


class Listener(Projection, abstract=True):
    #: The `Workflow` subclass that the events are for.
    model: ClassVar[Any]
    # Otherwise, deploying a new type of workflow would start one for every past event.
    skips_the_past = True

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.events: list[tuple[str, Event, Published]] = []

    def save(self) -> None:
        plan, letters = self.model.plan, []
        started = self._started({key for key, _, _ in self.events})
        for key, event, published in self.events:
            name = event.stored_name
            followed = name in plan.reactions or any(name in step.awaits for step in plan.steps.values())
            if key in started and followed:
                wrap: type[Heard | Triggered] = Heard
            elif name in plan.starters:
                wrap = Triggered
                started.add(key)
            else:
                continue
            to, sender = self.model.ref(key, tenant=self.tenant), Address(published.actor, self.tenant, published.key)
            letters.append(recording.letter(to, wrap(name, msgspec.to_builtins(event)), str(sender)))
        if letters:
            sql.together(calls := [sql.ADD_LETTERS(letters)])
            wake.after_commit(connection, calls)

    def _started(self, keys: set[str]) -> set[str]:
        """The keys whose workflow has a row, or a queued letter that will make one.

        Letters are read first. In the other order, a letter that is handled between the two reads would be missed.
        """
        queued = Letter.objects.filter(actor=self.model.actor_type.name)
        return {
            key
            for rows in (queued, self.model._default_manager.all())
            for key in rows.filter(tenant=self.tenant, key__in=keys).values_list("key", flat=True)
        }


def listen(workflow: Any) -> None:
    """Declare the projection that follows this workflow's events."""

    def route(self: Listener, event: Event, published: Published) -> None:
        if (key := workflow.key_for(event, published)) is not None:
            self.events.append((str(key), event, published))

    route.__annotations__["event"] = Union[workflow.plan.events]  # noqa: UP007
    members = {"model": workflow, "sources": workflow.sources, "route": folds(route)}
    type(workflow.__name__, (Listener,), members, name=workflow.actor_type.name)
