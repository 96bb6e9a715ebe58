"""Stock: what is on the shelves, with a form for each of its commands."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db import transaction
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
from orders.admin.commands.forms import OnceForm
from orders.admin.pages import page
from orders.messages import AdjustStock, SetStock
from orders.models import Order, Stock

_HISTORY = 50


class NewStockForm(OnceForm):
    shop = ShopField()
    sku = KeyField(label="SKU")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["on_hand"].label = "Units"

    def complete(self, message: SetStock) -> AdjustStock:
        """A SKU that is tracked already must not lose what it has."""
        return AdjustStock(message.on_hand)


class StockForm(OnceForm):
    #: The units on hand that the page showed.
    seen = forms.IntegerField(required=False, widget=forms.HiddenInput)


class StockAdmin(ReadOnly, PerShopAdmin):
    shop_field = "tenant"
    list_display = ("sku", "on_hand", "reserved", "available", "shop")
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
        form = NewStockForm(SetStock, request.POST or None, shops=shops_of(request))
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
        shown = {"seen": stock.on_hand}
        offered = {
            name: StockForm(cls, request.POST if name == sent else None, auto_id=f"{name}_%s", initial=shown.copy())
            for name, cls in stock_type.commands.items()
            if user_of(request).has_perm(stock_type.permission(name)) and name != "transfer_stock"
        }
        if sent in offered and offered[sent].is_valid() and _send(request, offered[sent], stock.tenant, stock.key):
            return redirect(request.path)
        if sent in offered:
            offered[sent].data = {name: offered[sent].data[name] for name in offered[sent].data} | shown
        commands = [(name, label(name), purpose(form.cls), form) for name, form in offered.items()]
        history = [(row, _cause(row)) for row in Stock.history.filter(id=stock.id)[:_HISTORY]]
        return page(request, "stock", f"Stock of {stock.key}", stock=stock, commands=commands, history=history)


def _cause(version: Any) -> str:
    """A change that an order made has that order's address as its reason."""
    reason = version.history_change_reason or ""
    key = reason.removeprefix(f"{Order.actor_type.name}({version.tenant}/")
    return reason if key == reason else f"order {key.removesuffix(')')}"


def _send(request: HttpRequest, form: OnceForm, tenant: str, sku: str) -> int | None:
    """Gives the stock's id. A count replaces only the figure that its page showed."""
    try:
        with transaction.atomic():
            outcome = form.execute(request, Stock, tenant, sku).check()
            versions = Stock.history.filter(id=outcome.id, version__lte=outcome.version)
            now, *earlier = versions.values_list("on_hand", flat=True)[:2]
            counted, seen = isinstance(form.message, SetStock), form.cleaned_data.get("seen")
            if counted and earlier and seen not in (None, now, earlier[0]) and not outcome.replayed:
                raise Refused(
                    f"Nothing has been done: the units on hand went from {seen:,} to {earlier[0]:,} while this page "
                    "was open. Send it again if your count allows for that."
                )
    except Refused as refusal:
        form.try_again(refusal)
        return None
    messages.success(request, f"SKU {sku} now has {now:,} on hand.")
    return cast(int, outcome.id)
