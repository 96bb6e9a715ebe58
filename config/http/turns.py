"""Lets only `WEB_THREADS` requests of a process run at once, by lending each one a database connection.

The server's own queue has no time limit, and a client that sends slowly keeps its thread. So the server has many
threads, which cost little, and requests wait here, where they can be refused.
"""

import logging
import time
from queue import Empty, SimpleQueue

from django.conf import settings
from django.core.signals import request_started
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections, reset_queries
from django.db.backends.base.base import BaseDatabaseWrapper

from config.http.error_pages import Refusal

logger = logging.getLogger(__name__)


class Turns:
    def __init__(self) -> None:
        self._free: SimpleQueue[BaseDatabaseWrapper] = SimpleQueue()
        self._overloaded_until = 0.0
        for _ in range(settings.WEB_THREADS):
            connection = connections.create_connection(DEFAULT_DB_ALIAS)  # It connects on its first use.
            connection.inc_thread_sharing()
            self._free.put(connection)
        # These would only cost time: no queries are logged, and a broken connection is closed as its request ends.
        request_started.disconnect(reset_queries)
        request_started.disconnect(close_old_connections)

    def take(self) -> None:
        """Just after one request has waited in vain, others do not wait at all."""
        patient = time.monotonic() > self._overloaded_until
        try:
            connections[DEFAULT_DB_ALIAS] = self._free.get(patient, settings.LONGEST_QUEUE_WAIT)
        except Empty:
            if patient:
                logger.warning("No turn came in time, so requests are being refused with 503")
                self._overloaded_until = time.monotonic() + 1
            raise Refusal(503, "The server is overloaded, and has not run this request. Try again.", wait=2) from None

    def give_back(self) -> None:
        connection = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        self._free.put(connection)
