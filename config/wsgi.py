"""The WSGI application: what every request gets, and the two handlers behind it."""

import logging
import os
import random
import re
import time
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import django
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup(set_prefix=False)

from actors.tracing import request_id  # noqa: E402
from config import handlers, limits  # noqa: E402

logger = logging.getLogger("config.requests")

_api, _site = handlers.Api(), handlers.Site()
_is_request_id = re.compile(r"[A-Za-z0-9_-]{8,64}").fullmatch


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    given, path, started = environ.get("HTTP_X_REQUEST_ID"), environ["PATH_INFO"], time.monotonic()
    identity = given if given and _is_request_id(given) else f"{random.getrandbits(64):016x}"
    handler = _api if path.startswith("/api/") else _site

    def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
        if logger.isEnabledFor(logging.INFO):
            # Never the query string, which may be a search for a customer.
            fields = {"status": int(status[:3]), "seconds": round(time.monotonic() - started, 4)}
            logger.info("%s %s", environ["REQUEST_METHOD"], path, extra={"fields": fields})
        return start_response(status, [*headers, *handler.headers, ("X-Request-ID", identity)], *failure)

    token = request_id.set(identity)
    try:
        if "HTTP_TRANSFER_ENCODING" in environ:
            _measure_body(environ)
        return handler(environ, start)
    finally:
        request_id.reset(token)


def _measure_body(environ: WSGIEnvironment) -> None:
    """Django takes a body with no Content-Length for an empty one. A chunked `ship` would then send every line."""
    most = limits.largest_body(environ["PATH_INFO"], environ.get("CONTENT_TYPE", ""))
    body = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115  It goes with the request.
    while body.tell() <= most and (piece := environ["wsgi.input"].read(65536)):
        body.write(piece)
    environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())}
    body.seek(0)
