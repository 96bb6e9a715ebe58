"""A store's order that ships from two locations. Its three mugs are at home, and its pot is at the depot."""

import pytest

from orders import messages as m
from orders.models import Stock
from orders.services.configuration import configure
from tests.orders.cast import SHOP, send, stock, units
from tests.orders.channels.world import held_for, refunds


@pytest.fixture(autouse=True)
def locations(world):
    configure(SHOP, "[locations.home]\n[locations.depot]\n")
    Stock.ref("POT", tenant=SHOP).ask(m.TransferStock("home", "depot", 20))


def handed_over(world, payment="card"):
    id, order = world.placed(payment, MUG=(3, 1000), POT=(1, 2000))
    return id, send(order, m.SendToWarehouse())


def given_up(world, order):
    world.settle()
    send(order, m.ConfirmRecall())
    world.settle()
    return send(order)


@pytest.mark.parametrize("asked", ["cancel", "refund"])
def test_a_waiting_request_pays_nothing_back_for_goods_that_the_store_has_sent(world, asked):
    id, order = handed_over(world)
    send(order, m.Cancel("Not wanted") if asked == "cancel" else m.Refund("Not wanted", lines=units(order, 1)))
    world.store.fulfil(id)

    given_up(world, order)

    assert (order.units_to_ship, refunds(order), world.store.standing(id).paid_back) == (0, [], 0)
    assert (held_for(order), stock("MUG"), stock("POT")) == (["manual"], (17, 0), (19, 0))
    assert send(order, m.Release(order.open_holds[0].id)).status == "SHIPPED"


def test_a_waiting_edit_is_left_to_staff_if_the_store_has_edited_too(world):
    id, order = handed_over(world)
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 2)]))
    world.store.edit(id, "MUG", 4)

    given_up(world, order)

    assert (order.lines[0].quantity, refunds(order), held_for(order)) == (4, [], ["manual", "balance"])


def test_a_cancellation_on_both_sides_is_refunded_once(world):
    id, order = handed_over(world)
    send(order, m.Cancel("Not wanted"))
    world.store.cancel(id)

    given_up(world, order)

    assert (order.status, held_for(order), world.store.standing(id).refunds) == ("CANCELLED", [], [order.total])


def test_a_mug_that_both_sides_refund_while_the_warehouse_has_it_comes_off_once(world):
    id, order = handed_over(world)
    send(order, m.Refund("Not wanted", lines=units(order, 1)))
    world.store.refund(id, units={"MUG": 1})

    given_up(world, order)

    assert (order.lines[0].to_ship, order.balance, len(world.store.standing(id).refunds)) == (2, 0, 1)


@pytest.mark.parametrize("world", ["woocommerce"], indirect=True)
def test_a_mug_that_the_store_takes_off_an_unpaid_order_is_recalled(world):
    id, order = handed_over(world, "cod")
    world.store.refund(id, units={"MUG": 1}, api_refund=False)
    world.settle()
    assert [one.status for one in send(order).handovers] == ["recalled", "recalled"]

    given_up(world, order)

    assert (order.lines[0].to_ship, order.due, held_for(order)) == (2, 2000 + 2000 + 490, [])


@pytest.mark.parametrize("world", ["shopify"], indirect=True)
def test_a_parcel_from_the_store_has_the_units_that_no_warehouse_has(world):
    Stock.ref("MUG", tenant=SHOP).ask(m.TransferStock("home", "depot", 10))
    id, order = world.placed(MUG=(15, 100))
    send(order, m.SendToWarehouse("home"))

    world.store.shop.fulfil(world.store.order(id), {"MUG": 5})
    world.settle()

    assert [one.status for one in send(order).handovers] == ["sent"]
    assert Stock.objects.get(key="MUG").counts == {0: (10, 10), 1: (5, 0)}
