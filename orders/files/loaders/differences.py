"""What a file says has happened to an order that the shop has already, and that the shop's copy does not show.

A file that is only behind has no differences: it may be an old one, and orders move on here too.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from orders import money
from orders.models import Line, Order
from orders.rules.importing.past import Import, total_of
from orders.status import CANCELLED, GONE, OPEN, PAID, RETURNED, UNPAID
from orders.text import loosely

_COLUMNS = ("id", "key", "status", "currency", "total", "paid", "refunded", "created_at")


@dataclass
class Stored:
    id: int
    key: str
    status: str
    currency: str
    total: int
    paid: int
    refunded: int
    created_at: datetime
    #: These two are known only while it is open. Units are by SKU.
    units: Counter[str] = field(default_factory=Counter)
    shipped: int = 0


def stored_orders(shop: str, keys: Iterable[str]) -> list[Stored]:
    orders = [Stored(*row) for row in Order.objects.filter(tenant=shop, key__in=list(keys)).values_list(*_COLUMNS)]
    still_open = {order.id: order for order in orders if order.status in OPEN}
    lines = Line.objects.filter(order_id__in=list(still_open)).values_list("order_id", "sku", "quantity", "shipped")
    for id, sku, quantity, shipped in lines.iterator():
        still_open[id].units[loosely(sku)] += quantity
        still_open[id].shipped += shipped
    return orders


def is_same_order(ours: Stored, theirs: Import) -> bool:
    """It may have been edited on either side since."""
    return ours.currency == theirs.currency and (ours.created_at == theirs.created_at or _had_total(ours, theirs))


def _had_total(ours: Stored, theirs: Import) -> bool:
    total = total_of(theirs)
    return ours.total == total or Order.history.filter(id=ours.id, total=total).exists()


def between(ours: Stored, theirs: Import) -> list[str]:
    """Each completes "The file shows ..."."""

    def against(here: int, there: int) -> str:
        return f"{money.show(there, ours.currency)} (here {money.show(here, ours.currency)})"

    found, total, is_open = [], total_of(theirs), ours.status in OPEN
    if theirs.status in (CANCELLED, RETURNED):
        if theirs.status != ours.status:
            found.append(f"it as {theirs.status.lower()}")
    elif theirs.status in GONE:
        if ours.status not in GONE:
            found.append("it as shipped")
    elif is_open and (shipped := sum([line.shipped or 0 for line in theirs.past])) > ours.shipped:
        found.append(f"{shipped} shipped (here {ours.shipped})")
    implied = total if theirs.status in (PAID, *GONE) and ours.status in UNPAID else 0
    if (paid := implied if theirs.paid is None else theirs.paid) > ours.paid:
        found.append(f"payments of {against(ours.paid, paid)}")
    if (theirs.refunded or 0) > ours.refunded:
        found.append(f"refunds of {against(ours.refunded, theirs.refunded or 0)}")
    if not _had_total(ours, theirs):
        found.append(f"a total of {against(ours.total, total)}")
    elif is_open and ours.total == total and _units(theirs) != ours.units:
        found.append("other items")
    return found


def _units(order: Import) -> Counter[str]:
    units: Counter[str] = Counter()
    for line in order.lines:
        units[loosely(line.sku)] += line.quantity
    return units
