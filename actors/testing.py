"""Helpers for testing actors on a real database."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

from django.db import connection

from actors import Command, execute, outbox
from actors.errors import IllegalTransition, Refused
from actors.messages import Message
from actors.models import Actor
from actors.worker import duties

T = TypeVar("T")


def drain(*, jobs: bool = True) -> None:
    """Do on this thread all that a worker would do now, until nothing is due."""
    work = [*duties.values(), *([outbox.drain_outbox] if jobs else [])]
    while sum([duty() for duty in work]):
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
    """Start them all at once, each on its own thread and connection. Gives what each returned or raised."""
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


#: A state that the actor must end in, or the refusal that it must raise.
Verdict = str | type[Refused]


def check_table(
    model: type[Actor[Any]],
    table: Mapping[str, Mapping[str, Verdict]],
    arrange: Callable[[str], Actor[Any]],
    message: Callable[[str, Any], Message],
) -> None:
    """Send each message in each state, and compare with `table[message name][state]`.

    Every pair must be decided, so a new state or message fails until someone has thought about it.
    `arrange(state)` gives a new actor in that state, and `message(name, actor)` the message to send it.
    """
    actor_type = model.actor_type
    assert actor_type.machine is not None, f"{model.__name__} has no states."
    names = [name for name, cls in actor_type.messages.items() if cls not in actor_type.creators]
    pairs = {(name, state) for name in names for state in actor_type.machine.states}
    decided = {(name, state) for name, row in table.items() for state in row}
    assert pairs <= decided, f"These pairs are undecided: {sorted(pairs - decided)}"
    assert decided <= pairs, f"These pairs do not exist: {sorted(decided - pairs)}"
    wrong = []
    for name, state in sorted(pairs):
        actor = arrange(state)
        assert vars(actor)["status"] == state, f"arrange({state!r}) gave an actor in {vars(actor)['status']}."
        if (got := _verdict(actor, message(name, actor))) != table[name][state]:
            wrong.append(f"{name} in {state} gave {got}, not {table[name][state]}")
    assert not wrong, "\n".join(wrong)


def _verdict(actor: Actor[Any], message: Message) -> Verdict:
    (outcome,) = execute([Command(type(actor), message, tenant=actor.tenant, key=actor.key)])
    if isinstance(outcome.error, Refused):
        return type(outcome.error)
    outcome.check()
    actor.refresh_from_db()
    return str(vars(actor)["status"])


def illegal_in(*states: str) -> dict[str, Verdict]:
    """Part of a row for `check_table`."""
    return dict.fromkeys(states, IllegalTransition)
