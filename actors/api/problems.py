"""A refusal as a problem document (RFC 9457) with its code."""

from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpResponse

from actors.errors import IdempotencyKeyReused, Invalid, NotFound, NotPermitted, Refused, StaleVersion


class TooLarge(Refused):
    """The request is too large."""


class PreconditionFailed(Refused):
    code = "STALE_VERSION"


#: Every other refusal is a conflict with the actor's state.
_STATUSES = {
    Invalid: 400,
    NotFound: 404,
    PreconditionFailed: 412,
    TooLarge: 413,
    IdempotencyKeyReused: 422,
}


def describe(refusal: Refused) -> dict[str, Any]:
    status = 403 if isinstance(refusal, NotPermitted) else _STATUSES.get(type(refusal), 409)
    problem = {"status": status, "code": refusal.code, "detail": str(refusal)}
    return problem | refusal.details | problem  # A detail cannot take the place of these three.


def as_precondition(refusal: Refused) -> Refused:
    """HTTP has a status of its own for a stale version that came in If-Match."""
    return PreconditionFailed(str(refusal), **refusal.details) if isinstance(refusal, StaleVersion) else refusal


def document(problem: dict[str, Any]) -> HttpResponse:
    status = problem["status"]
    body = msgspec.json.encode({"type": "about:blank", "title": HTTPStatus(status).phrase, **problem}, enc_hook=str)
    return HttpResponse(body, "application/problem+json", status, headers={"Cache-Control": "no-store"})


def refuse(refusal: Refused) -> HttpResponse:
    response = document(describe(refusal))
    if refusal.retryable:
        response["Retry-After"] = "1"
    return response
