"""Payments from a file that fit no single order."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone

from actors import Refused
from actors.admin.access import ReadOnly
from orders import files, money
from orders.admin.access import require, shops_of, signature
from orders.admin.base import PerShopAdmin
from orders.admin.pages import page
from orders.messages import RecordPayment
from orders.models import Order, UnmatchedPayment
from orders.services import search

_SETTLES = "orders.change_unmatchedpayment", Order.actor_type.permission(RecordPayment.stored_name)


class SettleForm(forms.Form):
    order = forms.CharField(required=False, max_length=255)
    note = forms.CharField(required=False, max_length=1000)


class Openness(admin.SimpleListFilter):
    """Shows the open ones unless asked for others."""

    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return UnmatchedPayment.Status.choices

    def value(self) -> str:
        return super().value() or UnmatchedPayment.Status.OPEN

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(status=self.value())

    def choices(self, changelist: Any) -> Any:
        return list(super().choices(changelist))[1:]


class UnmatchedPaymentAdmin(ReadOnly, PerShopAdmin):
    list_display = ("money", "received_at", "payer", "purpose", "problem")
    list_filter = (Openness,)
    ordering = ("id",)
    intro = "Money from a file or a provider that fits no single order. Assign each to its order, or dismiss it."

    @admin.display(description="amount")
    def money(self, payment: UnmatchedPayment) -> str:
        return money.show(payment.amount, payment.currency)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("", view(self.changelist_view), name="orders_unmatchedpayment_changelist"),
            path("<int:object_id>/change/", view(self.one), name="orders_unmatchedpayment_change"),
        ]

    def one(self, request: HttpRequest, object_id: int) -> HttpResponse:
        require(request, "orders.view_unmatchedpayment")
        payment = get_object_or_404(self.get_queryset(request), id=object_id)
        timezone.activate(shops_of(request)[payment.shop_id].zone)
        form = SettleForm(request.POST or None)
        if form.is_valid():
            require(request, *_SETTLES)
            try:
                messages.success(request, _settle(request, payment, **form.cleaned_data))
                return redirect("admin:orders_unmatchedpayment_changelist")
            except Refused as refusal:
                form.add_error(None, str(refusal).removeprefix("order: "))
        allowed = request.user.has_perms(_SETTLES)
        return page(request, "unmatched", f"Payment of {self.money(payment)}", payment=payment, form=form, can=allowed)


def _settle(request: HttpRequest, payment: UnmatchedPayment, order: str, note: str) -> str:
    if "dismiss" in request.POST:
        files.dismiss(payment, by=signature(request)["by"], note=note)
        return "The payment has been dismissed."
    if (found := search.by_reference(payment.shop_id, order)) is None:
        raise Refused("The shop has no order with this reference.")
    files.assign(payment, found, **signature(request))
    return f"The payment has been booked on order {found.key}."
