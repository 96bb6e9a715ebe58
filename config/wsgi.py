"""The WSGI application: what every request gets, and the two handlers behind it."""

import os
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
from config import handlers, limits, request_log  # noqa: E402

_api, _site = handlers.Api(), handlers.Site()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    method, path, started = environ["REQUEST_METHOD"], environ["PATH_INFO"], time.monotonic()
    identity = request_log.identify(environ.get("HTTP_X_REQUEST_ID"))
    handler = _api if path.startswith("/api/") else _site

    def start(status: str, headers: list[tuple[str, str]], *failure: Any) -> Any:
        request_log.write(method, path, status=int(status[:3]), seconds=round(time.monotonic() - started, 4))
        return start_response(status, [*headers, *handler.headers, ("X-Request-ID", identity)], *failure)

    token = request_id.set(identity)
    try:
        if ";" in environ.get("CONTENT_TYPE", ""):
            environ["CONTENT_TYPE"] = _without_charset(environ["CONTENT_TYPE"])
        if "HTTP_TRANSFER_ENCODING" in environ:
            _measure_body(environ)
        return handler(environ, start)
    finally:
        request_id.reset(token)


def _without_charset(content_type: str) -> str:
    """Every body here is UTF-8. Django would take any codec's name, and fail on it outside its own error handling."""
    kind, *parameters = content_type.split(";")
    return ";".join([kind, *(one for one in parameters if one.strip().lower().startswith("boundary="))])


def _measure_body(environ: WSGIEnvironment) -> None:
    """Django takes a body with no Content-Length for an empty one. A chunked `ship` would then send every line."""
    most = limits.largest_body(environ["PATH_INFO"], environ.get("CONTENT_TYPE", ""))
    body = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE)  # noqa: SIM115  It goes with the request.
    while body.tell() <= most and (piece := environ["wsgi.input"].read(65536)):
        body.write(piece)
    environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())}
    body.seek(0)
