"""Returns and exchanges, hold rules, the customer's page, erasure, bulk actions and the API's filters."""

import re
from datetime import timedelta
from functools import cache, partial
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

from django.db.models import F
from django.utils import timezone

from actors import Command
from benchmarks import scaling, shop
from benchmarks.harness import Case, cases, rate, require
from benchmarks.scaling import ORDERS, Api, basket, manager, own_shop, page_rate, place, sized
from orders import links
from orders import messages as m
from orders.admin.commands import runs
from orders.models import Hold, Order, Return
from orders.services import queries


def _delivered(baskets: list[m.Create]) -> list[Order]:
    totals = Order.objects.filter(id__in=(ids := place(shop.SHOP, baskets))).values_list("id", "total")
    scaling.run(Command(Order, m.Pay(total), tenant=shop.SHOP, id=id) for id, total in totals)
    scaling.send(shop.SHOP, ids, m.Ship(), m.Deliver())
    return queries.orders_by_id(shop.SHOP, ids)


def _long(lines: int) -> list[Order]:
    return _delivered([basket(0, [f"PART-{n}" for n in range(lines)])])


def _take_back(orders: list[Order], count: int, command: str, **body: object) -> float:
    """All lines, from the request to the end."""
    api, returns = Api(shop.SHOP), Return.objects.filter(order__in=orders)
    units = {order.id: [{"id": line.id, "quantity": 1} for line in order.lines] for order in orders}

    def work() -> None:
        asked = {id: [each | {"reason": "Too small"} for each in lines] for id, lines in units.items()}
        api.batch([{"command": "request_return", "order": id, "lines": lines} for id, lines in asked.items()])
        each = list(returns.values("order", return_id=F("id")))
        api.batch([{"command": "approve_return", **one} for one in each])
        api.batch([{"command": "receive_items", "lines": units[one["order"]], **one} for one in each])
        api.batch([{"command": command, **one, **body} for one in each])

    speed = rate(count, work)
    require(returns.filter(status__in=["refunded", "replaced"]).count(), len(orders), "the number of finished returns")
    return speed


@sized(30)
def returns_refunded(orders: int) -> float:
    return _take_back(_delivered([basket(n) for n in range(orders)]), orders, "refund_return", fee=100)


@sized(30)
def returns_exchanged(orders: int) -> float:
    items = [{"sku": "LARGER", "name": "Larger", "quantity": 1, "unit_price": 2000}]
    return _take_back(_delivered([basket(n) for n in range(orders)]), orders, "exchange", items=items)


@sized(50)
def returns_of_lines(lines: int) -> float:
    return _take_back(_long(lines), lines, "replace")


def _half_asked_for(lines: int) -> Order:
    (order,) = _long(lines)
    asked = [m.RequestReturn([m.UnitsToReturn(line.id, 1, "Faulty")]) for line in order.lines[::2]]
    scaling.run(Command(Order, one, tenant=shop.SHOP, id=order.id) for one in asked)
    return order


@sized(20)
def returns_page(lines: int) -> float:
    """In lines a second, of which every other has a return of its own. So is the next."""
    return lines * page_rate(manager(shop.SHOP), f"{ORDERS}{_half_asked_for(lines).id}/change/", "Faulty")


@sized(20)
def customer_page(lines: int) -> float:
    order = _half_asked_for(lines)
    link = urlsplit(links.order_url(order.id, order.token, order.customer.email)).path
    return lines * page_rate(scaling.visitor(), link, order.key)


@sized(5)
def hold_rules(rules: int) -> float:
    """In orders a second, past so many rules of 20 SKUs each. The last one holds them all."""
    written = [f'[[hold_rules]]\nreason = "{n}"\nskus = {[f"AGE-{n}-{k}" for k in range(20)]}' for n in range(rules)]
    tenant, baskets = own_shop("\n".join(written)), [basket(n, ["MUG", f"AGE-{rules - 1}-0"]) for n in range(500)]
    speed = rate(len(baskets), lambda: place(tenant, baskets))
    require(Hold.objects.filter(order__tenant=tenant).count(), len(baskets), "the number held")
    return speed


@sized(10)
def erasure(orders: int) -> float:
    """In one customer's orders a second: finding, exporting and erasing them."""
    api, email = Api(shop.SHOP), f"{uuid4().hex}@example.com"
    _delivered([basket(n, email=email, name="Quentin Leaving") for n in range(orders)])

    def work() -> None:
        api.get(f"customers/traces/?email={email}")
        api.get(f"customers/export/?email={email}")
        require(api.call("POST", "customers/erase/", {"email": email})["orders"], orders, "the number erased")

    return rate(orders, work)


@sized(50)
def bulk_cancel(orders: int) -> float:
    """Chosen by a search, rehearsed, confirmed and sent."""
    client, word = manager(shop.SHOP), uuid4().hex
    ids = place(shop.SHOP, (basket(n, name=word) for n in range(orders)))

    def finish() -> None:
        while runs.work():
            pass

    def work() -> None:
        page = client.post(f"{ORDERS}?q={word}", {"action": "cancel", "select_across": "1"})["location"]
        scaling.fetch(client, page)
        finish()
        seal = re.findall(r'name="seal" value="([^"]*)"', scaling.fetch(client, page))
        client.post(page, {"reason": "Recalled", "seal": seal})
        finish()

    speed = rate(orders, work)
    require(shop.count(ids, "CANCELLED"), orders, "the number cancelled")
    return speed


@cache
def _rare() -> dict[str, object]:
    """For each filter, a value that only one order has."""
    word, since = uuid4().hex, timezone.now()
    placed = since - timedelta(days=900)
    one = basket(0, [word], email=f"{word}@example.com", customer_id=word, created_at=placed)
    shop.send(ids := place(shop.SHOP, [one]), m.Hold("Checking"))
    order = Order.objects.get(id=ids[0])
    by_word = {"q": word, "sku": word, "customer_id": word, "email": one.email, "reference": order.key}
    return by_word | {"hold": "any", "created_before": placed + timedelta(days=1), "changed_since": since}


def _filter(name: str) -> float:
    return page_rate(Api(shop.SHOP).client, f"/api/v1/orders/?{urlencode({name: _rare()[name]})}", '"reference"')


for _name in "q", "sku", "customer_id", "email", "reference", "hold", "created_before", "changed_since":
    cases[f"filter_{_name}"] = Case(f"filter_{_name}", partial(_filter, _name))
