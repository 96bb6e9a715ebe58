"""Gives a viewset one endpoint for each command of its actor."""

from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import msgspec
from django.db import DataError
from django.http import HttpResponse, QueryDict
from msgspec import inspect
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import set_rollback

from actors import validation
from actors.api import problems
from actors.api.sending import EXPECTED, SendsCommands
from actors.errors import Invalid, Refused
from actors.models import Actor
from actors.write.command import Outcome

if TYPE_CHECKING:
    from rest_framework.generics import GenericAPIView

    _View = GenericAPIView[Any]
else:
    _View = object


class CommandsMixin(SendsCommands, _View):
    """Adds `POST {id}/{command}/` to a `GenericViewSet`, which must have a `queryset` of the actor's model."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if (queryset := getattr(cls, "queryset", None)) is not None:
            for name, message in queryset.model.actor_type.commands.items():
                if not hasattr(cls, f"send_{name}"):
                    setattr(cls, f"send_{name}", _endpoint(name, message))

    def has_command_permission(self, actor: Actor[Any], command: str) -> bool:
        """It is asked after the view's own permissions. By default it wants the command's permission."""
        user = self.request.user
        return bool(user and user.has_perm(actor.actor_type.permission(command)))

    def present(self, outcome: Outcome) -> object:
        data = msgspec.json.decode(outcome.view)
        return data | {"reply": msgspec.to_builtins(outcome.reply)} if outcome.answered else data

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, Refused):
            return super().handle_exception(exc)
        set_rollback()
        return problems.refuse(exc)

    def send_from_body(self, command: str, body: validation.Reader) -> HttpResponse:
        actor = self.get_object()
        if not self.has_command_permission(actor, command):
            raise PermissionDenied
        data = self.request.data
        try:
            message, extras = body.read(
                validation.fields_of(msgspec.json.encode(_typed(data, body) if isinstance(data, QueryDict) else data))
            )
        except (UnicodeError, TypeError):
            raise validation.refusal({"body": ["It must be JSON, and its text valid Unicode."]}) from None
        options = {"tenant": actor.tenant, "id": actor.pk, "user": self.request.user}
        try:
            return self.send(type(actor), message, self._view, extras.get("version"), **options)
        except DataError:
            raise Invalid("A value is too large for its field, or has a character that cannot be stored.") from None

    def _view(self, actor: Actor[Any]) -> msgspec.Raw:
        return msgspec.Raw(JSONRenderer().render(self.get_serializer(actor).data))


def _typed(form: QueryDict, body: validation.Reader) -> dict[str, Any]:
    """A form has only text. What is not its field's type stays text, for the reader to say so."""
    values: dict[str, Any] = form.dict()
    for name in values.keys() & body.declared.keys():
        hint = body.declared[name][0]
        if isinstance(validation.unwrap(inspect.type_info(hint))[0], inspect.CollectionType):
            values[name] = form.getlist(name)
        with suppress(msgspec.ValidationError):
            values[name] = msgspec.convert(values[name], hint, strict=False)
    return values


def _endpoint(name: str, message: Any) -> object:
    has_own_version = any(field.name == "version" for field in fields(message))
    body = validation.Reader(message, **({} if has_own_version else {"version": EXPECTED}))

    def send(self: CommandsMixin, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.send_from_body(name, body)

    send.__name__, send.__doc__ = f"send_{name}", message.__doc__
    return action(["post"], detail=True, url_path=name, url_name=name.replace("_", "-"))(send)
