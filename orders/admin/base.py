"""What the pages that are Django's own `ModelAdmin`s share."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property
from django.utils.text import capfirst

from orders.admin.access import own_shops, shops_of
from orders.models import Shop


class Titled(admin.ModelAdmin):  # type: ignore[type-arg]
    """Has the back office's look, and heads its list with what it is and not with "Select a ... to change"."""

    heading = ""
    intro = ""
    # Not in the place of Django's templates, since the pages of a user's own app may need all of those.
    change_list_template = "orders/admin/settings/list.html"
    change_form_template = "orders/admin/settings/form.html"
    delete_confirmation_template = "orders/admin/settings/delete.html"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = self.heading or capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, "intro": self.intro})

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """Without Django's icons that add or edit the chosen row in a pop-up."""
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget
        return field


class _CountsOnlySoFar(Paginator):  # type: ignore[type-arg]
    """A log can have millions of rows."""

    @cached_property
    def count(self) -> int:
        return int(cast(Any, self.object_list).order_by()[:100_000].count())


class PerShopAdmin(Titled):
    """For a model whose rows each belong to one shop."""

    #: The lookup from a row to its shop's slug.
    shop_field = "shop"
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    list_per_page = 50
    paginator = _CountsOnlySoFar

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(**{f"{self.shop_field}__in": list(shops_of(request))})

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.related_model is Shop:
            kwargs |= {"queryset": own_shops(request), "initial": next(iter(shops_of(request)), None)}
        return super().formfield_for_foreignkey(db_field, request, **kwargs)
