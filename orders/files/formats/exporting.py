"""Writes orders as CSV that reads back to the same orders."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from functools import lru_cache
from operator import attrgetter

from django.db.models import Max, QuerySet

from orders import money
from orders.files.formats import columns, details, entries
from orders.files.parsing.cells import shield
from orders.files.parsing.numbers import write_rate
from orders.models import Entry, Order, Shop
from orders.services.queries import orders_at, places_of, portions

_AT_ONCE = 200
_line_credits, _line_units = attrgetter(*columns.LINE_CREDITS), attrgetter(*columns.LINE_UNITS)


def export(orders: QuerySet[Order], *, bom: bool = False) -> Iterator[str]:
    """Pieces of CSV text, oldest order first. With `bom`, Excel knows that it is UTF-8."""
    # Two shops may both have an order 1001, which must not read back as one.
    shops = orders.order_by().values_list("tenant", flat=True)
    with_shop = shops.exclude(tenant__in=list(shops[:1])).exists()
    yield "\ufeff" * bom + ",".join([*columns.EXPORTED, *["shop"] * with_shop]) + "\r\n"
    zones = {shop.slug: shop.zone for shop in Shop.objects.all()}
    listed, last = orders.order_by("id").values_list("id", flat=True), 0
    while page := list(listed.filter(id__gt=last)[:_AT_ONCE]):
        for portion in portions(places_of(page)):
            yield _text(orders_at(portion), zones, with_shop)
        last = page[-1]


def _text(orders: list[Order], zones: Mapping[str, tzinfo], with_shop: bool) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    grown = _with_later_sales(orders)
    journals = _journals([order for order in orders if order.id in grown or not _journal_goes_without_saying(order)])
    for order in orders:
        rows = _rows(order, journals[order.id], zones[order.tenant])
        writer.writerows(([*row, shield(order.tenant)] for row in rows) if with_shop else rows)
    return text.getvalue()


def _journal_goes_without_saying(order: Order) -> bool:
    """It has only the sale and the payments, whose times are in other columns."""
    sales = sum([bool(line.amount) for line in order.lines if not line.ordered]) + bool(order.shipping_amount)
    return order.entry_count == sales + len(order.payments)


def _with_later_sales(orders: list[Order]) -> set[int]:
    """A line that an edit has added was sold on another day than the order, which only the journal says."""
    placed = {order.id: order.created_at for order in orders if len(order.lines) > 1}
    sales = Entry.objects.filter(order_id__in=list(placed), kind=Entry.Kind.SALE).values("order_id")
    return {id for id, last in sales.annotate(last=Max("at")).values_list("order_id", "last") if last > placed[id]}


def _journals(orders: list[Order]) -> dict[int, list[Entry]]:
    journals = defaultdict(list)
    # An order may have gained entries since it was read.
    counts = {order.id: order.entry_count for order in orders}
    for entry in Entry.objects.filter(order_id__in=list(counts)).order_by("order_id", "number"):
        if entry.number <= counts[entry.order_id]:
            journals[entry.order_id].append(entry)
    return journals


@lru_cache(4096)
def _major(amount: int, currency: str) -> str:
    return f"{money.to_major(amount, currency):f}"


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _own_cells(order: Order, zone: tzinfo) -> dict[str, str]:
    return {
        "reference": shield(order.key),
        "status": order.status,
        "created_at": order.created_at.astimezone(zone).isoformat(),
        "currency": order.currency,
        **{name: _major(getattr(order, name), order.currency) for name in columns.PRICES + columns.FIGURES},
        "shipping_tax_rate": write_rate(order.shipping_tax_rate),
        "prices_include_tax": _flag(order.prices_include_tax),
        "shipping_credited": _flag(order.shipping_credited),
        "payment_method": shield(order.payment_method),
        "country": shield(order.country),
        **dict(details.write(order.customer)),
        "erased": _flag(order.customer.erased),
        **{column: entries.write(order, column, zone) for column in columns.ENTRIES},
    }


def _rows(order: Order, journal: list[Entry], zone: tzinfo) -> Iterator[list[object]]:
    currency, parcels = order.currency, entries.write_units(order)
    journals = entries.write_journal(order, journal, zone)
    own = _own_cells(order, zone) | {"journal": journals.get(None, "")}
    head, once = ([own.get(column, "") for column in group] for group in (columns.HEAD, columns.ONCE))
    blank = [""] * len(once)
    for line in order.lines:
        yield [
            *head,
            shield(line.sku),
            shield(line.name),
            line.quantity,
            _major(line.unit_price, currency),
            _flag(line.requires_shipping),
            _major(line.tax, currency),
            write_rate(line.tax_rate),
            _major(line.discount, currency),
            shield(line.external_id),
            entries.as_json(line.metadata),
            *[_major(amount, currency) for amount in _line_credits(line)],
            *_line_units(line),
            parcels.get(line.id, ""),
            entries.write_ordered(line, currency),
            journals.get(line.id, ""),
            *once,
        ]
        once = blank
