"""Answers that no view gives: a problem document for programs, and a page for people."""

import sys

from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.template.loader import render_to_string
from rest_framework.exceptions import APIException

from orders.api import problems

#: Where `config.wsgi` leaves its refusal in the WSGI environment, for the middleware to answer with.
REFUSED = "orderkeep.refused"
_TITLES = {404: "Not found", 429: "Too many tries", 503: "Not available just now"}


class Refusal(APIException):
    def __init__(self, status: int, detail: str, wait: int | None = None) -> None:
        super().__init__(detail)
        self.status_code, self.wait = status, wait

    def response(self, path: str) -> HttpResponse:
        response = problems.respond(self)
        if path.startswith("/admin/"):
            # Without the request, since the database or the session may be what has failed.
            context = {"title": _TITLES.get(self.status_code, "That did not work"), "detail": self.detail}
            response.content = render_to_string("orders/admin/error.html", context)
            response["Content-Type"] = "text/html; charset=utf-8"
        return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return Refusal(400, "This host name is not served here. See ORDERKEEP_ALLOWED_HOSTS.").response(request.path)
    return Refusal(400, "The request could not be read.").response(request.path)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return Refusal(403, "You are not allowed to do this.").response(request.path)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """For a failed CSRF check."""
    detail = (
        "Nothing has been done. The form is from before you last logged in, or the browser has not kept our cookie. "
        "Go back, load the page again and send it once more."
    )
    return Refusal(403, detail).response(request.path)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A browser outside the back office is most likely a customer's, with half a payment link."""
    if not request.path.startswith("/admin/") and "text/html" in request.headers.get("Accept", ""):
        return HttpResponseNotFound(render_to_string("orders/pay/unknown.html"))
    return Refusal(404, "There is nothing at this address.").response(request.path)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, wherever in the middleware or the view that arose."""
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return Refusal(503, "The database is unavailable. Try again in a moment.", wait=2).response(request.path)
    return Refusal(500, "Something went wrong on our side.").response(request.path)
