"""What can be done with the orders that are ticked, or with all that match the filter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from orders.admin.access import require, shops_of, signature, user_of
from orders.admin.commands import runs
from orders.admin.commands.declared import label, purpose, why_not
from orders.admin.commands.forms import OnceForm
from orders.admin.orders import exporting, printing
from orders.admin.orders.selection import Selection
from orders.admin.pages import page, paged
from orders.models import Order
from orders.models.bulk import BulkRun
from orders.services.queries import each_order, heading
from orders.values import LARGEST_ID

_SAMPLE = 10
_LISTED = 100


@dataclass(frozen=True)
class Action:
    label: str
    permission: str
    view: Callable[[HttpRequest, QuerySet[Order]], HttpResponseBase]


class BulkForm(OnceForm):
    #: Orders that came in after staff saw the count are left out.
    newest = forms.IntegerField(min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)


def _actions() -> dict[str, dict[str, Action]]:
    commands = {
        name: Action(label(name), Order.actor_type.permission(name), partial(_confirm, name)) for name in runs.fitting()
    }
    paper = {
        "packing_slips": Action("Packing slips", "orders.view_order", printing.packing_slips),
        "pick_list": Action("Pick list", "orders.view_order", printing.pick_list),
        "export": Action("Export as CSV", "orders.export_order", exporting.export),
    }
    return {"Print and export": paper, "Commands": dict(sorted(commands.items(), key=lambda item: item[1].label))}


def offered(request: HttpRequest) -> dict[str, dict[str, Action]]:
    allowed = user_of(request).has_perm
    return {group: {n: a for n, a in named.items() if allowed(a.permission)} for group, named in _actions().items()}


def act(request: HttpRequest, selection: Selection) -> HttpResponseBase:
    action = next((a for named in _actions().values() if (a := named.get(request.POST.get("action", "")))), None)
    orders = selection.orders()
    if request.POST.get("select_across") != "1":
        # A ticked order counts even if it has since left the filter, and so gets a result of its own.
        ids = [int(id) for id in request.POST.getlist("_selected_action") if id.isdecimal() and len(id) < 19]
        orders = Order.objects.filter(id__in=ids, tenant__in=list(shops_of(request)))
    if action:
        require(request, action.permission)
    if action and orders.exists():
        return action.view(request, orders)
    messages.warning(request, "Tick some orders first, and choose what to do with them.")
    return redirect(request.get_full_path())


def _confirm(name: str, request: HttpRequest, orders: QuerySet[Order]) -> HttpResponseBase:
    cls, shops = runs.fitting()[name], shops_of(request)
    form = BulkForm(cls, request.POST if "token" in request.POST else None, inputs=runs.shared_inputs(cls))
    if form.is_valid():
        orders = orders.filter(id__lte=form.cleaned_data["newest"])
        by_shop = {slug: orders.filter(tenant=slug) for slug in shops}
        run = runs.start(form.key(request), by_shop, command=name, values=form.values, **signature(request))
        while run.total <= runs.CHUNK and runs.work(run):
            pass
        return redirect("admin:orders_order_run", run.id)
    if form.is_bound:
        orders = orders.filter(id__lte=form.cleaned_data.get("newest", 0))
    found = orders.aggregate(count=Count("*"), newest=Max("id"))
    form.initial["newest"] = found["newest"]
    sample = each_order(orders.order_by("-id").values_list("id", flat=True)[:_SAMPLE])
    return page(
        request,
        "bulk",
        label(name),
        form=form,
        purpose=purpose(cls),
        count=found["count"],
        sample=[(heading(order), why_not(order, cls)) for order in sample],
        carried=[
            (key, v) for key in ("action", "select_across", "_selected_action") for v in request.POST.getlist(key)
        ],
    )


def _own_runs(request: HttpRequest) -> QuerySet[BulkRun]:
    require(request, "orders.view_order")
    return BulkRun.objects.filter(tenants__contained_by=list(shops_of(request)), total__gt=0)


def run_list(request: HttpRequest) -> HttpResponseBase:
    return page(request, "runs", "Bulk runs", runs=_own_runs(request).order_by("-id")[:_LISTED], days=runs.KEPT.days)


def run_page(request: HttpRequest, id: int) -> HttpResponseBase:
    run = get_object_or_404(_own_runs(request), id=id)
    may_stop = user_of(request).has_perm(Order.actor_type.permission(run.command))
    if request.method == "POST":
        require(request, Order.actor_type.permission(run.command))
        runs.stop(run)
        return redirect(request.path)
    results = run.results.prefetch_related("order").order_by("-refused", "id")
    here = paged(request, results if run.ended_at else results.none())
    return page(request, "run", label(run.command), run=run, here=here, may_stop=may_stop)
