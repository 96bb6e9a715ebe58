"""A connection keeps its plans until the table is next analysed, which on a new installation is a minute away."""

import re

import pytest

from actors import Command, execute
from actors.storage.pipeline import run
from actors.storage.sql import CONFIGURE
from orders.messages import Create
from orders.models import Order
from tests.actors.cast import sql
from tests.orders.cast import SHOP, line

BY_KEY = "lock_missing", "lock_key", "lock_keys", "load_keys", "load_or_number", "read_key"
BY_ID = "lock_id", "lock_ids", "load_ids", "read_ids"


def plan(name):
    text = getattr(Order.actor_type.sql, name).sql.decode()
    run([CONFIGURE(0)])
    sql(f"prepare {name} as {text}")
    lines = sql(f"explain execute {name}(null{', null' if '$2' in text else ''})")
    sql(f"deallocate {name}")
    return "\n".join(line for (line,) in lines)


@pytest.mark.parametrize("orders", [0, 100])
def test_a_plan_made_for_few_orders_finds_one_by_its_own_index(shop, orders):
    sql("truncate orders_order cascade")  # As on a new installation, without the statistics that other tests leave.
    execute([Command(Order, Create(currency="EUR", lines=[line()]), tenant=SHOP, key=str(n)) for n in range(orders)])
    if orders:
        sql("analyze orders_order")
    for names, index, column in (BY_KEY, "key", "key"), (BY_ID, "pkey", "id"):
        for name in names:
            assert re.search(rf"using orders_order_{index} .*\n *Index Cond: .*\({column} ", plan(name)), name
