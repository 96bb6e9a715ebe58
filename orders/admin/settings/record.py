"""The page that shows who changed what."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from actors.admin.access import ReadOnly
from orders.admin.access import user_of
from orders.admin.base import PerShopAdmin
from orders.models import SettingChange


class SettingChangeAdmin(ReadOnly, PerShopAdmin):
    heading = "Changes"
    intro = "Who changed staff, keys and settings, here or by a command. Secrets are never recorded."
    list_display = ("at", "by", "shop", "subject", "summary")
    list_select_related = ("shop",)
    fields = ("at", "by", "shop", "action", "in_full")
    search_fields = ("by", "subject")
    ordering = ("-id",)
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return SettingChange.objects.all() if user_of(request).is_superuser else super().get_queryset(request)

    @admin.display(description="change")
    def summary(self, change: SettingChange) -> str:
        return render_to_string("orders/admin/settings/differences.html", {"change": change, "longest": 80})

    @admin.display(description="values")
    def in_full(self, change: SettingChange) -> str:
        return render_to_string("orders/admin/settings/differences.html", {"change": change, "longest": "all"})
