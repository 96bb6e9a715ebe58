"""What working stores bring beyond a plain order. Each result is worked out from what the customer bought and paid."""

from orders import messages as m
from orders.channels import polling
from tests.orders.channels.shopify.standin import DEPOT, SERVICE, Item
from tests.orders.channels.shopify.test_both_ways import both as both
from tests.orders.channels.shopify.test_writing import mugs
from tests.orders.channels.world import held_for


def reasons(order):
    return " ".join(hold.reason for hold in order.open_holds)


def test_a_hold_on_a_part_holds_the_order_and_its_end_is_found_with_no_webhook(both, merchant):
    placed = merchant.place(mugs(), Item("LAMP", 1, 900, location=DEPOT))
    placed.tasks[1].held = True
    assert "on hold" in reasons(both.ours(placed))
    placed.tasks[1].held = False
    both.clock.advance(hours=2)
    polling.try_again(both.channel)
    assert held_for(both.ours(placed)) == []


def test_units_that_a_fulfilment_service_sends_are_not_sent_from_here_too(both, merchant):
    placed = merchant.place(mugs(), Item("LAMP", 1, 900, location=SERVICE))
    assert "fulfilment service" in reasons(both.ours(placed))
    merchant.fulfil(placed, {"LAMP": 1})
    assert both.do(placed, m.Ship()).status == "SHIPPED"
    assert [placed.shipped(line) for line in placed.lines] == [3, 1]


def test_an_order_that_is_picked_up_needs_no_address_at_all(both, merchant):
    picked_up, sent = (merchant.place(mugs(), picked_up=flag, address=None) for flag in (True, False))
    assert (held_for(both.ours(picked_up)), "no street" in reasons(both.ours(sent))) == ([], True)
