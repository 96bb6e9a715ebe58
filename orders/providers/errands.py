"""Calls a provider for a web request. A process has few request threads, and a provider that hangs must not take them.

So the work runs on a thread of its own, and goes on to its end whether or not the request still waits for it.
"""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.db import connections

from actors import Refused
from orders.providers.base import ProviderUnavailable, on_errand
from orders.providers.watching import logger

T = TypeVar("T")

#: Seconds after which an errand is overdue. While a shop has one that is, none of its requests waits.
PATIENCE = 3.0
#: A shop with an overdue errand starts no other once it has this many, which bounds the threads.
MOST_STUCK = 4
#: Seconds for which a shop counts as slow after an errand that was overdue, unless its next is quick.
_REMEMBERED = 60


class _Errand(NamedTuple):
    started: float
    outcome: Future[Any]


class Errands:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        #: By shop and by name, oldest first.
        self._running: dict[str, dict[Hashable, _Errand]] = {}
        self._slow_until: dict[str, float] = {}
        self._waiting = 0

    def run(self, shop: str, name: Hashable, work: Callable[[], T]) -> T:
        """The result of the work, or of the errand of that name that is under way. Else `ProviderUnavailable`."""
        with self._changed:
            errand = self._running.get(shop, {}).get(name) or self._start(shop, name, work)
            if self._may_wait(shop):
                self._waiting += 1
                while not errand.outcome.done() and (left := self._time_left(shop)) > 0:
                    self._changed.wait(left)
                self._waiting -= 1
        if not errand.outcome.done():
            raise ProviderUnavailable("The provider has not answered yet.")
        result: T = errand.outcome.result()
        return result

    def _time_left(self, shop: str) -> float:
        oldest = next(iter(self._running.get(shop, {}).values()), None)
        return PATIENCE - (time.monotonic() - oldest.started if oldest else 0)

    def _may_wait(self, shop: str) -> bool:
        """Where a long wait is likely, half of the threads stay free. With several shops slow, any may be the next."""
        slow = {one for one, until in self._slow_until.items() if until > time.monotonic()}
        slow |= {one for one in self._running if self._time_left(one) <= 0}
        return not (shop in slow or len(slow) > 1) or self._waiting < max(settings.WEB_THREADS // 2, 1)

    def _start(self, shop: str, name: Hashable, work: Callable[[], object]) -> _Errand:
        if len(self._running.get(shop, ())) >= MOST_STUCK and self._time_left(shop) <= 0:
            raise ProviderUnavailable("The provider has not answered the shop's earlier calls.")
        errand = _Errand(time.monotonic(), Future())
        arguments = self._carry_out, shop, name, work, errand
        threading.Thread(target=copy_context().run, args=arguments, name="errand", daemon=True).start()
        self._running.setdefault(shop, {})[name] = errand
        return errand

    def _carry_out(self, shop: str, name: Hashable, work: Callable[[], object], errand: _Errand) -> None:
        on_errand.set(True)
        result, failure = None, None
        try:
            result = work()
        except Exception as error:
            failure = error
        finally:
            connections.close_all()
            self._finish(shop, name, errand, result, failure)

    def _finish(self, shop: str, name: Hashable, errand: _Errand, result: object, failure: Exception | None) -> None:
        with self._changed:
            del self._running[shop][name]
            if not self._running[shop]:
                del self._running[shop]
            self._slow_until.pop(shop, None)
            if (now := time.monotonic()) - errand.started > PATIENCE:
                self._slow_until[shop] = now + _REMEMBERED
                # Nobody waits any more who could report it.
                crash = None if isinstance(failure, ProviderUnavailable | Refused) else failure
                logger.warning("A slow call for %s has ended. %s", shop, failure or "", exc_info=crash)
            if failure:
                errand.outcome.set_exception(failure)
            else:
                errand.outcome.set_result(result)
            self._changed.notify_all()


run = Errands().run
