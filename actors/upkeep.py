"""Housekeeping that workers and migrations do."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import msgspec
from django.apps import AppConfig, apps
from django.conf import settings
from django.db import connection

from actors.models import HostedType
from actors.registry import hosted
from actors.signals import logger
from actors.storage import sql, upkeep_sql
from actors.storage.pipeline import Statement, run

PRUNE_AT_ONCE = 5000
#: Whoever waits for a reply takes it within moments, so one that is still there was left by a process that died.
_KEEP_REPLIES = timedelta(days=1)

#: Apps add their own. Each removes one bounded batch of old rows, and returns how many.
pruners: list[Callable[[], int]] = []


def publish_types(**kwargs: Any) -> None:
    """Let clients that host no actors know each type's messages and limits."""
    if HostedType._meta.db_table in connection.introspection.table_names():
        types = [HostedType(name, msgspec.to_builtins(actor_type.info)) for name, actor_type in sorted(hosted.items())]
        HostedType.objects.bulk_create(types, update_conflicts=True, update_fields=["info"], unique_fields=["name"])


def create_permissions(app_config: AppConfig, **kwargs: Any) -> None:
    """Give each command a permission of its own. They are not in Meta, so a new command needs no migration."""
    if not apps.is_installed("django.contrib.auth") or "auth_permission" not in connection.introspection.table_names():
        return
    permission, content_type = apps.get_model("auth.Permission"), apps.get_model("contenttypes.ContentType")
    permission.objects.bulk_create(
        [
            permission(
                content_type=content_type.objects.get_for_model(actor_type.model),
                codename=actor_type.permission(name).partition(".")[2],
                name=f"Can send {name.replace('_', ' ')} to {actor_type.model._meta.verbose_name}",
            )
            for actor_type in hosted.values()
            if actor_type.model._meta.app_config is app_config
            for name in actor_type.commands
        ],
        ignore_conflicts=True,
    )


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
    for pruner in prune_receipts, prune_replies, *pruners:
        try:
            total += pruner()
        except Exception:
            logger.exception("%s.%s failed", pruner.__module__, pruner.__qualname__)
    return total
