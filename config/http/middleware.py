"""Our own middleware, which settings.MIDDLEWARE puts in order."""

import logging
import random
import re
import time
from collections.abc import Callable

from django.db import connection
from django.http import HttpRequest, HttpResponseBase

from actors.tracing import caused_by
from config.http import error_pages, health

View = Callable[[HttpRequest], HttpResponseBase]

logger = logging.getLogger("config.requests")

_is_request_id = re.compile(r"[A-Za-z0-9_-]{8,64}").fullmatch


def trace(get_response: View) -> View:
    """Gives a request its id and its line in the log. The query string may be a customer's name, and stays out."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        given, started = request.META.get("HTTP_X_REQUEST_ID", ""), time.monotonic()
        with caused_by(identity := given if _is_request_id(given) else f"{random.getrandbits(64):016x}"):
            response = get_response(request)
            fields = {"status": response.status_code, "seconds": round(time.monotonic() - started, 4)}
            logger.info("%s %s", request.method, request.path, extra={"fields": fields})
        response["X-Request-ID"] = identity
        return response

    return middleware


def entrance(get_response: View) -> View:
    """Answers what `config.wsgi` has refused, and the probes, whose IP address would not pass the host check."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if isinstance(refusal := request.META.pop(error_pages.REFUSED, None), error_pages.Refusal):
            return refusal.response(request.path)
        # The connection may not have survived a restart of the database. The API's first query retries by itself.
        if not request.path_info.startswith("/api/") and connection.connection and not connection.is_usable():
            connection.close()
        response = health.VIEWS.get(request.path_info, get_response)(request)
        if response.status_code == 503:
            response.setdefault("Retry-After", "2")
        return response

    return middleware
