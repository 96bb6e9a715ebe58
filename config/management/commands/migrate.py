"""Django's `migrate`, made safe for hosts that start together, and installing the broker's tables."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from django.conf import settings
from django.core.management.commands import migrate
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from pgmq.install import get_embedded_install_sql

TRY_LOCK = "SELECT pg_try_advisory_xact_lock(hashtextextended('orderkeep.migrate', 0))"
ALLOW_IDLING = "SET LOCAL idle_in_transaction_session_timeout = 0"
HAS_BROKER = "SELECT to_regnamespace('pgmq') IS NOT NULL"
BETWEEN_TRIES = 0.1


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        with one_at_a_time(connection):
            super().handle(*args, **options)
            if settings.BROKER_IN_DATABASE and not (options["plan"] or options["check_unapplied"]):
                install_broker(connection)


@contextmanager
def one_at_a_time(connection: BaseDatabaseWrapper) -> Iterator[None]:
    # A transaction on a second connection, since PgBouncer cannot carry a session's lock.
    with closing(connection.copy()) as guard, guard.cursor() as cursor:
        guard.set_autocommit(False)
        # CREATE INDEX CONCURRENTLY waits for the end of any transaction that it meets in the middle of a statement.
        # So a host waits for its turn outside one, or it and the host that migrates would wait for each other.
        while cursor.execute(TRY_LOCK).fetchone() != (True,):
            guard.rollback()
            time.sleep(BETWEEN_TRIES)
        cursor.execute(ALLOW_IDLING)
        yield


def install_broker(connection: BaseDatabaseWrapper) -> None:
    with transaction.atomic(connection.alias), connection.cursor() as cursor:
        if cursor.execute(HAS_BROKER).fetchone() != (True,):
            cursor.execute(get_embedded_install_sql())
