"""The frame around every page: navigation, the time zone, and the engine's limit to the user's shops."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBadRequest
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.urls import reverse
from django.utils import timezone

from orders import files
from orders.admin.access import shops_of, user_of
from orders.admin.pages import page

#: Each link's label, URL name and permissions, of which one is enough.
_MENU: dict[str, list[tuple[str, str, list[str]]]] = {
    "Work": [
        ("Home", "index", []),
        ("Orders", "orders_order_changelist", ["orders.view_order"]),
        ("Phone order", "orders_order_add", ["orders.add_order"]),
        ("Stock", "orders_stock_changelist", ["orders.view_stock"]),
        ("Unmatched payments", "orders_unmatchedpayment_changelist", ["orders.view_unmatchedpayment"]),
        ("Month end", "orders_order_month_end", ["orders.export_order"]),
        ("Upload a file", "orders_order_uploads", [kind.permissions[0] for kind in files.KINDS.values()]),
        ("Bulk runs", "orders_order_runs", ["orders.view_order"]),
    ],
    "Settings": [
        ("Shops", "orders_shop_changelist", ["orders.view_shop"]),
        ("Staff", "auth_user_changelist", ["auth.view_user"]),
        ("Roles", "auth_group_changelist", ["auth.view_group"]),
        ("Payment methods", "orders_paymentmethod_changelist", ["orders.view_paymentmethod"]),
        ("E-mails", "orders_mailsetting_changelist", ["orders.view_mailsetting"]),
        ("API keys", "orders_apikey_changelist", ["orders.view_apikey"]),
        ("Providers", "orders_provideraccount_changelist", ["orders.view_provideraccount"]),
        ("Webhooks", "orders_webhookendpoint_changelist", ["orders.view_webhookendpoint"]),
        ("Erase a customer", "orders_order_erase", ["orders.erase_order"]),
    ],
    "Engine": [
        ("Actor types", "actors_hostedtype_changelist", ["orders.view_order", "orders.view_stock"]),
        ("Dead letters", "actors_deadletter_changelist", ["actors.view_deadletter"]),
        ("Retries", "actors_outboxjob_changelist", ["actors.view_deadletter"]),
        ("Provider messages", "orders_incomingmessage_changelist", ["orders.view_incomingmessage"]),
        ("Webhook log", "orders_webhookattempt_changelist", ["orders.view_webhookattempt"]),
    ],
}


class BackOffice(admin.AdminSite):
    site_header = site_title = "Orderkeep"
    site_url = None
    enable_nav_sidebar = False

    def actor_tenants(self, request: HttpRequest) -> list[str] | None:
        return None if user_of(request).is_superuser else list(shops_of(request))

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def in_shop_time(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if "%00" in request.get_full_path():
                return HttpResponseBadRequest("An address cannot contain NUL.")
            with timezone.override(next((shop.zone for shop in shops_of(request).values()), None)):
                try:
                    response = view(request, *args, **kwargs)
                except PermissionDenied:
                    response = page(request, "dead_end", "Not for your role", status=403, forbidden=True)
                except Http404:
                    response = page(request, "dead_end", "Not found", status=404)
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return super().admin_view(in_shop_time, cacheable)

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from orders.admin import home  # It imports the engine's pages, which register with this site.

        return page(request, "home", "Home", **home.figures(request))

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        if context["has_permission"]:
            context |= {"menu": self._menu(request, context["available_apps"]), "shops": shops_of(request)}
        return context

    def _menu(self, request: HttpRequest, apps: list[dict[str, Any]]) -> dict[str, Any]:
        sections = {
            section: {
                reverse(f"admin:{name}"): label
                for label, name, permissions in links
                if not permissions or any(map(user_of(request).has_perm, permissions))
            }
            for section, links in _MENU.items()
        }
        listed = {url for links in sections.values() for url in links}
        registered = (model for app in apps for model in app["models"] if model["admin_url"])
        sections["More"] = {
            model["admin_url"]: model["name"] for model in registered if model["admin_url"] not in listed
        }
        above = (url for links in sections.values() for url in links if request.path.startswith(url))
        return {"sections": sections, "current": max(above, key=len, default=None)}
