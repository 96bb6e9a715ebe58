"""kombu's pgmq transport, on Django's database."""

from typing import Any

from django.conf import settings
from django.db import connection
from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool


class Transport(pgmq.Transport):
    """pgmq would take the URL apart and lose its options, among them a socket's folder and `sslmode`."""

    _pool: ConnectionPool | None = None

    def _create_pgmq_client(self) -> PGMQueue:
        connection.get_connection_params()  # Starts the embedded server, if that is the database.
        self._pool = ConnectionPool(settings.DATABASE_URL, min_size=1, max_size=4, timeout=5, open=True)
        return PGMQueue(pool=self._pool, init_extension=False)  # `migrate` installs pgmq as plain SQL.

    def close_connection(self, connection: Any) -> None:
        try:
            super().close_connection(connection)
        finally:
            if self._pool:
                self._pool.close()
