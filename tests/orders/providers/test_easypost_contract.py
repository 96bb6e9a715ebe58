"""What Orderkeep expects of EasyPost. It runs against test mode if EASYPOST_TEST_KEY is set, and else the stand-in.

Test mode knows only its seven test codes, and cannot reach this machine with a webhook. So these go by calls and polls.
"""

import pytest
from easypost.easypost_client import EasyPostClient

from actors.testing import drain
from orders import messages as m
from orders.models import IncomingMessage, Tracker
from orders.providers import upkeep
from orders.providers.base import ProviderRefused, ProviderUnavailable, tracking_at
from orders.providers.standins import EasyPostStandIn
from orders.providers.watching import Round
from tests.orders.cast import paid, send
from tests.orders.providers.contracts import account_in_test_mode

IN_TRANSIT, RETURNED = "EZ2000000002", "EZ5000000005"


def connected():
    return account_in_test_mode("easypost", EasyPostStandIn, "EZTK")


@pytest.fixture
def account(shop):
    with connected() as account:
        yield account


def shipped(number, carrier="USPS"):
    order = send(paid(), m.Ship(carrier, number))
    drain()
    assert upkeep.poll(Round(everything=True)).failures == []
    return send(order)


@pytest.mark.parametrize(
    ("code", "tracking_status", "parcel", "status"),
    [
        ("EZ1000000001", "announced", "shipped", "SHIPPED"),
        (IN_TRANSIT, "in_transit", "shipped", "SHIPPED"),
        ("EZ3000000003", "out_for_delivery", "shipped", "SHIPPED"),
        ("EZ4000000004", "delivered", "delivered", "DELIVERED"),
        (RETURNED, "returning", "trouble", "SHIPPED"),
        ("EZ6000000006", "failed", "trouble", "SHIPPED"),
        ("EZ7000000007", "", "shipped", "SHIPPED"),
    ],
)
def test_each_test_code_takes_its_order_where_it_should(account, code, tracking_status, parcel, status):
    order = shipped(code)
    (shipment,) = order.shipments
    assert (shipment.tracking_status, shipment.status, order.status) == (tracking_status, parcel, status)


def test_a_poll_gives_what_registering_gave_and_registering_can_be_repeated(account):
    first, again = (tracking_at(account).track(IN_TRANSIT, "USPS") for _ in range(2))
    assert first.tracker.startswith("trk_") and first.at.tzinfo
    assert (tracking_at(account).check_tracker(first.tracker), again.status) == (first, "in_transit")


def test_a_return_is_among_the_scans_and_not_only_the_status(account):
    options = {"api_base": f"{account.api_base}/v2"} if account.api_base else {}
    tracker = EasyPostClient(account.api_key, **options).tracker.create(tracking_code=RETURNED, carrier="USPS")
    assert "return_to_sender" in [scan.status for scan in tracker.tracking_details]


@pytest.mark.parametrize("carrier", ["", "Bike courier"])
def test_without_a_known_carrier_it_goes_by_the_number(account, carrier):
    assert shipped(IN_TRANSIT, carrier).shipments[0].tracking_status == "in_transit"


def test_a_number_that_is_none_is_refused_and_staff_see_why(account):
    order = shipped("X")
    assert "cannot be tracked" in IncomingMessage.objects.get(order=order).reason and not Tracker.objects.exists()


def test_an_unknown_tracker_is_refused_and_a_wrong_key_is_worth_another_try(account):
    with pytest.raises(ProviderRefused):
        tracking_at(account).check_tracker("trk_" + "0" * 32)
    account.api_key = "EZTK_wrong"
    with pytest.raises(ProviderUnavailable):
        tracking_at(account).track(IN_TRANSIT, "USPS")


def test_a_production_key_is_refused(monkeypatch):
    monkeypatch.setenv("EASYPOST_TEST_KEY", "EZAK1")
    with pytest.raises(ValueError, match="must start with EZTK"):
        connected().__enter__()
