"""kombu's pgmq transport, on Django's database."""

import time
from typing import Any, cast

from django.conf import settings
from django.db import connection
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg import sql
from psycopg_pool import ConnectionPool

_DROP_EXPIRED = sql.SQL(
    """delete from {queue} where msg_id in (
         select msg_id from {queue} where (message -> 'headers' ->> 'expires')::timestamptz < now()
         limit 5000 for update skip locked)"""
)
_DROP_EVERY = 60
_FIND = sql.SQL("select from pgmq.list_queues() where queue_name = {name}")


class Channel(pgmq.Channel):
    _next_drop = 0.0

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        """pgmq has no expiry, so beat's ticks would pile up for as long as no worker runs."""
        if message["headers"].get("expires") and time.monotonic() >= self._next_drop:
            self._next_drop = time.monotonic() + _DROP_EVERY
            self._execute(_DROP_EXPIRED.format(queue=sql.Identifier("pgmq", f"q_{self._queue_name(queue)}".lower())))
        super()._put(queue, message, **kwargs)  # type: ignore[no-untyped-call]

    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        """Each new sender declares its queue. Creating it again would stop all others until a worker's poll ends."""
        if not self._execute(_FIND.format(name=self._queue_name(queue))):
            super()._new_queue(queue, **kwargs)  # type: ignore[no-untyped-call]

    def _execute(self, statement: sql.Composed) -> int:
        with cast(ConnectionPool, self.pgmq.pool).connection() as database:
            return database.execute(statement).rowcount


class Client(PGMQueue):  # type: ignore[no-untyped-call]
    def send_topic(self, *args: Any, **options: Any) -> int:
        """pgmq has no SQL function for headers without a delay, so Celery's task events would be lost in silence."""
        return super().send_topic(*args, **{"delay": 0, **options})


class Transport(pgmq.Transport):
    """pgmq would take the URL apart and lose its options, among them a socket's folder and `sslmode`."""

    Channel = Channel
    _pool: ConnectionPool | None = None

    def _create_pgmq_client(self) -> PGMQueue:
        connection.get_connection_params()  # Starts the embedded server, if that is the database.
        options = {"prepare_threshold": None}  # PgBouncer may not carry prepared statements.
        self._pool = ConnectionPool(settings.DATABASE_URL, kwargs=options, min_size=1, max_size=4, timeout=5, open=True)
        return Client(pool=self._pool, init_extension=False)  # `migrate` installs pgmq as plain SQL.

    def close_connection(self, connection: Any) -> None:
        try:
            super().close_connection(connection)
        finally:
            if self._pool:
                self._pool.close()
