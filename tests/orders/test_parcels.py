import pytest

from actors import Invalid
from orders import messages as m
from orders import refusals as r
from orders.services.audit import audit
from tests.orders.cast import events_of, in_state, line, paid, place, send, set_stock, stock, units


@pytest.fixture(autouse=True)
def mugs(shop):
    set_stock("MUG", 10)
    yield
    assert list(audit()) == []


def in_two_parcels(order):
    return send(order, m.Ship("DHL", "T1", units(order, 1)), m.Ship("UPS", "T2"))


def test_an_order_is_shipped_with_its_last_parcel_and_delivered_when_all_have_arrived():
    order = in_two_parcels(paid())
    first, second = order.shipments
    assert (order.status, stock(), second.lines) == ("SHIPPED", (7, 0), units(order, 2))
    assert send(order, m.DeliverParcel(second.id)).status == "SHIPPED"
    assert send(order, m.DeliverParcel(first.id)).status == "DELIVERED"
    assert events_of(order) == ["created", "paid", "parcel_sent", "shipped", "parcel_delivered", "delivered"]


def test_more_than_is_left_cannot_ship_even_when_a_line_is_named_twice():
    order = paid()
    with pytest.raises(r.TooManyUnits, match="Only 3 of Mug can be shipped, not 4"):
        send(order, m.Ship(lines=units(order, 2) * 2))


def test_another_orders_line_is_not_found():
    with pytest.raises(Invalid, match="lines"):
        send(paid(), m.Ship(lines=units(paid(), 1)))


def test_cancelling_the_remainder_refunds_it_and_delivers_an_order_whose_parcel_has_arrived():
    order = paid(shipping=490)
    send(order, m.Ship(lines=units(order, 1)))
    assert send(order, m.DeliverParcel(order.shipments[0].id)).status == "PAID"
    send(order, m.CancelRemainder("Discontinued"))
    assert (order.status, order.refunded, stock()) == ("DELIVERED", 1000, (9, 0))
    assert [(v.history_command, v.status) for v in order.history.all()[:2]] == [
        ("complete", "DELIVERED"),
        ("cancel_remainder", "SHIPPED"),
    ]


def test_lines_that_need_no_shipping_do_not_keep_an_order_open():
    card = line("GIFT", 1, 1000, requires_shipping=False)
    assert send(paid(line(), card), m.Ship()).status == "SHIPPED"
    assert events_of(paid(card)) == ["created", "paid", "shipped", "delivered"]


def test_a_hold_keeps_even_an_order_with_nothing_to_ship():
    order = send(place(line(requires_shipping=False)), m.Hold("Fraud check"), m.Pay(1500))
    assert order.status == "PAID"
    assert send(order, m.Release(order.holds[0].id)).status == "DELIVERED"


def test_any_one_of_several_holds_blocks_shipping():
    order = send(paid(), m.Hold("Fraud check", "finance"), m.Hold("Address"))
    assert [hold.owner for hold in order.open_holds] == ["finance", "ask"]
    with pytest.raises(r.OnHold):
        send(order, m.Release(order.holds[0].id), m.Ship())
    assert send(order, m.Release(order.holds[1].id), m.Ship()).status == "SHIPPED"


def test_a_lost_parcel_is_sent_again_from_stock():
    order = in_state("SHIPPED")
    send(order, m.ResendParcel(order.shipments[0].id, "UPS", "T2"))
    assert ([parcel.status for parcel in order.shipments], stock(), order.refunded) == (["lost", "shipped"], (4, 0), 0)
    assert send(order, m.DeliverParcel(order.shipments[1].id)).status == "DELIVERED"


def test_a_lost_parcel_is_refunded_and_the_rest_of_the_order_is_delivered():
    order = in_two_parcels(paid(shipping=490))
    send(order, m.DeliverParcel(order.shipments[0].id), m.RefundParcel(order.shipments[1].id))
    assert (order.status, order.refunded) == ("DELIVERED", 1000)


def test_an_order_of_which_nothing_arrived_is_refunded_with_its_shipping():
    order = send(paid(shipping=490), m.Ship())
    assert (send(order, m.RefundParcel(order.shipments[0].id)).status, order.refunded) == ("RETURNED", 1990)


def test_a_corrected_tracking_number_keeps_the_old_one_on_record():
    order = send(paid(), m.Ship("DHL", "T1"))
    send(order, m.CorrectTracking(order.shipments[0].id, "T7"))
    assert (order.shipments[0].carrier, order.shipments[0].tracking_number) == ("DHL", "T7")
    assert order.history.first().child_changes[0].old == {"tracking_number": "T1"}


@pytest.mark.parametrize("restock", [False, True])
@pytest.mark.parametrize("refund", [False, True])
def test_restocking_and_refunding_are_separate_choices(restock, refund):
    order = in_state("DELIVERED")
    send(order, m.ReceiveReturn(units(order, 2), restock=restock, refund=refund))
    assert (order.status, stock(), order.refunded) == ("DELIVERED", (7 + 2 * restock, 0), 1000 * refund)
    with pytest.raises(r.TooManyUnits):
        send(order, m.ReceiveReturn(units(order, 2)))
    assert send(order, m.ReceiveReturn()).status == "RETURNED"


def test_a_unit_that_was_refunded_while_out_is_not_refunded_again_when_it_comes_back():
    order = in_state("DELIVERED")
    send(order, m.Refund("Broken", lines=units(order, 1)), m.ReceiveReturn(units(order, 1), refund=True))
    assert order.refunded == 500
    assert send(order, m.ReceiveReturn(units(order, 1), refund=True)).refunded == 1000


def test_refunding_a_returned_unit_leaves_the_unshipped_ones_to_ship():
    order = paid()
    send(order, m.Ship(lines=units(order, 1)), m.ReceiveReturn(), m.Refund("Returned", lines=units(order, 1)))
    assert (order.status, order.units_to_ship, order.refunded) == ("PAID", 2, 500)


@pytest.mark.parametrize("refund", [False, True])
def test_a_refused_parcel_refunds_nothing_that_was_never_paid(refund):
    order = send(place(payment_method="cash_on_delivery", shipping=490), m.Accept(), m.Ship())
    send(order, m.ReceiveReturn(shipment=order.shipments[0].id, restock=True, refund=refund))
    assert (order.status, order.refunds, order.due, stock()) == ("RETURNED", [], 0, (10, 0))
