"""Packing slips and pick lists, as pages that the browser prints."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from orders.admin.access import open_order, shops_of
from orders.admin.commands.choices import why_not
from orders.admin.pages import page
from orders.messages import Ship
from orders.models import Location, Order
from orders.models.location import locations_of
from orders.rules import handovers, on_delivery
from orders.rules.lookup import Picked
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


@dataclass
class Slip:
    """What one location packs of an order."""

    order: Order
    #: None in a shop with one location, and on the copy for a parcel that has left.
    location: Location | None
    contents: Picked
    #: The rest of the order leaves from elsewhere.
    is_part: bool = False

    @property
    def collects_cash(self) -> bool:
        if not self.order.units_to_ship:
            return on_delivery.is_due(self.order)
        return on_delivery.collects(self.order, self.location.number if self.location else None)

    @property
    def why_not(self) -> str:
        """`ship` takes a warehouse's parcel in any case, so that alone does not tell whether to pack one."""
        order = self.order
        own = [one for one in order.open_handovers if not self.location or one.location == self.location.number]
        if any(one.status == one.Status.RECALLED for one in own):
            return "It has been recalled."
        if order.open_handovers and not own and (order.open_holds or order.waiting_request):
            return "It is being recalled."
        return why_not(order, Ship)

    @property
    def warnings(self) -> list[str]:
        """A slip is taken as an instruction to pack, so one that is not must say so."""
        order = self.order
        if not order.units_to_ship and order.shipments:
            day = timezone.localtime(order.shipments[-1].shipped_at, order.shop.zone)
            return [f"A copy. Do not pack: this was sent on {day:%-d %B %Y}."]
        if blocked := self.why_not:
            return [f"Do not ship. {blocked}"]
        return [caution.text for caution in cautions.about_packing(order)]


def _last_parcel(order: Order) -> Picked:
    """A further box lists no units of its own."""
    packed = [parcel for parcel in order.shipments if parcel.units]
    return handovers.lines_of(order, packed[-1].units) if packed else []


def _slips_of(request: HttpRequest, orders: list[Order]) -> list[Slip]:
    """One for each location that has units to send, or only for the one that the list is narrowed to."""
    shops = {tenant: locations_of(tenant) for tenant in {order.tenant for order in orders}}
    slips = []
    for order in orders:
        if not order.units_to_ship:
            slips.append(Slip(order, None, _last_parcel(order)))
        elif not (locations := shops[order.tenant]).several:
            slips.append(Slip(order, None, [(line, line.to_ship) for line in order.lines if line.to_ship]))
        else:
            parts = handovers.to_ship_from(order)
            there = [one for one in locations.all if request.GET.get("location", "") in ("", one.name)]
            slips += [Slip(order, one, parts[one.number], len(parts) > 1) for one in there if one.number in parts]
    return slips


def _rank(location: Location | None) -> tuple[str, int, int]:
    return (location.shop_id, location.position, location.number) if location else ("", 0, 0)


def _print_slips(request: HttpRequest, orders: list[Order]) -> HttpResponse:
    slips = _slips_of(request, orders)
    slips.sort(key=lambda slip: _rank(slip.location))
    return page(request, "packing_slips", "Packing slips", slips=slips, first=orders[0])


def packing_slip(request: HttpRequest, id: int) -> HttpResponse:
    return _print_slips(request, [open_order(request, id)])


def packing_slips(request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse:
    loaded = _load(request, orders)
    return _print_slips(request, loaded) if loaded else redirect(request.get_full_path())


def pick_list(request: HttpRequest, orders: QuerySet[Order]) -> HttpResponse:
    if (loaded := _load(request, orders)) is None:
        return redirect(request.get_full_path())
    sheets: dict[Location | None, list[Slip]] = defaultdict(list)
    left_out: dict[Order, str] = {}
    for slip in _slips_of(request, loaded):
        if reason := slip.why_not:
            left_out[slip.order] = reason
        else:
            sheets[slip.location].append(slip)
    lists = [_sheet(location, sheets[location]) for location in sorted(sheets, key=_rank) or [None]]
    return page(request, "pick_list", "Pick list", lists=lists, left_out=left_out)


def _sheet(location: Location | None, slips: list[Slip]) -> dict[str, object]:
    wanted: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    names: dict[tuple[str, str], str] = {}
    for slip in slips:
        for line, units in slip.contents:
            name = names.setdefault((slip.order.tenant, line.sku), line.name) if line.sku else line.name
            wanted[slip.order.shop.name, line.sku, name][slip.order.key] += units
    items = [(*item, by_order.total(), list(by_order.items())) for item, by_order in sorted(wanted.items())]
    unaddressed = [slip.order.key for slip in slips if cautions.lacks_an_address(slip.order)]
    return {"location": location, "items": items, "count": len(slips), "unaddressed": unaddressed}
