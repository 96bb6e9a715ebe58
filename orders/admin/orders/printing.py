"""Packing slips and pick lists, as pages that the browser prints."""

from collections import Counter, defaultdict

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from orders.admin.access import open_order, shops_of
from orders.admin.commands.choices import why_not
from orders.admin.pages import page
from orders.messages import Ship
from orders.models import Line, Order
from orders.services import cautions
from orders.services.queries import orders_at, places_of

MOST_ORDERS = 2000
MOST_LINES = 50_000


def _load(request: HttpRequest, orders: QuerySet[Order]) -> list[Order] | None:
    found = places_of(orders.order_by("created_at", "id").values_list("id", flat=True)[: MOST_ORDERS + 1])
    if len(found) > MOST_ORDERS or (len(found) > 1 and sum(place.size for place in found) > MOST_LINES):
        most = f"{MOST_ORDERS:,} orders" if len(found) > MOST_ORDERS else f"about {MOST_LINES:,} lines"
        messages.warning(request, f"At most {most} can be printed at once. Narrow the filter.")
        return None
    for order in (loaded := orders_at(found)):
        order.shop = shops_of(request)[order.tenant]
    return loaded


def _contents(order: Order) -> list[tuple[Line, int]]:
    """What is left to send, or else what the last parcel held."""
    if order.units_to_ship or not order.shipments:
        return [(line, line.to_ship) for line in order.lines if line.to_ship]
    return [(line, units) for line in order.lines if (units := order.shipments[-1].units.get(line.id))]


def _warnings(order: Order) -> list[str]:
    """A slip is taken as an instruction to pack, so one that is not must say so."""
    if not order.units_to_ship and order.shipments:
        day = timezone.localtime(order.shipments[-1].shipped_at, order.shop.zone)
        return [f"A copy. Do not pack: this was sent on {day:%-d %B %Y}."]
    if blocked := why_not(order, Ship):
        return [f"Do not ship. {blocked}"]
    return [cautions.NO_ADDRESS.text] if cautions.lacks_an_address(order) else []


def _slips(request: HttpRequest, orders: list[Order]) -> HttpResponse:
    slips = [(order, _contents(order), _warnings(order)) for order in orders]
    return page(request, "packing_slips", "Packing slips", slips=slips)


def packing_slip(request: HttpRequest, id: int) -> HttpResponse:
    return _slips(request, [open_order(request, id)])


def packing_slips(request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse:
    loaded = _load(request, orders)
    return redirect(request.get_full_path()) if loaded is None else _slips(request, loaded)


def pick_list(request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse:
    if (loaded := _load(request, orders)) is None:
        return redirect(request.get_full_path())
    left_out = {order: reason for order in loaded if (reason := why_not(order, Ship))}
    wanted: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    names: dict[tuple[str, str], str] = {}
    for order in loaded:
        for line, units in () if order in left_out else _contents(order):
            name = names.setdefault((order.tenant, line.sku), line.name) if line.sku else line.name
            wanted[order.shop.name, line.sku, name][order.key] += units
    items = [(*item, by_order.total(), list(by_order.items())) for item, by_order in sorted(wanted.items())]
    unaddressed = [order.key for order in loaded if order not in left_out and cautions.lacks_an_address(order)]
    count = len(loaded) - len(left_out)
    return page(request, "pick_list", "Pick list", items=items, count=count, left_out=left_out, unaddressed=unaddressed)
