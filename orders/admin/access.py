"""Who is asking, and which shops are theirs. Every page starts from here."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.text import capfirst

from orders import queries
from orders.admin.pages import page
from orders.models import Order, Shop


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def shops_of(request: HttpRequest) -> dict[str, Shop]:
    """By slug. A superuser has them all."""
    if "shops" not in vars(request):
        user = user_of(request)
        shops = Shop.objects.all() if user.is_superuser else Shop.objects.filter(staff=user)
        vars(request)["shops"] = {shop.slug: shop for shop in shops.order_by("name")}
    return cast(dict[str, Shop], vars(request)["shops"])


def own_shops(request: HttpRequest) -> QuerySet[Shop]:
    return Shop.objects.filter(slug__in=list(shops_of(request))).order_by("name")


def require(request: HttpRequest, *permissions: str) -> None:
    if not user_of(request).has_perms(permissions):
        raise PermissionDenied


def signature(request: HttpRequest) -> dict[str, Any]:
    """The part of a `Command` that says who sent it."""
    return {"by": user_of(request).get_username(), "user_id": request.user.pk}


def open_order(request: HttpRequest, id: int) -> Order:
    """With its children, from one snapshot. The rest of the request is in its shop's time zone."""
    require(request, "orders.view_order")
    shops = shops_of(request)
    found = Order.objects.filter(id=id, tenant__in=list(shops))
    if (tenant := found.values_list("tenant", flat=True).first()) is None:
        raise Http404
    (order,) = queries.orders_by_id(tenant, [id])
    order.shop = shops[tenant]
    timezone.activate(order.shop.zone)
    return order


class Titled(admin.ModelAdmin):  # type: ignore[type-arg]
    """Heads its list with what it is, and not with "Select a ... to change"."""

    heading = ""
    intro = ""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = self.heading or capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, "intro": self.intro})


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

    def show_once(self, request: HttpRequest, title: str, secret: str) -> HttpResponse:
        """In the answer itself. A message would keep it in a cookie or the session."""
        return page(request, "secret", title, secret=secret, opts=self.opts)
