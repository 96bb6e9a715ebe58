"""Gives an actor's `ModelAdmin` a button and a form for each command, in place of editing."""

from typing import TYPE_CHECKING, Any
from uuid import uuid4

from django.contrib import admin, messages
from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.db import DataError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst

from actors.admin.access import ReadOnly, own
from actors.admin.forms import MessageForm
from actors.errors import Refused
from actors.messages import Message
from actors.models import Actor
from actors.write.command import Command
from actors.write.path import execute
from actors.write.permissions import permits

if TYPE_CHECKING:
    _Admin = admin.ModelAdmin[Any]
else:
    _Admin = object


class CommandsMixin(ReadOnly, _Admin):
    """Put it before `ModelAdmin` among the bases. Override `open_actor` and `command_page` for pages of your own."""

    change_form_template = "actors/admin/buttons.html"

    def get_queryset(self, request: HttpRequest) -> Any:
        return own(self.admin_site, request, super().get_queryset(request))

    def get_urls(self) -> list[URLPattern]:
        return [self.command_url(), *super().get_urls()]

    def command_url(self) -> URLPattern:
        name = f"{self.opts.app_label}_{self.opts.model_name}_command"
        return path("<str:id>/do/<str:command>/", self.admin_site.admin_view(self.command_view), name=name)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any) -> Any:
        actor_type, actor = self.model.actor_type, context["original"]
        context["buttons"] = [
            {"name": name, "label": _label(name), "blocker": actor_type.blocker(actor, message)}
            for name, message in actor_type.commands.items()
            if request.user.has_perm(actor_type.permission(name)) and permits(actor, message, request.user)
        ]
        return super().render_change_form(request, context, *args, **options)

    def command_view(self, request: HttpRequest, id: str, command: str) -> HttpResponse:
        actor_type = self.model.actor_type
        if command not in actor_type.commands:
            raise Http404
        self.require(request, actor_type.permission(command))
        return self.command_page(request, self.open_actor(request, id), actor_type.commands[command])

    def require(self, request: HttpRequest, permission: str) -> None:
        if not request.user.has_perm(permission):
            raise PermissionDenied

    def open_actor(self, request: HttpRequest, id: str) -> Any:
        actor = self.get_object(request, unquote(id))
        if not self.has_view_permission(request, actor):
            raise PermissionDenied
        if actor is None:
            raise Http404
        return actor

    def command_page(self, request: HttpRequest, actor: Any, cls: type[Message]) -> HttpResponse:
        """The command acts once, and only on the version that its form showed."""
        if request.method != "POST":
            return self._show(request, actor, MessageForm(cls, initial={"_version": actor.version}))
        if not (form := MessageForm(cls, request.POST)).is_valid():
            return self._show(request, actor, form)
        seen, key = form.cleaned_data["_version"], f"admin:{request.user.pk}:{form.cleaned_data['_token']}"
        target = {"tenant": actor.tenant, "id": actor.pk, "version": seen, "idempotency_key": key}
        try:
            execute([Command(self.model, form.message, **target, user=request.user)])[0].check()
        except (Refused, DataError) as refusal:
            actor = self.open_actor(request, quote(str(actor.pk)))
            form = MessageForm(cls, request.POST.dict() | {"_version": actor.version, "_token": uuid4().hex})
            form.add_error(None, str(refusal))
            return self._show(request, actor, form, status=409)
        messages.success(request, f"{_label(cls.stored_name)}: done.")
        return redirect("../../change/")

    def _show(self, request: HttpRequest, actor: Actor[Any], form: MessageForm, status: int = 200) -> HttpResponse:
        label = _label(form.cls.stored_name)
        context = {"title": f"{label}: {actor}", "label": label, "form": form, "opts": self.opts, "original": actor}
        request.current_app = self.admin_site.name
        context |= {**self.admin_site.each_context(request)}
        return TemplateResponse(request, "actors/admin/command.html", context, status=status)


def _label(command: str) -> str:
    return capfirst(command.replace("_", " "))
