"""What the pages of retries and of dead letters share. A project subclasses them to say more about its own jobs."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from actors.admin.access import ReadOnly, own


class FailureAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    search_fields = ("=key",)
    search_help_text = "An actor's whole key."
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return own(self.admin_site, request, super().get_queryset(request))

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.has_perm("actors.replay_deadletter"))

    def obstacle(self, failure: Any) -> str:
        """Why another attempt cannot work yet, if that is known."""
        return ""

    def worth_trying(self, request: HttpRequest, failures: QuerySet[Any]) -> list[Any]:
        """Tells the user why the others are not."""
        obstacles = {failure: self.obstacle(failure) for failure in failures.order_by("id")}
        for obstacle in sorted(filter(None, {*obstacles.values()})):
            self.message_user(request, obstacle, messages.ERROR)
        return [failure for failure, obstacle in obstacles.items() if not obstacle]

    def url(self, name: str, *args: object) -> str:
        return reverse(f"admin:{name}", args=args, current_app=self.admin_site.name)

    @admin.display(description="for")
    def recipient(self, failure: Any) -> str:
        page = self.url("actors_type", failure.actor)
        return format_html('<a href="{}?{}">{}</a>', page, urlencode({"key": failure.key}), failure.address)

    @admin.display(description="error")
    def cause(self, failure: Any) -> str:
        return Truncator(failure.error).chars(160)
