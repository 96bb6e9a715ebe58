import os
from unittest import mock

from django.apps import AppConfig

from actors import Job
from actors.declare.registry import hosted
from actors.storage import outbox_sql
from actors.storage.pipeline import Statement
from trials.overrides import BREAK, LEASE, RETRY_PAUSE


class OverridesConfig(AppConfig):
    name = "trials.overrides"

    def ready(self) -> None:
        for kind in Job.registry.values():
            kind.lease = LEASE
            kind.backoff = staticmethod(lambda attempts: RETRY_PAUSE * attempts)  # type: ignore[method-assign]
        broken = os.environ.get(BREAK, "").split()
        if "lock" in broken:
            for actor_type in hosted.values():
                own = actor_type.sql
                _strike("for no key update", own.lock_keys, own.lock_ids, own.lock_key, own.lock_id)
        if "fence" in broken:
            _strike(
                "and attempts = ($1::jsonb ->> id::text)::int",
                outbox_sql.FINISH_JOBS,
                outbox_sql.RELEASE_JOBS,
                outbox_sql.RETRY_JOB,
            )
        if "numbering" in broken:
            mock.patch("config.numbering.skip_ahead", return_value=0).start()
        if "question" in broken:
            mock.patch("orders.rules.deadlines._has_provider", return_value=False).start()


def _strike(words: str, *statements: Statement) -> None:
    for statement in statements:
        if words.encode() not in statement.sql:
            raise LookupError(f"The statement {statement.name!r} no longer says {words!r}, so nothing would be broken.")
        statement.sql = statement.sql.replace(words.encode(), b"")
