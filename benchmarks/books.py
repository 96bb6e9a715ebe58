"""The journal, month end and bank statements."""

import io
from datetime import timedelta
from functools import cache

from django.utils import timezone

from actors import Command
from benchmarks import scaling, shop
from benchmarks.harness import case, rate, require
from benchmarks.scaling import ORDERS, Api, basket, manager, own_shop, page_rate, place, sized
from orders import files
from orders.messages import Pay, RecordPayment, Refund, RequestPayment
from orders.models import Customer, Entry, Order, Shop, UnmatchedPayment

MONTH_END = f"{ORDERS}month-end/"


def _lately() -> str:
    return f"since={timezone.localdate() - timedelta(days=1)}&until="


@cache
def _trading(orders: int) -> str:
    """One order in ten is unpaid, and one is partly refunded."""
    ids = place(tenant := own_shop(), map(basket, range(orders)))
    totals = Order.objects.filter(id__in=ids[orders // 10 :]).values_list("id", "total")
    scaling.run(Command(Order, Pay(total), tenant=tenant, id=id) for id, total in totals)
    scaling.send(tenant, ids[-orders // 10 :], Refund("Late", 100))
    return tenant


@sized(200)
def month_end_page(orders: int) -> float:
    """In orders a second, as are the next two."""
    return orders * page_rate(manager(_trading(orders)), f"{MONTH_END}?{_lately()}", "Closing balance")


@sized(200)
def month_end_orders(orders: int) -> float:
    return orders * page_rate(manager(_trading(orders)), f"{MONTH_END}EUR/closing_balance/?{_lately()}", "WEB-")


@sized(200)
def month_end_export(orders: int) -> float:
    client, texts = manager(tenant := _trading(orders)), []
    speed = rate(orders, lambda: texts.append(scaling.fetch(client, f"{MONTH_END}export/journal/?{_lately()}")))
    entries = Entry.objects.filter(tenant=tenant, at__gt=timezone.now() - timedelta(days=1))
    require(texts[0].count("\n") - 1, entries.count(), "the number of rows")
    return speed


@case()
def month_end_stored() -> float:
    """In pages a second. Nearly all the stored orders are unpaid, so each has a balance."""
    client = manager(shop.SHOP)
    return rate(1, lambda: require("Closing balance" in scaling.fetch(client, f"{MONTH_END}?{_lately()}"), True, "it"))


def _instalments(count: int) -> int:
    (id,) = place(shop.SHOP, [basket(0, ["A", "B", "C"])])
    scaling.send(shop.SHOP, [id], *(RecordPayment(1, "transfer", f"{id}-{n}") for n in range(count)))
    return id


@sized(20)
def journal_api(entries: int) -> float:
    id, api = _instalments(entries), Api(shop.SHOP)
    return entries * page_rate(api.client, f"/api/v1/orders/{id}/journal/", "payment")


@sized(20)
def journal_page(entries: int) -> float:
    return entries * page_rate(manager(shop.SHOP), f"{ORDERS}{_instalments(entries)}/change/", "Timeline")


def _load(rows: list[str], expected: dict[files.Fate, int]) -> float:
    text = "\n".join(["Booking date,Name,Description,Amount,Currency", *rows])
    summary = files.Summary()
    results = files.load("payments", io.BytesIO(text.encode()), Shop.objects.get(slug=shop.SHOP))
    speed = rate(len(rows), lambda: [summary.add(result) for result in results])
    require({fate: count for fate, count in summary.counts.items() if count}, expected, "the results")
    return speed


def _statement(rows: int) -> list[str]:
    """Every tenth credit names no order."""
    scaling.send(shop.SHOP, ids := place(shop.SHOP, map(basket, range(rows))), RequestPayment())
    orders = Customer.objects.filter(order__in=ids).values_list("order", "order__key", "order__total", "name")
    return [
        f"{timezone.localdate()},{name},{f'Order {key}' if n % 10 else f'Gift x{id}'} thank you,{total / 100:.2f},EUR"
        for n, (id, key, total, name) in enumerate(orders)
    ]


@sized(100)
def statement_import(rows: int) -> float:
    return _load(_statement(rows), {files.Fate.DONE: rows - rows // 10, files.Fate.UNMATCHED: rows // 10})


@sized(10)
def statement_one_order(rows: int) -> float:
    """Instalments, each of which is weighed against what the last has left due."""
    key = Order.objects.get(id=place(shop.SHOP, [basket(0, list("ABCDEFGH"))])[0]).key
    credits = [f"{timezone.localdate()},Silva,Order {key} part {n},0.{n % 90 + 10},EUR" for n in range(rows)]
    return _load(credits, {files.Fate.DONE: rows})


@case()
def statement_suggestions() -> float:
    _load(_statement(10), {files.Fate.DONE: 9, files.Fate.UNMATCHED: 1})
    credit = UnmatchedPayment.objects.filter(shop=shop.SHOP, status="open").latest("id")
    return page_rate(manager(shop.SHOP), f"/admin/orders/unmatchedpayment/{credit.id}/change/", "WEB-")
