"""A recall against the parcel, each caller on its own connection."""

from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from actors import Refused
from actors.testing import race
from orders import messages as m
from tests.orders.cast import line, send, set_stock, stock
from tests.orders.test_races import directly
from tests.orders.warehouses.scene import handed

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


def tries(order, *messages):
    for message in messages:
        with suppress(Refused):
            directly(order, message)


def test_in_100_races_each_order_is_shipped_or_refunded_and_never_both(shop):
    set_stock("MUG", 100)
    orders, ship, confirm = [handed(line(quantity=1)) for _ in range(100)], m.Ship("DHL"), m.ConfirmRecall()
    for at in range(0, 100, 5):
        callers = []
        for order, request in zip(orders[at:], [m.Recall("Why", cancel=True), m.Cancel("Why")] * 2, strict=False):
            # The request is in, and the warehouse's two answers race. The last order's request races too.
            tries(order, request)
            callers += [partial(tries, order, answer) for answer in [ship, confirm][:: 1 if order.id % 2 else -1]]
        last = orders[at + 4]
        callers += [partial(tries, last, m.Recall("Why", cancel=True), confirm), partial(tries, last, ship)]
        assert race(*callers) == [None] * 10
    ends = Counter((send(o).status, len(o.shipments), [refund.amount for refund in o.refunds] == [500]) for o in orders)
    assert ends.keys() == {("SHIPPED", 1, False), ("CANCELLED", 0, True)}
    assert sum(order.refunded for order in orders) == 500 * ends["CANCELLED", 0, True]
    assert stock() == (ends["CANCELLED", 0, True], 0)
