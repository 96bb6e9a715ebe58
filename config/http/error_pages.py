"""Answers that no view gives: a problem document for programs, and a page for people."""

import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from rest_framework.exceptions import APIException

from orders.api import problems

#: Where `config.wsgi` leaves its refusal in the WSGI environment, for the middleware to answer with.
REFUSED = "orderkeep.refused"
_PAGE = '<!doctype html><html lang="en"><meta charset="utf-8"><title>{0}</title><h1>{0}</h1><p>{1}</p></html>'


class Refusal(APIException):
    def __init__(self, status: int, detail: str, wait: int | None = None) -> None:
        super().__init__(detail)
        self.status_code, self.wait = status, wait

    def response(self, path: str) -> HttpResponse:
        response = problems.respond(self)
        if path.startswith("/admin/"):
            response.content = format_html(_PAGE, HTTPStatus(self.status_code).phrase, self.detail)
            response["Content-Type"] = "text/html; charset=utf-8"
        return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return Refusal(400, "This host name is not served here. See ORDERKEEP_ALLOWED_HOSTS.").response(request.path)
    return Refusal(400, "The request could not be read.").response(request.path)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, wherever in the middleware or the view that arose."""
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return Refusal(503, "The database is unavailable. Try again in a moment.", wait=2).response(request.path)
    return Refusal(500, "Something went wrong on our side.").response(request.path)
