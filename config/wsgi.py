"""The WSGI application."""

import io
import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application


class ApiHandler(WSGIHandler):
    """The API has no sessions, cookies or pages, so it does without the middleware that serves those."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = ()
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django_application = get_wsgi_application()
api_application = ApiHandler()

TOO_LARGE = b'{"title": "The request is too large.", "status": 413, "code": "TOO_LARGE"}'


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Django takes a body with no Content-Length for an empty one. A chunked `ship` would then send every line.
    if "chunked" in environ.get("HTTP_TRANSFER_ENCODING", "").lower():
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            start_response("413 Content Too Large", [("Content-Type", "application/problem+json")])
            return [TOO_LARGE]
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    handler = api_application if environ["PATH_INFO"].startswith("/api/") else django_application
    return handler(environ, start_response)
