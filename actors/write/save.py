"""Turns a batch's journal into the statements that write it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from actors.errors import MailboxFull
from actors.registry import type_info
from actors.storage import sql
from actors.storage.pipeline import Call, Statement, run
from actors.storage.records import Letter
from actors.write import queues
from actors.write.batch import Batch
from actors.write.slots import Slot

Groups = defaultdict[Any, list[Any]]


def statements(batch: Batch) -> list[Call]:
    now = batch.slots.now
    groups = _group(batch)
    if sql.ADD_LETTERS in groups:
        letters = _admit(batch, groups)
        groups = _group(batch)
        groups[sql.ADD_LETTERS] = letters
        groups[sql.CONSUME_LETTERS] = [letter for letter in groups[sql.CONSUME_LETTERS] if letter.id]
    rounds: Groups = defaultdict(list)
    fired = {id(timer) for timer in groups.get(sql.CONSUME_TIMERS, ())}
    for slot in batch.slots.held:
        if slot.state is not slot.loaded:
            _plan_versions(slot, groups.pop(slot, []), rounds)
            _plan_children(slot, groups)
            _plan_timers(slot, groups, fired)
    calls = [statement(versions, now) for (_, statement), versions in sorted(rounds.items(), key=lambda r: r[0][0])]
    return [*calls, *_queue_calls(groups, now)]


def _group(batch: Batch) -> Groups:
    groups: Groups = defaultdict(list)
    for purpose, record in batch.journal.entries:
        groups[purpose].append(record)
    return groups


def _admit(batch: Batch, groups: Groups) -> list[Letter]:
    """The new letters to send. One for a full mailbox is parked, as its handler can no longer be told."""
    read = groups[sql.CONSUME_LETTERS]
    early = {id(letter) for letter in read}
    letters = [letter for letter in groups[sql.ADD_LETTERS] if id(letter) not in early]
    limits = {
        letter.address: info.mailbox_limit
        for letter in letters
        if (info := type_info(letter.actor)) and info.mailbox_limit is not None
    }
    if not limits:
        return letters
    leaving = Counter(letter.address for letter in read if letter.id)
    counts = run([sql.COUNT_LETTERS(*to, limit + leaving[to]) for to, limit in limits.items()], batch.slots.db)
    room = {to: limit + leaving[to] - count for (to, limit), count in zip(limits.items(), counts, strict=True)}
    admitted = []
    for letter in letters:
        if room.get(letter.address, 1) <= 0:
            queues.park(batch.journal, letter, MailboxFull(), 0)
            continue
        admitted.append(letter)
        if letter.address in room:
            room[letter.address] -= 1
    return admitted


def _plan_versions(slot: Slot, versions: list[Any], rounds: Groups) -> None:
    """One statement stores a row once, and the trigger must see each move. So a second move starts a new round."""
    if not versions:
        return
    statements, number = slot.type.sql, 0
    creating = slot.loaded.row is None
    moved, previous = creating, None
    for version in versions:
        moves = bool(version.history_from) and version.history_from != version.status
        # A forced move is marked on its own version alone, so that is the one to store.
        if previous and ((moves and moved) or previous.forced_version is not None):
            previous.history_stored, number, moved = True, number + 1, False
        moved = moved or moves
        rounds[number, statements.insert if creating and not number else statements.update].append(previous := version)
    versions[-1].history_stored = True


def _plan_children(slot: Slot, groups: Groups) -> None:
    for name, rows in slot.state.children.items():
        if rows is (loaded := slot.loaded.children[name]):
            continue
        statements, before = slot.type.children[name].sql, {row.id: row for row in loaded}
        for row in rows:
            if (old := before.pop(row.id, None)) is not row:
                groups[statements.insert if old is None else statements.update].append(row)
        if before:
            groups[statements.delete] += before


def _plan_timers(slot: Slot, groups: Groups, fired: set[int]) -> None:
    if slot.state.timers is slot.loaded.timers:
        return
    actor, tenant, key = slot.address
    for name, timer in slot.state.timers.items():
        loaded = slot.loaded.timers.get(name)
        if timer is None and id(loaded) not in fired:
            groups[sql.CANCEL_TIMERS].append({"actor": actor, "tenant": tenant, "key": key, "timer": name})
        elif timer and timer is not loaded:
            groups[sql.SET_TIMERS].append(timer)


def _queue_calls(groups: Groups, now: datetime) -> Iterator[Call]:
    # A timer is consumed before its successor is set, and set before an answer looks for it.
    for statement in sql.CONSUME_LETTERS, sql.CONSUME_TIMERS:
        if consumed := groups.pop(statement, None):
            yield statement(consumed, len(consumed))
    if events := groups.pop(sql.ADD_EVENTS, None):
        yield sql.ADD_EVENTS(events, now)
    answers = groups.pop(sql.ANSWER_ACTORS, None)
    # Deletes first, so that a child that replaces another does not meet it in a unique index.
    pending = [(s, rows) for s, rows in groups.items() if rows and isinstance(s, Statement)]
    for statement, rows in sorted(pending, key=lambda pair: not pair[0].name.startswith("delete")):
        yield statement(rows)
    if answers:
        yield sql.ANSWER_ACTORS(answers)
