"""Where one type's rollout stands, between its code, the database and the live processes, and the steps from there."""

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django.core.management import CommandError
from django.db import DEFAULT_DB_ALIAS, connections

from actors.declare.registry import ActorType, hosted
from actors.rollout.columns import Columns
from actors.rollout.objections import OutOfOrder, named
from actors.rollout.presence import presence, written_models
from actors.storage import rollout_sql as sql
from actors.storage.constraints import Rules, column_of
from actors.storage.rollout_sql import Catalogue, Process

_MIGRATE = "run `makemigrations` and `migrate`"


class Rollout:
    """Each fact is read once, when it is first needed."""

    def __init__(self, actor_type: ActorType, using: str = DEFAULT_DB_ALIAS) -> None:
        rules = Rules.among(actor_type.model._meta.constraints)
        assert rules, f"{actor_type.name} has no states."
        self.name, self.rules = actor_type.name, rules
        self.catalogue = Catalogue(
            connections[using], actor_type.model._meta.db_table, column_of(actor_type.model, "status")
        )

    @cached_property
    def allowed(self) -> list[str]:
        return self.catalogue.allowed(self.rules.check.name)

    @cached_property
    def disabled(self) -> dict[str, bool]:
        return self.catalogue.disabled()

    @cached_property
    def rows(self) -> dict[str, int]:
        return self.catalogue.counts()

    @cached_property
    def processes(self) -> list[Process]:
        return self.catalogue.processes(but=presence.id)

    @property
    def states(self) -> list[str]:
        """Those of the code, and then those that only the database has."""
        return list(dict.fromkeys([*self.rules.states, *self.allowed]))

    def is_enabled(self, state: str) -> bool:
        return state in self.allowed and state not in self.disabled

    def behind(self, state: str) -> list[Process]:
        return [process for process in self.processes if state not in process.states]

    def next_step(self, state: str) -> str:
        if state not in self.allowed:
            return _MIGRATE
        if state not in self.rules.states:
            if self.disabled.get(state) and state not in self.rows:
                return f"{_MIGRATE} to drop it"
            return "this code cannot read it: use the release that has it"
        if self.disabled.get(state):
            if state in self.rows:
                return f"wait for its rows to leave, or run `states move {self.name} {state} ANOTHER_STATE`"
            return f"take it out of the code, and {_MIGRATE}"
        steps = [f"upgrade or stop {named(self.behind(state))}"] if self.behind(state) else []
        steps += [f"run `states enable {self.name} {state}`"] if state in self.disabled else []
        return ", then ".join(steps)

    def disagreements(self) -> Iterator[str]:
        note, moves = self.catalogue.note(self.rules.trigger.name), self.rules.trigger.move_names
        if not self.allowed or note is None:
            yield f"The database has no working {'trigger' if self.allowed else 'CHECK'} for it."
            return
        for state in self.states:
            if state not in self.allowed:
                yield f"The database does not allow the state {state}."
            elif state not in self.rules.states:
                yield f"The database allows the state {state}, which this code does not have."
            elif self.is_enabled(state) and (behind := self.behind(state)):
                yield f"{state} is enabled, and cannot be read by {named(behind)}."
        yield from (f"The database does not allow {_in_words(move)}." for move in moves if move not in note.moves)
        for move in note.moves:
            if move not in moves:
                yield f"The database allows {_in_words(move)}, which this code does not have."

    def left_to_enable(self) -> Iterator[str]:
        for state in self.rules.states:
            if self.disabled.get(state) is False:
                yield (
                    f"{self.name} has a new state, {state}, that nothing may enter yet. Once every process runs this "
                    f"code, run `states enable {self.name} {state}`."
                )

    def require(self, state: str, *, in_code: bool = True) -> None:
        if state not in (known := self.rules.states if in_code else self.states):
            hint = " Use the release that has it." if state in self.allowed else ""
            raise CommandError(f"{self.name} has no state {state} in this code, only {', '.join(known)}.{hint}")
        if state not in self.allowed:
            raise OutOfOrder(f"The database does not allow {state} yet. First {_MIGRATE}.")

    def enable(self, state: str) -> None:
        self.require(state)
        if behind := self.behind(state):
            listed = "".join(f"\n  {process.name}" for process in behind)
            raise OutOfOrder(
                f"{state} cannot be read by these processes:{listed}\nUpgrade or stop them first. "
                f"One that was killed drops out after {sql.LIFETIME} seconds."
            )
        self._execute(sql.ENABLE, state)

    def disable(self, state: str, wait: float = 60) -> None:
        """Once this returns, no row enters the state any more."""
        self.require(state, in_code=False)
        if state == self.rules.trigger.initial:
            raise OutOfOrder(f"Every {self.name} starts in {state}. First deploy another initial state.")
        self._execute(sql.DISABLE, state, True)
        # A batch that read the disabled states a moment ago may still enter this one. It holds a lock on their table
        # until it ends, so wait until those who hold that lock now are gone.
        earlier, give_up_at = self.catalogue.deciding(), time.monotonic() + wait
        while earlier := dict(earlier.items() & self.catalogue.deciding().items()):
            if time.monotonic() > give_up_at:
                raise CommandError(
                    f"{state} is disabled, but a transaction that began earlier could still enter it (PostgreSQL "
                    f"process {', '.join(map(str, earlier.values()))}). Run this again when it has ended."
                )
            time.sleep(0.05)

    def _execute(self, statement: str, *values: Any) -> None:
        with self.catalogue.db.cursor() as cursor:
            cursor.execute(statement, [self.catalogue.table, *values])


def _in_words(move: str) -> str:
    source, _, target = move.partition(">")
    return f"the move from {source} to {target}" if source else f"a start in {target}"


def rollouts(using: str = DEFAULT_DB_ALIAS) -> list[Rollout]:
    return [Rollout(actor_type, using) for _, actor_type in sorted(hosted.items()) if actor_type.machine]


def left_to_enable(using: str = DEFAULT_DB_ALIAS) -> list[str]:
    return [line for rollout in rollouts(using) for line in rollout.left_to_enable()]


def after_migrate(using: str, verbosity: int = 0, stdout: Any = None, **kwargs: Any) -> None:
    """The install is live from here on, so a state that a later `migrate` adds starts disabled."""
    if connections[using].vendor != "postgresql":
        return
    for rollout in rollouts(using):
        trigger = rollout.rules.trigger
        if (note := rollout.catalogue.note(trigger.name)) and note.fresh:
            note.fresh = False
            with connections[using].schema_editor(atomic=False) as editor:
                editor.execute(trigger.note_sql(editor, note), None)
    if verbosity and stdout:
        unpruned = [line for model in written_models() for line in Columns(model, connections[using]).left_to_prune()]
        for line in *left_to_enable(using), *unpruned:
            stdout.write(line)
