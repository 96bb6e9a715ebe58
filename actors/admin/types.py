"""Pages for any actor type: its machine, its instances, and each one's state, history, mailbox and timers."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from actors.admin import diagram
from actors.admin.access import ReadOnly, own, visible_types
from actors.declare import diagrams
from actors.declare.registry import ActorType
from actors.models import Actor, DeadLetter, Ignored, Letter, Timer
from actors.rollout.stranded import Search

_PAGE = 50
#: How many rows of each kind of stored work a type's page reads. `states check` reads all.
_SEARCHED = 5000
_MOST_COUNTED = 10_000
_ENGINE_FIELDS = {field.name for field in Actor._meta.fields}


def _shown(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode().strip('"')


def _state(actor_type: ActorType, row: Any) -> dict[str, str]:
    fields = (field for field in actor_type.model._meta.fields if field.name not in _ENGINE_FIELDS)
    return {field.name: _shown(getattr(row, field.attname)) for field in fields}


def _value(rows: QuerySet[Any], field: str, text: str) -> object:
    """What the text from an address means for that field, or None."""
    try:
        return rows.model._meta.get_field(field).to_python(text) if text and "\0" not in text else None
    except ValidationError:
        return None


def _before(request: HttpRequest, rows: QuerySet[Any], field: str) -> list[Any]:
    """A page and one more, counting down from `?before=`."""
    if (before := _value(rows, field, request.GET.get("before", ""))) is not None:
        rows = rows.filter(**{f"{field}__lt": before})
    return list(rows.order_by(f"-{field}")[: _PAGE + 1])


def _counts(actors: QuerySet[Any], states: Iterable[str]) -> dict[str, str]:
    """With an index on the status, counting stops at a limit. Without one, a single pass over all rows is quickest."""
    if any("status" in index.fields[:2] and not index.condition for index in actors.model._meta.indexes):
        counts = {state: actors.filter(status=state)[: _MOST_COUNTED + 1].count() for state in states}
        return {state: f"{n:,}" if n <= _MOST_COUNTED else f"{_MOST_COUNTED:,}+" for state, n in counts.items()}
    counts = dict(actors.values_list("status").annotate(count=Count("*")))
    return {state: f"{counts.get(state, 0):,}" for state in states}


class ActorTypeAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(visible_types(request))

    has_module_permission = has_view_permission

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("", view(self.types), name="actors_hostedtype_changelist"),
            path("<str:name>/", view(self.one_type), name="actors_type"),
            path("<str:name>/<path:id>/", view(self.one_actor), name="actors_actor"),
        ]

    def types(self, request: HttpRequest) -> HttpResponse:
        if not (types := visible_types(request)):
            raise PermissionDenied
        return self._page(request, "types", "Actor types", types=types)

    def one_type(self, request: HttpRequest, name: str) -> HttpResponse:
        actor_type, actors = self._open(request, name)
        machine, labels = actor_type.machine, diagram.labels(actor_type)
        counts = _counts(actors.order_by(), machine.states) if machine else {}
        if key := request.GET.get("key", "").replace("\0", ""):
            actors = actors.filter(key=key)
        if (status := request.GET.get("status")) in labels:
            actors = actors.filter(status=status)
        found = _before(request, actors, "id")
        moves = diagrams.moves(machine) if machine else {}
        search = Search(partial(own, self.admin_site, request), _SEARCHED)
        stranded = [*search.queued(name), *search.events(name), *search.dead(name)]
        return self._page(
            request,
            "type",
            name,
            actor_type=actor_type,
            diagram=diagram.draw(actor_type, counts=counts),
            stranded=stranded,
            searched=search.stopped_short and _SEARCHED,
            labels=labels,
            moves=[(labels[source], labels[target], handlers) for (source, target), handlers in moves.items()],
            actors=found[:_PAGE],
            more=found[_PAGE - 1].id if found[_PAGE:] else None,
        )

    def one_actor(self, request: HttpRequest, name: str, id: str) -> HttpResponse:
        actor_type, actors = self._open(request, name)
        actor = get_object_or_404(actors, id=_value(actors, "id", id))
        address = {"actor": name, "tenant": actor.tenant, "key": actor.key}
        versions = actor_type.model.history.filter(id=actor.id)
        rows = _before(request, versions, "version")
        states = [_state(actor_type, row) for row in rows]
        history = [
            (row, {field: (old.get(field), value) for field, value in new.items() if old.get(field) != value})
            for row, new, old in zip(rows[:_PAGE], states, [*states[1:], {}], strict=False)
        ]
        taken = set(versions.order_by().values_list("history_from", "status").distinct()) if actor_type.machine else ()
        may_see_dead = request.user.has_perm("actors.view_deadletter")
        return self._page(
            request,
            "actor",
            f"{actor_type.model._meta.object_name} {actor.key}",
            actor_type=actor_type,
            actor=actor,
            state=_state(actor_type, actor),
            diagram=diagram.draw(actor_type, current=vars(actor).get("status"), taken=taken),
            history=history,
            more=rows[_PAGE - 1].version if rows[_PAGE:] else None,
            letters=Letter.objects.filter(**address).order_by("id")[:_PAGE],
            timers=Timer.objects.filter(**address).order_by("due_at")[:_PAGE],
            ignored=Ignored.objects.filter(**address).order_by("-id")[:_PAGE],
            dead=DeadLetter.objects.filter(**address).order_by("-id")[:_PAGE] if may_see_dead else (),
        )

    def _open(self, request: HttpRequest, name: str) -> tuple[ActorType, QuerySet[Any]]:
        if (actor_type := visible_types(request).get(name)) is None:
            raise Http404
        return actor_type, own(self.admin_site, request, actor_type.model._default_manager.all())

    def _page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title}
        request.current_app = self.admin_site.name
        return TemplateResponse(request, f"actors/admin/{template}.html", context)
