"""An order that staff type in."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from actors import Refused
from orders import money
from orders.admin.access import require, shops_of
from orders.admin.commands.fields import KeyField, ShopField
from orders.admin.commands.forms import OnceForm, new_token
from orders.admin.pages import page
from orders.messages import Create
from orders.models import Order, PaymentMethod, Shop
from orders.models.shop import method_label
from orders.refusals import DuplicateReference, invalid
from orders.rules.money.pricing import tax_share
from orders.values import BUILT_IN_METHODS


class PhoneOrderForm(OnceForm):
    shop = ShopField()
    reference = KeyField()

    usual = (
        *("currency", "payment_method", "name", "email", "shipping_address", "lines"),
        *(f"lines.{name}" for name in ("sku", "name", "quantity", "unit_price", "tax_rate", "requires_shipping")),
        *("shipping", "shipping_tax_rate", "shipping_method", "prices_include_tax", "note"),
    )

    def __init__(self, *args: Any, shops: dict[str, Shop], **options: Any) -> None:
        super().__init__(*args, shops=shops, **options)
        self.shops = shops
        # Those of all the user's shops. The order refuses one that its own shop lacks.
        own = PaymentMethod.objects.filter(shop__in=list(shops)).order_by("method").values_list("method", flat=True)
        methods = {name: method_label(name) for name in (*BUILT_IN_METHODS, *own)}
        self.fields["payment_method"] = forms.ChoiceField(choices=methods, initial="card", required=False)
        self.fields["tax"].label, self.fields["discount"].label = (
            "Tax of the whole order",
            "Discount of the whole order",
        )
        self.fields["total"].help_text = "The order is refused if it comes to anything else."
        self.fields["locale"].help_text = "Such as de or de-AT."

    def complete(self, message: Create) -> Create:
        """No storefront has worked out this order's tax, so a rate that is typed without one gives it."""
        if message.tax is not None:
            return message

        def tax(typed: int | None, price: int, rate: str | None) -> int | None:
            if typed is not None or rate is None:
                return typed
            share = tax_share(rate, message.prices_include_tax)
            if share and message.discount:
                raise invalid("discount", "Tax depends on which lines it is for. Enter it on those, or enter the tax.")
            return money.share(max(price, 0), share.numerator, share.denominator)

        lines = [
            replace(line, tax=tax(line.tax, line.quantity * line.unit_price - line.discount, line.tax_rate))
            for line in message.lines
        ]
        shipping = message.shipping - message.shipping_discount
        return replace(
            message, lines=lines, shipping_tax=tax(message.shipping_tax, shipping, message.shipping_tax_rate)
        )

    def clean_created_at(self) -> datetime | None:
        """The page is in the zone of the user's first shop, which need not be the one that they chose."""
        typed, shop = self.cleaned_data["created_at"], self.shops.get(self.cleaned_data.get("shop", ""))
        return typed.replace(tzinfo=shop.zone) if typed and shop else None

    def clean_currency(self) -> str:
        if (code := str(self.cleaned_data["currency"]).upper()) not in money.currencies():
            raise forms.ValidationError("It must be an ISO 4217 code, such as EUR.")
        return code

    def refuse(self, refusal: Refused) -> None:
        if isinstance(refusal, DuplicateReference):
            self.add_error("reference", str(refusal))
        else:
            super().refuse(refusal)


def phone_order(request: HttpRequest) -> HttpResponse:
    require(request, "orders.add_order", "orders.view_order")
    shops = shops_of(request)
    newest = Order.objects.filter(tenant=next(iter(shops), "")).order_by("-id")
    initial = {
        "reference": f"P{timezone.localdate():%y%m%d}-{new_token()[:4].upper()}",
        **(newest.values("currency", "prices_include_tax").first() or {}),
    }
    currency = request.POST.get("currency", "").strip().upper()
    form = PhoneOrderForm(Create, request.POST or None, shops=shops, currency=currency, initial=initial)
    if form.is_valid() and (id := form.send(request, Order, form.cleaned_data["shop"], form.cleaned_data["reference"])):
        messages.success(request, "The order is in.")
        return redirect("admin:orders_order_change", id)
    return page(request, "form", "Phone order", form=form, submit="Place order")
