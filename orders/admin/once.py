"""Makes a form that carries `{% once %}` act once, however often the browser sends it.

The first answer is stored with the write, and a repeat gets the same. That answer may be a new secret: after a double
click, the second answer is the only one that anybody sees. So it is sealed with a key that derives from the form's
token, which only that browser has.
"""

import base64
from collections.abc import Callable
from datetime import timedelta

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.crypto import salted_hmac
from django.utils.html import conditional_escape
from django.utils.safestring import mark_safe

from actors import once
from orders.admin.pages import page

TOKEN = "_once"
#: After that, a tab that was left open cannot be reloaded for its secret.
SHOWN_FOR = timedelta(minutes=10)


class Secret(msgspec.Struct):
    title: str
    text: str
    back: str
    advice: str = ""


class _Answer(msgspec.Struct):
    location: str
    sealed: str = ""
    #: The level and HTML of each message.
    said: list[tuple[int, str]] = []


class _Unfinished(Exception):
    """The form came back with errors or a question, so there is nothing to remember."""

    def __init__(self, response: HttpResponse) -> None:
        self.response = response


def show(request: HttpRequest, secret: Secret) -> TemplateResponse:
    """In the answer itself. A message would keep it in the session."""
    return page(request, "secret", secret.title, shown=secret, secret=secret.text)


def _take_messages(request: HttpRequest) -> list[tuple[int, str]]:
    return [(each.level, conditional_escape(each.message).strip()) for each in messages.get_messages(request)]


def acting_once(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    if request.method != "POST" or TOKEN not in request.POST:
        return view()
    # With its content, since a form that is changed and sent again asks for something else. The CSRF token is no
    # part of that: the page renews it as it sends the form.
    content = sorted(field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken")
    form = repr([request.user.pk, request.path, content])
    key, seal = (salted_hmac(f"orders.once.{use}", form, algorithm="sha256").digest() for use in ("key", "seal"))
    cipher = Fernet(base64.urlsafe_b64encode(seal))

    def act() -> _Answer:
        response = view()
        if secret := (getattr(response, "context_data", None) or {}).get("shown"):
            return _Answer(secret.back, cipher.encrypt(msgspec.json.encode(secret)).decode())
        if "Location" not in response:
            raise _Unfinished(response)
        return _Answer(response["Location"], said=_take_messages(request))

    try:
        answer = msgspec.json.decode(once("", f"admin:{key.hex()}", "", act), type=_Answer)
    except _Unfinished as unfinished:
        return unfinished.response
    if answer.said:
        _take_messages(request)  # The same ones, if the browser never followed the first answer.
        for level, html in answer.said:
            messages.add_message(request, level, mark_safe(html))
    try:
        opened = cipher.decrypt(answer.sealed, ttl=int(SHOWN_FOR.total_seconds()))
    except InvalidToken:  # There is no secret, or its time is over.
        return redirect(answer.location)
    return show(request, msgspec.json.decode(opened, type=Secret))
