"""A message's form that acts once, however often the browser sends it."""

from typing import Any
from uuid import uuid4

from django import forms
from django.http import HttpRequest

from actors import Command, Outcome, Refused, execute
from actors.models import Actor
from orders.admin.access import signature
from orders.admin.commands.forms import MessageForm


def new_token() -> str:
    """Names one showing of a form, so that sending it twice acts once."""
    return uuid4().hex


class OnceForm(MessageForm):
    """Each showing of it acts once, however often it is sent."""

    token = forms.SlugField(max_length=64, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["token"] = new_token()

    def key(self, request: HttpRequest) -> str:
        return f"admin:{request.user.pk}:{self.cleaned_data['token']}"

    def execute(self, request: HttpRequest, model: type[Actor[Any]], tenant: str, key: str) -> Outcome:
        sender = {"idempotency_key": self.key(request), **signature(request)}
        return execute([Command(model, self.message, tenant=tenant, key=key, **sender)])[0]

    def try_again(self, refusal: Refused | None) -> None:
        """Show why it came to nothing, and be ready for another try."""
        self.data = {name: self.data[name] for name in self.data} | {"token": new_token()}
        if refusal:
            self.refuse(refusal)
