"""Turns what a handler did to its copy of an actor into the actor's next version."""

from datetime import datetime
from operator import attrgetter
from typing import cast

import msgspec
from django.db.models import Model

from actors.declare.children import ChildList
from actors.storage.actor_sql import CHILD_IDS
from actors.storage.records import Change
from actors.storage.rows import Table
from actors.storage.shapes import ActorRow, ChildRow
from actors.write import announcing, gates
from actors.write.command import Command
from actors.write.slots import Instance, Slot
from actors.write.unsaved import Unsaved

#: What `Actor.force_status` leaves in `forced_version`, as it cannot know the next version.
FORCED = -1
_id = attrgetter("id")
#: One kind of child after a handler: the rows, and how they differ from those before.
_Compared = tuple[list[ChildRow], list[Change]]


def advance(
    unsaved: Unsaved,
    slot: Slot,
    actor: Instance,
    name: str,
    reason: str,
    command: Command,
    now: datetime,
    *,
    always: bool,
) -> None:
    """Record a new version if the actor or a child has changed, or if `always`."""
    previous, before, table = slot.state, slot.state.row, slot.type.table
    row: ActorRow = table.row(cast(Model, actor), before)
    children, changes = _children(unsaved, slot, actor)
    if row is before:
        if not (changes or always):
            if slot.observed:
                announcing.announce_moves(unsaved, slot, actor, previous)
            return
        row = msgspec.structs.replace(row)
    if slot.type.identity.fixed and before is not None:
        slot.type.identity.refuse_move(before, row)
    if slot.disabled:
        gates.check(slot, row)
    row.id, row.tenant, row.key = slot.id, slot.address.tenant, slot.address.key
    actor.version = row.version = 0 if before is None else before.version + 1
    actor.updated_at = row.updated_at = now
    actor.forced_version = row.forced_version = row.version if row.forced_version == FORCED else None
    unsaved.change(slot, row=row, children=children)
    source = before.status if slot.type.machine and before else ""
    # A handler may set these two, as django-simple-history has it.
    reason = getattr(actor, "_change_reason", None) or reason
    user_id = command.user_id if (named := getattr(actor, "_history_user", None)) is None else named.pk
    user = None if user_id is None else str(user_id)
    history = "+" if before is None else "~", name, source, command.by, user, reason, changes or None
    unsaved.add(slot, slot.type.sql.Version(*msgspec.structs.astuple(row), *history))
    if slot.observed:
        announcing.announce_moves(unsaved, slot, actor, previous)
        announcing.announce_version(unsaved, slot, name, source, command.by, reason)
    if source and row.status != source:
        for timer in slot.state.timers.values():
            if timer and timer.states is not None and row.status not in timer.states:
                unsaved.set_timer(slot, timer.timer, None)


def _children(unsaved: Unsaved, slot: Slot, actor: Instance) -> tuple[dict[str, list[ChildRow]], list[Change]]:
    children = slot.state.children
    changes: list[Change] = []
    for name, declared in slot.type.children.items():
        # A list that the handler never looked at is not on the instance.
        if (instances := actor.__dict__.get(name)) is None:
            continue
        if type(instances) is not ChildList:
            raise TypeError(f"Change `{name}` in place, and do not assign to it.")
        compare = _compare_touched if instances.stored is children[name] else _compare_all
        rows, changed = compare(name, declared.table, instances, children[name])
        if compare is _compare_all:
            _keep_last_number(unsaved, slot, name, instances.last_id, rows)
        if changed:
            children = {**children, name: rows}
            changes += changed
    return children, changes


def _keep_last_number(unsaved: Unsaved, slot: Slot, name: str, last_id: int, rows: list[ChildRow]) -> None:
    """A new child is numbered after the newest row. If that has been removed, its number must be stored instead."""
    numbers = slot.state.last_numbers or {}
    if last_id % CHILD_IDS > max(rows[-1].id % CHILD_IDS if rows else 0, numbers.get(name, 0)):
        unsaved.change(slot, last_numbers={**numbers, name: last_id % CHILD_IDS})


def _compare_touched(name: str, table: Table, instances: ChildList[Model], stored: list[ChildRow]) -> _Compared:
    """The handler never had the whole list, so it cannot have removed or moved any. Compare only those it was given."""
    rows, changes = stored, []
    for at in sorted(instances.touched):
        old = stored[at] if at < len(stored) else None
        if (row := table.row(instances.touched[at], old)) is not old:
            rows = list(stored) if rows is stored else rows
            rows[at : at + 1] = [row]
            changes.append(_difference(name, old, row))
    return rows, changes


def _compare_all(name: str, table: Table, instances: ChildList[Model], stored: list[ChildRow]) -> _Compared:
    if table.unchanged(instances.data, stored):
        return stored, []
    before = {row.id: row for row in stored}
    rows, changes = [], []
    for child in instances:
        if child.pk is None:
            instances.number(child)
        old = before.pop(child.pk, None)
        rows.append(row := table.row(child, old))
        if row is not old:
            changes.append(_difference(name, old, row))
    changes += [Change(name, id, old=msgspec.structs.asdict(row)) for id, row in before.items()]
    return sorted(rows, key=_id), changes


def _difference(name: str, old: ChildRow | None, new: ChildRow) -> Change:
    if old is None:
        return Change(name, new.id, new={})
    values = zip(old.__struct_fields__, msgspec.structs.astuple(old), msgspec.structs.astuple(new), strict=True)
    changed = [value for value in values if value[1] != value[2]]
    return Change(name, old.id, {field: was for field, was, _ in changed}, {field: now for field, _, now in changed})
