"""Stock at two locations, the orders that wait for it, and a warehouse's key. Rates include the allocation."""

import io
from collections.abc import Callable, Iterable
from functools import cache

from actors import Command
from actors.workers import outbox
from benchmarks import scaling
from benchmarks.harness import rate, require
from benchmarks.scaling import ORDERS, Api, basket, manager, own_shop, page_rate, place, sized
from orders import files
from orders.jobs import AllocateStock
from orders.messages import Accept, Create, Pay, SendToWarehouse, SetStock
from orders.models import Handover, Hold, Location, Order, Shop, Stock

TWO = "[locations.home]\n[locations.depot]"


def _count(tenant: str, skus: Iterable[str], units: int, location: str = "home") -> None:
    scaling.run(Command(Stock, SetStock(units, location), tenant=tenant, key=sku) for sku in skus)


def _paid(tenant: str, baskets: Iterable[Create]) -> None:
    """Unlike one that is accepted, a paid order is not turned away for lack of stock."""
    totals = Order.objects.filter(id__in=place(tenant, baskets)).order_by("id").values_list("id", "total")
    scaling.run(Command(Order, Pay(total), tenant=tenant, id=id) for id, total in totals)


def _settling(tenant: str, count: int, work: Callable[[], object], *, waiting: int) -> float:
    def settle() -> None:
        outbox.drain_lane(tenant, AllocateStock([]).destination)

    settle()
    speed = rate(count, lambda: (work(), settle()))
    held = Hold.objects.filter(order__tenant=tenant, kind=Hold.Kind.STOCK, released_at=None)
    require(held.count(), waiting, "the number that wait")
    return speed


@sized(100)
def stock_arrives(orders: int) -> float:
    _count(tenant := own_shop(TWO), ["NEW"], 0)
    _paid(tenant, (basket(n, ["NEW"]) for n in range(orders)))
    api, count = Api(tenant), {"on_hand": orders, "location": "depot"}
    return _settling(tenant, orders, lambda: api.call("PUT", "stock/NEW/", count), waiting=0)


@sized(100)
def stock_short_count(orders: int) -> float:
    """Half of the orders lose their units, and with them the other SKU that they had reserved."""
    _count(tenant := own_shop(TWO), ["LOST", "OTHER"], orders)
    _paid(tenant, (basket(n, ["LOST", "OTHER"]) for n in range(orders)))
    api, count = Api(tenant), {"on_hand": orders // 2}
    return _settling(tenant, orders, lambda: api.call("PUT", "stock/LOST/", count), waiting=orders // 2)


@sized(100)
def stock_file(skus: int) -> float:
    """An order waits for each SKU. Half of them also wait for one that does not come."""
    names = [f"PART-{n}" for n in range(skus)]
    _count(tenant := own_shop(TWO), [*names, "LATE"], 0)
    _paid(tenant, (basket(n, [sku, "LATE"][: 1 + n % 2]) for n, sku in enumerate(names)))
    text = "\n".join(["sku,location,on_hand", *(f"{sku},depot,5" for sku in names)])
    results = files.load("stock", io.BytesIO(text.encode()), Shop.objects.get(slug=tenant))
    return _settling(tenant, skus, lambda: list(results), waiting=skus // 2)


@sized(50)
def stock_behind_queue(orders: int) -> float:
    """Orders take a SKU that as many older ones await, which also lack another."""
    _count(tenant := own_shop(TWO), ["CABLE"], orders)
    _count(tenant, ["CONSOLE"], 0)
    _paid(tenant, (basket(n, ["CABLE", "CONSOLE"]) for n in range(orders)))
    ids = place(tenant, (basket(n, ["CABLE"]) for n in range(orders)))
    return _settling(tenant, orders, lambda: scaling.send(tenant, ids, Accept()), waiting=orders)


@sized(100)
def stock_page(orders: int) -> float:
    """In pages a second. Each order has moved the SKU twice, and a tenth of them still hold it."""
    _count(tenant := own_shop(TWO), ["MUG"], orders)
    ids = place(tenant, (basket(n, ["MUG"]) for n in range(orders)))
    scaling.send(tenant, ids, Accept())
    Api(tenant).batch([{"command": "ship", "order": id} for id in ids[orders // 10 :]])
    page = f"/admin/orders/stock/{Stock.objects.get(tenant=tenant, key='MUG').id}/change/"
    return page_rate(manager(tenant), page, "WEB-")


@sized(300)
def stock_list(skus: int) -> float:
    _count(tenant := own_shop(TWO), (f"PART-{n}" for n in range(skus)), 5, "depot")
    api = Api(tenant)
    return rate(skus, lambda: require(len(api.every("stock/")), skus, "the number listed"))


def _accepted(orders: int) -> tuple[str, list[int]]:
    """Each has a line at either location."""
    _count(tenant := own_shop(TWO), ["MUG"], orders)
    _count(tenant, ["POT"], orders, "depot")
    scaling.send(tenant, ids := place(tenant, (basket(n, ["MUG", "POT"]) for n in range(orders))), Accept())
    return tenant, ids


@cache
def _handed_over(orders: int) -> str:
    tenant, ids = _accepted(orders)
    scaling.send(tenant, ids, SendToWarehouse())
    return tenant


def _depot(tenant: str) -> Api:
    return Api(tenant, location=Location.objects.get(shop=tenant, name="depot"))


@sized(50)
def warehouse_round(orders: int) -> float:
    """The shop hands them over, and one warehouse ships its part."""
    tenant, ids = _accepted(orders)
    steps = [(Api(tenant), "send_to_warehouse"), (_depot(tenant), "ship")]
    speed = rate(orders, lambda: [api.batch([{"command": name, "order": id} for id in ids]) for api, name in steps])
    require(Handover.objects.filter(order__in=ids, status="shipped").count(), orders, "the number shipped")
    return speed


@sized(100)
def warehouse_list(orders: int) -> float:
    depot = _depot(_handed_over(orders))
    return rate(orders, lambda: require(len(depot.every("orders/")), orders, "the number listed"))


@sized(100)
def warehouse_feed(orders: int) -> float:
    depot, events = _depot(_handed_over(orders)), list[dict[str, int]]()

    def follow() -> None:
        while page := depot.get(f"events/?after={events[-1]['position'] if events else 0}")["results"]:
            events.extend(page)

    speed = rate(orders, follow)
    require(len(events), orders, "the number of events")
    return speed


@sized(100)
def warehouse_queue(orders: int) -> float:
    """In pages a second."""
    return page_rate(manager(_handed_over(orders)), f"{ORDERS}?queue=with_warehouse&location=depot", "WEB-")
