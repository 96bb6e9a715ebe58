"""Random requests against two warehouses that answer in any order. `LIVES=20000` runs a fiftieth of that many."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from actors import Refused
from actors.testing import drain
from orders import messages as m
from tests.orders.cast import ADDRESS, line, paid, send
from tests.orders.warehouses.scene import count

LIVES = int(os.environ.get("LIVES", 600)) // 50
PLACES = "home", "depot"
pytestmark = [pytest.mark.slow, pytest.mark.timeout(max(LIVES, 120))]


def from_the_shop(dice, order):
    some, where = dice.choice(order.lines), dice.choice([None, *PLACES])
    return dice.choice(
        [
            *[m.SendToWarehouse(where), m.SendToWarehouse(), m.SendToWarehouse()],
            (m.CancelRemainder if order.shipments else m.Cancel)("Why"),
            m.Recall("Why", cancel=dice.random() < 0.5),
            m.WithdrawRecall(),
            m.EditLines([m.NewQuantity(some.id, dice.randint(0, 4))]),
            m.EditAddress(replace(ADDRESS, line1=f"{order.version} Side St")),
            m.Refund("Why", lines=[m.Units(some.id, some.to_ship or some.quantity + 1)]),
            m.MoveReservation(dice.choice(PLACES)),
            m.Release(order.open_holds[0].id) if order.open_holds else m.Hold("Why"),
        ]
    )


def with_warehouses(order):
    return {one.id: (one.units, order.customer.shipping_address) for one in order.open_handovers}


def answer(dice, order):
    """No answer may be refused."""
    one = dice.choice(order.open_handovers)
    if one.status == "recalled" and dice.random() < 0.7:
        return m.ConfirmRecall(one.location_name)
    part = [m.Packed(id=dice.choice(list(one.units)), quantity=1)]
    return m.Ship(lines=dice.choice([part, part, None]), location=one.location_name)


def test_only_a_warehouse_changes_what_it_has_and_that_stays_paid_for(two):
    happened = Counter()
    for dice in map(Random, range(LIVES)):
        mug, pot = f"MUG{dice.random()}", f"POT{dice.random()}"
        for sku, location in (mug, "home"), (mug, "depot"), (pot, "depot"):
            count(sku, 3, location)
        order = send(paid(line(mug, 4), line(pot, 2, 2000), line("CARD", 1), email=""), m.SendToWarehouse())
        while order.status == "PAID" and order.version < 25:
            had, chance = with_warehouses(order), dice.random()
            if had and chance < 0.35:
                happened[type(message := answer(dice, order))] += 1
                send(order, message)
            else:
                if chance > 0.9:
                    count(dice.choice([mug, pot]), dice.choice([0, 2, 9]), dice.choice(PLACES))
                    drain()
                with suppress(Refused):
                    send(order, from_the_shop(dice, order))
                assert had.items() <= with_warehouses(send(order)).items()
            held = sum((Counter(units) for units, _ in with_warehouses(order).values()), Counter())
            gone = sum((line.shipped + held[line.id]) * line.unit_price for line in order.lines)
            assert order.price >= gone
            happened["waited"] += bool(order.waiting_request)
    assert min(happened[kind] for kind in (m.Ship, m.ConfirmRecall, "waited")) >= LIVES // 2
