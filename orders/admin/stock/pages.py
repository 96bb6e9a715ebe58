"""The list of SKUs, and a SKU's page with a form for each of its commands."""

from itertools import groupby
from operator import attrgetter
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone

from actors import Refused
from actors.admin.access import ReadOnly
from orders.admin.access import require, shops_of, user_of
from orders.admin.base import PerShopAdmin
from orders.admin.commands.declared import label, purpose
from orders.admin.commands.fields import KeyField, ShopField
from orders.admin.commands.once import OnceForm
from orders.admin.orders.detail import number
from orders.admin.pages import page
from orders.admin.stock import claims, movements
from orders.messages import AdjustStock, SetStock, TransferStock
from orders.models import Location, Stock
from orders.models.location import Locations, locations_of
from orders.models.stock import Count, counts_of, stocked_at
from orders.values import LARGEST_ID


class NewStockForm(OnceForm):
    shop = ShopField()
    sku = KeyField(label="SKU")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["on_hand"].label = "Units"

    def complete(self, message: SetStock) -> AdjustStock:
        """A SKU that is tracked already must not lose what it has."""
        return AdjustStock(message.on_hand, message.location)


class StockForm(OnceForm):
    #: The version that the page showed.
    seen = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if "location" in self.fields:
            # A count that went to the first location by default would replace the wrong figure.
            self.fields["location"].required = True


class AtLocation(admin.SimpleListFilter):
    """Django leaves out a filter that has no choices, as this one for shops with one location."""

    title = parameter_name = "location"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.offered = {str(one.id): one for locations in _several(request).values() for one in locations.open}
        many_shops = len(shops_of(request)) > 1
        return [(id, f"{one} ({one.shop_id})" if many_shops else str(one)) for id, one in self.offered.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Stock]) -> QuerySet[Stock]:
        location = self.offered.get(self.value() or "")
        return queryset.filter(stocked_at(location)) if location else queryset


def _several(request: HttpRequest) -> dict[str, Locations]:
    """The locations of those of the user's shops that have more than one."""
    if "several_locations" not in vars(request):
        stored = Location.objects.filter(shop__in=list(shops_of(request))).order_by("shop", "position", "number")
        every = {shop: Locations(own) for shop, own in groupby(stored, attrgetter("shop_id"))}
        vars(request)["several_locations"] = {shop: own for shop, own in every.items() if own.several}
    return cast(dict[str, Locations], vars(request)["several_locations"])


class StockAdmin(ReadOnly, PerShopAdmin):
    shop_field = "tenant"
    list_display = ("sku", "on_hand", "reserved", "available", "shop")
    list_filter = (AtLocation,)
    search_fields = ("key",)
    search_help_text = "Part of a SKU. One that is not listed is untracked, and always available."
    ordering = ("tenant", "key")
    heading = "Stock"

    @admin.display(description="SKU", ordering="key")
    def sku(self, stock: Stock) -> str:
        return stock.key

    @admin.display(ordering="tenant")
    def shop(self, stock: Stock) -> str:
        return stock.tenant

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        several = _several(request)

        @admin.display(description="on hand at")
        def where(stock: Stock) -> str:
            counts = stock.by_location(several[stock.tenant]) if stock.tenant in several else []
            return ", ".join(f"{location} {count.on_hand:,}" for location, count in counts if count.on_hand)

        return [*self.list_display, *([where] if several else [])]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return user_of(request).has_perm(Stock.actor_type.permission(AdjustStock.stored_name))

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("", view(self.changelist_view), name="orders_stock_changelist"),
            path("add/", view(self.track), name="orders_stock_add"),
            path("<int:object_id>/change/", view(self.one), name="orders_stock_change"),
        ]

    def track(self, request: HttpRequest) -> HttpResponse:
        require(request, Stock.actor_type.permission(AdjustStock.stored_name))
        # The shop is chosen in the same form, so it offers the names that any of them has.
        named = {one.name: one for locations in _several(request).values() for one in locations.open}
        form = NewStockForm(
            SetStock, request.POST or None, shops=shops_of(request), locations=Locations(named.values())
        )
        if form.is_valid() and (id := _send(request, form, form.cleaned_data["shop"], form.cleaned_data["sku"])):
            return redirect("admin:orders_stock_change", id)
        intro = "A new SKU is tracked from now on. One that is tracked already gets these units on top of what it has."
        return page(request, "form", "Add stock", form=form, submit="Add stock", intro=intro)

    def one(self, request: HttpRequest, object_id: int) -> HttpResponse:
        require(request, "orders.view_stock")
        stock = get_object_or_404(self.get_queryset(request), id=object_id)
        timezone.activate(shops_of(request)[stock.tenant].zone)
        sent, stock_type = request.POST.get("command"), Stock.actor_type
        if sent in stock_type.commands:
            require(request, stock_type.permission(sent))
        shown, locations = {"seen": stock.version}, locations_of(stock.tenant)
        offered = {
            name: StockForm(
                cls,
                request.POST if name == sent else None,
                auto_id=f"{name}_%s",
                initial=shown.copy(),
                locations=locations,
            )
            for name, cls in stock_type.commands.items()
            if user_of(request).has_perm(stock_type.permission(name))
            and (locations.several or cls is not TransferStock)
        }
        if sent in offered and offered[sent].is_valid() and _send(request, offered[sent], stock.tenant, stock.key):
            return redirect(request.path)
        if sent in offered:
            offered[sent].data = {name: offered[sent].data[name] for name in offered[sent].data} | shown
        commands = [(name, label(name), purpose(form.cls), form) for name, form in offered.items()]
        moved, older = movements.page(stock, locations, number(request.GET.get("before", "")))
        return page(
            request,
            "stock",
            f"Stock of {stock.key}",
            stock=stock,
            commands=commands,
            several=locations.several,
            counts=stock.by_location(locations),
            held=claims.held(stock, locations),
            awaited=claims.awaited(stock),
            movements=moved,
            older=older,
        )


def _send(request: HttpRequest, form: OnceForm, tenant: str, sku: str) -> int | None:
    """Gives the stock's id."""
    try:
        with transaction.atomic():
            outcome = form.execute(request, Stock, tenant, sku).check()
            now, *earlier = Stock.history.filter(id=outcome.id, version__lte=outcome.version)[:2]
            if earlier and isinstance(form.message, SetStock) and not outcome.replayed:
                _refuse_stale_count(earlier[0], form.message, form.cleaned_data.get("seen"))
    except Refused as refusal:
        form.try_again(refusal)
        return None
    messages.success(request, f"SKU {sku} now has {now.on_hand:,} on hand.")
    return cast(int, outcome.id)


def _refuse_stale_count(before: Any, count: SetStock, seen: int | None) -> None:
    """A count replaces only the figure that its page showed."""
    if seen is None or not (shown := Stock.history.filter(id=before.id, version=seen).first()):
        return
    location = locations_of(before.tenant).named(count.location, closed_too=True).number
    was, now = (counts_of(each).get(location, Count()).on_hand for each in (shown, before))
    if was not in (now, count.on_hand):
        raise Refused(
            f"Nothing has been done: the units on hand went from {was:,} to {now:,} while this page was open. "
            "Send it again if your count allows for that."
        )
