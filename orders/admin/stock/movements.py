"""A SKU's movements are the differences between the versions in its history, so they cost no row of their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Any

from orders.admin.orders.timeline import title_of
from orders.models import Location, Order, Stock
from orders.models.location import Locations
from orders.models.stock import Count, counts_of

PAGE = 50
_OWN = {"set_stock": "Counted", "adjust_stock": "Adjusted", "transfer_stock": "Transferred"}


@dataclass(frozen=True)
class Movement:
    at: datetime
    cause: str
    by: str
    #: The reference and id of the order that caused it.
    order: tuple[str, int] | None
    location: Location
    change: Count
    #: At that location.
    after: Count


def page(stock: Stock, locations: Locations, before: int | None) -> tuple[list[Movement], int | None]:
    """Newest first, with the version at which the next page starts."""
    newest = stock.version if before is None else min(before, stock.version)
    versions = list(Stock.history.filter(id=stock.id, version__lte=newest)[: PAGE + 1])
    keys = {key for version in versions if (key := _order_key(version))}
    orders = dict(Order.objects.filter(tenant=stock.tenant, key__in=keys).values_list("key", "id"))
    pairs = list(zip_longest(versions, versions[1:]))[:PAGE]
    found = [movement for version, earlier in pairs for movement in _between(earlier, version, locations, orders)]
    return found, versions[PAGE].version if len(versions) > PAGE and versions[PAGE].version else None


def _between(earlier: Any, version: Any, locations: Locations, orders: dict[str, int]) -> Iterator[Movement]:
    was, now = counts_of(earlier) if earlier else {}, counts_of(version)
    cause = _OWN.get(version.history_command) or title_of(version.history_command)
    order = (key, orders[key]) if (key := _order_key(version)) in orders else None
    for location in locations.all:
        old, new = (counts.get(location.number, Count()) for counts in (was, now))
        if old != new:
            change = Count(new.on_hand - old.on_hand, new.reserved - old.reserved)
            yield Movement(version.history_date, cause, version.history_by, order, location, change, new)


def _order_key(version: Any) -> str:
    """A change that an order made has that order's address as its reason."""
    reason: str = version.history_change_reason or ""
    key = reason.removeprefix(f"{Order.actor_type.name}({version.tenant}/")
    return "" if key == reason else key.removesuffix(")")
