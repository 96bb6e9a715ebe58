"""Erases fields of one actor: in its row, as a new version, and in every copy that the engine has made of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from django.db import models, transaction

from actors.context import in_handler
from actors.declare.amending import Amend
from actors.declare.identity import feed_number
from actors.declare.registry import ENGINE_FIELDS, ActorType
from actors.errors import DirectWrite
from actors.models import Actor, DeadLetter, FeedEvent, Ignored, Letter, OutboxJob, PendingEvent, Receipt, Timer
from actors.removal.scrubbing import Scrubber
from actors.storage.rows import Column
from actors.write.command import Command
from actors.write.path import execute


class _Blank(NamedTuple):
    """One field to erase, and what it becomes."""

    #: The kind of child that has it, or "" for the actor itself.
    child: str
    column: Column
    value: object

    @property
    def stored(self) -> object:
        """The value as a child's changes in the history have it."""
        dump = self.column.dump
        return _as_json(dump(self.value) if dump and self.value is not None else self.value)


def erase(
    actor: Actor[Any], fields: Iterable[str] | Mapping[str, object], *, by: str = "", user_id: object = None
) -> None:
    """Blank these fields, such as "email" or "lines.note", in the actor, its history, queues, events and answers.

    Each becomes None, its default or empty text. A mapping says what else it should become.
    """
    if in_handler():
        raise DirectWrite("A handler cannot erase an actor's past. Have a job do it.")
    names = [fields] if isinstance(fields, str) else fields
    blanks = [_blank(actor.actor_type, name, fields if isinstance(fields, Mapping) else {}) for name in names]

    def blank_out(current: Actor[Any]) -> None:
        for child, column, value in blanks:
            for row in getattr(current, child) if child else [current]:
                setattr(row, column.name, value)

    message = Amend(blank_out, reason=f"Erased {', '.join(names)}.")
    command = Command(type(actor), message, tenant=actor.tenant, id=actor.pk, by=by, user_id=user_id)
    with transaction.atomic():
        # The command comes first, since its lock keeps the write path from making new copies meanwhile.
        execute([command])[0].check()
        versions = type(actor).history.filter(id=actor.pk)
        by_name = {blank.column.name: _as_json(blank.value) for blank in blanks}
        scrubber = Scrubber(by_name, _former_values(versions, blanks))
        _scrub_history(versions, blanks, scrubber)
        _scrub_queues(actor, scrubber)
    actor.refresh_from_db()


def _blank(actor_type: ActorType, path: str, given: Mapping[str, object]) -> _Blank:
    child, _, name = path.rpartition(".")
    table = actor_type.children[child].table if child in actor_type.children else actor_type.table
    column = next((column for column in table.columns if name in (column.name, column.field.name)), None)
    if column is None or (child and child not in actor_type.children):
        raise ValueError(f"{actor_type.name} has no field called {path}.")
    field, identity = column.field, actor_type.identity
    fixed = ("id",) if child else (*ENGINE_FIELDS, "status", identity.key_field, identity.tenant_field)
    if field.name in fixed:
        raise ValueError(f"The {path} of {actor_type.name} cannot be erased. Delete the actor instead.")
    if path in given:
        return _Blank(child, column, getattr(given[path], "pk", given[path]))
    if not (field.null or field.has_default() or field.empty_strings_allowed):
        raise ValueError(f"The {path} of {actor_type.name} cannot be empty. Pass a mapping that gives it a value.")
    return _Blank(child, column, None if field.null else field.get_default())


def _as_json(value: object) -> object:
    return msgspec.to_builtins(value, enc_hook=str)


def _former_values(versions: models.QuerySet[Any], blanks: list[_Blank]) -> Iterator[object]:
    for blank in blanks:
        if not blank.child:
            yield from map(_as_json, versions.order_by().values_list(blank.column.name, flat=True).distinct())
    for changes in versions.values_list("history_changes", flat=True).iterator():
        yield from (values[blank.column.name] for values, blank in _child_values(changes, blanks))


def _child_values(changes: Any, blanks: list[_Blank]) -> Iterator[tuple[dict[str, object], _Blank]]:
    """Each place in one version's changes that holds an erased field of a child."""
    for change in changes or ():
        for values in change.get("old") or {}, change.get("new") or {}:
            yield from ((values, b) for b in blanks if b.child == change["child"] and b.column.name in values)


def _scrub_history(versions: models.QuerySet[Any], blanks: list[_Blank], scrubber: Scrubber) -> None:
    def changes(stored: Any) -> Any:
        scrubbed = _as_json(stored)  # A copy, to compare with what is stored.
        for values, blank in _child_values(scrubbed, blanks):
            values[blank.column.name] = blank.stored
        return scrubbed

    versions.update(**{blank.column.name: blank.value for blank in blanks if not blank.child})
    _rewrite(versions, history_changes=changes, history_change_reason=scrubber.text, history_by=scrubber.text)


def _scrub_queues(actor: Actor[Any], scrubber: Scrubber) -> None:
    """What is queued stays to be handled, since it may be about money, and an answer stays so that no retry applies."""
    address, json, text = actor.self_ref.address._asdict(), scrubber.json, scrubber.text

    def resend(stored: dict[str, Any]) -> dict[str, Any]:
        return {name: json(value) if name == "initial" else value for name, value in stored.items()}

    def outcome(stored: str) -> str:
        parts = msgspec.json.decode(stored)
        reply, failure = parts.get("reply", {}), parts.get("failure", {})
        for holder, name in (parts, "view"), (reply, "value"), (failure, "message"), (failure, "details"):
            if name in holder:
                holder[name] = json(holder[name])
        return msgspec.json.encode(parts).decode()

    # Each comes before the tables that its rows move to, so a row that a worker is moving is found in one or the other.
    _rewrite(Letter.objects.filter(**address), body=json, initial=json)
    _rewrite(Timer.objects.filter(**address), body=json)
    _rewrite(OutboxJob.objects.filter(**address), body=json, error=text)
    _rewrite(DeadLetter.objects.filter(**address), body=json, error=text, resend=resend)
    _rewrite(Ignored.objects.filter(**address), body=json, reason=text)
    _rewrite(Receipt.objects.filter(**address), outcome=outcome)
    for events in PendingEvent, FeedEvent:
        _rewrite(events.objects.filter(**address, actor_id=feed_number(actor.pk)), body=json)


def _rewrite(rows: models.QuerySet[Any], **scrubs: Callable[[Any], object]) -> None:
    for row in rows.select_for_update().iterator():
        scrubbed = {name: scrub(getattr(row, name)) for name, scrub in scrubs.items()}
        if changed := {name: value for name, value in scrubbed.items() if value != getattr(row, name)}:
            rows.filter(pk=row.pk).update(**changed)
