"""Messages and jobs that ran out of attempts, with a way to try them again."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from actors.admin.access import ReadOnly, own
from actors.models import DeadLetter


class DeadLetterAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ("name", "recipient", "cause", "attempts", "created_at")
    list_filter = ("name",)
    search_fields = ("=key",)
    search_help_text = "An actor's whole key."
    fields = ("name", "recipient", "error", "attempts", "created_at", "body")
    ordering = ("-id",)
    actions = ("replay",)
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    change_form_template = "actors/admin/dead_letter.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[DeadLetter]:
        return own(self.admin_site, request, super().get_queryset(request))

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.has_perm("actors.replay_deadletter"))

    def get_urls(self) -> list[URLPattern]:
        replay = self.admin_site.admin_view(require_POST(self.replay_one))
        return [path("<int:id>/replay/", replay, name="actors_deadletter_replay"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Dead letters"})

    @admin.display(description="for")
    def recipient(self, letter: DeadLetter) -> str:
        page = reverse("admin:actors_type", args=[letter.actor], current_app=self.admin_site.name)
        return format_html('<a href="{}?{}">{}</a>', page, urlencode({"key": letter.key}), letter.address)

    @admin.display(description="error")
    def cause(self, letter: DeadLetter) -> str:
        return Truncator(letter.error).chars(120)

    @admin.action(description="Replay the selected dead letters", permissions=["replay"])
    def replay(self, request: HttpRequest, letters: QuerySet[DeadLetter]) -> None:
        count = sum(letter.replay() for letter in letters.order_by("id"))
        if count:
            self.message_user(request, f"Queued {count:,} dead letter{pluralize(count)} again.", messages.SUCCESS)
        else:
            self.message_user(request, "That is no longer a dead letter.", messages.WARNING)

    def replay_one(self, request: HttpRequest, id: int) -> HttpResponse:
        if not self.has_replay_permission(request):
            raise PermissionDenied
        self.replay(request, self.get_queryset(request).filter(id=id))
        return redirect(reverse("admin:actors_deadletter_changelist", current_app=self.admin_site.name))
