"""Adding and editing a channel, and how it stands."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from orders import channel_registry
from orders.admin.access import require
from orders.admin.base import PerShopAdmin
from orders.admin.channels import calling, older, waiting
from orders.admin.channels.forms import ChannelForm, form_for
from orders.admin.pages import page
from orders.admin.settings.base import SettingsAdmin
from orders.admin.wording import moment
from orders.channels import desk
from orders.models import Channel

_SWITCHES = ["enabled", "store_mails", "sync_stock"]
#: So long without a poll means that no worker or no beat is running.
_OVERDUE = timedelta(minutes=10)


class ChannelAdmin(SettingsAdmin, PerShopAdmin):
    intro = "A channel brings in a store's orders, and sends parcels, cancellations and refunds back to it."
    list_display = ("name", "store", "shop", "state", "last_contact")
    list_select_related = ("shop",)
    fixed_fields = ("shop", "name")
    ordering = ("shop", "name")
    change_form_template = "orders/admin/channels/channel.html"

    def store(self, channel: Channel) -> str:
        return f"{_kind_label(channel.kind)} at {channel.url}"

    def state(self, channel: Channel) -> str:
        return format_html('<span class="badge {}">{}</span>', *_state(channel))

    @admin.display(description="last contact")
    def last_contact(self, channel: Channel) -> str:
        times: list[datetime] = [time for time in (channel.polled_at, channel.webhook_at) if time]
        return moment(max(times)) if times else "None yet"

    def title_of(self, channel: Channel) -> str:
        return f"{_kind_label(channel.kind)} channel {channel}"

    def about(self, request: HttpRequest, channel: Channel) -> dict[str, Any]:
        calls = {call.purpose: call for call in channel.calls.all()}
        return {
            "state": _state(channel),
            "backlog": desk.backlog(channel),
            "problems": desk.problems(channel).count(),
            "conflicts": desk.conflicts(channel).count(),
            "calls": calls,
            "older": older.progress(channel),
        }

    # The form depends on the kind, so adding a channel begins by choosing that.

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        require(request, "orders.add_channel")
        if (kind := request.GET.get("kind", "")) not in channel_registry.KINDS:
            return page(request, "channels/kinds", "Add channel", kinds=channel_registry.choices())
        return super().add_view(request, form_url, {"title": f"Add a {_kind_label(kind)} channel"})

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> Any:
        kind = obj.kind if obj else request.GET["kind"]
        if obj and not self.has_change_permission(request, obj):
            return ["shop", "name", "url", *_SWITCHES]
        own = [name for name in form_for(kind).declared_fields if name not in ChannelForm.declared_fields]
        return ["shop", "name", "url", *own, *_SWITCHES, "new_webhook_secret"]

    def get_form(self, request: HttpRequest, obj: Channel | None = None, change: bool = False, **kwargs: Any) -> Any:
        hints = {
            "url": "The store's own, such as https://shop.example. Another store needs a channel of its own.",
            "name": "Such as web. It is shown on the orders, and cannot be changed.",
        }
        form = form_for(obj.kind if obj else request.GET["kind"])
        return super().get_form(request, obj, change, **kwargs, form=form, help_texts=hints)

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        """Workers keep their progress on the same row, so only what was typed is written."""
        assert isinstance(form, ChannelForm)
        changed = {"url", *_SWITCHES} & {*form.changed_data} | {"webhook_secret"}
        changed |= {"settings", "secret_settings", "memory"} if form.reconfigured else set()
        obj.save(update_fields=changed if change else None)
        desk.resume(obj)
        if form.reconfigured:
            obj.calls.all().delete()
            calling.test(obj)
        elif form.cleaned_data["new_webhook_secret"]:
            obj.calls.filter(purpose=calling.Purpose.REGISTER).delete()

    def response_post_save_add(self, request: HttpRequest, obj: Channel) -> HttpResponseRedirect:
        """To its own page, which shows what the store says to the keys."""
        return HttpResponseRedirect(self.url("change", obj.id))

    response_post_save_change = response_post_save_add

    def has_delete_permission(self, request: HttpRequest, obj: Channel | None = None) -> bool:
        """Its orders' refunds and parcels could no longer reach the store. It can be turned off."""
        return super().has_delete_permission(request, obj) and not (obj and obj.orders.exclude(order=None).exists())

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What it has noted about the store goes with it, and is too long to list."""
        return [str(channel) for channel in objs], {"channels": len(objs)}, set(), []

    def get_urls(self) -> list[URLPattern]:
        views: dict[str, tuple[str, Any]] = {
            "call": ("<int:id>/call/", require_POST(self.call)),
            "older": ("<int:id>/older/", self.older_page),
            "waiting": ("waiting/", waiting.queue_page),
            "resolve": ("waiting/<int:id>/", require_POST(waiting.resolve)),
        }
        return [
            path(route, self.admin_site.admin_view(view), name=f"orders_channel_{name}")
            for name, (route, view) in views.items()
        ] + super().get_urls()

    def call(self, request: HttpRequest, id: int) -> HttpResponse:
        channel = self._to_change(request, id)
        if start := {"test": calling.test, "register": calling.register_webhooks}.get(request.POST.get("purpose", "")):
            start(channel)
        return redirect(self.url("change", id))

    def older_page(self, request: HttpRequest, id: int) -> HttpResponse:
        return older.older_page(request, self._to_change(request, id))

    def _to_change(self, request: HttpRequest, id: int) -> Channel:
        require(request, "orders.change_channel")
        channels: QuerySet[Channel] = self.get_queryset(request)
        channel = get_object_or_404(channels.select_related("shop"), id=id)
        timezone.activate(channel.shop.zone)
        return channel


def _kind_label(kind: str) -> str:
    return dict(channel_registry.choices()).get(kind, kind)


def _state(channel: Channel) -> tuple[str, str]:
    """A badge's tone and text."""
    if not channel.enabled:
        return "plain", "Off"
    if channel.error:
        return "bad", "Failing"
    if channel.paused_until and channel.paused_until > timezone.now():
        return "warn", "Paused by the store"
    if (channel.asked_at or channel.polled_at or channel.connected_at) < timezone.now() - _OVERDUE:
        return "warn", "Not being polled"
    return ("good", "Connected") if channel.polled_at else ("info", "Starting")
