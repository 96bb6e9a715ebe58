"""Turns what a batch has decided into the statements that write it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import cast

import msgspec

from actors.declare.registry import type_info
from actors.errors import MailboxFull
from actors.storage import feed_sql, sql
from actors.storage.pipeline import Call, Statement, run, send_ahead
from actors.storage.records import ChildNumbers, Letter
from actors.storage.shapes import VersionRow
from actors.write import backlog
from actors.write.batch import Batch
from actors.write.slots import Slot, State
from actors.write.unsaved import Mark

#: Records, by the statement that takes them or the slot that they are versions of.
Groups = defaultdict[Statement | Slot, list[object]]
_Mail = defaultdict[Statement, list[Letter]]
#: Versions, by the number of their round and the statement that stores them.
_Rounds = defaultdict[tuple[int, Statement], list[VersionRow]]

#: Once this many records wait, which is about forty commands' worth, they are sent ahead of the commit.
_AHEAD = 240
#: These wait for the end of the batch, since a later message may still read a letter or fire an answer's timer.
_MAIL = sql.CONSUME_LETTERS, sql.DROP_LETTERS, sql.RETRY_LETTERS, sql.ADD_LETTERS, sql.ANSWER_ACTORS


class Writer:
    """A large batch is written in parts, so that PostgreSQL stores one while the handlers decide the next."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        #: The calls that have been planned so far.
        self.calls: list[Call] = []
        self._planned = batch.unsaved.mark()
        self._mail: _Mail = defaultdict(list)

    def keep_up(self) -> None:
        unsaved = self.batch.unsaved
        if len(unsaved.entries) >= self._planned[0] + _AHEAD and (calls := self.plan(unsaved.mark())):
            send_ahead(calls, self.batch.slots.db)

    def rest(self) -> list[Call]:
        """The calls that are left once the handlers are done."""
        calls, mail = self.plan(self.batch.unsaved.mark()), self._mail
        if sql.ADD_LETTERS in mail:
            mail[sql.ADD_LETTERS] = _admit(self.batch, mail)
            mail[sql.CONSUME_LETTERS] = [letter for letter in mail[sql.CONSUME_LETTERS] if letter.id]
            calls += self.plan(self.batch.unsaved.mark())
        for statement in _MAIL if mail else ():
            if rows := mail.get(statement):
                calls.append(statement(rows, len(rows)) if statement is sql.CONSUME_LETTERS else statement(rows))
        return calls

    def plan(self, mark: Mark) -> list[Call]:
        """For what was decided between the last plan and the mark."""
        unsaved, now, since = self.batch.unsaved, self.batch.slots.now, self._planned
        groups: Groups = defaultdict(list)
        for destination, record in unsaved.entries[since[0] : mark[0]]:
            groups[destination].append(record)
        self._planned = mark
        for statement in _MAIL:
            if statement in groups:
                self._mail[statement] += cast(list[Letter], groups.pop(statement))
        rounds: _Rounds = defaultdict(list)
        fired = {id(timer) for timer in groups.get(sql.CONSUME_TIMERS, ())}
        for slot, state in unsaved.states_at(mark, since).items():
            _plan_versions(slot, cast(list[VersionRow], groups.pop(slot, [])), rounds)
            _plan_children(slot, state, groups)
            _plan_timers(slot, state, groups, fired)
            if state.last_numbers and state.last_numbers is not slot.written.last_numbers:
                groups[sql.KEEP_CHILD_NUMBERS].append(ChildNumbers(*slot.address, state.last_numbers))
            slot.written = state
        calls = self.batch.access.release()
        calls += [
            statement(versions, now) for (_, statement), versions in sorted(rounds.items(), key=lambda r: r[0][0])
        ]
        calls += _queue_calls(groups, now)
        self.calls += calls
        return calls


def _admit(batch: Batch, mail: _Mail) -> list[Letter]:
    """The new letters to send. One for a full mailbox is parked, as its handler can no longer be told."""
    read = mail[sql.CONSUME_LETTERS]
    handled_already = {id(letter) for letter in read}
    letters = [letter for letter in mail[sql.ADD_LETTERS] if id(letter) not in handled_already]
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
            backlog.park(batch.unsaved, letter, MailboxFull(), 0)
            continue
        admitted.append(letter)
        if letter.address in room:
            room[letter.address] -= 1
    return admitted


def _plan_versions(slot: Slot, versions: list[VersionRow], rounds: _Rounds) -> None:
    """Every version goes into the history, but a statement can update the actor's row only once.

    Storing only the last would show the trigger one jump where there were two legal moves. So the versions are
    divided into rounds of at most one move, and each round stores its last.
    """
    if not versions:
        return
    statements, number = slot.type.sql, 0
    creating = slot.written.row is None
    moved = creating
    previous: VersionRow | None = None
    for version in versions:
        moves = bool(version.history_from) and version.history_from != version.status
        # The trigger lets a forced move pass by a mark that the next version no longer has, so it ends a round too.
        if previous and ((moves and moved) or previous.forced_version is not None):
            previous.history_stored, number, moved = True, number + 1, False
        moved = moved or moves
        rounds[number, statements.insert if creating and not number else statements.update].append(previous := version)
    versions[-1].history_stored = True


def _plan_children(slot: Slot, state: State, groups: Groups) -> None:
    for name, rows in state.children.items():
        if rows is (written := slot.written.children[name]):
            continue
        statements, before = slot.type.children[name].sql, {row.id: row for row in written}
        for row in rows:
            if (old := before.pop(row.id, None)) is not row:
                groups[statements.insert if old is None else statements.update].append(msgspec.structs.asdict(row))
        if before:
            groups[statements.delete] += before


def _plan_timers(slot: Slot, state: State, groups: Groups, fired: set[int]) -> None:
    if state.timers is slot.written.timers:
        return
    actor, tenant, key = slot.address
    for name, timer in state.timers.items():
        written = slot.written.timers.get(name)
        if timer is None and id(written) not in fired:
            groups[sql.CANCEL_TIMERS].append({"actor": actor, "tenant": tenant, "key": key, "timer": name})
        elif timer and timer is not written:
            groups[sql.SET_TIMERS].append(timer)


def _queue_calls(groups: Groups, now: datetime) -> Iterator[Call]:
    # A timer is consumed before its successor is set.
    if consumed := groups.pop(sql.CONSUME_TIMERS, None):
        yield sql.CONSUME_TIMERS(consumed, len(consumed))
    if events := groups.pop(feed_sql.ADD_EVENTS, None):
        yield feed_sql.ADD_EVENTS(events, now)
    # Deletes first, so that a child that replaces another does not meet it in a unique index.
    pending = [(s, rows) for s, rows in groups.items() if rows and isinstance(s, Statement)]
    for statement, rows in sorted(pending, key=lambda pair: not pair[0].name.startswith("delete")):
        yield statement(rows)
