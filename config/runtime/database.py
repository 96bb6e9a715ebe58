"""Turns a connection URL into Django's settings."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

# A server that has vanished sends no reset, and the kernel's own patience runs to hours.
_PATIENCE: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,  # Keepalives are not sent while a query waits to be acknowledged.
}


def from_url(url: str, engine: str) -> dict[str, Any]:
    # libpq's own parser, so that Django, the broker and psql read one URL in one way.
    try:
        options = conninfo_to_dict(url)
    except ProgrammingError:
        # Its message quotes the URL, password included.
        raise ImproperlyConfigured("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME") from None
    return {
        "ENGINE": engine,
        "NAME": options.pop("dbname", ""),
        **{name.upper(): options.pop(name, "") for name in ("user", "password", "host", "port")},
        "OPTIONS": _PATIENCE | options,
        "CONN_MAX_AGE": None,
        # PgBouncer may give the next statement to a session that does not have the cursor.
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }
