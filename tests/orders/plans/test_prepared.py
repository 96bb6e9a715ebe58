"""A connection keeps its plans until a table is next analysed, so they must hold however the tables grow meanwhile.

Each test has the plans made in one state of the tables, lets the shop grow, and counts the rows that an order's
life then reads.
"""

import json
from uuid import uuid4

import pytest
from django.db import connection

from actors.testing import drain
from orders import facts
from orders import messages as m
from orders.models import IncomingMessage, Line, Order, Shop, Stock
from orders.providers.standins import StripeStandIn
from orders.services.configuration import configure
from tests.actors.cast import sql
from tests.emptying import empty_tables
from tests.orders.cast import ADDRESS, ORDER_BODY, SHOP, Api, line
from tests.orders.plans.counting import GROWTH, all_tables, empty_the_queues, ok, scans, to_each
from tests.orders.providers.world import post
from tests.orders.test_webhooks import subscribe  # noqa: F401


def grow(count, shops=(SHOP,)):
    """Orders that have been paid by card, shipped by a warehouse and asked back, each of a SKU of its own."""
    targets = [{"tenant": shops[number % len(shops)], "key": uuid4().hex} for number in range(count)]
    steps = [
        (Stock, lambda key: m.SetStock(5)),
        (Order, lambda key: m.Create(currency="EUR", lines=[line(key)], email=f"{key}@example.com")),
        (Order, lambda key: facts.PaymentConfirmed("stripe", [f"pi_{key}"], 1500, "EUR")),
        (Order, lambda key: m.SendToWarehouse()),
        (Order, lambda key: m.Ship("DHL", key)),
    ]
    for model, make in steps:
        to_each(model, make, targets)
    lines = dict(Line.objects.values_list("sku", "id"))
    to_each(Order, lambda key: m.RequestReturn([m.UnitsToReturn(lines[key], 1, "Too small")]), targets)
    heard = {"provider": "stripe", "status": "applied", "report": {}}
    IncomingMessage.objects.bulk_create(
        IncomingMessage(shop_id=one["tenant"], message_id=one["key"], subject=one["key"], alias="ch_1", **heard)
        for one in targets
    )
    empty_the_queues()


def life(api, stripe):
    """Yields the name of each step once it has been taken."""
    sku, reference = uuid4().hex, uuid4().hex
    api.call("PUT", f"stock/{sku}/", {"on_hand": 9})
    yield "counting"
    lines = [ORDER_BODY["lines"][0] | {"sku": sku}]
    new = {"reference": reference, "lines": lines, "email": "ada@example.com", "shipping_address": vars(ADDRESS)}
    order = api.post("orders/", ORDER_BODY | new, idempotency_key=reference).json()
    yield "creating"
    path = f"orders/{order['id']}/"
    assert api.post(f"{path}request_payment/").status_code == 200
    yield "asking for payment"
    stripe.settle(stripe.new_intent(1500, "eur", order["payment_metadata"])["id"])
    # Without the charge's id, as in some of Stripe's events, it is looked for among the earlier messages.
    body = stripe.unsent.pop()[-1].replace(b"latest_charge", b"other")
    assert json.loads(post(f"/webhooks/stripe/{SHOP}/", body, stripe.sign(body)).content)["results"]
    yield "the provider's webhook"
    first = order["lines"][0]["id"]  # Each kind of child counts from the same number.
    commands = [
        ("send_to_warehouse", {}),
        ("recall", {"reason": "Wait"}),
        ("confirm_recall", {}),
        ("ship", {"tracking_number": sku}),
        ("deliver", {}),
        ("request_return", {"lines": [{"id": first, "quantity": 1, "reason": "Too small"}]}),
        ("receive_items", {"return_id": first, "lines": [{"id": first, "quantity": 1}]}),
        ("exchange", {"return_id": first, "items": [lines[0] | {"quantity": 1}], "reference": f"{reference}-2"}),
        ("receive_return", {"restock": True}),
    ]
    for name, body in commands:
        ok(api.post(f"{path}{name}/", body))
        yield name
        drain()
        yield f"the workers after {name}"
    reads = "orders/?limit=3", "orders/?limit=3&status=SHIPPED", "orders/?status=NEW&status=PAID", "events/?limit=3"
    for read in path, f"orders/by-reference/?reference={reference}", f"stock/{sku}/", *reads:
        ok(api.get(read))
        yield read


@pytest.mark.slow
@pytest.mark.parametrize("tables", ["new", "empty", "just loaded", "many shops", "long used"])
def test_no_step_of_an_orders_life_reads_the_other_orders(transactional_db, subscribe, tables):  # noqa: F811
    if tables in ("just loaded", "long used"):
        grow(GROWTH)
    if tables == "many shops":
        grow(GROWTH, [Shop.objects.create(slug=f"shop-{number}").slug for number in range(6)])
    if tables == "long used":
        empty_tables(keep=["orders_shop"])
    if tables in ("new", "empty"):
        sql("truncate orders_order, orders_historicalorder, orders_line, orders_payment, orders_stock cascade")
    if tables != "new":
        sql(f"analyze {all_tables()}")
    configure(SHOP, '[stripe]\nwebhook_secret = "secret"')
    api, receiver = Api(Shop.objects.get(slug=SHOP)), subscribe()
    with StripeStandIn("key", "secret", "") as stripe:
        connection.close()
        scans(life(api, stripe))
        grow(GROWTH)
        scans(life(api, stripe))  # It passes over the queues' dead rows for the last time.
        found = scans(life(api, stripe))
    assert not found, "\n".join(map(str, found))
    assert receiver.types.count("returned") == 3
