"""Order files, in rows per second. An order has three rows."""

import csv
import io
from functools import cache
from uuid import uuid4

from benchmarks import shop
from benchmarks.harness import case, rate, require
from orders import files
from orders.models import Order, Shop

ORDERS = 5000
LINES = 3


def _file(prefix: str) -> io.BytesIO:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["reference", "status", "created_at", "email", "currency", "sku", "item", "quantity", "unit_price"])
    for n in range(ORDERS):
        head = [f"{prefix}-{n}", "DELIVERED", f"2024-01-31 12:{n // 100:02}:{n % 60:02}", f"c{n}@example.com", "EUR"]
        writer.writerows([*head, f"SKU-{(n + k) % 1000}", "Item", k + 1, f"{n % 900}.95"] for k in range(LINES))
    return io.BytesIO(text.getvalue().encode())


def _load(prefix: str, expected: files.Fate) -> float:
    source, summary = _file(prefix), files.Summary()
    results = files.load("orders", source, Shop.objects.get(slug=shop.SHOP))
    speed = rate(ORDERS * LINES, lambda: [summary.add(result) for result in results])
    require(summary.counts[expected], ORDERS, f"the number {expected}")
    return speed


@cache
def _imported() -> str:
    _load(prefix := uuid4().hex, files.Fate.DONE)
    return prefix


@case()
def import_rows() -> float:
    return _load(uuid4().hex, files.Fate.DONE)


@case()
def import_rows_again() -> float:
    return _load(_imported(), files.Fate.UNCHANGED)


@case()
def export_rows() -> float:
    pieces: list[str] = []
    orders = Order.objects.filter(tenant=shop.SHOP, key__startswith=_imported())
    speed = rate(ORDERS * LINES, lambda: pieces.extend(files.export(orders)))
    require("".join(pieces).count("\n") - 1, ORDERS * LINES, "the number of rows")
    return speed
