"""A connection keeps its plans until the table is next analysed, which on a new installation is a minute away."""

import re

import pytest

from actors.storage.pipeline import run
from actors.storage.sql import CONFIGURE
from orders.models import Order
from tests.actors.cast import sql


@pytest.mark.parametrize("name", ["lock_missing", "lock_key", "lock_keys", "load_keys", "load_or_number"])
def test_a_plan_made_for_no_orders_finds_one_by_its_key(db, name):
    text = getattr(Order.actor_type.sql, name).sql.decode()
    run([CONFIGURE(0)])
    sql(f"prepare {name} as {text}")
    plan = sql(f"explain execute {name}(null{', null' if '$2' in text else ''})")
    assert re.search(r"using orders_order_key .*\n *Index Cond: .*\(key ", "\n".join(line for (line,) in plan))
