"""Where a shop's events are sent, and the log of each try."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from actors.admin.access import ReadOnly
from orders.admin.access import require, user_of
from orders.admin.base import PerShopAdmin
from orders.admin.pages import order_link
from orders.admin.wording import counted
from orders.models import WebhookAttempt, WebhookEndpoint
from orders.models.webhooks import event_types
from orders.values import LARGEST_ID
from orders.webhooks.queueing import replay

_CHANGE = "orders.change_webhookendpoint"


class EndpointForm(forms.ModelForm):  # type: ignore[type-arg]
    event_types = forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in event_types()],
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "many"}),
        help_text="With none chosen, it gets all.",
    )


class ReplayForm(forms.Form):
    first = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
    last = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)


class WebhookEndpointAdmin(PerShopAdmin):
    form = EndpointForm
    fields = ("shop", "url", "enabled", "event_types")
    list_display = ("url", "shop", "enabled", "events", "log")
    ordering = ("id",)
    intro = "Each event of the shop's orders is signed and sent to these addresses."
    change_form_template = "orders/admin/endpoint.html"

    def events(self, endpoint: WebhookEndpoint) -> str:
        return counted(len(endpoint.event_types), "type") if endpoint.event_types else "All"

    def log(self, endpoint: WebhookEndpoint) -> str:
        attempts = reverse("admin:orders_webhookattempt_changelist")
        return format_html('<a href="{}?endpoint__id__exact={}">Attempts</a>', attempts, endpoint.id)

    def get_readonly_fields(self, request: HttpRequest, obj: WebhookEndpoint | None = None) -> list[str]:
        return ["shop"] if obj else []

    def save_model(self, request: HttpRequest, obj: WebhookEndpoint, form: Any, change: bool) -> None:
        # Saving it whole could put back a secret that was rotated meanwhile.
        obj.save(update_fields=form.changed_data if change else None)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Its log goes with it, and is too long to list."""
        return [str(endpoint) for endpoint in objs], {"webhook endpoints": len(objs)}, set(), []

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        return self.show_once(request, "The endpoint's signing secret", obj.secret)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("<int:id>/rotate/", view(require_POST(self.rotate)), name="orders_webhookendpoint_rotate"),
            path("<int:id>/replay/", view(require_POST(self.replay)), name="orders_webhookendpoint_replay"),
            *super().get_urls(),
        ]

    def _open(self, request: HttpRequest, id: int) -> WebhookEndpoint:
        require(request, _CHANGE)
        endpoint: WebhookEndpoint = get_object_or_404(self.get_queryset(request), id=id)
        return endpoint

    def rotate(self, request: HttpRequest, id: int) -> HttpResponse:
        secret = (endpoint := self._open(request, id)).rotate()
        self.log_change(request, endpoint, "Rotated the secret.")
        return self.show_once(request, "The endpoint's new signing secret", secret)

    def replay(self, request: HttpRequest, id: int) -> HttpResponse:
        endpoint, form = self._open(request, id), ReplayForm(request.POST)
        if form.is_valid():
            self.message_user(request, f"Queued {counted(replay(endpoint, **form.cleaned_data), 'event')} again.")
        else:
            self.message_user(request, "A position is a whole number from 1.", "ERROR")
        return redirect("admin:orders_webhookendpoint_change", id)


class WebhookAttemptAdmin(ReadOnly, PerShopAdmin):
    shop_field = "endpoint__shop"
    heading = "Webhook log"
    list_display = ("at", "event_type", "about", "endpoint", "result", "attempt", "position")
    list_display_links = None
    list_select_related = ("endpoint", "order")
    ordering = ("-id",)
    sortable_by = ()
    actions = ("resend",)

    @admin.display(description="order")
    def about(self, attempt: WebhookAttempt) -> str:
        return order_link(attempt.order)

    def attempt(self, attempt: WebhookAttempt) -> int:
        return attempt.number

    def result(self, attempt: WebhookAttempt) -> str:
        tone, text = ("bad", attempt.error) if attempt.error else ("good", attempt.status_code)
        return format_html('<span class="badge wraps {}">{}</span>', tone, text)

    def has_resend_permission(self, request: HttpRequest) -> bool:
        return user_of(request).has_perm(_CHANGE)

    @admin.action(description="Send the selected events again", permissions=["resend"])
    def resend(self, request: HttpRequest, attempts: QuerySet[WebhookAttempt]) -> None:
        events = {(attempt.position, attempt.endpoint_id): attempt.endpoint for attempt in attempts}
        count = sum(replay(endpoint, position, position) for (position, _), endpoint in sorted(events.items()))
        self.message_user(request, f"Queued {counted(count, 'event')} again.")
