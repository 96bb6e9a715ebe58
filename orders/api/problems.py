"""Every error as a problem document (RFC 9457) with a stable code."""

import logging
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import InterfaceError, OperationalError
from django.http import HttpResponse, UnreadablePostError
from rest_framework.exceptions import APIException

from actors import Invalid, Refused
from actors.api import problems
from actors.api.problems import TooLarge
from orders.messages import Create, Reorder
from orders.messages.returns import Replacing
from orders.providers.base import ProviderUnavailable
from orders.refusals import DuplicateReference

logger = logging.getLogger("orders")


class Problem(msgspec.Struct):
    """Some codes add further fields, such as `due` for a wrong amount."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: Annotated[dict[str, list[str]], msgspec.Meta(description="For INVALID, by field.")] | None = None
    id: Annotated[int, msgspec.Meta(description="For DUPLICATE_REFERENCE, the order that has it.")] | None = None
    scope: Annotated[str, msgspec.Meta(description="For FORBIDDEN, what the key lacks.")] | None = None
    version: Annotated[int, msgspec.Meta(description="For a stale version, the present one.")] | None = None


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


def taken_reference(error: Exception | None, message: object, key: str | None) -> str | None:
    """The reference of a new order, if that is why a command was refused. A payment's can be a duplicate too."""
    if not isinstance(error, DuplicateReference):
        return None
    if isinstance(message, Reorder | Replacing):
        return message.reference
    return key if isinstance(message, Create) else None


def respond(error: Exception) -> HttpResponse:
    response = problems.document(describe(error))
    if response.status_code == 401:
        response["WWW-Authenticate"] = "Bearer"
    if response.status_code in (429, 503) or getattr(error, "retryable", False):
        response["Retry-After"] = str(getattr(error, "wait", None) or 1)
    return response
