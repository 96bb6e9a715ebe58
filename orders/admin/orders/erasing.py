"""Erases a customer, after showing which orders that touches."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from orders.admin.access import require, shops_of, signature
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.pages import page
from orders.admin.wording import counted
from orders.models import Order
from orders.services import erasure, search

_LISTED = 50


class EraseForm(ShopsForm):
    shop = ShopField()
    customer = forms.CharField(label="E-mail or order reference", max_length=254)


def _find(tenant: str, typed: str) -> tuple[str, QuerySet[Order]]:
    """The customer's e-mail address, if they have one, and their orders."""
    named = search.by_reference(tenant, typed)
    if named and not named.customer.email:
        return "", Order.objects.filter(id=named.id)
    email = named.customer.email if named else typed
    return email, erasure.orders_of(tenant, email)


def erase_page(request: HttpRequest) -> HttpResponse:
    require(request, "orders.erase_order", "orders.view_order")
    form = EraseForm(request.POST or None, shops=shops_of(request), initial=request.GET.dict())
    if not form.is_valid():
        return page(request, "erase", "Erase a customer", form=form)
    tenant = form.cleaned_data["shop"]
    email, orders = _find(tenant, form.cleaned_data["customer"])
    # The answer counts only for the customer that was shown.
    shown = f"{tenant}/{form.cleaned_data['customer']}"
    if request.POST.get("confirmed") != shown:
        found: dict[str, Any] = {
            "count": orders.count(),
            "orders": orders.order_by("-id")[:_LISTED],
            "shown": shown,
            "email": email,
        }
        return page(request, "erase", "Erase a customer", form=form, **found)
    if email:
        count = erasure.erase_customer(tenant, email, **signature(request))
    else:
        count = erasure.erase_orders(tenant, [order.id for order in orders], **signature(request))
    messages.success(request, f"The customer has been erased from {counted(count, 'order')}.")
    return redirect(request.path)
