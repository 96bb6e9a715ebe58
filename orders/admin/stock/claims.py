"""The orders that hold a SKU, and those that wait for it."""

from dataclasses import dataclass

from django.db.models import QuerySet

from orders.models import Line, Location, Order, Stock
from orders.models.location import Locations
from orders.rules.stock import places, turns

MOST = 50


@dataclass(frozen=True)
class Claim:
    order: Order
    units: int
    location: Location | None = None


@dataclass(frozen=True)
class Claims:
    """The oldest, and how many lines there are beyond them."""

    shown: list[Claim]
    more: int


def held(stock: Stock, locations: Locations) -> Claims:
    lines, more = _oldest(turns.holding(stock.tenant, stock.key), stock.reserved)
    parts = ((line, at, units) for line in lines for at, units in places.reservation(line).items())
    return Claims([Claim(line.order, units, locations.by_number[at]) for line, at, units in parts], more)


def awaited(stock: Stock) -> Claims:
    lines, more = _oldest(turns.waiting(stock.tenant).filter(sku=stock.key), stock.awaited)
    return Claims([Claim(line.order, line.awaited) for line in lines], more)


def _oldest(lines: QuerySet[Line], units: int) -> tuple[list[Line], int]:
    shown = list(lines.select_related("order")[:MOST]) if units else []
    return shown, lines.count() - MOST if len(shown) == MOST else 0
