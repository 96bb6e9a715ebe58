"""Feeds a stream of messages into an actor.

The caller reads the source, and a thread of the merge's own posts whatever has gathered. So a quick source
goes in batches, and a slow one never keeps an item waiting for the next. Letters commit with the checkpoint.
"""

import asyncio
import time
from collections.abc import AsyncIterable, Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.db import connection, transaction
from django.db.transaction import TransactionManagementError

from actors.client import letters
from actors.client.refs import Ref
from actors.declare.registry import hosted, type_info
from actors.messages import Message
from actors.storage import merge_sql, sql
from actors.storage.pipeline import in_transaction
from actors.storage.records import Letter
from actors.write import recording, wake
from actors.write.command import Command
from actors.write.path import execute

M = TypeVar("M", bound=Message)

_READER_PAUSE, _WRITER_PAUSE = 0.002, 0.01


def checkpoint(to: Ref[Any], name: str) -> int:
    """The position from which the named merge would resume. Every item before it is safely stored."""
    return int(sql.query(merge_sql.READ_CHECKPOINT(*to.address, name)))


def merge(
    to: Ref[M],
    source: Iterable[M] | Callable[[int], Iterable[M]],
    *,
    name: str,
    position: Callable[[M], int] | None = None,
    batch_size: int = 500,
    timeout: float | None = 60,
) -> int:
    """Have the actor handle each item once, however often a merge of this name is started. Gives the checkpoint.

    Items are counted from 0, unless `position` reads a rising number from each. A `source` that is a function
    gets the checkpoint, and starts there. `timeout` is how many seconds one batch may wait for the actor.
    """
    run = _Merge(to, name, position, batch_size, timeout)
    try:
        for message in run.open(source):
            while not run.offer(message):
                time.sleep(_READER_PAUSE)
    except Exception:
        wait([run.close()])  # What was read before the source failed is kept.
        raise
    else:
        return run.close().result()
    finally:
        run.abandon()


async def amerge(
    to: Ref[M],
    source: AsyncIterable[M] | Callable[[int], AsyncIterable[M]],
    *,
    name: str,
    position: Callable[[M], int] | None = None,
    batch_size: int = 500,
    timeout: float | None = 60,
) -> int:
    """`merge` for an async iterable."""
    run = await sync_to_async(_Merge)(to, name, position, batch_size, timeout)
    try:
        async for message in run.open(source):
            while not run.offer(message):
                await asyncio.sleep(_READER_PAUSE)
    except Exception:
        await asyncio.gather(asyncio.wrap_future(run.close()), return_exceptions=True)
        raise
    else:
        return await asyncio.wrap_future(run.close())
    finally:
        run.abandon()


class _Merge:
    def __init__(
        self, to: Ref[Any], name: str, position: Callable[[Any], int] | None, batch_size: int, timeout: float | None
    ) -> None:
        if in_transaction():
            raise TransactionManagementError("A merge commits batch by batch, so it cannot run in a transaction.")
        if batch_size < 1:
            raise ValueError("A merge's `batch_size` must be at least 1.")
        self.to, self.name, self.position, self.timeout = to, name, position, timeout
        self.sender = f"merge {name}"
        info = type_info(to.actor)
        self.limit = info.mailbox_limit if info else None
        # Half of a bounded mailbox is left to other senders.
        self.size = batch_size if self.limit is None else min(batch_size, max(self.limit // 2, 1))
        #: The position below which items are dropped, and the number that the next item is counted as.
        self.wanted, self.counted = checkpoint(to, name), 0
        #: Letters with their positions. None ends it.
        self.queue: SimpleQueue[tuple[int, Letter] | None] = SimpleQueue()
        self.abandoned = False
        self.writer: Future[int]

    def close(self) -> Future[int]:
        """The source has ended. Gives the checkpoint, once all that was read has been handled."""
        self.queue.put(None)
        return self.writer

    def abandon(self) -> None:
        self.abandoned = True
        self.queue.put(None)

    def open(self, source: Any) -> Any:
        pool = ThreadPoolExecutor(1, "actors-merge")
        self.writer = pool.submit(self._write, self.wanted)
        pool.shutdown(wait=False)
        if isinstance(source, Iterable | AsyncIterable):
            return source
        self.counted = self.wanted
        return source(self.wanted)

    def offer(self, message: Message) -> bool:
        """False while a whole batch is waiting, so that the source is read no faster than the actor works."""
        if self.writer.done():
            self.writer.result()
        if self.queue.qsize() >= self.size:
            return False
        position = self.counted if self.position is None else self.position(message)
        self.counted += 1
        if position >= self.wanted:
            self.queue.put((position, recording.letter(self.to, message, self.sender)))
            self.wanted = position + 1
        return True

    def _write(self, reached: int) -> int:
        try:
            ended = False
            while not (ended or self.abandoned):
                taken = [self.queue.get()]
                taken += [self.queue.get() for _ in range(min(self.queue.qsize(), self.size - 1))]
                ended = taken[-1] is None
                if batch := [item for item in taken if item]:
                    self._wait_until(lambda: self._has_room(len(batch)))
                    reached = self._post(batch)
                self._wait_until(lambda: not sql.query(merge_sql.ANY_LETTER_FROM(*self.to.address, self.sender)))
            return reached
        finally:
            connection.close()

    def _has_room(self, count: int) -> bool:
        limit = self.limit
        return limit is None or sql.query(sql.COUNT_LETTERS(*self.to.address, limit)) + count <= limit

    def _post(self, batch: list[tuple[int, Letter]]) -> int:
        address, end = self.to.address, batch[-1][0] + 1
        for name in {letter.name for _, letter in batch}:
            letters.info_for(address, name)
        letters.check_startable(batch[0][1])
        with transaction.atomic():
            # Another merge of this name may have gone ahead. Under this lock, letters take their ids in order.
            reached: int = sql.query(merge_sql.LOCK_CHECKPOINT(*address, self.name))
            if unsent := [letter for position, letter in batch if position >= reached]:
                sql.together(calls := [sql.ADD_LETTERS(unsent), merge_sql.MOVE_CHECKPOINT(*address, self.name, end)])
                wake.after_commit(connection, calls)
        return max(reached, end)

    def _wait_until(self, holds: Callable[[], bool]) -> None:
        """A process that hosts the actor works off its mailbox meanwhile, and needs no worker."""
        started, (actor, tenant, key) = time.monotonic(), self.to.address
        while not holds():
            if self.abandoned:
                raise InterruptedError("The merge was cancelled.")
            if self.timeout is not None and time.monotonic() > started + self.timeout:
                raise TimeoutError(f"{self.to.address} did not take a batch within {self.timeout:g} seconds.")
            commands = [Command(hosted[actor].model, None, tenant=tenant, key=key)] if actor in hosted else []
            if not any(outcome.answered for outcome in execute(commands, wait=_WRITER_PAUSE)):
                time.sleep(_WRITER_PAUSE)
