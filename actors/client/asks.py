"""One ask, from its deadline to its reply: in this process if it hosts the type, or else through the workers."""

import asyncio
import time
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from datetime import timedelta
from typing import Any

from asgiref.sync import AsyncToSync, sync_to_async
from django.db import Error, transaction
from django.db.transaction import TransactionManagementError

from actors.client import letters
from actors.client.group_commit import shared
from actors.client.replies import replies
from actors.client.senders import Sender
from actors.client.values import check_values
from actors.context import in_handler
from actors.declare.effects import Target, seconds
from actors.declare.registry import hosted
from actors.errors import Busy
from actors.messages import Askable, Message, ReplyTo, decode, reply_type
from actors.storage import sql
from actors.storage.pipeline import in_transaction
from actors.storage.records import Result
from actors.write import recording
from actors.write.batch import Batch
from actors.write.command import Command, Outcome, fingerprint
from actors.write.path import WAIT, execute

_FULL_PAUSE = 0.02
#: Seconds that stand for an endless timeout, which neither a lock nor PostgreSQL takes.
_LONGEST = 1e9


def submit(command: Command, *, wait: float = WAIT) -> Outcome:
    """Like `execute` for one command, but outside a transaction it shares a commit with other threads' commands."""
    return execute([command], wait=wait)[0] if in_transaction() else shared.run(command, wait)


class Ask:
    def __init__(
        self,
        to: Target[Any],
        message: Message,
        timeout: timedelta | float | None,
        idempotency_key: str | None,
        sender: Sender,
    ) -> None:
        self.sender = sender
        self.to, self.address, self.idempotency_key = to, to.address, idempotency_key
        self.info = letters.info_for(self.address, message.stored_name)
        check_values(message)
        self.timeout = self.info.ask_timeout if timeout is None else seconds(timeout)
        self.deadline = time.monotonic() + self.timeout
        actor, tenant, key = self.address
        self.fingerprint = None if idempotency_key is None else fingerprint(actor, key, message)
        self.request = ""
        if isinstance(message, Askable):
            self.request = replies.new_request(tenant, idempotency_key, self.fingerprint)
            message = replace(message, reply_to=ReplyTo(self.request))
        elif actor not in hosted:
            raise TypeError(
                f"{type(message).__name__} is not Askable, so only a process that hosts {actor} can ask it."
            )
        self.message = message
        self.letter_id: int | None = None

    def run(self) -> Any:
        if self.info.mailbox_limit is not None and not in_handler():
            while self._must_wait_for_room():
                time.sleep(_FULL_PAUSE)
        if in_transaction():
            return self._run_in_transaction(self._joining())
        if self.address.actor not in hosted:
            self._post()
        elif self._is_over(outcome := shared.run(self._command(), self.timeout)):
            return outcome.reply
        future = replies.expect(self.request)
        try:
            result = future.result(self._left())
        except BaseException as error:
            self._withdraw(future)
            raise self._late() if isinstance(error, TimeoutError) else error from None
        return self._value(result)

    async def arun(self) -> Any:
        if self.info.mailbox_limit is not None:
            while await sync_to_async(self._must_wait_for_room)():
                await asyncio.sleep(_FULL_PAUSE)
        # Under async_to_sync, the thread that called it may be in a transaction, which this ask then joins.
        if getattr(AsyncToSync.executors, "current", None) and await sync_to_async(in_transaction)():
            command = self._joining()
            try:
                # In a context of its own. If this task is cancelled, asgiref copies the thread's variables back to
                # it as they are just then, and the caller would go on as if it were inside a handler.
                return await sync_to_async(lambda: copy_context().run(self._run_in_transaction, command))()
            finally:
                command.deadline = 0  # If this task was cancelled, the thread goes on and must not apply it.
        if self.address.actor in hosted and self._is_over(outcome := await shared.arun(self._command(), self.timeout)):
            return outcome.reply
        future = replies.expect(self.request)
        try:
            if self.address.actor not in hosted:
                await sync_to_async(self._post)()
            result = await asyncio.wait_for(asyncio.wrap_future(future), self._left())
        except BaseException as error:
            await asyncio.shield(sync_to_async(self._withdraw)(future))
            raise self._late() if isinstance(error, TimeoutError) else error from None
        return self._value(result)

    def _joining(self) -> Command:
        if self.address.actor not in hosted:
            raise self._unreachable()
        return self._command()

    def _run_in_transaction(self, command: Command) -> Any:
        if batch := Batch.current():
            mark = batch.unsaved.mark()
            if not self._is_over(outcome := batch.ask(command), patient=False):
                batch.unsaved.undo(mark)
                raise self._unreachable()
            return outcome.reply
        with transaction.atomic():
            (outcome,) = execute([command], wait=self._left())
            if outcome.error is None and not self._is_over(outcome):
                raise self._unreachable()
        # Outside the savepoint, so that a refusal keeps its receipt and the letters that were handled before it.
        self._is_over(outcome)
        return outcome.reply

    def _command(self) -> Command:
        actor, tenant, key = self.address
        command = Command(
            hosted[actor].model,
            self.message,
            tenant=tenant,
            key=key,
            by=self.sender.name or "ask",
            initial=self.to.initial,
            idempotency_key=self.idempotency_key,
            fingerprint=self.fingerprint,
            deadline=self.deadline,
        )
        if self.sender.origin:
            command.sent_with(self.sender.origin, self.sender.user)
        return command

    def _is_over(self, outcome: Outcome, patient: bool = True) -> bool:
        """False if the handler has left the reply for later."""
        if outcome.error is not None:
            expired = isinstance(outcome.error, TimeoutError) and not outcome.error.args
            raise self._late() if expired or (patient and isinstance(outcome.error, Busy)) else outcome.error
        return outcome.answered or not self.request

    def _must_wait_for_room(self) -> bool:
        here = self.address.actor in hosted
        if here and self.info.when_full == "wait":
            return False  # It waits for its turn anyway, and works the queue off meanwhile.
        if not letters.is_full(self.address, self.info, shared.count(self.address)):
            return False
        if self.info.when_full != "wait":
            raise letters.turn_away(self.address, self.message.stored_name, self.message)
        if not self._left():
            raise self._late()
        return True

    def _post(self) -> None:
        letter = recording.letter(self.to, self.message, self.sender.name or "ask")
        letter.origin = self.sender.origin
        letter.expires_in, letter.idempotency_key, letter.fingerprint = (
            self._left(),
            self.idempotency_key,
            self.fingerprint,
        )
        self.letter_id = letters.post(letter, bounded=False)

    def _withdraw(self, future: Future[Result]) -> None:
        future.cancel()
        if self.letter_id is not None:
            with suppress(Error):  # It expires by itself.
                sql.query(sql.WITHDRAW_LETTER(*self.address, self.letter_id))

    def _value(self, result: Result) -> Any:
        if result.failure:
            raise result.failure.exception()
        return decode(result.value, reply_type(self.message))

    def _left(self) -> float:
        return min(max(self.deadline - time.monotonic(), 0), _LONGEST)

    def _unreachable(self) -> TransactionManagementError:
        return TransactionManagementError(
            f"The reply from {self.address} would come only after this transaction commits. "
            "Ask outside the transaction, or from a handler return a Request."
        )

    def _late(self) -> TimeoutError:
        return TimeoutError(
            f"{self.address} did not answer {self.message.stored_name} within {self.timeout:g} seconds."
        )
