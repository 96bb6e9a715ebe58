"""The engine's pages of retries and dead letters, with links to the order and to what has to be corrected."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.contrib.admin.utils import quote
from django.db.models import BigIntegerField, Case, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from actors import Job
from actors.admin import dead_letters, retries
from actors.admin.failures import FailureAdmin
from orders.admin.base import Titled
from orders.jobs import ProviderJob, SendMail
from orders.models import Order, WebhookEndpoint
from orders.services.accounts import SendPasswordReset
from orders.webhooks.delivery import SendWebhook


class _Linked(Titled, FailureAdmin):
    search_help_text = "An order's whole reference."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        order = Order.objects.filter(tenant=OuterRef("tenant"), key=OuterRef("key")).values("id")
        endpoint = WebhookEndpoint.objects.filter(id=OuterRef("endpoint_id"), shop=OuterRef("tenant"))
        failures: QuerySet[Any] = (
            super()
            .get_queryset(request)
            .annotate(
                order_id=Case(When(actor=Order.actor_type.name, then=Subquery(order))),
                endpoint_id=Case(When(name=SendWebhook.stored_name, then=Cast("body__endpoint", BigIntegerField()))),
                endpoint_enabled=Subquery(endpoint.values("enabled")),
            )
        )
        return failures

    def obstacle(self, failure: Any) -> str:
        if failure.endpoint_enabled is not False:
            return ""
        page = self.url("orders_webhookendpoint_change", failure.endpoint_id)
        return format_html('The endpoint is disabled, so nothing was queued. <a href="{}">Enable it</a> first.', page)

    @admin.display(description="for")
    def recipient(self, failure: Any) -> str:
        if failure.order_id:
            page = self.url("orders_order_change", failure.order_id)
            return format_html('<a href="{}">Order {}</a>', page, failure.key)
        return failure.key if failure.name == SendPasswordReset.stored_name else super().recipient(failure)

    @admin.display(description="to correct")
    def remedies(self, failure: Any) -> str:
        return format_html_join(" ", '<a class="remedy" href="{1}">{0}</a>', self._places(failure).items()) or "-"

    def _places(self, failure: Any) -> dict[str, str]:
        if failure.endpoint_enabled is not None:
            label = "Endpoint" if failure.endpoint_enabled else "Endpoint (disabled)"
            return {label: self.url("orders_webhookendpoint_change", failure.endpoint_id)}
        if failure.name == SendMail.stored_name and failure.order_id:
            wording = urlencode({"shop": failure.tenant, "kind": failure.body.get("kind", "")})
            return {
                "Customer's address": self.url("orders_order_command", failure.order_id, "edit_address"),
                "Wording": f"{self.url('orders_mailsetting_add')}?{wording}",
                "Sender": self.url("orders_shop_change", quote(failure.tenant)),
            }
        if failure.name == SendPasswordReset.stored_name:
            return {"Their address": self.url("auth_user_change", failure.body["user"])}
        if issubclass(Job.registry.get(failure.name, Job), ProviderJob):
            return {"Providers": self.url("orders_provideraccount_changelist")}
        return {}


class RetryAdmin(_Linked, retries.RetryAdmin):
    heading = "Retries"
    intro = "These have failed, and will be tried again by themselves. Once the cause is mended, you need not wait."
    list_display = fields = ("name", "recipient", "cause", "remedies", "attempts", "next_attempt")  # type: ignore[assignment]


class DeadLetterAdmin(_Linked, dead_letters.DeadLetterAdmin):
    change_form_template = "orders/admin/settings/dead_letter.html"
    intro = "These were given up on. Correct the cause, and replay them."
    list_display = ("name", "recipient", "cause", "remedies", "attempts", "created_at")  # type: ignore[assignment]
    fields = ("name", "recipient", "error", "remedies", "attempts", "created_at", "body")  # type: ignore[assignment]
