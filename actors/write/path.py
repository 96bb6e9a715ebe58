"""The write path: one transaction for a batch of commands, and what to do when it fails.

lock keys and rows -> load -> run handlers -> write -> commit -> wake workers
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from django import db as django_db
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from psycopg import errors

from actors import signals
from actors.context import current_batch
from actors.declare.registry import hosted
from actors.errors import Busy, ConcurrentUpdate, RequestInProgress
from actors.storage import sql
from actors.storage.pipeline import BEGIN, Call, catch_up, failed_in, in_transaction, run
from actors.tracing import caused_by, request_id
from actors.write import gates, wake
from actors.write.backlog import MessageId
from actors.write.batch import Batch, Redo
from actors.write.command import Command, Outcome, Target
from actors.write.save import Writer
from actors.write.tally import tally

#: Seconds that a command waits for its actor unless the caller says otherwise.
WAIT = 5.0
#: Seconds that a batch waits for a lock once its time is up, so that one locked actor does not fail the rest.
BRIEF = 0.01
#: About how many letters one transaction handles.
CHUNK = 2000
_RETRIES = 5
#: How Django keeps an `on_commit` hook: its savepoints, the function, and whether it is robust.
_CommitHook = tuple[set[str], Callable[[], object], bool]


def execute(commands: Sequence[Command], *, wait: float = WAIT) -> list[Outcome]:
    """Handle the commands, in order for each actor, and give one outcome each.

    Outside a transaction they are committed when this returns. Inside one they run under a savepoint.
    A command whose turn has not come after `wait` seconds gets `Busy`.
    """
    if batch := Batch.current():
        return [batch.ask(command) for command in commands]
    outcomes = attempt(commands, wait, whole=True)
    tally.add(zip(commands, outcomes, strict=True))
    return outcomes


def attempt(commands: Sequence[Command], wait: float, *, whole: bool = False) -> list[Outcome]:
    """`execute` for a caller that tries again after `Busy`, and so counts the outcomes itself.

    Unless `whole`, it returns after a transaction that ran out of time, so that finished commands are answered at once.
    """
    execution = _Execution(time.monotonic() + wait)
    pending = list(commands)
    while pending:
        execution.progressed = execution.cut_short = False
        execution.run(pending, max(CHUNK // len(pending), 20))
        pending = [command for command in pending if command not in execution.outcomes]
        if execution.cut_short and whole:
            execution.deadline = time.monotonic() + wait
        elif execution.cut_short or (pending and not execution.wait_for_queues(pending)):
            break
    return [execution.outcomes.get(command) or Outcome(Busy()) for command in commands]


def step(command: Command, failures: dict[MessageId, Exception]) -> Outcome:
    """Handle only the next message in an actor's queue. If `failures` names it, it fails so without running."""
    execution = _Execution(time.monotonic())
    execution.failures = failures
    execution.run([command], 1)
    return execution.outcomes[command]


def _shielded(hook: Callable[[], object]) -> None:
    try:
        hook()
    except Exception:
        signals.logger.exception("A handler's on_commit hook failed")


class _Execution:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.db = connections[DEFAULT_DB_ALIAS]
        self.own_transaction = not in_transaction(self.db)
        self.outcomes: dict[Command, Outcome] = {}
        self.failures: dict[MessageId, Exception] = {}
        #: In this round a handler ran, and a transaction ended with commands that it had no time for.
        self.progressed = self.cut_short = False
        #: The COMMIT has been sent, so after a lost connection nobody knows whether it took effect.
        self.committing = False

    def run(self, commands: list[Command], take: int) -> None:
        """Try until a transaction commits. It handles at most `take` letters of each actor."""
        retries = 0
        while commands := self._still_wanted(commands):
            batch = Batch(self.db, self._opening(), self.failures)
            try:
                return self._transact(batch, commands, take)
            except Redo:
                continue
            except Exception as error:
                if self._worth_retrying(error) and (retries := retries + 1) <= _RETRIES:
                    time.sleep(random.uniform(0, BRIEF * retries))
                elif not self._find_culprit(error, batch, commands, take):
                    return None
        return None

    def wait_for_queues(self, commands: list[Command]) -> bool:
        """These commands have letters ahead of them. False once there is no time for another round."""
        if fresh := [command for command in commands if not isinstance(command.horizon, int)]:
            (newest,) = run([sql.LAST_LETTER()], self.db)
            for command in fresh:
                command.horizon = newest
        if time.monotonic() >= self.deadline:
            return False
        if not self.progressed:
            time.sleep(2 * BRIEF)
        return True

    def _opening(self) -> list[Call]:
        milliseconds = int(1000 * min(max(self.deadline - time.monotonic(), BRIEF), 86_400))
        return [BEGIN() if self.own_transaction else sql.SAVE_SETTINGS(), sql.CONFIGURE(milliseconds)]

    def _transact(self, batch: Batch, commands: list[Command], take: int) -> None:
        def handlers_query(execute: Callable[..., object], statement: str, *arguments: object) -> object:
            catch_up(self.db)
            # In a broken transaction it will not run, and what broke that may be another message's part.
            batch.foreign_writes += not (self.db.needs_rollback or str(statement).startswith("SELECT"))
            return execute(statement, *arguments)

        self.committing, writer = False, Writer(batch)
        with transaction.atomic():
            token, caller = current_batch.set(batch), request_id.get()
            self.db.execute_wrappers.append(handlers_query)
            try:
                outcomes = batch.decide(commands, take, writer.keep_up)
            finally:
                self.db.execute_wrappers.pop()
                current_batch.reset(token)
                request_id.set(caller)
                catch_up(self.db)
            calls = writer.rest()
            now = time.monotonic()
            if any(command.deadline < now for command in outcomes):
                raise Redo  # Its caller has been told of a timeout, so commit the others without it.
            hooks = cast(list[_CommitHook], self.db.run_on_commit)
            if hooks and self.own_transaction:
                # An error after the commit would pass for a failed batch, which would then be applied again.
                hooks[:] = [(savepoints, partial(_shielded, hook), False) for savepoints, hook, _ in hooks]
            self.committing = True
            run([*calls, sql.COMMIT() if self.own_transaction else sql.RESTORE_SETTINGS()], self.db)
        self.outcomes |= outcomes
        self.progressed = self.progressed or bool(batch.ran)
        self.cut_short = self.cut_short or bool(batch.unreached)
        wake.after_commit(self.db, [*writer.sent_ahead, *calls])
        if batch.unsaved.handled:
            tally.add(batch.unsaved.handled)
        for notice in batch.unsaved.notices:
            with caused_by(notice.request_id):
                notice.send()

    def _still_wanted(self, commands: list[Command]) -> list[Command]:
        now = time.monotonic()
        if late := [command for command in commands if command.deadline < now]:
            self._fail(late, TimeoutError())
        return [command for command in commands if command not in self.outcomes]

    def _worth_retrying(self, error: Exception) -> bool:
        if self._disconnected(error):
            # The server was restarted, or this connection had gone stale. Nothing was written yet.
            return self.own_transaction and not self.committing
        if isinstance(error.__cause__, errors.DeadlockDetected):
            return self.own_transaction
        if isinstance(cause := error.__cause__, errors.UniqueViolation):
            # An actor that was created between our lock and our load is loaded without being locked. If another
            # writer got to it too, both write the same version, and the history's unique index stops the second.
            return any(cause.diag.table_name == t.model.history.model._meta.db_table for t in hosted.values())
        return isinstance(cause, errors.SerializationFailure | errors.InvalidSqlStatementName)

    def _disconnected(self, error: Exception) -> bool:
        return isinstance(error, django_db.Error) and (self.db.connection is None or self.db.connection.closed)

    def _find_culprit(self, error: Exception, batch: Batch, commands: list[Command], take: int) -> bool:
        """Split the batch until the error is one message's. True if what is left should now run again."""
        if self._disconnected(error):
            raise error
        contended = isinstance(
            error.__cause__, errors.LockNotAvailable | errors.DeadlockDetected | errors.SerializationFailure
        )
        by_actor: dict[Target, list[Command]] = defaultdict(list)
        for command in commands:
            by_actor[command.target].append(command)
        # One actor's commands stay together while they can, so that none overtakes another.
        parts = list(by_actor.values()) if len(by_actor) > 1 or contended else [[command] for command in commands]
        if len(parts) > 1:
            for half in parts[: len(parts) // 2], parts[len(parts) // 2 :]:
                # Once a half has left commands over, the other must not overtake them.
                if not self.cut_short:
                    self.run([command for part in half for command in part], take)
        elif contended:
            self._fail(commands, self._conflict(error))
        elif len(batch.ran) > 1 and take > 1:
            self.run(commands, min(take, len(batch.ran)) // 2)
        elif batch.ran and batch.ran[-1] not in self.failures:
            self.failures[batch.ran[-1]] = gates.explain(error)
            return True
        else:
            self._fail(commands, error)
        return False

    def _conflict(self, error: Exception) -> ConcurrentUpdate:
        if failed_in(error, sql.LOCK_RECEIPTS):
            return RequestInProgress()
        if isinstance(error.__cause__, errors.LockNotAvailable) or self.own_transaction:
            return Busy()
        return ConcurrentUpdate("This transaction is in conflict with another. Roll it back and try again.")

    def _fail(self, commands: list[Command], error: Exception) -> None:
        self.outcomes |= {command: Outcome(error) for command in commands}
