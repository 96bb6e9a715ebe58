"""Turns a handler's effects into the records that will be written with it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import msgspec

from actors import effects
from actors.errors import Failure
from actors.machine import as_states
from actors.messages import Address, Answer, Effect, Event, Message, Reply, ReplyTo, encode
from actors.registry import hosted
from actors.storage import feed_sql, outbox_sql, records, sql
from actors.storage.actor_sql import insert_into
from actors.storage.rows import table_of
from actors.write.journal import Journal
from actors.write.slots import Slot

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


def declare(journal: Journal, slot: Slot, message: Message, effect: Effect, now: datetime) -> None:
    match effect:
        case Event():
            event = records.PendingEvent(*_envelope(slot.address, effect), slot.id, slot.state.row.version)
            journal.add(feed_sql.ADD_EVENTS, event)
        case effects.Job():
            _add_job(journal, slot, effect, None)
        case effects.Append(row):
            row.version, table = slot.state.row.version, table_of(row.__class__)
            journal.add(insert_into(table), msgspec.structs.asdict(table.row(row, None)))
        case Reply():
            reply(journal, effect)
        case effects.SetTimer():
            _set_timer(journal, slot, effect, now)
        case effects.CancelTimer(name):
            journal.set_timer(slot, name, None)
        case effects.Tell(to, told):
            journal.add(sql.ADD_LETTERS, letter(to, told, str(slot.address)))
        case effects.Request(to):
            asked: Any = effect.message
            asked = replace(asked, reply_to=_expect(journal, slot, effect.then, effect.timeout, now))
            request = letter(to, asked, str(slot.address))
            request.expires_in = None if effect.timeout is None else effects.seconds(effect.timeout)
            request.idempotency_key = effect.idempotency_key
            journal.add(sql.ADD_LETTERS, request)
        case effects.Pipe(job):
            _add_job(
                journal, slot, job, _expect(journal, slot, effect.then, effect.timeout, now), effect.idempotency_key
            )
        case effects.Ignore(reason):
            journal.add(sql.ADD_IGNORED, records.Ignored(*_envelope(slot.address, message), "IGNORED", reason))
        case _:
            raise TypeError(f"A handler returned {effect!r}, which is not an effect.")


def letter(to: effects.Target[Any], message: Message, sender: str) -> records.Letter:
    if (receiver := hosted.get(to.address.actor)) and type(message) not in receiver.handlers:
        raise TypeError(f"{receiver.name} does not take {type(message).__name__}.")
    return records.Letter(*_envelope(to.address, message), sender=sender, initial=to.initial)


def reply(journal: Journal, effect: Reply) -> None:
    if effect.to.request:
        journal.add(*route(effect))


def route(effect: Reply) -> tuple[Any, records.Reply]:
    """The statement that delivers a reply, and its record."""
    result = records.Result(encode(effect.value), effect.failure)
    statement = sql.ANSWER_ACTORS if effect.to.actor else sql.ANSWER_PROCESSES
    return statement, records.Reply(effect.to.request, effect.to.actor, result)


def _envelope(address: Address, value: Message | effects.Job) -> tuple[str, str, str, str, Any]:
    return *address, value.stored_name, encode(value)


def _add_job(
    journal: Journal, slot: Slot, job: effects.Job, reply_to: ReplyTo[Any] | None, key: str | None = None
) -> None:
    record = job_record(slot.address, slot.state.row.version, job)
    record.reply_to, record.idempotency_key = reply_to, key
    journal.add(outbox_sql.ADD_JOBS, record)


def job_record(address: Address, version: int, job: effects.Job) -> records.Job:
    return records.Job(*_envelope(address, job), version, job.destination, job.lease.total_seconds())


def _set_timer(journal: Journal, slot: Slot, effect: effects.SetTimer, now: datetime) -> None:
    if type(effect.message) not in slot.type.handlers:
        raise TypeError(f"{slot.type.name} does not take {type(effect.message).__name__}.")
    states = None if effect.while_in is None else list(as_states(effect.while_in))
    every = effect.every.total_seconds() if effect.every else None
    timer = records.Timer(*_envelope(slot.address, effect.message), effect.name, effect.due(now), every, states)
    journal.set_timer(slot, effect.name, timer if states is None or slot.state.row.status in states else None)


def _expect(
    journal: Journal, slot: Slot, then: Answer[Any], timeout: timedelta | float | None, now: datetime
) -> ReplyTo[Any]:
    """Keep `then` as a timer that reports a timeout. An answer takes that timer, so only one of them arrives."""
    name = f"answer:{uuid4().hex}"
    late = replace(then, failure=Failure.of(TimeoutError("No answer came in time.")))
    _set_timer(
        journal,
        slot,
        effects.SetTimer(
            name, late, at=_NEVER if timeout is None else now + timedelta(seconds=effects.seconds(timeout))
        ),
        now,
    )
    return ReplyTo(name, slot.address)
