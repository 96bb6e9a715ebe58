"""Forgets old rows, a bounded batch at a time."""

from collections.abc import Callable
from datetime import timedelta

from django.conf import settings

from actors.signals import logger
from actors.storage import sql, upkeep_sql
from actors.storage.pipeline import Statement, run

PRUNE_AT_ONCE = 5000
#: Whoever waits for a reply takes it within moments, so one that is still there was left by a process that died.
_KEEP_REPLIES = timedelta(days=1)

_pruners: list[Callable[[], int]] = []


def add_pruner(pruner: Callable[[], int]) -> None:
    """It removes one bounded batch of old rows, and returns how many. Workers call it until that is none."""
    _pruners.append(pruner)


def vacuum_queues() -> list[str]:
    """A queue's rows all die, and each claim steps over the dead. Autovacuum may be busy elsewhere for hours."""
    tables: list[str] = sql.query(upkeep_sql.LITTERED(list(upkeep_sql.VACUUM))) or []
    for table in tables:
        run([upkeep_sql.VACUUM[table]()])
    return tables


def prune_receipts() -> int:
    return _prune(upkeep_sql.PRUNE_RECEIPTS, getattr(settings, "ACTORS_KEEP_KEYS", timedelta(days=30)))


def prune_replies() -> int:
    return _prune(upkeep_sql.PRUNE_REPLIES, _KEEP_REPLIES)


def _prune(statement: Statement, keep: timedelta) -> int:
    return int(sql.query(statement(keep.total_seconds(), PRUNE_AT_ONCE)))


def prune() -> int:
    """Forget one batch of each kind of old row. Returns how many. History and the feed are never pruned."""
    total = 0
    for pruner in prune_receipts, prune_replies, *_pruners:
        try:
            total += pruner()
        except Exception:
            logger.exception("%s.%s failed", pruner.__module__, pruner.__qualname__)
    return total
