"""Single calls as a real shop makes them: on tracked stock, with the worker running and a mail for each change."""

from collections.abc import Callable
from functools import partial

from benchmarks import shop
from benchmarks.client import side_by_side
from benchmarks.harness import case, require
from benchmarks.sizes import SKUS
from benchmarks.working import lasting_rate, working
from orders.messages import Pay, Ship
from orders.models import SentMail

_WARMING, _ORDERS = 300, 1500


def _orders(count: int) -> list[int]:
    return shop.new_orders(count, prefix="TRACKED", skus=SKUS)


def _paid(count: int) -> list[int]:
    shop.send(ids := _orders(count), Pay(shop.TOTAL))
    return ids


def _command(ids: list[int], name: str, body: Callable[[int], object], status: str) -> float:
    with working() as (server, _):
        send = partial(side_by_side, lambda id: server.call(f"/api/v1/orders/{id}/{name}/", body(id)))
        send(ids[:_WARMING])
        speed = lasting_rate(_ORDERS, lambda: send(ids[_WARMING:]))
    require(shop.count(ids, status), len(ids), f"the number {status}")
    require(SentMail.objects.filter(order__in=ids, kind=status.lower()).count(), len(ids), "the mails sent")
    return speed


@case(("baseline", 2.5, "http_pay"), ("vendure", 16, "pay"))
def real_pay() -> float:
    return _command(_orders(_WARMING + _ORDERS), "pay", lambda id: {"amount": shop.TOTAL}, "PAID")


@case(("vendure", 16, "ship"))
def real_ship() -> float:
    ids = _paid(_WARMING + _ORDERS)
    return _command(ids, "ship", lambda id: {"carrier": "DHL", "tracking_number": f"T{id}"}, "SHIPPED")


def _read(path: str) -> float:
    shop.send(ids := _paid(_ORDERS), Ship("DHL", "T1"))
    with working() as (server, _):
        return server.read(path, ids)


@case(("vendure", 5, "get"))
def real_get() -> float:
    return _read("orders/{}/")


@case(("vendure", 10, "list"))
def real_list() -> float:
    return _read("orders/")
