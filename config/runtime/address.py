"""The host and port that the web server listens on."""

import errno
import socket
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from django.core.management import CommandError


@dataclass(frozen=True)
class Binding:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def local(self) -> "Binding":
        """Where a client on this machine connects, which differs when the host means every interface."""
        return Binding({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host), self.port)

    def require_free(self) -> None:
        if not 0 < self.port < 65536:
            raise CommandError("--port must be between 1 and 65535.")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        for _ in range(20):  # The web server of an `up` that was just killed needs a moment to let go.
            try:
                socket.create_server((self.host, self.port), family=family).close()
                return
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise CommandError(f"Cannot listen on {self}: {error.strerror}") from error
            time.sleep(0.1)
        raise CommandError(f"Port {self.port} is already in use. Stop what is using it, or choose another with --port.")

    def is_healthy(self) -> bool:
        try:
            with closing(HTTPConnection(self.local.host, self.port, timeout=1)) as connection:
                connection.request("GET", "/healthz")
                return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
