"""What can be done with the orders that are ticked, or with all that match the filter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.text import get_text_list

from orders.admin.access import require, shops_of, signature, user_of
from orders.admin.commands import consequences, runs, sharing
from orders.admin.commands.confirming import Announcement
from orders.admin.commands.consequences import Consequences
from orders.admin.commands.declared import inputs_of, label, purpose
from orders.admin.commands.forms import MessageForm
from orders.admin.commands.once import new_token
from orders.admin.orders import exporting, printing
from orders.admin.orders.selection import Selection
from orders.admin.pages import page, paged
from orders.models import Location, Order
from orders.models.bulk import BulkRun
from orders.models.location import Locations
from orders.services.cautions import NO_ADDRESS
from orders.services.queries import each_order, heading

_SAMPLE = 20
#: A run of more chunks than this is rehearsed by a worker.
_REHEARSED_AT_ONCE = 5
_LISTED = 100
#: Chosen from the list of one location, these are only for the units that are there.
_BY_LOCATION = "ship", "send_to_warehouse", "confirm_recall"


@dataclass(frozen=True)
class Action:
    label: str
    permission: str
    view: Callable[[HttpRequest, QuerySet[Order]], HttpResponseBase]


def _actions() -> dict[str, dict[str, Action]]:
    commands = {
        name: Action(title, Order.actor_type.permission(name), partial(_prepare, name))
        for name, title in sharing.offered().items()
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


def _prepare(name: str, request: HttpRequest, orders: QuerySet[Order]) -> HttpResponseBase:
    """The orders are written down now, so that what staff go on to confirm is about these and no others."""
    by_shop = {slug: orders.filter(tenant=slug) for slug in shops_of(request)}
    run = runs.start(new_token(), by_shop, command=name, confirmed=False, **signature(request))
    if name in _BY_LOCATION and (location := request.GET.get("location")):
        run.values = {"location": location}
    untouched = _form(run, _form(run).shown()).without_waiting_for_a_reason()
    if untouched.is_valid():
        _rehearse(run, sharing.decisive(name, untouched.values))
    return redirect(f"{reverse('admin:orders_order_run', args=[run.id])}?{request.GET.urlencode()}".rstrip("?"))


def _form(run: BulkRun, data: QueryDict | None = None) -> MessageForm:
    cls = sharing.possible()[run.command]
    fixed = sharing.fixed_values(run.command)
    inputs, locations = sharing.shared_inputs(cls), None
    if location := (run.values or {}).get("location"):
        fixed, locations = fixed | {"location": location}, Locations(Location.objects.filter(shop__in=run.tenants))
        inputs += [input for input in inputs_of(cls) if input.is_location]
    initial = sharing.as_typed(cls, run.values or {}) | fixed
    form = MessageForm(cls, data, inputs=inputs, initial=initial, locations=locations)
    for name in fixed.keys() & form.fields.keys():
        form.fields[name].disabled = True
    return form


def _rehearse(run: BulkRun, values: dict[str, Any]) -> None:
    """Typed text may name a customer, so it is stored only if the page has to wait for a worker and load again."""
    at_once = run.total <= _REHEARSED_AT_ONCE * runs.CHUNK
    runs.rehearse_with(run, sharing.decisive(run.command, values) if at_once else values)
    while at_once and runs.work(run):
        pass
    run.refresh_from_db()


def _confirm(request: HttpRequest, run: BulkRun) -> HttpResponseBase:
    require(request, Order.actor_type.permission(run.command))
    form, unconfirmed = _form(run, request.POST if request.method == "POST" else None), False
    if form.is_valid():
        if runs.confirm(run, form.values, request.POST.get("seal", "")):
            while run.total <= runs.CHUNK and runs.work(run):
                pass
            return redirect(request.path)
        unconfirmed = run.is_rehearsed
        _rehearse(run, form.values)
        if not run.is_rehearsed:
            return redirect(request.get_full_path())
    forecast, first = run.forecast or {}, run.chunks.order_by("id").first()
    forecasts = first.forecast_by_order if first else {}
    refusing = forecast.get("refused", 0)
    told = _in_words(forecast, run.total) or "No money moves, and no mail leaves."
    return page(
        request,
        "bulk",
        sharing.offered()[run.command],
        run=run,
        form=form,
        purpose=purpose(form.cls),
        announcement=run.is_rehearsed and Announcement(told, runs.seal(run)),
        unconfirmed=unconfirmed,
        refusing=refusing,
        unaddressed=forecast.get("unaddressed", 0),
        hopeless=refusing * 2 > run.total,
        sample=[
            (heading(o), _in_words(forecasts.get(o.id, {})))
            for o in each_order(first.orders[:_SAMPLE] if first else [])
        ],
        back=f"{reverse('admin:orders_order_changelist')}?{request.GET.urlencode()}",
    )


def _in_words(forecast: Consequences | str, orders: int = 1) -> str:
    if isinstance(forecast, str):
        return f"Will refuse: {forecast}"
    deeds = [deed.present for deed in consequences.deeds(forecast, orders=orders)]
    warning = f" {NO_ADDRESS.text}" if orders == 1 and forecast.get("unaddressed") else ""
    return f"This {get_text_list(deeds, 'and')}.{warning}" if deeds else ""


def _own_runs(request: HttpRequest) -> QuerySet[BulkRun]:
    require(request, "orders.view_order")
    visible = Q(confirmed=True) | Q(user_id=request.user.pk)
    return BulkRun.objects.filter(visible, tenants__contained_by=list(shops_of(request)), total__gt=0)


def run_list(request: HttpRequest) -> HttpResponseBase:
    newest = _own_runs(request).filter(confirmed=True).order_by("-id")[:_LISTED]
    return page(request, "runs", "Bulk runs", runs=newest, days=runs.KEPT.days)


def run_page(request: HttpRequest, id: int) -> HttpResponseBase:
    run = get_object_or_404(_own_runs(request), id=id)
    if not run.confirmed:
        return _confirm(request, run)
    may_stop = user_of(request).has_perm(Order.actor_type.permission(run.command))
    if request.method == "POST":
        require(request, Order.actor_type.permission(run.command))
        # The second half of a double click on Apply arrives here too, and must not stop the run.
        if "seal" not in request.POST:
            runs.stop(run)
        return redirect(request.path)
    results = run.results.prefetch_related("order").order_by("-refused", "id")
    here = paged(request, results if run.ended_at else results.none())
    return page(
        request, "run", label(run.command), run=run, here=here, may_stop=may_stop, unreached=run.total - run.done
    )
