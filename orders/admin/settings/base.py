"""What every settings page shares: one look, a lock while it writes, and the record."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from orders.admin.access import user_of
from orders.admin.base import Titled
from orders.admin.settings.forms import SettingsForm
from orders.services import changes


class SettingsAdmin(Titled):
    form: Any = SettingsForm
    #: What names a row, or must not change under those who use it.
    fixed_fields: tuple[str, ...] = ()
    #: Buttons on a row's page. Each names a method that takes the request and the row, and may give a page.
    row_actions: tuple[str, ...] = ()

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return list(self.fixed_fields) if obj else []

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """A row is deleted from its own page."""
        return {name: action for name, action in super().get_actions(request).items() if name != "delete_selected"}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if row := context["original"]:
            context |= {"title": self.title_of(row), "subtitle": None, "recorded": True} | self.about(request, row)
        return super().render_change_form(request, context, *args, **kwargs)

    def title_of(self, row: Any) -> str:
        return str(row)

    def about(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        """What a row's page shows besides its form."""
        return {}

    def url(self, view: str, *args: object) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}", args=args)

    def get_urls(self) -> list[URLPattern]:
        buttons = [
            path(
                f"<int:id>/{name}/",
                self.admin_site.admin_view(require_POST(partial(self._act, getattr(self, name)))),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name in self.row_actions
        ]
        return buttons + super().get_urls()

    @transaction.atomic
    def _act(self, action: Callable[..., HttpResponse | None], request: HttpRequest, id: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        if (row := self.get_object(request, str(id))) is None:
            raise Http404
        response = action(request, row)
        self.log_change(request, row, "")
        return response or redirect(self.url("change", id))

    # Each of Django's views that writes gets its row from `get_object`, and ends by calling one of the `log_` methods.

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        row = super().get_object(request, object_id, from_field)
        if row is None or request.method != "POST":
            return row
        vars(request)["before"] = changes.snapshot(row)
        return super().get_object(request, object_id, from_field)  # As it is now that we hold its lock.

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        changes.record(None, changes.snapshot(obj), user_of(request).get_username())

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        changes.record(vars(request)["before"], changes.snapshot(obj), user_of(request).get_username())

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        changes.record(vars(request)["before"], None, user_of(request).get_username())

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        row = changes.name_of(self.model, unquote(object_id))
        return redirect(reverse("admin:orders_settingchange_changelist", query={"row": row}))
