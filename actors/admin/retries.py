"""Jobs that have failed and are waiting for their next attempt. It can take days until one is a dead letter."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse

from actors.admin.access import ReadOnly, own
from actors.models import OutboxJob


def retrying() -> QuerySet[OutboxJob]:
    return OutboxJob.objects.filter(run_at__gt=Now(), error__isnull=False)


class RetryAdmin(ReadOnly, admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = fields = ("destination", "recipient", "error", "attempts", "next_attempt")
    list_display_links = None
    ordering = ("id",)
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[OutboxJob]:
        return own(self.admin_site, request, retrying())

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("actors.view_deadletter")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Jobs being retried"})

    @admin.display(description="for")
    def recipient(self, job: OutboxJob) -> str:
        return str(job.address)

    @admin.display(ordering="run_at")
    def next_attempt(self, job: OutboxJob) -> Any:
        return job.run_at
