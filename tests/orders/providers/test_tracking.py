"""Parcels, from `ship` to DELIVERED or to the staff's queue."""

from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from actors.testing import drain
from orders import messages as m
from orders.models import IncomingMessage, Shipment, Tracker
from orders.services.configuration import configure
from tests.orders.cast import SHOP, events_of, paid, send, units
from tests.orders.providers.world import fates


def shipped(number, carrier="UPS"):
    order = send(paid(), m.Ship(carrier, number))
    drain()
    return order


def event(id, status, number="1Z1", tracker=None, at=None):
    details = [{"status": status, "datetime": at}]
    tracker = tracker or Tracker.objects.get().reference
    result = {"id": tracker, "tracking_code": number, "status": status, "tracking_details": details}
    return {"id": id, "description": "tracker.updated", "status": "pending", "result": result}


@pytest.mark.parametrize("by", ["settle", "poll"])
def test_the_order_is_delivered_when_its_last_parcel_is(world, easypost, by):
    order = paid()
    send(order, m.Ship("UPS", "1Z1", units(order, 1)), m.Ship("Bike courier", "1Z2"))
    drain()
    assert len(easypost.objects["Tracker"]) == 2
    for number, status in ("1Z2", "SHIPPED"), ("1Z1", "DELIVERED"):
        easypost.scan(number, "delivered")
        getattr(world, by)()
        assert send(order).status == status
    assert events_of(order)[-2:] == ["parcel_delivered", "delivered"]
    stored = fates()
    world.poll()
    assert fates() == stored and not Tracker.objects.filter(poll_at__isnull=False).exists()


def test_scans_in_any_order_never_move_a_parcel_back(world, easypost):
    journey = ["in_transit", "out_for_delivery", "delivered"]
    for number, turn in enumerate(permutations(range(3)), 10):
        order = shipped(f"1Z{number}")
        world.intercept(easypost)
        for status in journey:
            easypost.scan(f"1Z{number}", status)
        bodies, furthest = world.intercept(easypost), -1
        for at in turn:
            before = send(order).version
            world.post(easypost, bodies[at])
            assert send(order).version == before + (at > furthest)
            assert order.shipments[0].tracking_status == journey[furthest := max(furthest, at)]


def test_time_decides_only_between_equals_and_one_without_a_zone_is_the_shops(world, easypost):
    order = shipped("1Z1")
    world.post(easypost, event("1", "available_for_pickup", at="2026-03-01T05:00:00Z"))
    world.post(easypost, event("2", "out_for_delivery", at="2026-03-01T14:00:00"))
    world.post(easypost, event("3", "out_for_delivery", at="2026-03-01T16:00:00"))
    world.post(easypost, event("4", "unknown"))
    world.post(easypost, event("5", "delivered", at="2020-01-01T00:00:00Z"))
    assert fates(source="webhook") == ["applied", "ignored", "applied", "ignored", "applied"]
    assert send(order).status == "DELIVERED"


def test_a_delivery_before_the_shipment_is_kept_and_then_applied(world, easypost):
    order = paid()
    for id, number in ("1", "1Z1"), ("2", "1Z2"):
        assert world.post(easypost, event(id, "delivered", number, "trk_1")).status_code == 200
    send(order, m.Ship("UPS", "1z1"))
    drain()
    assert (send(order).status, fates()) == ("DELIVERED", ["applied", "kept"])
    IncomingMessage.objects.update(received_at=timezone.now() - timedelta(days=15))
    world.reconcile()
    assert (fates(), IncomingMessage.objects.get(subject="1Z2").payload) == (["applied", "ignored"], "")


def test_a_recycled_number_does_not_deliver_a_parcel_that_has_its_own_tracker(world, easypost):
    order = shipped("1Z1")
    world.post(easypost, event("1", "delivered", tracker="trk_old"))
    world.reconcile()
    assert send(order).status == "SHIPPED"


def test_orders_that_share_a_parcel_arrive_together(world, easypost):
    orders = shipped("1Z1"), shipped("1Z1")
    easypost.scan("1Z1", "delivered")
    world.settle()
    assert [send(order).status for order in orders] == ["DELIVERED"] * 2


@pytest.mark.parametrize(("status", "end"), [("failure", "DELIVERED"), ("return_to_sender", "SHIPPED")])
def test_trouble_reaches_staff_and_a_delivery_to_the_sender_is_none(world, easypost, status, end):
    order = shipped("1Z1")
    for scan in status, "in_transit":
        easypost.scan("1Z1", scan)
    world.settle()
    assert Shipment.objects.get(status="trouble").order_id == order.id and events_of(order)[-1] == "parcel_troubled"
    easypost.scan("1Z1", "delivered")
    world.settle()
    assert send(order).status == end


@pytest.mark.parametrize("by", ["last webhook", "webhooks backwards", "poll", "first answer"])
@pytest.mark.parametrize(
    ("journey", "parcel", "tracking_status"),
    [
        ("return_to_sender delivered", "trouble", "returning"),
        ("return_to_sender in_transit out_for_delivery", "trouble", "returning"),
        ("return_to_sender available_for_pickup", "trouble", "returning"),
        ("return_to_sender unknown", "trouble", "returning"),
        ("failure return_to_sender failure delivered", "trouble", "returning"),
        ("in_transit:return delivered", "trouble", "returning"),
        ("delivered:return", "trouble", "returning"),
        ("failure in_transit", "trouble", "failed"),
        ("failure out_for_delivery delivered", "delivered", "delivered"),
        ("delivered unknown", "delivered", "delivered"),
    ],
)
def test_scans_that_were_missed_count_as_much_as_the_newest(world, easypost, by, journey, parcel, tracking_status):
    order = None if by == "first answer" else shipped("1Z1")
    for scan in journey.split():
        easypost.scan("1Z1", *scan.split(":"))
    bodies = world.intercept(easypost)
    for body in {"last webhook": bodies[-1:], "webhooks backwards": bodies[::-1]}.get(by, ()):
        world.post(easypost, body)
    if by == "poll":
        world.poll()
    order = send(order or shipped("1Z1"))
    assert (order.shipments[0].status, order.shipments[0].tracking_status) == (parcel, tracking_status)
    assert order.status == ("DELIVERED" if parcel == "delivered" else "SHIPPED")
    assert events_of(order).count("parcel_troubled") == (parcel == "trouble")


def test_a_scan_with_an_unreadable_time_still_counts(world, easypost):
    order = shipped("1Z1")
    world.post(easypost, event("1", "return_to_sender", at="yesterday"))
    assert send(order).shipments[0].status == "trouble"


def test_an_event_from_test_mode_moves_no_parcel_of_a_shop_with_a_production_key(world, easypost):
    order = shipped("1Z1")
    configure(SHOP, '[easypost]\napi_key = "EZAK1"')
    for mode, status in ("test", "SHIPPED"), ("production", "DELIVERED"):
        world.post(easypost, event(mode, "delivered") | {"mode": mode})
        assert send(order).status == status


def test_a_corrected_number_is_followed_and_the_wrong_one_is_not(world, easypost):
    order = shipped("1Z1")
    easypost.scan("1Z1", "failure")
    world.settle()
    send(order, m.CorrectTracking(order.shipments[0].id, "1Z2"))
    for number, status in ("1Z1", "SHIPPED"), ("1Z2", "DELIVERED"):
        easypost.scan(number, "delivered")
        world.settle()
        assert (send(order).status, order.shipments[0].status) == (status, status.lower())


def test_registering_is_retried_after_faults_and_a_refusal_is_shown(world, easypost):
    easypost.faults.next = ["throttle", "fail_after"]
    shipped("1Z1")
    for _ in range(2):
        world.later(minutes=1)
    assert Tracker.objects.count() == len(easypost.objects["Tracker"]) == 1
    assert "cannot be tracked" in IncomingMessage.objects.get(order=shipped("X")).reason
