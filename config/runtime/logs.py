"""Log records as lines of JSON.

An exception's text may quote anything that the code was handling, as PostgreSQL's "Failing row contains"
does. So an exception is logged by its type, its codes and its frames, and never by its words.
"""

import json
import logging
import re
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

import psycopg

from actors.errors import Refused
from actors.tracing import request_id

#: Whoever has such a path can see the order, and pay for it or ask for a return.
_CUSTOMERS_LINK = re.compile(r"(?<=/pay/)[^/\s]+|(?<=/order/)[0-9]+\.[^/\s]+")


class JsonLines(logging.Formatter):
    """`extra={"fields": {...}}` adds fields to a line. `exception_texts` is for debugging."""

    def __init__(self, exception_texts: bool = False) -> None:
        super().__init__()
        self._describe = repr if exception_texts else _without_text

    def format(self, record: logging.LogRecord) -> str:
        raised = list(_chain(record.exc_info[1] if record.exc_info else None))
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "request_id": request_id.get(),
            "message": _CUSTOMERS_LINK.sub("...", self._message(record, raised)),
            **getattr(record, "fields", {}),
            "exceptions": [{"error": self._describe(error), "frames": _frames(error)} for error in raised] or None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None}, default=str)

    def _message(self, record: logging.LogRecord, raised: list[BaseException]) -> str:
        def safe(value: object) -> object:
            if isinstance(value, BaseException):
                return self._describe(list(_chain(value))[-1])
            # Celery passes an exception that it has already turned into text.
            quoted = (error for error in raised if value in (str(error), repr(error)))
            return next(map(self._describe, quoted), value) if isinstance(value, str) and value else value

        template, arguments = str(safe(record.msg)), record.args
        if isinstance(arguments, dict):
            return template % {name: safe(value) for name, value in arguments.items()}
        return template % tuple(map(safe, arguments)) if arguments else template


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def _without_text(error: object) -> str:
    facts: list[str | None] = []
    if isinstance(error, psycopg.Error) and error.sqlstate:
        facts = [error.sqlstate, error.diag.table_name, error.diag.column_name, error.diag.constraint_name]
    elif isinstance(error, psycopg.OperationalError):
        facts = [str(error).partition("\n")[0]]  # libpq's own words on a connection, which hold no row or password.
    elif isinstance(error, Refused):
        facts = [error.code]
    elif isinstance(error, OSError) and isinstance(error.errno, int):
        facts = [f"errno {error.errno}"]
    return " ".join(filter(None, [type(error).__name__, *facts]))


def _frames(error: BaseException) -> list[str]:
    return [
        f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
