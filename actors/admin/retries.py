"""Jobs that have failed and are waiting for their next attempt. It can take days until one is a dead letter."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from actors.admin.failures import FailureAdmin
from actors.models import OutboxJob

_RETRYING = Q(run_at__gt=Now(), error__isnull=False)


def retrying() -> QuerySet[OutboxJob]:
    return OutboxJob.objects.filter(_RETRYING)


class RetryAdmin(FailureAdmin):
    list_display = fields = ("name", "recipient", "cause", "attempts", "next_attempt")
    list_display_links = None
    ordering = ("id",)
    actions = ("try_now",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[OutboxJob]:
        return super().get_queryset(request).filter(_RETRYING)

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display, *["button"] * self.has_replay_permission(request)]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("actors.view_deadletter")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.try_one_now))
        return [path("<int:id>/try/", view, name="actors_outboxjob_try"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Retries"} | (extra_context or {}))

    @admin.display(ordering="run_at")
    def next_attempt(self, job: OutboxJob) -> Any:
        return job.run_at

    @admin.display(description="")
    def button(self, job: OutboxJob) -> str:
        url = self.url("actors_outboxjob_try", job.id)
        return format_html('<button class="button small" formaction="{}">Try now</button>', url)

    @admin.action(description="Try the selected jobs now", permissions=["replay"])
    def try_now(self, request: HttpRequest, jobs: QuerySet[OutboxJob]) -> None:
        if not jobs.exists():
            self.message_user(request, "That job is no longer waiting.", messages.WARNING)
        elif streams := [job.stream for job in self.worth_trying(request, jobs)]:
            OutboxJob.try_now(streams)
            count = f"{len(streams):,} job{pluralize(len(streams))}"
            self.message_user(request, f"Trying {count} now. What fails again comes back here.", messages.SUCCESS)

    def try_one_now(self, request: HttpRequest, id: int) -> HttpResponse:
        if not self.has_replay_permission(request):
            raise PermissionDenied
        self.try_now(request, self.get_queryset(request).filter(id=id))
        return redirect(self.url("actors_outboxjob_changelist"))
