"""The frame around every page: navigation, the time zone, and the engine's limit to the user's shops."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import user_passes_test
from django.contrib.auth.views import LogoutView
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from actors import RequestInProgress
from orders import files
from orders.admin.access import NotForYourRole, shops_of, user_of
from orders.admin.once import acting_once
from orders.admin.pages import page
from orders.admin.signin import passwords, steps, two_factor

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
        ("Changes", "orders_settingchange_changelist", ["orders.view_settingchange"]),
        ("Staff", "auth_user_changelist", ["auth.view_user"]),
        ("Roles", "auth_group_changelist", ["auth.view_group"]),
        ("Payment methods", "orders_paymentmethod_changelist", ["orders.view_paymentmethod"]),
        ("Locations", "orders_location_changelist", ["orders.view_location"]),
        ("Hold rules", "orders_holdrule_changelist", ["orders.view_holdrule"]),
        ("E-mails", "orders_mailsetting_changelist", ["orders.view_mailsetting"]),
        ("Channels", "orders_channel_changelist", ["orders.view_channel"]),
        ("API keys", "orders_apikey_changelist", ["orders.view_apikey"]),
        ("Providers", "orders_provideraccount_changelist", ["orders.view_provideraccount"]),
        ("Webhooks", "orders_webhookendpoint_changelist", ["orders.view_webhookendpoint"]),
        ("Customer data", "orders_order_erase", ["orders.erase_order"]),
    ],
    "Engine": [
        ("Actor types", "actors_hostedtype_changelist", ["orders.view_order", "orders.view_stock"]),
        ("Dead letters", "actors_deadletter_changelist", ["actors.view_deadletter"]),
        ("Retries", "actors_outboxjob_changelist", ["actors.view_deadletter"]),
        ("Provider messages", "orders_incomingmessage_changelist", ["orders.view_incomingmessage"]),
        ("Webhook log", "orders_webhookattempt_changelist", ["orders.view_webhookattempt"]),
    ],
}


def _error(request: HttpRequest, status: int, detail: str) -> TemplateResponse:
    return page(request, "error", "That did not work", status=status, detail=detail)


class BackOffice(admin.AdminSite):
    site_header = site_title = "Orderkeep"
    site_url = None
    enable_nav_sidebar = False

    def actor_tenants(self, request: HttpRequest) -> list[str] | None:
        return None if user_of(request).is_superuser else list(shops_of(request))

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and not steps.step_due(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Every page sends here whoever it does not let in, so this sends on those who have a step left."""
        if request.method == "GET" and super().has_permission(request) and (step := steps.step_due(request)):
            return steps.go_to(step, request)
        return super().login(request, extra_context)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return passwords.change_page(request)

    def get_urls(self) -> list[Any]:
        past_password = user_passes_test(lambda user: user.is_active and user.is_staff, "admin:login")
        pages = {
            "account": ("account/", self.admin_view(two_factor.account_page)),
            "two_factor_code": ("login/code/", past_password(self._framed(two_factor.code_page))),
            "two_factor_setup": ("account/two-factor/", past_password(self._framed(two_factor.setup_page))),
            "forgotten_password": ("password_reset/", passwords.forgotten_page),
            "new_password": ("password_reset/new/", passwords.new_password_page),
            # Django's own does nothing for someone who has a step left.
            "logout": ("logout/", LogoutView.as_view(next_page="admin:login")),
        }
        return [path(route, never_cache(view), name=name) for name, (route, view) in pages.items()] + super().get_urls()

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        return super().admin_view(self._framed(view), cacheable)

    def _framed(self, inner: Callable[..., Any]) -> Callable[..., Any]:
        def view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                response = acting_once(request, partial(inner, request, *args, **kwargs))
            except RequestInProgress:
                return _error(request, 409, "This form was sent before, and is still being worked on. Reload shortly.")
            if response.status_code == 405:
                response = _error(request, 405, "This address belongs to a button. Go back, and press it again.")
                response["Allow"] = "POST"
            return response

        @wraps(inner)
        def in_shop_time(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            if "%00" in request.get_full_path():
                return _error(request, 400, "An address cannot contain NUL.")
            with timezone.override(next((shop.zone for shop in shops_of(request).values()), None)):
                try:
                    response = view(request, *args, **kwargs)
                except PermissionDenied as denied:
                    who = denied if isinstance(denied, NotForYourRole) else None
                    response = page(request, "dead_end", "Not for your role", status=403, forbidden=True, who=who)
                except Http404:
                    response = page(request, "dead_end", "Not found", status=404)
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return in_shop_time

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
