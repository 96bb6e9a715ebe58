"""Finds and parks a queued message that kills its process.

An attempt is counted in the transaction that makes it, so such a message would be tried for ever. Counting
beforehand would cost every message a commit. But a worker that died is started again, so it is enough that
a starting worker counts, during the first turn that it gives each actor.
"""

import os
import threading
import time
from collections.abc import Callable

from django.db import transaction

from actors.declare.registry import hosted
from actors.errors import Lethal
from actors.messages import Address
from actors.storage import recovery_sql, sql
from actors.storage.records import Tried
from actors.workers import mailbox
from actors.write.backlog import MessageId
from actors.write.command import Command
from actors.write.path import CHUNK, step

#: Seconds that other threads wait for the first turns, should a handler hang in them.
_PATIENCE = 5
_started_at: dict[int, float] = {}
_done = threading.Event()


def afterwards(step: Callable[[], int]) -> Callable[[], int]:
    """Makes a step that runs handlers wait until this process has taken its first turns."""

    def guarded() -> int:
        now = time.monotonic()
        if (started_at := _started_at.setdefault(os.getpid(), now)) is now:
            try:
                take_first_turns()
            finally:
                _done.set()
        _done.wait(max(started_at + _PATIENCE - time.monotonic(), 0))
        return step()

    return guarded


def take_first_turns() -> None:
    for addresses in mailbox.ready_mailboxes():
        _serve(addresses)
    _serve(list(dict.fromkeys(sql.query(sql.DUE_TIMERS(list(hosted), 0, mailbox.ACTORS)) or ())))


def _serve(addresses: list[Address]) -> None:
    """Actors that were in a batch that never ended go first, alone and one message at a time."""
    suspects = [tried.address for tried in _count(addresses, 0) if tried.unfinished]
    for address in suspects:
        for _ in range(CHUNK):
            if not _step(address):
                break
    if rest := [address for address in addresses if address not in suspects]:
        _count(rest, 1)
        mailbox.serve(rest)
        _count(rest, None)


def _step(address: Address) -> bool:
    model = hosted[address.actor].model
    failures: dict[MessageId, Exception] = {}
    for tried in _count([address], 1):
        # One try was in company, and may have ended by another's fault.
        if tried.unfinished > model.max_attempts + 1:
            failures[tried.id or (address, tried.timer or "")] = Lethal("Its worker died on every attempt.")
    outcome = step(Command(model, None, tenant=address.tenant, key=address.key), failures)
    _count([address], None)
    return outcome.answered


def _count(addresses: list[Address], more: int | None) -> list[Tried]:
    # Under the actors' locks, or a handler that cancels one of these timers just then could miss its row.
    with transaction.atomic():
        return sql.query(recovery_sql.COUNT_TRIES(list(mailbox.free(addresses)), more)) or []
