"""Puts the order pages at Django's usual addresses. There is no edit, delete or revert among them."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from actors.admin.access import ReadOnly
from orders.admin.base import PerShopAdmin
from orders.admin.commands import phone
from orders.admin.files import uploads
from orders.admin.orders import bulk, charging, commanding, detail, erasing, exporting, listing, month_end, printing


class OrderAdmin(ReadOnly, PerShopAdmin):
    shop_field = "tenant"

    def get_urls(self) -> list[URLPattern]:
        views: dict[str, tuple[str, Callable[..., Any]]] = {
            "changelist": ("", listing.order_list),
            "add": ("add/", phone.phone_order),
            "change": ("<int:id>/change/", detail.order_page),
            "command": ("<int:id>/do/<slug:name>/", commanding.command_page),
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
        return [
            path(route, self.admin_site.admin_view(view), name=f"orders_order_{name}")
            for name, (route, view) in views.items()
        ]
