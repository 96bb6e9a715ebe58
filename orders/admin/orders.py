"""Puts the order pages at Django's usual addresses. There is no edit, delete or revert among them."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from actors.admin.access import ReadOnly
from orders.admin import detail, listing, phone
from orders.admin.access import ShopAdmin


class OrderAdmin(ReadOnly, ShopAdmin):
    shop_field = "tenant"

    def get_urls(self) -> list[URLPattern]:
        views: dict[str, tuple[str, Callable[..., Any]]] = {
            "changelist": ("", listing.order_list),
            "add": ("add/", phone.phone_order),
            "change": ("<int:id>/change/", detail.order_page),
            "command": ("<int:id>/do/<slug:name>/", detail.command_page),
        }
        return [
            path(route, self.admin_site.admin_view(view), name=f"orders_order_{name}")
            for name, (route, view) in views.items()
        ]
