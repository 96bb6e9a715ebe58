"""Letters and timers: handled ahead of new commands, consumed with their effects, and retried or parked."""

import math
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Protocol

import msgspec

from actors.errors import Failure, Lethal, NotStarted, NotYet, ReentrancyError, UnknownMessage, is_final
from actors.messages import Address, Askable, Message, Reply, ReplyTo, decode
from actors.signals import dead_lettered, notify
from actors.storage import records, sql
from actors.storage.records import Letter, Timer
from actors.write import permissions, recording
from actors.write.command import Command, Outcome, fingerprint
from actors.write.slots import Slot, Slots
from actors.write.unsaved import Notice, Unsaved

#: A rollout may bring a process that knows a letter. After this many seconds, none is expected.
_UNKNOWN_FOR = 3600

#: Identifies a message from one run of a batch to the next. It is the command itself, a letter's id, a timer's actor
#: and name, or for a message that a handler made, its place within the outermost one.
MessageId = Command | int | tuple[Address, str] | tuple["MessageId | None", Address, int]


class Recipient(Protocol):
    """The batch that queued messages are handed to. `batch.py` explains each member."""

    slots: Slots
    unsaved: Unsaved
    ran: list[MessageId]
    chain: list[Slot]

    def is_overdue(self) -> bool: ...

    def deliver(self, slot: Slot, command: Command, name: MessageId | None) -> Outcome: ...


class _Asked(msgspec.Struct):
    reply_to: ReplyTo[object] = ReplyTo()


def upcoming(slot: Slot, now: datetime) -> list[Message]:
    messages = []
    for envelope in [*slot.letters, *_due(slot, now)]:
        with suppress(NotYet, msgspec.ValidationError):
            messages.append(slot.type.decode(envelope))
    return messages


def work_off(batch: Recipient, slot: Slot, horizon: float = math.inf, *, one: bool = False) -> bool:
    """Handle the slot's letters and then its due timers. True if nothing is left ahead of a new message.

    `one` stops after a single message.
    """
    if not (slot.letters or slot.state.timers or slot.more):
        return True
    unsaved, now, ran = batch.unsaved, batch.slots.now, len(batch.ran)
    while slot.state.consumed < len(slot.letters) and not slot.state.blocked:
        if batch.is_overdue():
            return False
        letter = slot.letters[slot.state.consumed]
        if letter.expires_in is not None and letter.expires_in <= 0:
            unsaved.add(sql.DROP_LETTERS, letter)
        elif (letter.retry_at and letter.retry_at > now) or not _read(batch, slot, letter):
            unsaved.change(slot, blocked=True)
            break
        unsaved.change(slot, consumed=slot.state.consumed + 1)
    if slot.state.blocked or (slot.more and (slot.more.id or 0) <= horizon):
        return False
    for timer in _due(slot, now):
        if (one and len(batch.ran) > ran) or batch.is_overdue():
            return False
        # An earlier message may have replaced or cancelled it.
        if slot.state.timers[timer.timer] is timer:
            _fire(batch, slot, timer)
    return not (one and len(batch.ran) > ran)


def make_way(batch: Recipient, slot: Slot) -> bool:
    """Before an ask from a handler. True if no letter from the actors that wait for its answer is left ahead.

    Letters from other senders that cannot be handled now are overtaken. Otherwise two actors whose next letters
    ask each other would wait for ever.
    """
    if slot.more:
        batch.slots.load_all_letters(slot)
    unsent = _unsent(batch.unsaved, slot)
    if work_off(batch, slot):
        while unsent and _read(batch, slot, unsent[0]):
            del unsent[0]
    waiting = {str(link.address) for link in batch.chain}
    return not any(letter.sender in waiting for letter in [*slot.letters[slot.state.consumed :], *unsent])


def _due(slot: Slot, now: datetime) -> list[Timer]:
    due = [timer for timer in slot.loaded.timers.values() if timer and timer.due_at <= now]
    return sorted(due, key=lambda timer: (timer.due_at, timer.timer))


def _unsent(unsaved: Unsaved, slot: Slot) -> list[Letter]:
    """The letters that this batch has written to the actor, and has not handled yet."""
    if not unsaved.has_sent:
        return []
    read, sent = set(map(id, unsaved.letters(sql.CONSUME_LETTERS))), unsaved.letters(sql.ADD_LETTERS)
    return [letter for letter in sent if letter.address == slot.address and id(letter) not in read]


def _deliver(batch: Recipient, slot: Slot, queued: Letter | Timer) -> Outcome:
    try:
        message, initial = slot.type.decode(queued), getattr(queued, "initial", None)
        if initial and slot.state.row is None:
            initial = slot.type.decode_initial(initial)
    except (NotYet, msgspec.ValidationError) as error:
        return Outcome(error)
    command = Command(slot.type.model, message, tenant=queued.tenant, key=queued.key, by="timer", request_id=None)
    if isinstance(queued, Letter):
        command.by, command.initial, command.request_id = queued.sender or "mailbox", initial, queued.request_id
        if origin := queued.origin:
            command.sent_with(origin, permissions.stored_user(origin.user_id) if origin.needs_permission else None)
        if queued.idempotency_key is not None:
            command.idempotency_key = queued.idempotency_key
            command.fingerprint = queued.fingerprint or fingerprint(queued.actor, queued.key, message)
    outcome = batch.deliver(slot, command, queued.id if isinstance(queued, Letter) else (slot.address, queued.timer))
    if not isinstance(outcome.error, NotYet):
        batch.unsaved.handled.append((command, outcome))
    if outcome.answered:
        recording.reply(batch.unsaved, Reply(getattr(message, "reply_to"), outcome.reply, None))  # noqa: B009
    elif not (outcome.error or isinstance(message, Askable)) and b'"reply_to"' in bytes(queued.body):
        # A `Request` of a message that has no reply of its own. See `recording._asking`.
        _answer(batch.unsaved, queued, None)
    return outcome


def _read(batch: Recipient, slot: Slot, letter: Letter) -> bool:
    """False if the letter stays at the head of the mailbox."""
    mark = batch.unsaved.mark() if batch.chain else None
    outcome = _deliver(batch, slot, letter)
    if mark and isinstance(outcome.error, ReentrancyError):
        # It needs an actor that is asking this one just now. In a turn of its own it may well pass.
        batch.unsaved.undo(mark)
        return False
    if outcome.error and (retry := _retry_or_give_up(batch, slot, letter, outcome.error)):
        attempts, retry_at = retry
        if letter.id is not None:
            batch.unsaved.add(sql.RETRY_LETTERS, msgspec.structs.replace(letter, attempts=attempts, retry_at=retry_at))
        return False
    batch.unsaved.add(sql.CONSUME_LETTERS, letter)
    return True


def _fire(batch: Recipient, slot: Slot, timer: Timer) -> None:
    unsaved, now = batch.unsaved, batch.slots.now
    following = None
    if timer.every:
        # Ticks that were missed while no worker ran are skipped, and the rhythm is kept.
        every = timedelta(seconds=timer.every)
        due_at = timer.due_at + every * ((now - timer.due_at) // every + 1)
        following = msgspec.structs.replace(timer, due_at=due_at, attempts=0)
    unsaved.add(sql.CONSUME_TIMERS, timer)
    unsaved.set_timer(slot, timer.timer, following)
    error = _deliver(batch, slot, timer).error
    if error and (retry := _retry_or_give_up(batch, slot, timer, error)):
        unsaved.set_timer(slot, timer.timer, msgspec.structs.replace(timer, attempts=retry[0], due_at=retry[1]))


def _retry_or_give_up(
    batch: Recipient, slot: Slot, queued: Letter | Timer, error: Exception
) -> tuple[int, datetime] | None:
    """For a message that failed: its attempts and next try, or None once it has been refused or parked."""
    now, model, attempts = batch.slots.now, slot.type.model, queued.attempts + 1
    unknown_for_good = isinstance(error, UnknownMessage) and getattr(queued, "age", 0) > _UNKNOWN_FOR
    if isinstance(error, NotYet) and not unknown_for_good:
        return queued.attempts, now + NotYet.rest
    final = is_final(error)
    if not (final or unknown_for_good or isinstance(error, Lethal)) and attempts < model.max_attempts:
        return attempts, now + model.backoff(attempts)
    if final and not isinstance(error, NotStarted):
        failure = Failure.of(error)
        envelope = *queued.address, queued.name, queued.body
        batch.unsaved.add(sql.ADD_IGNORED, records.Ignored(*envelope, failure.code, failure.message))
        _answer(batch.unsaved, queued, failure)
    else:
        park(batch.unsaved, queued, error, attempts)
    return None


def park(unsaved: Unsaved, queued: Letter | Timer, error: Exception, attempts: int) -> None:
    failure = Failure.of(error)
    kept = "sender", "origin", "initial", "idempotency_key", "fingerprint", "request_id"
    resend = {name: getattr(queued, name, None) for name in kept}
    envelope = *queued.address, queued.name, queued.body
    unsaved.add(sql.ADD_DEAD_LETTERS, records.DeadLetter(*envelope, str(failure), attempts, resend))
    announce = partial(notify, dead_lettered, queued.address, queued.name, None, error)
    unsaved.notices.append(Notice(announce, resend["request_id"]))
    _answer(unsaved, queued, failure)


def _answer(unsaved: Unsaved, queued: records.Envelope, failure: Failure | None) -> None:
    """Tell whoever asked. The reply target is read by itself, since the message may not decode."""
    with suppress(msgspec.ValidationError):
        recording.reply(unsaved, Reply(decode(queued.body, _Asked).reply_to, None, failure))
