"""Puts the order pages at Django's usual addresses. There is no edit, delete or revert among them."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path

from actors import Message
from actors.admin import CommandsMixin
from orders.admin import access
from orders.admin.base import PerShopAdmin
from orders.admin.commands import phone
from orders.admin.files import uploads
from orders.admin.orders import bulk, charging, commanding, detail, erasing, exporting, listing, month_end, printing
from orders.models import Order


class OrderAdmin(CommandsMixin, PerShopAdmin):
    shop_field = "tenant"

    def require(self, request: HttpRequest, permission: str) -> None:
        access.require(request, permission)

    def open_actor(self, request: HttpRequest, id: str) -> Order:
        if (number := detail.number(id)) is None:
            raise Http404
        return access.open_order(request, number)

    def command_page(self, request: HttpRequest, actor: Order, cls: type[Message]) -> HttpResponse:
        return commanding.command_page(request, actor, cls)

    def get_urls(self) -> list[URLPattern]:
        views: dict[str, tuple[str, Callable[..., Any]]] = {
            "changelist": ("", listing.order_list),
            "add": ("add/", phone.phone_order),
            "change": ("<int:id>/change/", detail.order_page),
            "charge": ("<int:id>/charge/", charging.charge_page),
            "slip": ("<int:id>/slip/", printing.packing_slip),
            "runs": ("runs/", bulk.run_list),
            "run": ("runs/<int:id>/", bulk.run_page),
            "erase": ("erase/", erasing.erase_page),
            "export": ("export/", exporting.export_filter),
            "month_end": ("month-end/", month_end.overview),
            "export_journal": ("month-end/export/journal/", month_end.export_journal),
            "export_summary": ("month-end/export/summary/", month_end.export_summary),
            "month_end_orders": ("month-end/<str:currency>/<slug:figure>/", month_end.orders_behind),
            "uploads": ("uploads/", uploads.upload_list),
            "upload": ("uploads/<int:id>/", uploads.upload_page),
        }
        return [self.command_url()] + [
            path(route, self.admin_site.admin_view(view), name=f"orders_order_{name}")
            for name, (route, view) in views.items()
        ]
