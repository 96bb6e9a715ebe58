"""Once units are with a warehouse, nothing takes them away or sends them elsewhere without its answer."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone

from actors import IllegalTransition, Invalid, Move, NotPermitted
from actors.models import FeedEvent, OutboxJob
from actors.testing import drain
from orders import facts
from orders import messages as m
from orders import refusals as r
from orders.models import Order, Stock
from orders.models.location import locations_of
from orders.services.erasure import erase_orders
from tests.orders.admin.staff import hire
from tests.orders.cast import (
    ADDRESS,
    SHOP,
    events_of,
    line,
    paid,
    place,
    refunded_elsewhere,
    send,
    set_stock,
    stock,
    units,
)
from tests.orders.files.desk import exported, load
from tests.orders.files.desk import order as stored
from tests.orders.warehouses.scene import ELSEWHERE, count, handed, send_as, split, states

pytestmark = pytest.mark.usefixtures("shop")


def facts_of(order):
    address = order.customer.shipping_address
    return order.status, order.units_to_ship, order.price, order.refunded, address.city


UNTOUCHED = "PAID", 3, 1500, 0, "Berlin"
#: Each way of asking, and what three paid mugs come to once the warehouse agrees.
REQUESTS = {
    "recall": (lambda o: m.Recall("Why"), UNTOUCHED),
    "recall to cancel": (lambda o: m.Recall("Why", cancel=True), ("CANCELLED", 3, 0, 1500, "Berlin")),
    "cancel": (lambda o: m.Cancel("Why"), ("CANCELLED", 3, 0, 1500, "Berlin")),
    "fewer": (lambda o: m.EditLines([m.NewQuantity(o.lines[0].id, 2)]), ("PAID", 2, 1000, 500, "Berlin")),
    "more": (lambda o: m.EditLines([m.NewQuantity(o.lines[0].id, 4)]), ("PAID", 4, 2000, 0, "Berlin")),
    "another product": (lambda o: m.EditLines(add=[line("TIN", 1, 900)]), ("PAID", 4, 2400, 0, "Berlin")),
    "address": (lambda o: m.EditAddress(ELSEWHERE), ("PAID", 3, 1500, 0, "Bonn")),
    "refund of a unit": (lambda o: m.Refund("Why", lines=units(o, 1)), ("PAID", 2, 1000, 500, "Berlin")),
    "credit of a unit": (lambda o: m.Credit("Why", lines=units(o, 1)), ("PAID", 2, 1000, 500, "Berlin")),
    "refund of all": (lambda o: m.Refund("Why", 1500), ("PAID", 3, 0, 1500, "Berlin")),
    "credit of all": (lambda o: m.Credit("Why", 1500), ("PAID", 3, 0, 1500, "Berlin")),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_changes_nothing_until_it_is_confirmed_and_is_then_carried_out_once(name):
    set_stock("MUG", 10)
    order, (request, outcome) = handed(), REQUESTS[name]
    jobs = OutboxJob.objects.count()
    send(order, request(order))
    assert (facts_of(order), stock(), OutboxJob.objects.count()) == (UNTOUCHED, (10, 3), jobs)
    assert events_of(order)[2:] == ["sent_to_warehouse", "recall_requested"]
    assert facts_of(send(order, m.ConfirmRecall())) == outcome
    with pytest.raises((r.NoRecall, IllegalTransition)):
        send(order, m.ConfirmRecall())
    assert states(order) == ["given_up"]


@pytest.mark.parametrize("name", REQUESTS)
def test_a_parcel_overtakes_any_request(name):
    order = handed()
    send(order, REQUESTS[name][0](order), m.Ship("DHL", "T1"))
    assert facts_of(order) == ("SHIPPED", 0, 1500, 0, "Berlin")
    assert (states(order), order.handovers[0].overtaken, order.open_holds) == (["shipped"], True, [])


def part_of(order):
    return m.Ship(lines=units(order, 1))


@pytest.mark.parametrize("name", REQUESTS)
def test_a_parcel_with_part_of_the_units_leaves_the_rest_recalled(name):
    order = handed()
    send(order, REQUESTS[name][0](order), part_of(order))
    assert (states(order), facts_of(order)) == (["recalled"], ("PAID", 2, 1500, 0, "Berlin"))
    assert events_of(order)[-2:] == ["warehouse_shipped", "recall_requested"]
    assert (facts_of(send(order, m.Ship())), order.open_holds) == (("SHIPPED", 0, 1500, 0, "Berlin"), [])


def test_a_cancellation_refunds_what_a_parcel_has_left_behind():
    set_stock("MUG", 10)
    order = handed()
    send(order, m.Cancel("Why"), part_of(order), m.ConfirmRecall())
    assert (order.status, order.refunded, stock()) == ("SHIPPED", 2 * 500, (9, 0))


def test_what_a_parcel_has_left_behind_does_not_go_to_the_old_address():
    order = handed()
    send(order, m.EditAddress(ELSEWHERE), part_of(order), m.ConfirmRecall())
    assert "the change of address was not carried out" in order.open_holds[0].reason


def test_what_does_not_concern_the_warehouse_happens_at_once():
    order = send(handed(line(), line("EBOOK", 1, 700, requires_shipping=False)), m.Refund("Late", 200))
    send(order, m.EditAddress(email="new@example.com", billing_address=ELSEWHERE))
    send(order, m.Refund("Unwanted", lines=units(order, 1, at=1)), m.EditAddress(ADDRESS))
    assert (order.refunded, order.customer.email, states(order)) == (900, "new@example.com", ["sent"])


def test_the_last_step_of_a_refund_in_steps_waits():
    order = send(handed(), m.Refund("Sorry", 1000), m.Refund("Sorry again", 500))
    assert (order.refunded, states(order)) == (1000, ["recalled"])


def test_a_request_that_could_not_work_is_refused_at_once():
    order = handed()
    with pytest.raises(r.TooManyUnits):
        send(order, m.Refund("Why", lines=units(order, 4)))
    assert states(send(order)) == ["sent"]


def test_one_request_waits_at_a_time_and_a_cancellation_replaces_it():
    order = send(handed(), m.EditAddress(ELSEWHERE))
    for second in m.Refund("Why", lines=units(order, 1)), m.Refund("Why", 100), m.Recall("Why"):
        with pytest.raises(r.RecallPending):
            send(order, second)
    send(order, m.Cancel("First"), m.Cancel("Again"), m.ConfirmRecall())
    assert facts_of(order) == ("CANCELLED", 3, 0, 1500, "Berlin")
    assert (order.refunds[0].reason, events_of(order).count("recall_requested")) == ("First", 1)


def test_a_withdrawn_request_is_forgotten():
    order = send(handed(), m.Cancel("Why"), m.WithdrawRecall())
    assert (states(order), events_of(order)[-1]) == (["sent"], "recall_withdrawn")
    assert facts_of(send(order, m.Recall("Why"), m.ConfirmRecall())) == UNTOUCHED


def test_units_that_came_back_can_be_sent_again_and_never_twice():
    order = send(handed(), m.EditAddress(ELSEWHERE), m.ConfirmRecall(), m.SendToWarehouse())
    with pytest.raises(r.WithWarehouse):
        send(order, m.SendToWarehouse())
    assert states(send(order, m.Ship())) == ["given_up", "shipped"]


def test_the_remainder_of_a_partly_shipped_order_is_recalled():
    order = handed()
    send(order, m.Ship(lines=units(order, 1)), m.Recall("Why", cancel=True))
    assert (order.refunded, send(order, m.ConfirmRecall()).refunded, order.status) == (0, 1000, "SHIPPED")


def test_a_request_that_has_come_to_be_impossible_goes_to_staff_and_the_answer_stands():
    set_stock("MUG", 4)
    order = send(place(), m.Accept(), m.SendToWarehouse())
    send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]))
    paid(line(quantity=1))
    send(order, m.ConfirmRecall())
    assert (states(order), order.units_to_ship) == (["given_up"], 3)
    assert "the change of lines was not carried out. Not enough stock of MUG" in order.open_holds[0].reason


# Whose request it is


def test_the_refund_needs_approval_if_whoever_asked_could_not_have_made_it(shop):
    support, finance = hire("support", shop), hire("finance", shop)
    waits = send(send_as(support, handed(), m.Cancel("Why")), m.ConfirmRecall())
    assert waits.refunds[0].wait.asked_by == str(support.pk)
    assert Order.history.get(id=waits.id, history_command="cancel").history_by == support.username
    leaves = send_as(hire("warehouse", shop), send_as(finance, handed(), m.Refund("Why", 1500)), m.ConfirmRecall())
    assert not leaves.refunds[0].awaits_approval


def test_a_recall_is_no_way_round_the_right_to_cancel(shop):
    clerk = hire("viewer", shop)
    clerk.user_permissions.add(Permission.objects.get(codename="recall_order"))
    with pytest.raises(NotPermitted):
        send_as(clerk, handed(), m.Recall("Why", cancel=True))


# What cannot wait for an answer

HOLDS = {
    "manual": lambda o: send(o, m.Hold("Fraud?")),
    "balance": lambda o: send(o, m.VoidPayment(o.payments[0].id, "Mistake")),
    "dispute": lambda o: send(o, facts.DisputeReported("stripe", ["pi_1"], 1500, "open", "dp_1")),
    "refunded": lambda o: send(o, facts.RefundReported("stripe", ["pi_1"], 1500, "succeeded", "re_1")),
    "erased": lambda o: erase_orders(SHOP, [o.id]),
}


@pytest.mark.parametrize("kind", HOLDS)
def test_a_hold_recalls_the_units_and_a_parcel_that_has_left_is_still_recorded(kind):
    order = send(place(), m.Pay(1500, "stripe", "pi_1"), m.SendToWarehouse())
    HOLDS[kind](order)
    assert ([hold.kind for hold in send(order).open_holds], states(order)) == ([kind], ["recalled"])
    assert (send(order, m.Ship("DHL", "T1")).status, order.handovers[0].overtaken) == ("SHIPPED", True)


def test_releasing_the_hold_ends_its_recall_and_no_other():
    order = send(handed(), m.Hold("Why"))
    assert states(send(order, m.Release(order.holds[0].id))) == ["sent"]
    send(order, m.Hold("Why"), m.Recall("Why"))
    assert states(send(order, m.Release(order.holds[1].id))) == ["recalled"]


def test_a_held_order_does_not_ship_once_the_warehouse_has_given_it_up():
    with pytest.raises(r.OnHold):
        send(handed(), m.Hold("Why"), m.ConfirmRecall(), m.Ship())


def test_goods_that_were_refunded_elsewhere_leave_the_order_only_with_the_answer():
    order = refunded_elsewhere(send(place(), m.Accept(), m.SendToWarehouse()), 500)
    send(order, m.ExplainRefund(order.refunds[0].id, "goods", units(order, 1)))
    assert (order.units_to_ship, send(order, m.ConfirmRecall()).units_to_ship, order.refunded) == (3, 2, 500)


def test_an_operator_cannot_force_the_order_away_from_its_warehouse():
    order = send(place(), m.Accept(), m.SendToWarehouse())
    for target in "CANCELLED", "NEW":
        with pytest.raises(r.WithWarehouse):
            send(order, Move("ACCEPTED", target, "Why"))


def test_erasure_takes_the_address_out_of_a_request_and_lets_a_cancellation_stand():
    moved, cancelled = send(handed(), m.EditAddress(ELSEWHERE)), send(handed(), m.Cancel("Ada rang"))
    earlier = send(handed(), m.EditAddress(ELSEWHERE), m.Ship())
    erase_orders(SHOP, [moved.id, cancelled.id, earlier.id])
    send(moved, m.ConfirmRecall())
    kept = str([list(Order.history.values()), exported(), list(FeedEvent.objects.values())])
    assert ("Side St" in kept, "Ada rang" in kept, moved.customer.shipping_address) == (False, False, None)
    assert send(cancelled, m.ConfirmRecall()).status == "CANCELLED"


def test_a_request_survives_an_export(shop, other_shop):
    order = handed(reference="1")
    send_as(hire("finance", shop), send(order, m.Ship(lines=units(order, 1))), m.Refund("Why", lines=units(order, 1)))
    assert [result.verdict for result in load("orders", exported(), shop="rival")] == ["done"]
    assert exported("rival") == exported()
    copy = send(stored("1", "rival"), m.ConfirmRecall())
    assert (copy.units_to_ship, copy.refunded, copy.refunds[0].awaits_approval) == (1, 500, True)


# Several warehouses


def test_a_cancellation_waits_for_every_warehouse(two):
    order = send(split(), m.Cancel("Why"), m.ConfirmRecall("home"))
    assert (states(order), order.refunded) == (["given_up", "recalled"], 0)
    for early in m.SendToWarehouse(), m.Ship(location="home"):
        with pytest.raises(r.RecallPending):
            send(order, early)
    assert (send(order, m.ConfirmRecall("depot")).status, order.refunded) == ("CANCELLED", 5500)


@pytest.mark.parametrize("step", [1, -1])
def test_if_one_ships_and_the_other_gives_up_only_that_part_is_refunded(two, step):
    order = send(split(), m.Cancel("Why"), *[m.ConfirmRecall("home"), m.Ship(location="depot")][::step])
    assert (order.status, order.refunded, stock("MUG"), stock("POT")) == ("SHIPPED", 1500, (10, 0), (8, 0))


def test_an_edit_asks_only_the_warehouse_that_has_the_line(two):
    order = split()
    send(order, m.Refund("Why", lines=units(order, 1, at=1)), m.Ship(location="home"))
    assert (states(order), send(order, m.ConfirmRecall("depot")).refunded) == (["shipped", "recalled"], 2000)


def test_an_address_that_came_too_late_for_one_parcel_is_left_to_staff(two):
    order = send(split(), m.EditAddress(ELSEWHERE), m.ConfirmRecall("home"), m.Ship(location="depot"))
    assert (order.customer.shipping_address, len(order.open_holds)) == (ADDRESS, 1)


def test_a_parcel_is_recorded_even_if_a_count_has_found_its_units_gone(two):
    order = handed()
    count("MUG", 0, "home")
    drain()
    assert states(send(order)) == ["recalled"]
    assert (send(order, m.Ship()).status, order.open_holds, stock()) == ("SHIPPED", [], (0, 0))


def test_a_reservation_moves_only_with_the_leave_of_its_warehouse(two):
    count("MUG", 5, "depot")
    order = send(handed(), m.MoveReservation("depot"))
    assert (states(order), reserved_mugs()) == (["recalled"], [3, 0])
    send(order, m.ConfirmRecall(), m.SendToWarehouse())
    assert (order.handovers[1].location_name, reserved_mugs()) == ("depot", [0, 3])


def test_units_that_a_count_moves_elsewhere_are_recalled_and_not_sent_twice(two):
    count("MUG", 5, "depot")
    order = handed()
    count("MUG", 0, "home")
    drain()
    assert (states(send(order)), order.open_holds, reserved_mugs()) == (["recalled"], [], [0, 3])
    with pytest.raises(r.WithWarehouse):
        send(order, m.SendToWarehouse())
    assert (send(order, m.Ship()).status, stock()) == ("SHIPPED", (5, 0))


def reserved_mugs():
    return [level.reserved for level in Stock.objects.get(key="MUG").levels(locations_of(SHOP)).values()]


def test_a_line_in_two_warehouses_needs_the_location_of_a_part(two):
    count("MUG", 2, "home")
    count("MUG", 2, "depot")
    order = handed()
    with pytest.raises(Invalid, match="location"):
        send(order, m.Ship(lines=units(order, 1)))
    assert states(send(order, m.Ship(lines=units(order, 1), location="depot"))) == ["sent", "shipped"]


def test_untracked_goods_go_with_the_rest_or_to_the_warehouse_that_is_named(two):
    with_pots = handed(line("POT"), line("CARD"))
    named = send(paid(line("CARD")), m.SendToWarehouse("depot"))
    assert [[one.location_name for one in order.handovers] for order in (with_pots, named)] == [["depot"], ["depot"]]


# What `ship` takes


def test_ship_takes_skus_and_the_time():
    order, left_at = paid(line(quantity=1), line("POT"), line()), timezone.now() - timedelta(hours=3)
    send(order, m.Ship(lines=[m.Packed(sku="mug", quantity=2)], shipped_at=left_at))
    assert ([line.shipped for line in order.lines], order.shipments[0].shipped_at) == ([1, 0, 1], left_at)
    for wrong, refusal in [
        (m.Ship(lines=[m.Packed(sku="MUG", quantity=3)]), r.TooManyUnits),
        (m.Ship(lines=[m.Packed(sku="TIN", quantity=1)]), Invalid),
        (m.Ship(lines=[m.Packed(quantity=1)]), Invalid),
        (m.Ship(lines=[m.Packed(id=order.lines[1].id, sku="MUG", quantity=1)]), Invalid),
        (m.Ship(shipped_at=timezone.now() + timedelta(days=3)), Invalid),
        (m.Ship(shipped_at=timezone.now() - timedelta(days=3)), Invalid),
        (m.Ship(location="nowhere"), Invalid),
        (m.Ship("DHL", "T1", further_boxes=["T1"]), Invalid),
    ]:
        with pytest.raises(refusal):
            send(order, wrong)


def test_one_unit_goes_in_several_boxes_and_arrives_with_the_last():
    order = send(handed(line("SOFA", 1)), m.Ship("DHL", "A", further_boxes=["B"]), m.AddBox(tracking_number="C"))
    assert [(box.carrier, box.tracking_number) for box in order.shipments] == [("DHL", "A"), ("DHL", "B"), ("DHL", "C")]
    assert [send(order, m.DeliverParcel(id)).status for id in order.handovers[0].parcels] == [
        "SHIPPED",
        "SHIPPED",
        "DELIVERED",
    ]
