"""Stock, the locations that it is at, and where an order's units are."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from django.http import HttpResponse
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import astuple
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from actors import NotFound, validation
from actors.api import EXPECTED, versioned
from actors.validation import Reader
from orders import models
from orders.api import bodies, warehouses
from orders.api.base import Endpoint, no_such_order
from orders.api.openapi import operation
from orders.messages import AdjustStock, SetStock, TransferStock
from orders.models.location import Locations, locations_of
from orders.models.spelling import STOCK, Spellings
from orders.rules.stock import places
from orders.scopes import Scope
from orders.services import queries
from orders.services.queries import KeyHolder
from orders.stock_events import Level
from orders.values import Key

_SET, _ADJUST = Reader(SetStock, version=EXPECTED), Reader(AdjustStock, version=EXPECTED)
_TRANSFER = Reader(TransferStock, sku=Key, version=EXPECTED)
_Levels = Annotated[dict[str, Level], Meta(description="By name. A shop with one location does not get it.")]


class Stock(Struct):
    on_hand: int
    reserved: int
    locations: _Levels | UnsetType = UNSET


class ListedStock(Stock, kw_only=True):
    sku: str
    version: int


class Location(Struct):
    name: str
    label: str
    closed: bool


class Reservation(Struct):
    """Of the `quantity` that is to ship from there, untracked and awaited units are not `reserved`."""

    line: int
    sku: str
    location: str | None
    quantity: int
    reserved: int


def _shown(holder: KeyHolder, stock: models.Stock, locations: Locations | None = None) -> Stock:
    """A warehouse gets its own location's figures, in place of the sums."""
    if holder.warehouse:
        return Stock(*stock.at(holder.warehouse.number))
    locations = locations or locations_of(stock.tenant)
    return Stock(stock.on_hand, stock.reserved, stock.levels(locations) if locations.several else UNSET)


@dataclass(frozen=True)
class _Path:
    sku: Key


@dataclass(frozen=True)
class Shelves:
    after: Annotated[Key, Meta(description="A SKU.")] | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class AllStock(Endpoint):
    for_warehouses = ("GET",)

    @operation("list_stock", bodies.Page[ListedStock], query=Shelves)
    def get(self, request: Request) -> HttpResponse:
        """List every tracked SKU, in the order of their code points."""
        window, locations = self.query(Shelves), locations_of(self.holder.shop)
        stocks = models.Stock.objects.filter(tenant=self.holder.shop, key__gt=window.after or "").order_by("key")
        found = list(stocks[: window.limit + 1])
        page = [
            ListedStock(*astuple(_shown(self.holder, one, locations)), sku=one.key, version=one.version)
            for one in found[: window.limit]
        ]
        more = len(found) > len(page)
        next = replace_query_param(request.build_absolute_uri(), "after", page[-1].sku) if more else None
        return Response(bodies.Page(page, next))


class OneStock(Endpoint):
    write_scope = Scope.STOCK
    for_warehouses = "GET", "PUT", "PATCH"

    @operation("get_stock", Stock)
    def get(self, request: Request, sku: str) -> HttpResponse:
        """Read a SKU's stock. One that has never been set is untracked, and not found."""
        for stock in models.Stock.objects.filter(tenant=self.holder.shop, key=_tracked(self.holder.shop, sku)):
            return versioned(_shown(self.holder, stock), stock.version)
        raise _untracked()

    @operation("set_stock", Stock, body=_SET)
    def put(self, request: Request, sku: str) -> HttpResponse:
        return self._change(sku, _SET)

    @operation("adjust_stock", Stock, body=_ADJUST)
    def patch(self, request: Request, sku: str) -> HttpResponse:
        return self._change(sku, _SET if "on_hand" in self.fields() else _ADJUST)

    def _change(self, sku: str, body: Reader) -> HttpResponse:
        message, extras = body.read(self.fields())
        if self.holder.warehouse:
            message = warehouses.narrow(self.holder.warehouse, message)
        key = Spellings(self.holder.shop).key(STOCK, _checked(sku))
        return self.send(models.Stock, message, partial(_shown, self.holder), extras["version"], key=key)


class Transfers(Endpoint):
    """The SKU is in the body, since in a path it could itself end in /transfer."""

    write_scope = Scope.STOCK

    @operation("transfer_stock", Stock, body=_TRANSFER, scope=write_scope)
    def post(self, request: Request) -> HttpResponse:
        message, extras = _TRANSFER.read(self.fields())
        key = _tracked(self.holder.shop, extras["sku"])
        return self.send(models.Stock, message, partial(_shown, self.holder), extras["version"], key=key)


class AllLocations(Endpoint):
    @operation("list_locations", bodies.Results[Location])
    def get(self, request: Request) -> HttpResponse:
        """List the locations that the shop has set up, in the order in which they fill orders."""
        stored = models.Location.objects.filter(shop=self.holder.shop)
        return Response(bodies.Results([Location(one.name, one.label, one.closed) for one in stored]))


class Reservations(Endpoint):
    @operation("get_reservations", bodies.Results[Reservation])
    def get(self, request: Request, id: int) -> HttpResponse:
        """List where the units that an order has left to ship are to leave from."""
        if not (found := queries.orders_by_id(self.holder.shop, [id])):
            raise no_such_order()
        order, locations = found[0], locations_of(self.holder.shop)
        rows = [
            Reservation(line.id, line.sku, location.name or None, units, reserved)
            for line in order.lines
            for location, units, reserved in places.shown(order, line, locations)
        ]
        return Response(bodies.Results(rows))


def _untracked() -> NotFound:
    return NotFound("This SKU is untracked.")


def _tracked(shop: str, sku: str) -> str:
    if len(keys := Spellings(shop).tracked_as(_checked(sku))) > 1:
        raise NotFound(f"The shop tracks {' and '.join(keys)}. Spell it as one of them.")
    if not keys:
        raise _untracked()
    return keys[0]


def _checked(sku: str) -> str:
    return str(validation.validated(_Path, {"sku": sku.strip()}).sku)
