"""An order that staff type in."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from msgspec import ValidationError, convert

from actors import Command, Refused, execute
from orders import money
from orders.admin import prefill
from orders.admin.access import require, shops_of, signature
from orders.admin.forms import MessageForm
from orders.admin.pages import page
from orders.messages import Create, Key
from orders.models import Order
from orders.refusals import DuplicateReference


class PhoneOrderForm(MessageForm):
    shop = forms.ChoiceField()
    reference = forms.CharField(max_length=200)
    token = forms.SlugField(max_length=64, widget=forms.HiddenInput)

    def clean_reference(self) -> str:
        try:
            return str(convert(self.cleaned_data["reference"], Key))
        except ValidationError:
            raise forms.ValidationError("It must be one line.") from None

    def clean_currency(self) -> str:
        if (code := str(self.cleaned_data["currency"]).upper()) not in money.currencies():
            raise forms.ValidationError("It must be an ISO 4217 code, such as EUR.")
        return code


def _form(request: HttpRequest, typed: Any) -> PhoneOrderForm:
    shops, token = shops_of(request), prefill.token()
    last = Order.objects.filter(tenant=next(iter(shops), "")).order_by("-id").values_list("currency", flat=True).first()
    initial = {"token": token, "reference": f"P{timezone.localdate():%y%m%d}-{token[:4].upper()}", "currency": last}
    currency = (typed or {}).get("currency", "").strip().upper()
    form = PhoneOrderForm(Create, typed, currency=currency, initial=initial)
    shop: Any = form.fields["shop"]
    shop.choices = [(slug, own.name) for slug, own in shops.items()]
    return form


def phone_order(request: HttpRequest) -> HttpResponse:
    require(request, "orders.add_order", "orders.view_order")
    form = _form(request, request.POST.copy() if request.method == "POST" else None)
    if form.is_valid():
        shop, reference, token = (form.cleaned_data[name] for name in ("shop", "reference", "token"))
        once = f"admin:{request.user.pk}:{token}"
        create = Command(Order, form.message, tenant=shop, key=reference, idempotency_key=once, **signature(request))
        try:
            id = execute([create])[0].check().id
        except DuplicateReference as refusal:
            form.add_error("reference", str(refusal))
        except Refused as refusal:
            form.refuse(refusal)
        else:
            messages.success(request, f"Order {reference} is in.")
            return redirect("admin:orders_order_change", id)
        form.data["token"] = prefill.token()  # type: ignore[index]
    return page(request, "form", "Phone order", form=form, submit="Place order", wide=True)
