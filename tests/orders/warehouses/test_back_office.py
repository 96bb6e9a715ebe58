"""What staff see of warehouses and locations."""

from orders import messages as m
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import line, paid, place, send, units
from tests.orders.warehouses.scene import ELSEWHERE, handed, split, states


def printed(staff, action, *orders, query=""):
    return text(staff.post(f"{ORDERS}{query}", {"action": action, "_selected_action": [order.id for order in orders]}))


def test_a_cancellation_is_announced_and_told_as_the_request_that_it_is(shop):
    support, packer, order = Staff("support", shop, name="sam"), Staff("warehouse", shop), paid()
    assert "Done: handed 3 units to the warehouse." in text(packer.do(order, "send_to_warehouse"))
    assert support.preview(order, "cancel") == (
        "This asks the warehouse to give 3 units back and leaves the cancellation to wait for the answer, "
        "with no money moved."
    )
    page = text(support.do(order, "cancel", reason="Ordered twice"))
    assert "The cancellation waits for the answer." in page and "Warehouse asked first" in page
    assert (support.listed(queue="recalled"), support.listed(queue="to_ship")) == ([order.key], [])
    assert "Recalls without an answer 1" in text(support.get("/admin/"))
    assert "asks for approval to refund EUR 15.00" in packer.preview(order, "confirm_recall")
    assert packer.do(order, "confirm_recall").redirect_chain and order.status == "CANCELLED"


def test_a_form_that_announced_a_refund_does_not_become_a_request_unannounced(shop):
    manager, order = Staff("manager", shop), paid()
    form = manager.form(order, "cancel") | {"reason": "Why"}
    form["version"] = send(order, m.SendToWarehouse()).version
    assert 'id="unconfirmed"' in manager.post(f"{ORDERS}{order.id}/do/cancel/", form).text


def test_an_order_that_shipped_despite_a_recall_is_queued_until_it_arrives(shop):
    viewer, order = Staff("viewer", shop), send(handed(), m.Cancel("Why"), m.Ship())
    assert viewer.listed(queue="overtaken") == [order.key]
    assert "which shipped first" in text(viewer.order(order))
    send(order, m.Deliver())
    assert viewer.listed(queue="overtaken") == []


def test_staff_are_told_that_units_wait_to_be_sent_again_after_an_edit(two):
    packer, order, warning = Staff("warehouse", two), split(), "will not ship them until they are sent to it again"
    send(order, m.EditAddress(ELSEWHERE), m.ConfirmRecall("home"))
    assert warning not in text(packer.order(order))
    send(order, m.ConfirmRecall("depot"), m.SendToWarehouse("home"))
    assert (warning in text(packer.order(order)), packer.listed(queue="to_ship")) == (True, [order.key])
    assert warning not in text(packer.order(send(order, m.SendToWarehouse())))
    assert warning not in text(packer.order(send(order, m.Cancel("Why"), m.ConfirmRecall())))


def bulk(staff, action, *orders, query="", **typed):
    asked = {"action": action, "_selected_action": [order.id for order in orders]}
    forecast = staff.post(f"{ORDERS}{query}", asked, follow=True)
    staff.confirm(forecast.redirect_chain[-1][0], values(forecast) | typed)
    return text(forecast)


def test_a_bulk_cancellation_refunds_only_what_no_warehouse_has(shop):
    ours, theirs = paid(), handed()
    forecast = bulk(Staff("manager", shop), "cancel", ours, theirs, reason="Why")
    assert "refunds EUR 15.00" in forecast and "leaves 1 request to wait for a warehouse's answer" in forecast
    assert (send(ours).refunded, send(theirs).refunded, states(theirs)) == (1500, 0, ["recalled"])


def test_a_bulk_command_from_one_locations_list_is_for_that_location(two):
    order = paid(line(), line("POT"))
    bulk(Staff("warehouse", two), "ship", order, query="?location=depot")
    assert [line.shipped for line in send(order).lines] == [0, 3]


def test_orders_are_handed_over_and_given_up_in_bulk(two):
    packer, order = Staff("warehouse", two), paid(line(), line("POT"))
    bulk(packer, "send_to_warehouse", order, query="?location=depot")
    assert [one.location_name for one in send(order).handovers] == ["depot"]
    bulk(packer, "send_to_warehouse", order)
    bulk(packer, "confirm_recall", send(order, m.Recall("Why")), query="?location=home")
    assert states(send(order)) == ["recalled", "given_up"]


def test_choosing_a_location_in_the_form_ships_the_units_that_are_there(two):
    packer, order = Staff("warehouse", two), split()
    packer.do(order, "ship", location="depot")
    assert [line.shipped for line in order.lines] == [0, 2]
    packer.do(order, "ship", location="home", **{f"lines.{order.lines[0].id}": 1})
    assert [line.shipped for line in order.lines] == [1, 2]


def test_each_location_has_its_own_queues(two):
    viewer, mugs, both = Staff("viewer", two), paid(line(quantity=1), reference="1"), paid(line(), line("POT"))
    assert viewer.listed(queue="to_ship", location="home", first="oldest") == [mugs.key, both.key]
    assert "To ship from Depot 1" in text(viewer.get("/admin/"))
    send(both, m.SendToWarehouse("depot"))
    assert {
        (queue, location): viewer.listed(queue=queue, location=location, first="oldest")
        for queue in ("to_ship", "with_warehouse")
        for location in ("home", "depot")
    } == {
        ("to_ship", "home"): [mugs.key, both.key],
        ("to_ship", "depot"): [],
        ("with_warehouse", "home"): [],
        ("with_warehouse", "depot"): [both.key],
    }
    assert viewer.listed(location="depot") == [both.key]


def test_the_slip_of_a_second_parcel_does_not_collect_again(shop):
    packer, order = Staff("warehouse", shop), send(place(payment_method="cash_on_delivery"), m.Accept())
    assert "Collect on delivery: EUR 15.00" in printed(packer, "packing_slips", order)
    slip = printed(packer, "packing_slips", send(order, m.Ship(lines=units(order, 1))))
    assert ("Collect on delivery" in slip, "collected with an earlier parcel" in slip) == (False, True)


def test_each_location_has_its_own_pick_list_and_slips(two):
    packer = Staff("warehouse", two)
    order = send(place(line(), line("POT", 2), payment_method="cash_on_delivery"), m.Accept())
    home, depot = printed(packer, "pick_list", order).split("Pick list for ")[1:]
    assert ("3MUG" in home, "POT" in home, "2POT" in depot, "MUG" in depot) == (True, False, True, False)
    slips = printed(packer, "packing_slips", order)
    assert (slips.count("comes in another parcel"), slips.count("Collect on delivery")) == (2, 1)
    for action in "pick_list", "packing_slips":
        assert "MUG" not in printed(packer, action, order, query="?location=depot")


def test_nothing_that_is_recalled_is_picked(two):
    packer, order = Staff("warehouse", two), send(split(), m.Hold("Why"), m.ConfirmRecall("home"))
    assert "POT" not in (listed := printed(packer, "pick_list", order)) and "MUG" not in listed
    assert printed(packer, "packing_slips", order).count("Do not ship") == 2


def test_a_shop_with_one_location_sees_nothing_of_them(shop):
    manager, order = Staff("manager", shop), paid()
    pages = [text(manager.get(url)) for url in (ORDERS, f"{ORDERS}{order.id}/do/ship/", f"{ORDERS}{order.id}/slip/")]
    assert "Location" not in "".join([*pages, printed(manager, "pick_list", order)])
    assert "warehouse" not in text(manager.get("/admin/")).lower()


def test_shipping_is_not_suggested_while_a_warehouse_has_the_order(shop):
    manager = Staff("manager", shop)
    recalled = manager.order(send(handed(), m.Cancel("Ordered twice")))
    assert (manager.order(paid()).context["usual"], recalled.context["usual"]) == ("ship", None)
    assert "Asked back because: Ordered twice" in text(recalled)
