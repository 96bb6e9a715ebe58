"""An order that staff type in."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from actors import Refused
from orders import money
from orders.admin.access import require, shops_of
from orders.admin.fields import KeyField, ShopField
from orders.admin.forms import OnceForm, new_token
from orders.admin.pages import page
from orders.messages import Create
from orders.models import Order
from orders.refusals import DuplicateReference


class PhoneOrderForm(OnceForm):
    shop = ShopField()
    reference = KeyField()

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
        "currency": newest.values_list("currency", flat=True).first(),
    }
    currency = request.POST.get("currency", "").strip().upper()
    form = PhoneOrderForm(Create, request.POST or None, shops=shops, currency=currency, initial=initial)
    if form.is_valid() and (id := form.send(request, Order, form.cleaned_data["shop"], form.cleaned_data["reference"])):
        messages.success(request, "The order is in.")
        return redirect("admin:orders_order_change", id)
    return page(request, "form", "Phone order", form=form, submit="Place order")
