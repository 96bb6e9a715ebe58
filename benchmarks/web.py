"""One endpoint at a time, served by `up --only web`, with nothing else going on."""

from uuid import uuid4

import msgspec

from benchmarks import shop, wrk
from benchmarks.harness import case, require
from benchmarks.server import serving
from orders.models import Order


@case(("baseline", 4))
def http_pay() -> float:
    with serving("--only=web") as server:
        for seconds in wrk.RUNS:
            ids = shop.new_orders(2000 * seconds)
            answered, speed = server.repeat(seconds, "POST", "orders/{}/pay/", ids, f'{{"amount": {shop.TOTAL}}}')
    require(shop.count(ids, "PAID") >= answered, True, "that every answer stands for a paid order")
    return speed


@case(("baseline", 4))
def http_create() -> float:
    lines = [{"sku": f"SKU-{k}", "name": "Item", "quantity": 1, "unit_price": 500} for k in range(3)]
    order = {
        "currency": "EUR",
        "lines": lines,
        "email": "a@example.com",
        "name": "A B",
        "shipping_address": shop.ADDRESS,
    }
    with serving("--only=web") as server:
        for seconds in wrk.RUNS:
            before, body = Order.objects.count(), msgspec.json.encode(order | {"reference": f"{uuid4().hex[:8]}-{{}}"})
            answered, speed = server.repeat(seconds, "POST", "orders/", list(range(100_000)), body.decode())
    require(Order.objects.count() - before >= answered, True, "that every answer stands for a new order")
    return speed


def _read(path: str, ids: list[int]) -> float:
    with serving("--only=web") as server:
        return server.read(path, ids)


@case(("baseline", 5))
def http_get() -> float:
    return _read("orders/{}/", shop.new_orders(5000))


@case(("baseline", 5))
def http_list() -> float:
    return _read("orders/", shop.new_orders(50))


@case()
def http_feed_1000_events() -> float:
    return _read("events/?limit=1000&after={}", list(range(len(shop.new_orders(2000)) - 1000)))
