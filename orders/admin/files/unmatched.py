"""The desk: the credits of statements, and a page for each, on which staff say what it was for."""

from datetime import date
from typing import Any

from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator

from actors import Refused
from actors.admin.access import ReadOnly
from orders import money
from orders.admin.access import require, shops_of
from orders.admin.base import PerShopAdmin
from orders.admin.commands.confirming import Unconfirmed
from orders.admin.files import desk
from orders.admin.pages import page
from orders.files.loaders import suggestions
from orders.messages import RecordPayment
from orders.models import Order, Share, UnmatchedPayment
from orders.services import search

_SETTLES = "orders.change_unmatchedpayment", Order.actor_type.permission(RecordPayment.stored_name)
_NOT_SENT_AGAIN = "csrfmiddlewaretoken", "seal", "state"
_MOST_TYPED = 20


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
    list_display = ("money", "day", "payer", "text", "standing")
    search_fields = ("payer", "purpose", "reference")
    list_filter = (Openness,)
    list_select_related = ("shop",)
    ordering = ("id",)
    intro = "Money from a statement or a provider that is not clearly for one order. Book each, or dismiss it."

    @admin.display(description="amount")
    def money(self, payment: UnmatchedPayment) -> str:
        return format_html('<span class="nowrap">{}</span>', money.show(payment.amount, payment.currency))

    @admin.display(ordering="received_at")
    def day(self, payment: UnmatchedPayment) -> date:
        return payment.received_at.astimezone(payment.shop.zone).date()

    @admin.display
    def text(self, payment: UnmatchedPayment) -> str:
        return Truncator(payment.purpose).chars(140)

    @admin.display(description="state")
    def standing(self, payment: UnmatchedPayment) -> str:
        shares = [share for share in payment.shares.all() if not share.undone_at]
        said = [f"On order {share.order.key}." if share.order else share.note or "Dismissed." for share in shares]
        if shares and payment.waiting:
            return " ".join([*said, f"{money.show(payment.waiting, payment.currency)} waits."])
        return " ".join(said) or ("It has been put back." if payment.shares.all() else payment.problem)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).prefetch_related(Prefetch("shares", Share.objects.select_related("order")))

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
        refusal = ""
        if request.method == "POST":
            require(request, *_SETTLES)
            try:
                return _act(request, payment)
            except Refused as error:
                refusal = str(error).removeprefix("order: ").removeprefix("payment: ").removeprefix("amount: ")
                payment.refresh_from_db()
        asked = request.GET.get("also", "").strip()
        also = search.by_reference(payment.shop_id, asked) if asked else None
        if asked and not (also and also.currency == payment.currency):
            refusal = f"The shop has no order in {payment.currency} with this reference."
        return _page(request, payment, also, refusal)


def _title(payment: UnmatchedPayment) -> str:
    return f"Payment of {money.show(payment.amount, payment.currency)}"


def _act(request: HttpRequest, payment: UnmatchedPayment) -> HttpResponse:
    plan, seals = desk.plan(request, payment), request.POST.getlist("seal")
    try:
        desk.carry_out(plan, payment, seals)
    except Unconfirmed:
        announced = desk.announce(plan)
        sent = request.POST.lists()
        again = [(name, value) for name, values in sent if name not in _NOT_SENT_AGAIN for value in values]
        context: dict[str, Any] = {"payment": payment, "plan": plan, "announced": announced, "again": again}
        return page(request, "unmatched_confirm", _title(payment), changed=bool(seals), **context)
    messages.success(request, plan.done)
    if payment.status == UnmatchedPayment.Status.OPEN:
        return redirect("admin:orders_unmatchedpayment_change", payment.id)
    return redirect("admin:orders_unmatchedpayment_changelist")


def _page(request: HttpRequest, payment: UnmatchedPayment, also: Order | None, refusal: str) -> HttpResponse:
    waiting, ticked = payment.waiting, request.POST.getlist("order") or ([also.key] if also else [])
    likely = suggestions.likely_orders(payment, also) if waiting else []
    rows = [
        {"likely": one, "ticked": one.order.key in ticked, "typed": request.POST.get(f"amount.{one.order.id}", "")}
        for one in likely
    ]
    listed = {one.order.key for one in likely}
    return page(
        request,
        "unmatched",
        _title(payment),
        payment=payment,
        waiting=waiting,
        state=desk.state_of(payment),
        shares=payment.shares.select_related("order").order_by("id"),
        rows=rows,
        others=[*(one for one in ticked[:_MOST_TYPED] if one.strip() and one not in listed), "", ""],
        refusal=refusal,
        can=request.user.has_perms(_SETTLES),
    )
