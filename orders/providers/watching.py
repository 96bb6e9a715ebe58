"""When to poll. The pauses grow, since webhooks are the usual way and polls only make up for lost ones."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from math import inf
from typing import TypeVar

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from orders.models import PaymentAttempt, ProviderAccount, Tracker
from orders.providers.base import ProviderRefused, ProviderUnavailable
from orders.secrets import Undecryptable

logger = logging.getLogger("orders.providers")
W = TypeVar("W", PaymentAttempt, Tracker)

_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=15), timedelta(hours=2)


def engine_now() -> datetime:
    """The clock that fires deadlines. By this machine's, a deadline that has just fired might not have passed."""
    with connection.cursor() as cursor:
        cursor.execute("select actors_now()")
        now: datetime = cursor.fetchone()[0]
    return now


def next_poll(polls: int = 0) -> datetime:
    return timezone.now() + min(_FIRST_PAUSE * 1.5 ** min(polls, 50), _LONGEST_PAUSE)


class Round:
    """One pass over what is due, or over everything. A failure is noted, and stops nothing else."""

    def __init__(self, shop: str | None = None, *, everything: bool = False, seconds: float = inf) -> None:
        self.accounts = ProviderAccount.objects.filter(**{"shop": shop} if shop else {})
        self.everything, self._until = everything, time.monotonic() + seconds
        self.checked = 0
        self.failures: list[str] = []

    @contextmanager
    def asking(self, account: ProviderAccount) -> Iterator[None]:
        try:
            yield
            self.checked += 1
        except Exception as error:
            foreseen = isinstance(error, ProviderUnavailable | ProviderRefused | Undecryptable)
            logger.warning("%s: %s", account, error, exc_info=not foreseen)
            self.failures.append(f"{account}: {error}")

    def poll(self, watched: QuerySet[W], check: Callable[[W], object]) -> None:
        live = watched.filter(poll_at__isnull=False, account__in=self.accounts.exclude(api_key=""))
        due = live if self.everything else live.filter(poll_at__lte=timezone.now())
        for row in due.select_related("account").order_by("poll_at")[: None if self.everything else 1000]:
            if time.monotonic() > self._until:
                return
            # Whoever moves its time has it, so rounds that overlap share the work.
            if watched.filter(pk=row.pk, poll_at=row.poll_at).update(
                poll_at=next_poll(row.polls + 1), polls=F("polls") + 1
            ):
                with self.asking(row.account):
                    check(row)
