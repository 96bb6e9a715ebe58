"""Who is asking, and which shops are theirs. Every page starts from here."""

from collections import Counter
from typing import Any, cast

from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.utils import timezone
from django.utils.text import get_text_list

from orders.models import Location, Order, Shop
from orders.services import queries


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def shops_of(request: HttpRequest) -> dict[str, Shop]:
    """By slug. A superuser has them all."""
    if "shops" not in vars(request):
        user = user_of(request)
        shops = Shop.objects.all() if user.is_superuser else Shop.objects.filter(staff=user)
        vars(request)["shops"] = {shop.slug: shop for shop in shops.order_by("name")}
    return cast(dict[str, Shop], vars(request)["shops"])


def locations_to_choose(request: HttpRequest) -> list[Location]:
    """The open ones, of those of the user's shops that have several."""
    if "locations" not in vars(request):
        found = list(Location.objects.filter(shop__in=list(shops_of(request)), closed=False))
        counts = Counter(location.shop_id for location in found)
        vars(request)["locations"] = [location for location in found if counts[location.shop_id] > 1]
    return cast(list[Location], vars(request)["locations"])


def own_shops(request: HttpRequest) -> QuerySet[Shop]:
    return Shop.objects.filter(slug__in=list(shops_of(request))).order_by("name")


class NotForYourRole(PermissionDenied):
    """Its message says who can."""


def require(request: HttpRequest, *permissions: str) -> None:
    if lacking := [each for each in permissions if not user_of(request).has_perm(each)]:
        raise NotForYourRole(who_can(lacking)[lacking[0]])


def who_can(permissions: list[str]) -> dict[str, str]:
    """For each, a sentence that names the roles which have it."""
    roles: dict[str, list[str]] = {permission: [] for permission in permissions}
    granted = Group.objects.filter(permissions__codename__in=[each.partition(".")[2] for each in permissions])
    columns = "name", "permissions__content_type__app_label", "permissions__codename"
    for role, app, codename in granted.order_by("name").values_list(*columns):
        roles.get(f"{app}.{codename}", []).append(role)
    return {
        permission: f"Ask someone with the role {get_text_list(list(names))}." if names else "Only a superuser can."
        for permission, names in roles.items()
    }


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
