"""An order that staff type in."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone

from actors import Outcome, Refused
from orders import money
from orders.admin.access import require, shops_of
from orders.admin.commands import confirming, taxes
from orders.admin.commands.confirming import Unconfirmed
from orders.admin.commands.fields import KeyField, ShopField
from orders.admin.commands.forms import USUAL_COLUMNS
from orders.admin.commands.once import OnceForm, new_token
from orders.admin.pages import page
from orders.messages import Create
from orders.models import Order, Shop
from orders.models.shop import method_label
from orders.refusals import DuplicateReference, invalid
from orders.rules.money.pricing import tax_share


class PhoneOrderForm(OnceForm):
    shop = ShopField()
    reference = KeyField()
    #: The shop whose habits the page shows.
    habits_of = forms.CharField(required=False, widget=forms.HiddenInput)

    usual = (
        *("currency", "payment_method", "name", "email", "shipping_address", "lines"),
        *(f"lines.{name}" for name in USUAL_COLUMNS),
        *("shipping", "shipping_tax_rate", "shipping_method", "prices_include_tax", "note"),
    )

    def __init__(self, *args: Any, shops: dict[str, Shop], **options: Any) -> None:
        super().__init__(*args, shops=shops, **options)
        self.shops = shops
        # Those of all the user's shops. The order refuses one that its own shop lacks.
        methods = {name: method_label(name) for shop in shops.values() for name in shop.methods}
        self.fields["payment_method"] = forms.ChoiceField(choices=methods, initial="card", required=False)
        self.fields["tax"].label, self.fields["discount"].label = (
            "Tax of the whole order",
            "Discount of the whole order",
        )
        self.fields["total"].help_text = "The order is refused if it comes to anything else."
        self.fields["locale"].help_text = "Such as de or de-AT."

    def complete(self, message: Create) -> Create:
        if message.tax is not None:
            return message
        included, shipping = message.prices_include_tax, message.shipping - message.shipping_discount
        given = [(line.tax, line.tax_rate) for line in message.lines]
        given.append((message.shipping_tax, message.shipping_tax_rate))
        if message.discount and any(tax is None and tax_share(rate, included) for tax, rate in given):
            raise invalid("discount", "Tax depends on which lines it is for. Enter it on those, or enter the tax.")
        shipping_tax = taxes.of(shipping, message.shipping_tax, message.shipping_tax_rate, included)
        return replace(message, lines=taxes.on_lines(message.lines, included), shipping_tax=shipping_tax)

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


def _habits(shop: Shop) -> dict[str, Any]:
    """What a shop's orders start from: the currency and the kind of prices of its newest, and its own methods."""
    newest = Order.objects.filter(tenant=shop.slug).order_by("-id").values("currency", "prices_include_tax").first()
    return {"fields": newest or {"currency": "", "prices_include_tax": False}, "methods": list(shop.methods)}


def _for_the_chosen_shop(posted: QueryDict, habits: dict[str, Any]) -> QueryDict:
    """Without scripts the page still has another shop's habits. Those that were left alone give way."""
    typed, shown, chosen = posted.copy(), habits.get(posted.get("habits_of", "")), habits.get(posted.get("shop", ""))
    if shown and chosen:
        typed["habits_of"] = posted.get("shop", "")
        if typed.get("currency", "") == shown["fields"]["currency"]:
            typed["currency"] = chosen["fields"]["currency"]
        if bool(typed.get("prices_include_tax")) == shown["fields"]["prices_include_tax"]:
            typed["prices_include_tax"] = "on" if chosen["fields"]["prices_include_tax"] else ""
    return typed


def phone_order(request: HttpRequest) -> HttpResponse:
    require(request, "orders.add_order", "orders.view_order")
    shops = shops_of(request)
    habits, first = {slug: _habits(shop) for slug, shop in shops.items()}, next(iter(shops), "")
    initial = {"reference": f"P{timezone.localdate():%y%m%d}-{new_token()[:4].upper()}", "habits_of": first}
    initial |= habits[first]["fields"] if first else {}
    typed = _for_the_chosen_shop(request.POST, habits)
    currency = typed.get("currency", "").strip().upper()
    form = PhoneOrderForm(Create, typed or None, shops=shops, currency=currency, initial=initial)

    def place() -> Outcome:
        return form.execute(request, Order, form.cleaned_data["shop"], form.cleaned_data["reference"])

    context: dict[str, Any] = {}
    if "_preview" not in typed and form.is_valid():
        try:
            placed = confirming.carry_out(None, place, typed.get("seal", ""))
            messages.success(request, "The order is in. It waits until you request its payment, or accept it unpaid.")
            return redirect("admin:orders_order_change", placed and placed.id)
        except Unconfirmed:
            context["unconfirmed"] = True
        except Refused as refusal:
            form.try_again(refusal)
    try:
        context["announcement"] = form.is_valid() and confirming.rehearse(None, place)
    except Refused as refusal:
        form.try_again(refusal)
    if "_preview" in typed:
        return render(request, "orders/admin/preview.html", context | {"trial": form})
    return page(request, "phone", "Phone order", form=form, habits=habits, **context)
