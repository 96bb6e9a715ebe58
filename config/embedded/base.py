"""Django's PostgreSQL engine, starting the embedded server at the first connection and no sooner."""

import atexit
import threading
from contextlib import ExitStack
from functools import cache
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db.backends.postgresql import base, client

from config.embedded.lease import lease
from config.embedded.server import Server
from config.embedded.site import PROGRAMS, WHEEL_ROOT
from config.runtime.spawn import spawn

_joining = threading.Lock()


def join() -> None:
    """Keeps the server running until this process ends."""
    with _joining:
        try:
            _join_once()
        except OSError as error:
            raise CommandError(f"The embedded database is not available: {error}") from error


@cache
def _join_once() -> None:
    server = Server(settings.DATA_DIR)
    with ExitStack() as stack:
        stack.enter_context(lease(server))
        migrated = server.home / "migrated"
        if not migrated.exists():
            # In another process, because this one is in the middle of opening a connection.
            arguments = ("migrate", "--verbosity=0", "--skip-checks")
            if spawn("config.cli", *arguments, env={"DATABASE_URL": server.url}).wait():
                raise OSError("its first migration failed")
            migrated.touch()
        atexit.register(stack.pop_all().close)


class DatabaseClient(client.DatabaseClient):
    executable_name = str(WHEEL_ROOT / PROGRAMS / "psql")

    def runshell(self, parameters: Any) -> None:
        join()
        super().runshell(parameters)


class DatabaseWrapper(base.DatabaseWrapper):
    client_class = DatabaseClient

    def get_connection_params(self) -> dict[str, Any]:
        join()
        return super().get_connection_params()
