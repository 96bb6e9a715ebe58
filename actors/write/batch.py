"""Runs handlers on locked actors. Each message works on a copy, and has an outcome of its own."""

import math
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, cast

import msgspec
import psycopg
from django.db import Error as DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper

from actors.context import current_batch
from actors.declare.effects import Ignore, Instead, OnBehalf, Record, Then
from actors.declare.machine import hooks
from actors.errors import Busy, NotFound, NotPermitted, ReentrancyError, Refused, StaleVersion, is_final
from actors.messages import Address, Effect, Effects, Event, Message, Reply
from actors.signals import crashed, notify, refused
from actors.storage.pipeline import Call
from actors.tracing import request_id
from actors.write import backlog, locking, permissions, receipts, versions
from actors.write.access import Access
from actors.write.backlog import MessageId
from actors.write.command import Command, Outcome, Target
from actors.write.recording import declare
from actors.write.slots import Instance, Slot, Slots
from actors.write.unsaved import Notice, Unsaved

#: Seconds of handlers in one transaction, so that slow ones hold no lock for long and lose no finished work.
TURN = 0.5
#: An outermost message: its name, its actor and its command.
Running = tuple[MessageId, Slot, Command]
_FOLLOW_UPS = Then, Record, OnBehalf


class Batch:
    def __init__(self, db: BaseDatabaseWrapper, opening: list[Call], failures: dict[MessageId, Exception]) -> None:
        self.slots = Slots(db, opening)
        self.unsaved = Unsaved()
        self.access = Access(self.slots)
        #: Messages that spoilt an earlier run of this batch, and now fail without running.
        self.failures = failures
        #: The messages that ran, by the names that `failures` would know them under.
        self.ran: list[MessageId] = []
        #: The last of them, for the watchdog.
        self.running: Running | None = None
        #: The monotonic time after which it starts no further handler.
        self.until = math.inf
        self._commands: list[Command] = []
        #: The commands that it had no time for.
        self.unreached: list[Command] = []
        self.sender = ""
        self.sender_id: object = None
        #: What handlers share within this batch.
        self.memo: dict[object, Any] = {}
        self._nested: dict[tuple[MessageId | None, Address], int] = {}
        #: The actors whose handlers are running, outermost first. Each comes after the actors that it needs.
        self.chain: list[Slot] = []

    @staticmethod
    def current() -> "Batch | None":
        """The batch whose handler is running in this thread."""
        return cast("Batch | None", current_batch.get())

    @property
    def now(self) -> datetime:
        return self.slots.now

    def messages(self) -> list[tuple[str, str | None, object]]:
        return [(command.tenant, command.key, command.message) for command in self._commands]

    def query(self, calls: list[Call], *, reading: bool) -> list[Any]:
        return self.access.run(calls, reading=reading)

    def decide(self, commands: list[Command], take: int, between: Callable[[], None]) -> dict[Command, Outcome]:
        """Give an outcome to each locked command, except those with letters ahead of them and the unreached.

        `between` is called before each, when nothing that is unsaved can be undone any more.
        """
        self._commands = commands
        outcomes: dict[Command, Outcome] = {}
        waiting: set[Slot] = set()
        started = time.monotonic()
        self.until = started + min(TURN, (min(command.deadline for command in commands) - started) / 2)
        for at, command in enumerate(commands):
            if self.is_overdue():
                self.unreached = commands[at:]
                break
            between()
            slot = self.slots.by_target[command.target]
            if slot is None:
                kind = command.model.actor_type.model._meta.verbose_name
                outcomes[command] = Outcome(NotFound(f"There is no such {kind}."))
            elif command.message is None:
                before = len(self.unsaved.entries)
                backlog.work_off(self, slot, one=take == 1)
                outcomes[command] = Outcome(answered=len(self.unsaved.entries) > before)
            elif slot not in waiting and backlog.work_off(self, slot, command.horizon, one=take == 1):
                outcomes[command] = self.deliver(slot, command, command)
            else:
                waiting.add(slot)
        return outcomes

    def is_overdue(self) -> bool:
        """Its handlers have had their time, so it should commit what they did and leave the rest for the next."""
        return time.monotonic() > self.until and bool(self.ran) and not self.chain

    def ask(self, command: Command) -> Outcome:
        """An ask from a handler, which stands or falls with that handler's message."""
        self.slots.lock([command.target], start=True, take=None)
        slot = self.slots.by_target[command.target]
        if slot is None:
            return Outcome(NotFound())
        self._refuse_cycle(slot)
        if not backlog.make_way(self, slot):
            return Outcome(Busy(f"{slot.address} cannot yet handle a message that this actor sent it earlier."))
        return self.deliver(slot, command, None)

    def deliver(self, slot: Slot, command: Command, name: MessageId | None) -> Outcome:
        """Handle one message, all or nothing. `name` identifies it from one run of the batch to the next."""
        assert command.message is not None
        name = name or self._name_within(slot)
        if not self.chain:
            request_id.set(command.request_id)
        key = command.idempotency_key and (command.tenant, command.idempotency_key)
        if key:
            self.slots.lock([], start=False, take=0, keys=[key])
            if receipt := self.slots.receipts[key] or self.unsaved.receipts.get(key):
                return receipts.replay(receipt, command)
        mark, savepoints, on_commit = self.unsaved.mark(), self.access.count, len(self.slots.db.run_on_commit)
        self.access.covered = False
        try:
            if name in self.failures:
                raise self.failures[name]
            if not self.chain:
                self.ran.append(name)
                self.running, self.access.settled = (name, slot, command), mark
            outcome = self._apply(slot, command, command.message)
        except Exception as error:
            # A database error spoils the transaction, and may be about an earlier message's rows. `path.py` splits the
            # batch to find out whose it is.
            if isinstance(error, DatabaseError | psycopg.Error) and name not in self.failures:
                raise
            if self.access.count > savepoints:
                self.access.roll_back(savepoints)
            self.unsaved.undo(mark)
            del self.slots.db.run_on_commit[on_commit:]
            outcome = Outcome(error)
            signal = refused if isinstance(error, Refused) else crashed
            announce = partial(notify, signal, slot.address, command.message.stored_name, command.message, error)
            self.unsaved.notices.append(Notice(announce, request_id.get()))
        if key and receipts.worth_keeping(outcome):
            self.unsaved.issue(receipts.issue(slot.address, command, outcome))
        return outcome

    def _name_within(self, slot: Slot) -> MessageId:
        """A message that a handler made has no name of its own, so it goes by its place in the outermost one."""
        place = self.ran[-1] if self.ran else None, slot.address
        self._nested[place] = number = self._nested.get(place, 0) + 1
        return *place, number

    def _apply(self, slot: Slot, command: Command, message: Message) -> Outcome:
        row = slot.state.row
        if command.version is not None and command.version != (version := row.version if row else None):
            raise StaleVersion(f"Expected version {command.version}, but it is {version}.", version=version)
        outcome = Outcome(id=slot.id)
        depth, sender = len(self.chain), (self.sender, self.sender_id)
        self.chain.append(slot)
        try:
            if row is None and type(message) not in slot.type.creators:
                self._start(slot, command, message, outcome)
            if isinstance(message, Event):
                actor = self._record(slot, command, message, outcome)
            else:
                actor = self._handle(slot, command, message, outcome)
        finally:
            del self.chain[depth:]
            self.sender, self.sender_id = sender
        outcome.version = slot.row.version
        if command.view:
            outcome.view = msgspec.json.encode(command.view(actor or slot.peek()))
        return outcome

    def _new(self, slot: Slot, **values: object) -> Instance:
        actor: Instance = slot.type.new(slot.id, slot.address, self.slots.now, values)
        return actor

    def _start(self, slot: Slot, command: Command, message: Message, outcome: Outcome) -> None:
        actor = self._new(slot, **slot.type.starting_values(command.initial))
        effects = self._entry_effects(slot, actor)
        versions.advance(self.unsaved, slot, actor, "start", "", command, self.slots.now, always=True)
        self._carry_out(slot, command, message, effects, outcome)

    def _entry_effects(self, slot: Slot, actor: Instance) -> Effects:
        if slot.type.machine is None or actor.forced_version:
            return []
        return [effect for hook in hooks(slot.type.model, None, actor.status) for effect in hook(actor) or ()]

    def _handle(self, slot: Slot, command: Command, message: Message, outcome: Outcome) -> Instance | None:
        """Gives the handler's copy, if that is still how the actor stands."""
        row = slot.state.row
        if row is None:
            handler, actor = slot.type.handlers[type(message)][None], self._new(slot)
        else:
            handler, actor = slot.type.handler(type(message), slot.status), slot.copy()
        user = command.user if message is command.message else None
        if user is not None and not permissions.permits(actor, type(message), user):
            raise NotPermitted(f"This user may not {message.stored_name}.")
        others: dict[Slot, Instance] = {}
        needed = locking.needed_by(slot, handler, lambda: actor, message) if handler.needs else ()
        arguments = [self._borrow(group, slot, actor, others) for group in needed]
        # The handler holds copies of these too, so an ask to one of them would be lost. In the chain, it is refused.
        self.chain[-1:-1] = others
        self.sender, self.sender_id = command.by, command.user_id
        returned = actor.around_handler(handler.call, message, *arguments)
        if isinstance(returned, Effect):
            raise TypeError(f"{handler.call.__qualname__} must return a list of effects. Put that one in brackets.")
        effects = list(returned or ())
        del self.chain[-1 - len(others) : -1]
        if row is None:
            effects = [*effects, *self._entry_effects(slot, actor)]
        if command.review:
            command.review(actor, effects)
        if effects and type(last := effects[-1]) is Instead:
            return self._handle(slot, command, last.message, outcome)
        name, reason = message.stored_name, getattr(message, "reason", None) or command.reason
        publishes = isinstance(message, Event) or any(isinstance(effect, Event) for effect in effects)
        versions.advance(self.unsaved, slot, actor, name, str(reason), command, self.slots.now, always=publishes)
        for other, copy in others.items():
            before = other.row
            versions.advance(self.unsaved, other, copy, name, str(slot.address), command, self.slots.now, always=False)
            for effect in () if other.row is before else copy.changed_by_another(before):
                declare(self.unsaved, other, message, effect, self.slots.now)
        row = slot.state.row
        if isinstance(message, Event):
            effects = [message, *effects]
        self._carry_out(slot, command, message, effects, outcome)
        return actor if slot.state.row is row else None

    def _borrow(
        self, targets: list[Target], slot: Slot, actor: Instance, others: dict[Slot, Instance]
    ) -> dict[str, Instance]:
        held = self.slots.by_target
        if unforeseen := [target for target in targets if target not in held]:
            self.slots.lock(unforeseen, start=False, take=0)
        found = {}
        for target in targets:
            if (other := held.get(target)) is None or other.state.row is None:
                continue
            if other is not slot and other not in others:
                self._refuse_cycle(other)
                others[other] = other.copy()
            found[other.address.key] = actor if other is slot else others[other]
        return found

    def _refuse_cycle(self, slot: Slot) -> None:
        if slot in self.chain:
            raise ReentrancyError(" -> ".join(str(link.address) for link in [*self.chain, slot]))

    def _record(self, slot: Slot, command: Command, event: Event, outcome: Outcome) -> Instance | None:
        reactions, status = slot.type.handlers.get(type(event), {}), slot.status
        # A state that this code does not know may well have a reaction, so the event must wait for newer code.
        unknown = reactions and slot.type.machine and status not in slot.type.machine.states
        if status in reactions or None in reactions or unknown:
            return self._handle(slot, command, event, outcome)
        reason = f"No reaction in state {status}." if status else "No reaction."
        declare(self.unsaved, slot, event, Ignore(reason), self.slots.now)
        return None

    def _carry_out(self, slot: Slot, command: Command, message: Message, effects: Effects, outcome: Outcome) -> None:
        asker = getattr(command.message, "reply_to", None)
        later: list[Effect] = []
        for effect in effects:
            if isinstance(effect, _FOLLOW_UPS):
                later.append(effect)
            elif isinstance(effect, Reply) and effect.to == asker and not effect.failure:
                if not outcome.answered:
                    outcome.answered, outcome.reply = True, effect.value
            else:
                declare(self.unsaved, slot, message, effect, self.slots.now)
        # After the rest, so that this version's events and jobs come before those of the next.
        for effect in later:
            if isinstance(effect, Then) and effect.to:
                self.ask(command.passed_on(effect.to, effect.message)).check()
            elif isinstance(effect, Then):
                self._handle(slot, command, effect.message, outcome)
            elif isinstance(effect, Record):
                self._record(slot, command, effect.event, outcome)
            elif isinstance(effect, OnBehalf):
                self._on_behalf(slot, command, effect, outcome)

    def _on_behalf(self, slot: Slot, command: Command, effect: OnBehalf, outcome: Outcome) -> None:
        _, tenant, key = slot.address
        theirs = Command(command.model, effect.message, tenant=tenant, key=key, by=effect.by, user_id=effect.user_id)
        error = self.deliver(slot, theirs, None).error
        if isinstance(error, Refused) and is_final(error):
            self._handle(slot, command, effect.if_refused(error), outcome)
        elif error:
            raise error
