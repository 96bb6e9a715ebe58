"""The write path: one transaction for a batch of commands, and what to do when it fails.

lock keys and rows -> load -> run handlers -> write -> commit -> wake workers
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import cast

from django import db as django_db
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.transaction import TransactionManagementError
from psycopg import errors

from actors import signals
from actors.context import current_batch
from actors.declare.registry import hosted
from actors.errors import Busy, ConcurrentUpdate, RequestInProgress
from actors.storage import sql
from actors.storage.pipeline import BEGIN, Call, catch_up, failed_in, in_transaction, is_aborted, run
from actors.tracing import caused_by, request_id
from actors.write import gates, locking, wake
from actors.write.backlog import MessageId
from actors.write.batch import Batch, Running
from actors.write.command import Command, Outcome, Target
from actors.write.overruns import HandlerWatch, Relief, Relieved
from actors.write.save import Writer
from actors.write.tally import tally
from actors.write.unsaved import Notice

#: Seconds that a command waits for its actor unless the caller says otherwise.
WAIT = 5.0
#: Seconds that a batch waits for a lock once its time is up, so that one locked actor does not fail the rest.
#: It outlasts another batch's commit on a busy machine, or batches that share a popular actor would keep splitting.
BRIEF = 0.05
_PAUSE = 0.01
#: About how many letters one transaction handles.
CHUNK = 2000
_RETRIES = 5
#: How Django keeps an `on_commit` hook: its savepoints, the function, and whether it is robust.
_CommitHook = tuple[set[str], Callable[[], object], bool]


class _Redo(Exception):
    """The transaction must be rolled back, and the batch run again."""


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


def attempt(
    commands: Sequence[Command], wait: float, *, whole: bool = False, relief: Relief | None = None
) -> list[Outcome]:
    """`execute` for a caller that tries again after `Busy`, and so counts the outcomes itself.

    Unless `whole`, it returns after a transaction that ran out of time, so that finished commands are answered at once.
    With a `relief`, it raises `Relieved` if that has taken over.
    """
    execution = _Execution(commands, time.monotonic() + wait, relief)
    pending = list(commands)
    while pending:
        execution.progressed = execution.cut_short = False
        execution.run(pending, max(CHUNK // len(pending), 20))
        pending = [command for command in pending if command not in execution.outcomes]
        if execution.cut_short and whole:
            execution.deadline = time.monotonic() + wait
        elif execution.cut_short or (pending and not execution.wait_for_queues(pending)):
            break
    return execution.results()


def step(command: Command, failures: dict[MessageId, Exception]) -> Outcome:
    """Handle only the next message in an actor's queue. If `failures` names it, it fails so without running."""
    execution = _Execution([command], time.monotonic())
    execution.failures = failures
    execution.run([command], 1)
    return execution.outcomes[command]


def _count_attempt(running: Running, error: TimeoutError) -> None:
    """Work the actor's queue off again as far as the letter or timer that hung, which now fails without running."""
    name, slot, _ = running
    command = Command(slot.type.model, None, tenant=slot.address.tenant, key=slot.address.key)
    # Another worker may have got to the actor first, and be hanging in the same message.
    execution = _Execution([command], time.monotonic() + slot.type.model.handler_timeout + WAIT)
    execution.failures[name] = error
    execution.run([command], min(slot.state.consumed + 1, CHUNK) if isinstance(name, int) else CHUNK)


def _send(notice: Notice) -> None:
    with caused_by(notice.request_id):
        _shielded(notice.send)


def _shielded(hook: Callable[[], object]) -> None:
    """An error after the commit would pass for a failed batch, which would then be applied again."""
    try:
        hook()
    except Exception:
        signals.logger.exception("An on_commit hook or a signal failed after the commit")


class _Execution:
    def __init__(self, commands: Sequence[Command], deadline: float, relief: Relief | None = None) -> None:
        self.commands, self.deadline, self.relief = commands, deadline, relief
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
            watch = HandlerWatch(batch, self.relief, self._rescue)
            try:
                return self._transact(batch, watch, commands, take)
            except _Redo:
                continue
            except BaseException as error:
                if watch.abandoned:
                    self._come_back(watch)
                elif not isinstance(error, Exception):
                    raise
                elif self._worth_retrying(error) and (retries := retries + 1) <= _RETRIES:
                    time.sleep(random.uniform(0, _PAUSE * retries))
                elif not self._find_culprit(error, batch, commands, take):
                    return None
        return None

    def results(self) -> list[Outcome]:
        return [self.outcomes.get(command) or Outcome(Busy()) for command in self.commands]

    def wait_for_queues(self, commands: list[Command]) -> bool:
        """These commands have letters ahead of them. False once there is no time for another round."""
        if fresh := [command for command in commands if not isinstance(command.horizon, int)]:
            (newest,) = run([sql.LAST_LETTER()], self.db)
            for command in fresh:
                command.horizon = newest
        if time.monotonic() >= self.deadline:
            return False
        if not self.progressed:
            time.sleep(2 * _PAUSE)
        return True

    def _opening(self) -> list[Call]:
        milliseconds = int(1000 * min(max(self.deadline - time.monotonic(), BRIEF), 86_400))
        return [BEGIN() if self.own_transaction else sql.SAVE_SETTINGS(), sql.CONFIGURE(milliseconds)]

    def _transact(self, batch: Batch, watch: HandlerWatch, commands: list[Command], take: int) -> None:
        self.committing, writer = False, Writer(batch)
        with transaction.atomic():
            token, caller = current_batch.set(batch), request_id.get()
            try:
                locking.lock_for(commands, batch.slots, take)
                with batch.access.intercepting(writer.plan), watch:
                    outcomes = batch.decide(commands, take, writer.keep_up)
            finally:
                current_batch.reset(token)
                request_id.set(caller)
                catch_up(self.db)
            if is_aborted(self.db):
                raise TransactionManagementError("A handler caught a database error outside an `atomic` block.")
            calls = writer.rest()
            now = time.monotonic()
            if any(command.deadline < now for command in outcomes):
                raise _Redo  # Its caller has been told of a timeout, so commit the others without it.
            hooks = cast(list[_CommitHook], self.db.run_on_commit)
            if hooks and self.own_transaction:
                hooks[:] = [(savepoints, partial(_shielded, hook), False) for savepoints, hook, _ in hooks]
            self.committing = True
            run([*calls, sql.COMMIT() if self.own_transaction else sql.RESTORE_SETTINGS()], self.db)
        self.outcomes |= outcomes
        self.progressed = self.progressed or bool(batch.ran)
        self.cut_short = self.cut_short or bool(batch.unreached)
        wake.after_commit(self.db, [*writer.calls, *calls])
        if batch.unsaved.handled:
            tally.add(batch.unsaved.handled)
        for notice in batch.unsaved.notices:
            if notice.only_if_committed and self.db.in_atomic_block:
                self.db.on_commit(partial(_send, notice))
            else:
                _send(notice)

    def _rescue(self, running: Running, error: TimeoutError | None) -> None:
        """On another thread, once the watchdog has ended the transaction."""
        name, slot, command = running
        try:
            with caused_by(command.request_id):
                if error is None:
                    signals.logger.warning("%s is slow, and will be handled apart from other actors", slot.address)
                elif isinstance(name, Command):
                    self._fail([name], error)
                    stored_name = name.message.stored_name if name.message else ""
                    signals.notify(signals.crashed, slot.address, stored_name, name.message, error)
                else:
                    _count_attempt(running, error)
        finally:
            if self.relief:
                self.relief.take_over(slot.address, self.results())

    def _come_back(self, watch: HandlerWatch) -> None:
        """The handler that hung has ended at last."""
        watch.wait_for_rescue()
        if self.relief:
            raise Relieved from None
        if not self.own_transaction:
            raise django_db.OperationalError("A handler ran past its timeout, which ended this transaction.") from None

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
        # A lock holds up all of one actor's commands, and no others. Any other error leaves the order as it is,
        # since a handler may read what another actor's has written.
        parts = list(by_actor.values()) if contended else [[command] for command in commands]
        if len(parts) > 1:
            middle = len(parts) // 2
            self._run_halves(list(chain(*parts[:middle])), list(chain(*parts[middle:])), take)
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

    def _run_halves(self, first: list[Command], second: list[Command], take: int) -> None:
        """No command may overtake an earlier one for its actor that is still to be handled."""
        self.run(first, take)
        if self.cut_short:
            return
        waiting = {command.target for command in first if command not in self.outcomes}
        busy = {c.target for c in first if c in self.outcomes and isinstance(self.outcomes[c].error, Busy)}
        self._fail([command for command in second if command.target in busy], Busy())
        self.run([command for command in second if command.target not in waiting], take)

    def _conflict(self, error: Exception) -> ConcurrentUpdate:
        if failed_in(error, sql.LOCK_RECEIPTS):
            return RequestInProgress()
        if isinstance(error.__cause__, errors.LockNotAvailable) or self.own_transaction:
            return Busy()
        return ConcurrentUpdate("This transaction is in conflict with another. Roll it back and try again.")

    def _fail(self, commands: list[Command], error: Exception) -> None:
        self.outcomes |= {command: Outcome(error) for command in commands}
