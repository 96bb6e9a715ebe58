"""Messages and jobs that ran out of attempts, with a way to try them again."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from actors.admin.failures import FailureAdmin
from actors.models import DeadLetter


class DeadLetterAdmin(FailureAdmin):
    list_display = ("name", "recipient", "cause", "attempts", "created_at")
    list_filter = ("name",)
    fields = ("name", "recipient", "error", "attempts", "created_at", "body")
    ordering = ("-id",)
    actions = ("replay",)
    change_form_template = "actors/admin/dead_letter.html"

    def get_urls(self) -> list[URLPattern]:
        replay = self.admin_site.admin_view(require_POST(self.replay_one))
        return [path("<int:id>/replay/", replay, name="actors_deadletter_replay"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Dead letters"} | (extra_context or {}))

    @admin.action(description="Replay the selected dead letters", permissions=["replay"])
    def replay(self, request: HttpRequest, letters: QuerySet[DeadLetter]) -> None:
        if not letters.exists():
            self.message_user(request, "That is no longer a dead letter.", messages.WARNING)
        # In one transaction, so that none starts before all are in their places.
        with transaction.atomic():
            count = sum(letter.replay() for letter in self.worth_trying(request, letters))
        if count:
            self.message_user(request, f"Queued {count:,} dead letter{pluralize(count)} again.", messages.SUCCESS)

    def replay_one(self, request: HttpRequest, id: int) -> HttpResponse:
        if not self.has_replay_permission(request):
            raise PermissionDenied
        self.replay(request, self.get_queryset(request).filter(id=id))
        return redirect(self.url("actors_deadletter_changelist"))
