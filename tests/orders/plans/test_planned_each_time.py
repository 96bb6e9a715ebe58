"""The ORM's queries are planned at each call, so each needs an index that fits, and statistics that know the shop."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.test import Client
from django.utils import timezone

from actors.testing import drain
from orders import channel_registry
from orders import messages as m
from orders.channels import polling
from orders.models import ChannelOrder, Location, Order, Shop
from orders.services.configuration import configure
from tests.actors.cast import sql
from tests.orders.cast import SHOP, Api, line, paid
from tests.orders.channels import scripted
from tests.orders.plans.counting import GROWTH, all_tables, empty_the_queues, ok, scans, to_each

_AUTOVACUUM_IS_DUE = """
    select relname from pg_class, current_setting('autovacuum_analyze_threshold') threshold,
      coalesce((select option_value from pg_options_to_table(reloptions) where option_name = %s),
               current_setting(%s)) share
    where relkind = 'r' and relname ~ '^(actors|orders)_'
      and pg_stat_get_mod_since_analyze(oid) > threshold::int + share::float * reltuples"""


def load(count, channel):
    """Orders from a store, each of a customer and a SKU of its own."""
    targets = [{"tenant": channel.shop_id, "key": uuid4().hex} for _ in range(count)]
    to_each(
        Order,
        lambda key: m.Create(currency="EUR", lines=[line(key)], email=key + "@example.com", customer_id=key),
        targets,
    )
    then = dict.fromkeys(["read_at", "placed_at"], timezone.now() - timedelta(days=2))
    ChannelOrder.objects.bulk_create(
        ChannelOrder(channel=channel, store_id=key, order_id=id, **then)
        for key, id in Order.objects.filter(tenant=channel.shop_id).values_list("key", "id")
    )
    empty_the_queues()
    sql("select pg_stat_force_next_flush()")


def life(api, depot, script):
    """Yields the name of each step once it has been taken."""
    sql("set local enable_seqscan = off")  # Tables this small are rightly read whole.
    sku = uuid4().hex
    ok(api.call("PUT", f"stock/{sku}/", {"on_hand": 1}))
    order = paid(line(sku), email=f"{sku}@example.com", customer_id=sku)
    assert order.open_holds
    yield "paying for what is out of stock"
    for narrowed in f"email={sku}@example.com", f"customer_id={sku}", f"sku={sku}", "hold=stock", "hold=any":
        assert [found["id"] for found in ok(api.get(f"orders/?{narrowed}"))["results"]] == [order.id]
        yield narrowed
    changes = [
        ("PUT", f"stock/{sku}/", {"on_hand": 9}),
        ("POST", "stock-transfers/", {"sku": sku, "source": "home", "to": "depot", "quantity": 9}),
        ("PUT", f"stock/{sku}/", {"on_hand": 1, "location": "depot"}),
        ("PUT", f"stock/{sku}/", {"on_hand": 9, "location": "depot"}),
    ]
    for change in changes:
        ok(api.call(*change))
        drain()
        yield change
    ok(api.command(order, "send_to_warehouse"))
    assert len(ok(depot.get("orders/"))["results"]) == 1
    ok(depot.command(order, "ship"))
    yield "the warehouse"
    assert Client().get(ok(api.get(f"orders/{order.id}/customer_page/"))["url"]).status_code == 200
    yield "the customer's page"
    script.has(sku, sale=scripted.sale(line(sku, 3, 1000, tax=570, external_id="a")))
    polling.poll(script.channel)
    polling.try_again(script.channel)
    ok(api.command(script.read(sku), "ship"))
    drain()
    assert len(script.writes) == 1
    yield "a store's order"


@pytest.mark.slow
def test_no_step_reads_the_other_orders_of_a_shop_that_is_new_beside_a_large_one(transactional_db, monkeypatch):
    monkeypatch.setitem(channel_registry.KINDS, "scripted", "tests.orders.channels.scripted.Scripted")
    large, shop = (Shop.objects.create(slug=slug, name=slug) for slug in ("large", SHOP))
    configure(SHOP, "[locations.home]\n[locations.depot]")
    load(15 * GROWTH, scripted.Script(shop=large.slug).channel)
    sql(f"vacuum analyze {all_tables()}")
    load(GROWTH, (script := scripted.Script()).channel)
    for (table,) in sql(_AUTOVACUUM_IS_DUE, *["autovacuum_analyze_scale_factor"] * 2):
        sql(f"analyze {table}")
    found = scans(life(Api(shop), Api(shop, location=Location.objects.get(name="depot")), script))
    assert not found, "\n".join(map(str, found))
