"""One payment at Stripe, of which an exchange has carried a part to another order."""

import pytest

from orders import messages as m
from orders.models import Order
from tests.orders.cast import line, send, units
from tests.orders.providers.test_reversals import holds
from tests.orders.providers.world import fates, refunds


@pytest.fixture
def split(world):
    """EUR 10.00 stay on the first order, and 5.00 are on the replacement."""
    order, payment = world.paid()
    send(order, m.Ship(), m.Replace(lines=units(order, 1), reference="new"))
    return order, Order.objects.get(key="new"), payment


def kept(*orders):
    return [send(order).kept for order in orders]


def test_a_dispute_holds_and_charges_back_both_and_an_appeal_gives_it_all_back(world, stripe, split):
    order, new, payment = split
    dispute = stripe.dispute(payment, "needs_response")["id"]
    whole = [1000, 500]
    for status, money, held in ("needs_response", whole, True), ("lost", [0, 0], True), ("won", whole, False):
        if status == "won":
            stripe.move_dispute(dispute, "appeal_under_review")
        stripe.move_dispute(dispute, status)
        world.settle()
        assert (kept(order, new), "dispute" in holds(order), "dispute" in holds(new)) == (money, held, held)
        assert sum(money) == stripe.kept(payment) or status == "needs_response"


@pytest.mark.parametrize(("amount", "money"), [(300, [700, 500]), (500, [1000, 0]), (1200, [0, 300])])
def test_a_refund_in_the_dashboard_is_booked_once_where_there_is_money_for_it(world, stripe, split, amount, money):
    order, new, payment = split
    stripe.refund_in_dashboard(payment, amount)
    world.settle()
    world.reconcile()
    assert (kept(order, new), sum(money), fates(status="kept")) == (money, stripe.kept(payment), [])


def test_each_order_refunds_its_own_part_through_stripe(world, stripe, split):
    order, new, payment = split
    send(order, m.ReceiveReturn(units(order, 2), refund=True))
    send(new, m.Cancel("Never mind"))
    world.settle()
    assert (refunds(order), refunds(new)) == ([(500, "carried"), (500, "succeeded")], [(500, "succeeded")])
    assert (kept(order, new), stripe.kept(payment)) == ([500, 0], 500)


def test_the_difference_is_paid_by_the_new_orders_own_link(world, stripe):
    order, _ = world.paid()
    send(order, m.Ship(), m.ReceiveReturn())
    send(order, m.Exchange(lines=units(order, 3), items=[line("POT", 1, 2000)], reference="new"))
    world.settle()
    second = world.pay(new := Order.objects.get(key="new"))
    world.settle()
    assert (send(new).status, new.kept, stripe.kept(second)) == ("PAID", 2000, 500)
