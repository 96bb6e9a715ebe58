"""Turns a handler's effects into the records that will be written with it."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any, cast
from uuid import uuid4

import msgspec

from actors.declare import effects
from actors.declare.identity import feed_number
from actors.declare.machine import as_states
from actors.declare.registry import hosted
from actors.errors import Failure
from actors.messages import Address, Answer, Effect, Event, Message, Reply, ReplyTo, encode
from actors.storage import feed_sql, outbox_sql, records, sql
from actors.storage.actor_sql import insert_into
from actors.storage.pipeline import Statement
from actors.storage.rows import table_of
from actors.write.slots import Slot
from actors.write.unsaved import Unsaved

_NEVER = datetime(9999, 1, 1, tzinfo=UTC)


def declare(unsaved: Unsaved, slot: Slot, message: Message, effect: Effect, now: datetime) -> None:
    match effect:
        case Event():
            event = records.PendingEvent(*_envelope(slot.address, effect), feed_number(slot.id), slot.row.version)
            unsaved.add(feed_sql.ADD_EVENTS, event)
        case effects.Job():
            _add_job(unsaved, slot, effect, None)
        case effects.Append(row):
            row.version, table = slot.row.version, table_of(row.__class__)
            unsaved.add(insert_into(table), msgspec.structs.asdict(table.row(row, None)))
        case Reply():
            reply(unsaved, effect)
        case effects.SetTimer():
            _set_timer(unsaved, slot, effect, now)
        case effects.CancelTimer(name):
            unsaved.set_timer(slot, name, None)
        case effects.Tell(to, told):
            unsaved.send(letter(to, told, str(slot.address)))
        case effects.Request(to):
            request = letter(to, cast(Message, effect.message), str(slot.address))
            request.body = _asking(request.body, _expect(unsaved, slot, effect.then, effect.timeout, now))
            request.expires_in = None if effect.timeout is None else effects.seconds(effect.timeout)
            request.idempotency_key = effect.idempotency_key
            unsaved.send(request)
        case effects.Pipe(job):
            _add_job(
                unsaved, slot, job, _expect(unsaved, slot, effect.then, effect.timeout, now), effect.idempotency_key
            )
        case effects.Ignore(reason):
            unsaved.add(sql.ADD_IGNORED, records.Ignored(*_envelope(slot.address, message), "IGNORED", reason))
        case _:
            raise TypeError(f"A handler returned {effect!r}, which is not an effect.")


def letter(to: effects.Target[Any], message: Message, sender: str) -> records.Letter:
    if (receiver := hosted.get(to.address.actor)) and type(message) not in receiver.handlers:
        raise TypeError(f"{receiver.name} does not take {type(message).__name__}.")
    return records.Letter(*_envelope(to.address, message), sender=sender, initial=to.initial)


def reply(unsaved: Unsaved, effect: Reply) -> None:
    if effect.to.request:
        unsaved.add(*route(effect))


def route(effect: Reply) -> tuple[Statement, records.ReplyRecord]:
    """The statement that delivers a reply, and its record."""
    result = records.Result(encode(effect.value), effect.failure)
    statement = sql.ANSWER_ACTORS if effect.to.actor else sql.ANSWER_PROCESSES
    return statement, records.ReplyRecord(effect.to.request, effect.to.actor, result)


def _envelope(address: Address, value: Message | effects.Job) -> tuple[str, str, str, str, msgspec.Raw]:
    return *address, value.stored_name, encode(value)


def _asking(body: msgspec.Raw, reply_to: ReplyTo[object]) -> msgspec.Raw:
    """The target goes into the body and not the message, since only an `Askable` has a field for it."""
    return encode(msgspec.json.decode(body, type=dict[str, msgspec.Raw]) | {"reply_to": reply_to})


def _add_job(
    unsaved: Unsaved, slot: Slot, job: effects.Job, reply_to: ReplyTo[object] | None, key: str | None = None
) -> None:
    record = job_record(slot.address, slot.row.version, job)
    record.reply_to, record.idempotency_key = reply_to, key
    unsaved.add(outbox_sql.ADD_JOBS, record)


def job_record(address: Address, version: int, job: effects.Job) -> records.Job:
    return records.Job(*_envelope(address, job), version, job.destination, job.lease.total_seconds())


def _set_timer(unsaved: Unsaved, slot: Slot, effect: effects.SetTimer, now: datetime) -> None:
    if type(effect.message) not in slot.type.handlers:
        raise TypeError(f"{slot.type.name} does not take {type(effect.message).__name__}.")
    states = None if effect.while_in is None else list(as_states(effect.while_in))
    every = effect.every.total_seconds() if effect.every else None
    timer = records.Timer(*_envelope(slot.address, effect.message), effect.name, effect.due(now), every, states)
    unsaved.set_timer(slot, effect.name, timer if states is None or slot.row.status in states else None)


def _expect(
    unsaved: Unsaved, slot: Slot, then: Answer[Any], timeout: timedelta | float | None, now: datetime
) -> ReplyTo[object]:
    """Keep `then` as a timer that reports a timeout. An answer takes that timer, so only one of them arrives."""
    name = f"answer:{uuid4().hex}"
    late = replace(then, failure=Failure.of(TimeoutError("No answer came in time.")))
    _set_timer(
        unsaved,
        slot,
        effects.SetTimer(
            name, late, at=_NEVER if timeout is None else now + timedelta(seconds=effects.seconds(timeout))
        ),
        now,
    )
    return ReplyTo(name, slot.address)
