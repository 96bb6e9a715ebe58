"""Every error as a problem document (RFC 9457) with a stable code."""

import logging
from http import HTTPStatus
from typing import Any

import msgspec
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import HttpResponse, UnreadablePostError
from rest_framework.exceptions import APIException

from actors import Invalid, Refused
from actors.api import problems
from actors.api.problems import TooLarge
from orders.providers.base import ProviderUnavailable

logger = logging.getLogger("orders")


class Problem(msgspec.Struct):
    """Some codes add fields: `errors` by field for INVALID, `version` for a conflict, `due` for a wrong amount."""

    type: str
    title: str
    status: int
    code: str
    detail: str


_CODES = {400: "INVALID", 401: "UNAUTHENTICATED", 403: "FORBIDDEN", 429: "RATE_LIMITED"}
_CODES |= {500: "INTERNAL", 503: "UNAVAILABLE", 413: TooLarge.code}


def describe(error: Exception) -> dict[str, Any]:
    """The status, code and detail of an error, and what else it has to say."""
    if isinstance(error, RequestDataTooBig | TooManyFieldsSent):
        error = TooLarge()
    elif isinstance(error, UnreadablePostError):
        error = Invalid("The request could not be read.")
    if isinstance(error, Refused):
        return problems.describe(error)
    if isinstance(error, ProviderUnavailable):
        return {"status": 503, "code": "PROVIDER_UNAVAILABLE", "detail": f"{error} Send the request again."}
    if isinstance(error, APIException):
        status = error.status_code
        return {"status": status, "code": _CODES.get(status, HTTPStatus(status).name), "detail": str(error.detail)}
    if isinstance(error, OperationalError | InterfaceError):
        logger.warning("The database is unavailable: %s", error)
        detail = "The database is unavailable. Send the request again with the same Idempotency-Key."
        return {"status": 503, "code": "UNAVAILABLE", "detail": detail}
    logger.error("A request failed", exc_info=error)
    return {"status": 500, "code": "INTERNAL", "detail": "Something went wrong on our side."}


def respond(error: Exception) -> HttpResponse:
    response = problems.document(describe(error))
    if response.status_code == 401:
        response["WWW-Authenticate"] = "Bearer"
    if response.status_code in (429, 503) or getattr(error, "retryable", False):
        response["Retry-After"] = str(getattr(error, "wait", None) or 1)
    return response
