"""Where a shop's events are sent, and the log of each try."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html

from actors.admin.access import ReadOnly
from orders.admin import once
from orders.admin.access import user_of
from orders.admin.base import PerShopAdmin
from orders.admin.pages import order_link
from orders.admin.settings.base import SettingsAdmin
from orders.admin.settings.forms import SettingsForm
from orders.admin.wording import counted
from orders.models import WebhookAttempt, WebhookEndpoint
from orders.models.webhooks import event_types
from orders.values import LARGEST_ID
from orders.webhooks import queueing
from orders.webhooks.delivery import EndpointDisabled

_CHANGE = "orders.change_webhookendpoint"


class EndpointForm(SettingsForm):
    event_types = forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in event_types()],
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "many"}),
        help_text="With none chosen, it gets all but stock.changed.",
    )

    def clean(self) -> None:
        shop = self.cleaned_data.get("shop") or self.instance.shop_id
        others = WebhookEndpoint.objects.filter(shop=shop, url=self.cleaned_data.get("url", ""))
        if "url" in self.changed_data and others.exists():
            self.add_error("url", "The shop already has an endpoint at this address.")


class ReplayForm(forms.Form):
    first = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
    last = forms.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)


class WebhookEndpointAdmin(SettingsAdmin, PerShopAdmin):
    heading = "Webhooks"
    form = EndpointForm
    fields = ("shop", "url", "enabled", "event_types")
    list_display = ("url", "shop", "enabled", "events", "log")
    ordering = ("id",)
    intro = "Each event of the shop's orders is signed and sent to these addresses."
    fixed_fields = ("shop",)
    row_actions = ("rotate", "replay", "send_failed")
    change_form_template = "orders/admin/settings/endpoint.html"

    def events(self, endpoint: WebhookEndpoint) -> str:
        return counted(len(endpoint.event_types), "type") if endpoint.event_types else "All"

    def log(self, endpoint: WebhookEndpoint) -> str:
        attempts = reverse("admin:orders_webhookattempt_changelist")
        return format_html('<a href="{}?endpoint__id__exact={}">Attempts</a>', attempts, endpoint.id)

    def title_of(self, endpoint: WebhookEndpoint) -> str:
        return f"Webhooks to {urlsplit(endpoint.url).hostname}"

    def about(self, request: HttpRequest, endpoint: WebhookEndpoint) -> dict[str, Any]:
        return {
            "failing": queueing.waiting(endpoint).filter(error__isnull=False).count(),
            "given_up": queueing.given_up(endpoint).count(),
            "last_taken": _last_taken(endpoint),
            "rotation": _rotation(endpoint),
        }

    def save_model(self, request: HttpRequest, obj: WebhookEndpoint, form: Any, change: bool) -> None:
        # Saving it whole would need its secrets, whose key may be lost.
        obj.save(update_fields=form.changed_data if change else None)
        if change and obj.enabled and "enabled" in form.changed_data and (last := _last_taken(obj)):
            # Said now, since the next event that it takes hides where the gap began.
            advice = f"To send what it has missed, use “Send events again” on its page, from {last.position + 1}."
            messages.warning(request, f"Nothing was queued for the endpoint while it was disabled. {advice}")
        if change and obj.enabled and {"url", "enabled"} & {*form.changed_data}:
            queueing.resume(obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Its log goes with it, and is too long to list."""
        return [str(endpoint) for endpoint in objs], {"webhook endpoints": len(objs)}, set(), []

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        return self._show_secret(request, obj, "The endpoint's signing secret")

    def _show_secret(self, request: HttpRequest, endpoint: WebhookEndpoint, title: str) -> HttpResponse:
        advice = "The receiver checks each webhook's signature with it."
        return once.show(request, once.Secret(title, endpoint.secret, self.url("change", endpoint.id), advice))

    def rotate(self, request: HttpRequest, endpoint: WebhookEndpoint) -> HttpResponse | None:
        """A second rotation ends the secret that the receiver still has, so it must not come from a stale page."""
        if request.POST.get("rotation", _rotation(endpoint)) != _rotation(endpoint):
            self.message_user(request, "The secret has been rotated meanwhile, so nothing was done.", "WARNING")
            return None
        endpoint.rotate()
        return self._show_secret(request, endpoint, "The endpoint's new signing secret")

    def replay(self, request: HttpRequest, endpoint: WebhookEndpoint) -> None:
        if (form := ReplayForm(request.POST)).is_valid():
            _send(request, lambda: queueing.replay(endpoint, **form.cleaned_data))
        else:
            self.message_user(request, "A position is a whole number from 1.", "ERROR")

    def send_failed(self, request: HttpRequest, endpoint: WebhookEndpoint) -> None:
        _send(request, lambda: queueing.send_failed(endpoint))


def _last_taken(endpoint: WebhookEndpoint) -> WebhookAttempt | None:
    """By position, since orders overtake one another and old events are sent again."""
    return endpoint.attempts.filter(error="").order_by("-position", "-id").first()


def _rotation(endpoint: WebhookEndpoint) -> str:
    return endpoint.rotated_at.isoformat() if endpoint.rotated_at else ""


def _send(request: HttpRequest, queue: Callable[[], int]) -> None:
    try:
        count = queue()
    except EndpointDisabled as refusal:
        messages.error(request, str(refusal))
    else:
        if count:
            messages.success(request, f"Sending {counted(count, 'event')} now, in order.")
        else:
            messages.warning(request, "There is no such event for this endpoint, so nothing was sent.")


class WebhookAttemptAdmin(ReadOnly, PerShopAdmin):
    shop_field = "endpoint__shop"
    heading = "Webhook log"
    list_display = ("at", "event_type", "about", "sent_to", "result", "attempt", "position")
    list_display_links = None
    list_select_related = ("endpoint", "order")
    ordering = ("-id",)
    sortable_by = ()
    actions = ("resend",)

    @admin.display(description="order")
    def about(self, attempt: WebhookAttempt) -> str:
        return order_link(attempt.order) if attempt.order else ""

    @admin.display(description="endpoint")
    def sent_to(self, attempt: WebhookAttempt) -> str:
        page = reverse("admin:orders_webhookendpoint_change", args=[attempt.endpoint_id])
        return format_html('<a href="{}">{}</a>', page, attempt.endpoint)

    def attempt(self, attempt: WebhookAttempt) -> int:
        return attempt.number

    def result(self, attempt: WebhookAttempt) -> str:
        tone, text = ("bad", attempt.error) if attempt.error else ("good", attempt.status_code)
        return format_html('<span class="badge wraps {}">{}</span>', tone, text)

    def has_resend_permission(self, request: HttpRequest) -> bool:
        return user_of(request).has_perm(_CHANGE)

    @admin.action(description="Send the selected events again", permissions=["resend"])
    def resend(self, request: HttpRequest, attempts: QuerySet[WebhookAttempt]) -> None:
        for endpoint in WebhookEndpoint.objects.filter(id__in=attempts.values("endpoint")).order_by("id"):
            positions = attempts.filter(endpoint=endpoint).values("position")
            _send(request, partial(queueing.send_again, endpoint, Q(position__in=positions)))
