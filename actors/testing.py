"""Helpers for testing actors on a real database."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar
from uuid import uuid4

from django.db import connection, models, transaction

from actors import Command, execute, now
from actors.declare.moves import Move
from actors.errors import IllegalTransition, Refused
from actors.messages import Address, Message
from actors.models import Actor, Timer
from actors.placing import record_start
from actors.workers import recovery
from actors.workers.lanes import OUTBOX, duties

T = TypeVar("T")
A = TypeVar("A", bound=Actor[Any])


def make(model: type[A], key: object = None, *, tenant: object = None, status: str | None = None, **fields: Any) -> A:
    """Store an actor in any state, as version 0 of its history. No handler or hook runs, so no timer is set.

    `fields` may also give a list for each kind of child, and for each many-to-many field.
    """
    actor_type, identity, machine = model.actor_type, model.actor_type.identity, model.actor_type.machine
    if machine and status is not None and status not in machine.states:
        raise ValueError(f"{actor_type.name} has no state {status}. It has {', '.join(machine.states)}.")
    children = {name: fields.pop(name) for name in actor_type.children if name in fields}
    related = {many.name: fields.pop(many.name) for many in model._meta.many_to_many if many.name in fields}
    given_id = fields.pop("id", None)
    values = actor_type.by_column(fields) | ({} if status is None else {"status": status})

    def held_in(name: str | None) -> object:
        return given_id if name == "id" else name and values.get(getattr(model, name).field.attname)

    key = key or held_in(identity.key_field) or (model.new_key() if identity.key_field == "id" else uuid4().hex)
    address = Address(actor_type.name, str(tenant or held_in(identity.tenant_field) or ""), str(key))
    values |= {"updated_at": values.get("updated_at") or now(), "forced_version": 0}
    actor: A = actor_type.new(given_id or identity.new_id(address.key), address, now(), values)
    with transaction.atomic():
        models.QuerySet[A](model).bulk_create([actor])
        for name, rows in children.items():
            numbered = [getattr(actor, name).add(row) for row in rows]
            models.QuerySet(actor_type.children[name].model).bulk_create(numbered)
        for name, others in related.items():
            getattr(actor, name).set(others)
        record_start(actor, "make")
    actor.refresh_from_db()
    return actor


def drain(*, jobs: bool = True) -> None:
    """Do on this thread all that a worker would do now, until nothing is due."""
    # A process begins with turns of its own, which the loop would not count and so might take for the end.
    recovery.afterwards(lambda: 0)()
    wanted = [duty for duty in duties.values() if duty.task != OUTBOX] + ([duties[OUTBOX]] if jobs else [])
    while sum([duty.step(lane) for duty in wanted for lane in duty.waiting()]):
        pass


class Clock:
    """The clock of handlers, timers, retries and leases, in every process that uses the database."""

    def __init__(self) -> None:
        self.ahead = timedelta()

    def advance(self, **time: float) -> None:
        """Takes the arguments of `timedelta`. Call `drain` afterwards to fire what has become due."""
        self.ahead += timedelta(**time)
        offset = f" + interval '{self.ahead.total_seconds():f} seconds'" if self.ahead else ""
        with connection.cursor() as cursor:
            cursor.execute(
                "create or replace function actors_now() returns timestamptz language sql stable "
                f"return statement_timestamp(){offset}"
            )


@contextmanager
def clock() -> Iterator[Clock]:
    moved = Clock()
    try:
        yield moved
    finally:
        moved.advance(seconds=-moved.ahead.total_seconds())


def race(*callers: Callable[[], T]) -> list[T | Exception]:
    """Start them all at once, each on its own thread and connection. Gives what each returned or raised.

    They see only what has been committed, so the test must not run inside a transaction of its own.
    """
    start = threading.Barrier(len(callers))

    def run(caller: Callable[[], T]) -> T | Exception:
        try:
            start.wait()
            return caller()
        except Exception as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(callers)) as pool:
        return list(pool.map(run, callers))


def timers(actor: Actor[Any]) -> list[str]:
    """The names of the messages that the actor's timers will send, soonest first."""
    pending = Timer.objects.filter(actor=actor.actor_type.name, tenant=actor.tenant, key=actor.key)
    return list(pending.order_by("due_at").values_list("name", flat=True))


#: A state that the actor must end in, or the refusal that it must raise.
Expectation = str | type[Refused]


def check_table(
    model: type[Actor[Any]],
    table: Mapping[str, Mapping[str, Expectation]],
    arrange: Callable[[str], Actor[Any]],
    message: Callable[[str, Any], Message],
    *,
    or_as_declared: bool = False,
) -> None:
    """Send each message in each state, and compare with `table[message name][state]`.

    Every pair must be decided, so a new state or message fails until someone has thought about it.
    With `or_as_declared`, a message may have no row. It must then be illegal exactly where it has no handler,
    and must not crash elsewhere.
    `arrange(state)` gives a new actor in that state, and `message(name, actor)` the message to send it.
    An actor in a waiting state must also have the timer that ends the wait.
    """
    actor_type = model.actor_type
    assert actor_type.machine is not None, f"{model.__name__} has no states."
    names = [name for name, cls in actor_type.messages.items() if cls not in (Move, *actor_type.creators)]
    pairs = {(name, state) for name in names for state in actor_type.machine.states}
    decided = {(name, state) for name, row in table.items() for state in row}
    undecided = {(name, state) for name, state in pairs - decided if name in table or not or_as_declared}
    assert not undecided, f"These pairs are undecided: {sorted(undecided)}"
    assert decided <= pairs, f"These pairs do not exist: {sorted(decided - pairs)}"
    for state, timeout in actor_type.machine.deadlines.items():
        assert timeout.stored_name in timers(arrange(state)), f"No timer will send {timeout.stored_name} in {state}."
    wrong = []
    for name, state in sorted(pairs):
        actor = arrange(state)
        assert vars(actor)["status"] == state, f"arrange({state!r}) gave an actor in {vars(actor)['status']}."
        got = _verdict(actor, message(name, actor))
        if name not in table:
            handled = bool(actor_type.handlers[actor_type.messages[name]].keys() & {state, None})
            if handled == (got is IllegalTransition):
                wrong.append(f"{name} in {state} gave {got}, which its declaration does not say")
        elif got != table[name][state]:
            wrong.append(f"{name} in {state} gave {got}, not {table[name][state]}")
    assert not wrong, "\n".join(wrong)


def _verdict(actor: Actor[Any], message: Message) -> Expectation:
    (outcome,) = execute([Command(type(actor), message, tenant=actor.tenant, key=actor.key)])
    if isinstance(outcome.error, Refused):
        return type(outcome.error)
    outcome.check()
    actor.refresh_from_db()
    return str(vars(actor)["status"])


# Parts of a row for `check_table`, to be joined with `|`.


def to(verdict: Expectation, *states: str) -> dict[str, Expectation]:
    return dict.fromkeys(states, verdict)


def stays(*states: str) -> dict[str, Expectation]:
    return {state: state for state in states}


def illegal_in(*states: str) -> dict[str, Expectation]:
    return to(IllegalTransition, *states)
