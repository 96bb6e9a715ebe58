"""A store's order whose goods are returned or replaced here.

WooCommerce's stand-in sells a mug for EUR 10.00, a pot for 20.00 and the shipping for 4.90. Shopify's adds 19% to each.
"""

import pytest

from orders import messages as m
from orders.channels.base import store_of
from orders.models import Order
from tests.orders.cast import send, units
from tests.orders.channels.world import held_for, refunds

MUG, POT = 0, 1


@pytest.fixture
def prices(world):
    """Of a mug, the pot and the whole order."""
    return (1000, 2000, 5490) if world.channel.kind == "woocommerce" else (1190, 2380, 6533)


def shipped(world, payment="card"):
    id, order = world.placed(payment, MUG=(3, 1000), POT=(1, 2000))
    send(order, m.Ship("DHL", "T1"))
    world.settle()
    return id, send(order)


def replaced(order, at):
    send(order, m.Replace(lines=units(order, 1, at)))
    return Order.objects.get(key=f"{order.key}-R1")


def back(order, at):
    line = order.lines[at].id
    return_id = send(order, m.RequestReturn([m.UnitsToReturn(line, 1, "Too small")])).returns[-1].id
    send(order, m.ReceiveItems(return_id, [m.ArrivedUnits(line, 1)]))
    return return_id


def refunded_there(world, id, **what):
    world.clock.advance(minutes=1)
    world.store.refund(id, **what)
    world.settle()
    world.poll()


def paid_out(order):
    return [(amount, status) for amount, status, _ in refunds(order) if status not in ("carried", "withdrawn")]


def named_there(world, id):
    world.settle()
    skus = {line.external_id: line.sku for line in world.order(id).lines}
    theirs = store_of(world.channel).read(id).refunds
    return [[(skus[part.line], part.quantity) for part in one.parts] for one in theirs]


class TestWhatTheStoreIsSent:
    def test_a_return_with_a_fee_names_its_own_goods_and_so_does_the_next(self, world, prices):
        id, order = shipped(world)
        send(order, m.RefundReturn(back(order, MUG), fee=200))
        send(order, m.RefundReturn(back(order, POT)))
        send(order, m.RefundReturn(back(order, MUG)))

        assert named_there(world, id) == [[("MUG", 1)], [("POT", 1)], [("MUG", 1)]]
        assert world.store.standing(id).refunds == [prices[MUG] - 200, prices[POT], prices[MUG]]

    def test_a_replaced_unit_is_not_named_in_a_later_refund(self, world):
        id, order = shipped(world)
        replaced(order, MUG)
        send(order, m.Refund("Late", amount=1500))
        send(order, m.RefundReturn(back(order, POT)))

        assert named_there(world, id) == [[], [("POT", 1)]]


class TestARefundInTheStore:
    @pytest.mark.parametrize(("sku", "at"), [("MUG", MUG), ("POT", POT)])
    def test_of_the_replaced_unit_holds_the_replacement_and_is_not_paid_again(self, world, prices, sku, at):
        id, order = shipped(world)
        new = replaced(order, at)

        refunded_there(world, id, units={sku: 1})

        assert (paid_out(order), held_for(order), held_for(new)) == ([], [], ["refunded"])
        assert paid_out(send(new, m.Cancel("Refunded instead"))) == [(prices[at], "succeeded")]

    def test_of_everything_is_divided(self, world, prices):
        id, order = shipped(world)
        new = replaced(order, MUG)

        refunded_there(world, id, amount=prices[2])

        assert (paid_out(order), held_for(order)) == ([(prices[2] - prices[MUG], "succeeded")], [])
        assert (paid_out(new), held_for(new)) == ([(prices[MUG], "succeeded")], ["refunded"])

    def test_of_all_mugs_credits_those_that_are_left_here(self, world, prices):
        id, order = shipped(world)
        new = replaced(order, MUG)

        refunded_there(world, id, units={"MUG": 3})

        assert (send(order).lines[MUG].refundable, order.price, order.balance) == (0, prices[2] - 3 * prices[MUG], 0)
        assert (paid_out(order), paid_out(new)) == ([(2 * prices[MUG], "succeeded")], [(prices[MUG], "succeeded")])

    def test_of_another_mug_that_has_come_back_leaves_the_replacement_alone(self, world, prices):
        id, order = shipped(world)
        new = replaced(order, MUG)
        back(order, MUG)

        refunded_there(world, id, units={"MUG": 1})

        assert (paid_out(order), send(order).returns[-1].status) == ([(prices[MUG], "succeeded")], "refunded")
        assert (paid_out(new), held_for(new)) == ([], [])

    @pytest.mark.parametrize("confirmed", [False, True])
    def test_is_the_one_that_staff_were_to_pay_out_for_the_replacement(self, world, prices, confirmed):
        id, order = shipped(world)
        new = send(replaced(order, POT), m.Cancel("None left"))

        world.store.refund(id, amount=prices[POT])
        if confirmed:
            send(new, m.ConfirmRefund(new.refunds[0].id))
        world.settle()

        assert (paid_out(order), paid_out(new)) == ([], [(prices[POT], "succeeded")])

    def test_of_a_cancelled_order_holds_its_reorder(self, world, prices):
        id, order = world.placed(MUG=(3, 1000), POT=(1, 2000))
        world.store.cancel(id)
        world.settle()
        send(order, m.Reorder("again"))

        refunded_there(world, id, amount=prices[2])

        new = Order.objects.get(key="again")
        assert (held_for(order), paid_out(new), held_for(new)) == ([], [(prices[2], "succeeded")], ["refunded"])

    @pytest.mark.parametrize("world", ["shopify"], indirect=True)
    def test_that_fails_gives_the_replacement_its_money_back(self, world):
        id, order = shipped(world)
        new = replaced(order, POT)
        world.store.shop.refund_status = "PENDING"
        refunded_there(world, id, amount=2380)

        world.store.shop.settle_refunds(world.store.order(id), "FAILURE")
        world.settle()

        assert (paid_out(new), send(new).kept, paid_out(order)) == ([(2380, "failed")], 2380, [])


@pytest.mark.parametrize("world", ["shopify"], indirect=True)
def test_a_capture_after_a_replacement_pays_for_that_too(world):
    id, order = shipped(world, "authorised")
    new = replaced(order, POT)

    world.store.pay(id)
    world.settle()

    assert (send(order).balance, paid_out(order), send(new).status, new.paid) == (0, [], "PAID", 2380)
