"""Replies that come later, or from another process. They travel as rows, which one thread looks for."""

import itertools
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from uuid import uuid4

from django.db import Error

from actors.errors import is_stored
from actors.storage import sql
from actors.storage.records import Result
from actors.threads import Threads

_POLL = 0.005
_KEYED = "key:"


def _stays(request: str, result: Result) -> bool:
    """Whether a repeat of the request should find this same result."""
    return request.startswith(_KEYED) and (not result.failure or is_stored(result.failure.exception()))


class Replies:
    def __init__(self) -> None:
        self._poller = Threads("actors-replies", most=1)
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        # A new one at every start, so that no process gets its predecessor's replies.
        self._incarnation = uuid4().hex
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._expected: dict[Future[Result], str] = {}

    def new_request(self, tenant: str, idempotency_key: str | None, fingerprint: str | None) -> str:
        """With an idempotency key, every repeat waits at the same address, and the reply stays there for it."""
        if idempotency_key is None:
            return f"{self._incarnation}:{next(self._numbers)}"
        return f"{_KEYED}{fingerprint}:{tenant}:{idempotency_key}"

    def expect(self, request: str) -> Future[Result]:
        """Cancel the future to stop waiting."""
        future: Future[Result] = Future()
        with self._lock:
            if not self._expected:
                self._poller.submit(self._poll)
            self._expected[future] = request
        return future

    def _poll(self) -> None:
        rounds = itertools.count()
        known: set[Future[Result]] = set()
        while True:
            with self._lock:
                self._expected = {future: request for future, request in self._expected.items() if not future.done()}
                expected = dict(self._expected)
            if not expected:
                return
            if not expected.keys() <= known:
                rounds, known = itertools.count(), set(expected)
            # Often while an answer is likely, and then less so.
            time.sleep(min(_POLL * (1 + next(rounds) / 10), 0.05))
            with suppress(Error):
                self._deliver(expected)

    def _deliver(self, expected: dict[Future[Result], str]) -> None:
        found: dict[str, Result] = sql.query(sql.FIND_REPLIES(list(expected.values()))) or {}
        if spent := [request for request, result in found.items() if not _stays(request, result)]:
            sql.query(sql.DROP_REPLIES(spent))
        for future, request in expected.items():
            if request in found and future.set_running_or_notify_cancel():
                future.set_result(found[request])


replies = Replies()
