"""Writes orders as CSV that reads back to the same orders."""

import csv
import io
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache
from operator import attrgetter

from django.db.models import QuerySet

from orders import money
from orders.files import columns, entries
from orders.files.cells import shield
from orders.models import Order, Shop
from orders.queries import orders_at

_AT_ONCE = 200
_line_money, _line_units = attrgetter(*columns.LINE_MONEY), attrgetter(*columns.LINE_UNITS)
_order_money, _address = attrgetter(*columns.ORDER_MONEY), attrgetter(*columns.ADDRESS)


def export(orders: QuerySet[Order], *, bom: bool = False) -> Iterator[str]:
    """Pieces of CSV text, oldest order first. With `bom`, Excel knows that it is UTF-8."""
    yield "\ufeff" * bom + ",".join(columns.EXPORTED) + "\r\n"
    zones = {shop.slug: shop.zone for shop in Shop.objects.all()}
    listed, last = orders.order_by("id").values_list("tenant", "id"), 0
    while page := list(listed.filter(id__gt=last)[:_AT_ONCE]):
        text = io.StringIO()
        writer = csv.writer(text)
        for order in orders_at(page):
            writer.writerows(_rows(order, zones[order.tenant]))
        yield text.getvalue()
        last = page[-1][1]


@lru_cache(4096)
def _major(amount: int, currency: str) -> str:
    return f"{money.to_major(amount, currency):f}"


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _rows(order: Order, zone: tzinfo) -> Iterator[list[object]]:
    customer, currency = order.customer, order.currency
    created_at = order.created_at.astimezone(zone).isoformat()
    head = [shield(order.key), order.status, created_at, shield(customer.email), shield(customer.name), currency]
    address = customer.shipping_address
    once = [
        *(_major(amount, currency) for amount in _order_money(order)),
        _flag(order.shipping_credited),
        order.payment_method,
        *(map(shield, _address(address)) if address else [""] * len(columns.ADDRESS)),
        _flag(customer.erased),
        *(entries.write(order, column, zone) for column in columns.ENTRIES),
    ]
    parcels, blank = entries.write_units(order), [""] * len(once)
    for line in order.lines:
        yield [
            *head,
            shield(line.sku),
            shield(line.name),
            line.quantity,
            _major(line.unit_price, currency),
            _flag(line.requires_shipping),
            *[_major(amount, currency) for amount in _line_money(line)],
            *_line_units(line),
            parcels.get(line.id, ""),
            *once,
        ]
        once = blank
