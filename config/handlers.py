"""Django's request handler, once for the API and once for everything else."""

from collections.abc import Iterable
from typing import cast
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest, get_script_name
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import SimpleTemplateResponse
from django.urls import get_resolver, set_script_prefix

from config import limits
from config.refusals import Refusal


class Limited(WSGIHandler):
    #: Added to every answer.
    headers: list[tuple[str, str]] = []

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        if (length := request.META.get("CONTENT_LENGTH", "")).isdecimal():
            most = limits.largest_body(request.path_info, request.content_type or "")
            if int(length) > most:
                return limits.too_large(most).response(request.path_info)
        return super().get_response(request)


class Site(Limited):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        # This thread's connection may not have survived a restart of the database. The API retries by itself.
        if connection.connection is not None and not connection.is_usable():
            connection.close()
        response = super().get_response(request)
        if response.status_code == 503:
            response.setdefault("Retry-After", "2")
        return response


class Api(Limited):
    """The API has no sessions, cookies or pages, so it does without the middleware and the signals that serve those."""

    def __init__(self) -> None:
        super().__init__()
        self._requests = limits.RateLimit(settings.RATE_LIMIT)
        self._failures = limits.RateLimit(settings.FAILED_KEY_RATE_LIMIT)
        self.headers = [
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-Frame-Options", "DENY"),
            ("Referrer-Policy", "same-origin"),
        ]
        if seconds := settings.SECURE_HSTS_SECONDS:
            self.headers.append(("Strict-Transport-Security", f"max-age={seconds}; includeSubDomains; preload"))

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:  # type: ignore[override]
        if environ.get("SCRIPT_NAME"):
            set_script_prefix(get_script_name(environ))
        response = cast(HttpResponse, self.get_response(WSGIRequest(environ)))
        connection.close_if_unusable_or_obsolete()
        response["Content-Length"] = len(content := response.content)  # Or it is sent in chunks, with one more write.
        start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
        return [content]

    def load_middleware(self, is_async: bool = False) -> None:
        self._middleware_chain = convert_exception_to_response(_call_view)

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        key = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")[2].strip()
        if key and not self._requests.allows(key):
            return _slow_down(f"A key may send {self._requests.per_second:,} requests a second.")
        if key and not self._failures.allows(f"key {key}", counted=False):
            return _slow_down("This API key is unknown or has been revoked, and has been tried too often.")
        response = super().get_response(request)
        # Only after the lookup, so that a good key is never refused for what others at its address have sent.
        if response.status_code == 401:
            self._failures.allows(f"key {key}")
            if not self._failures.allows(f"address {limits.client_address(request.META)}"):
                return _slow_down("Too many requests from this address have had no valid API key.")
        return response


def _call_view(request: HttpRequest) -> HttpResponse:
    request.resolver_match = match = get_resolver("orders.api.urls").resolve(request.path_info)
    response: HttpResponse = match.func(request, **match.kwargs)
    return response.render() if isinstance(response, SimpleTemplateResponse) else response


def _slow_down(detail: str) -> HttpResponseBase:
    return Refusal(429, detail, wait=1).response("")
