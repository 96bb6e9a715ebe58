"""A parcel in place of one that a warehouse sent."""

import pytest

from actors import Invalid
from orders import messages as m
from orders.models import Stock
from orders.refusals import OutOfStock
from tests.orders.cast import SHOP, line, send
from tests.orders.warehouses.scene import count, handed, open_two_locations


@pytest.fixture
def order(shop):
    """The depot has sent two of its ten pots, and home has since got five."""
    open_two_locations()
    made = send(handed(line("POT", 2)), m.Ship("DHL", "T1"))
    count("POT", 5, "home")
    return made


def resend(order, **more):
    return send(order, m.ResendParcel(order.shipments[0].id, **more))


def pots():
    stock = Stock.objects.get(tenant=SHOP, key="POT")
    return stock.at(0).on_hand, stock.at(1).on_hand


def test_no_parcel_is_recorded_that_nobody_has_packed(order):
    with pytest.raises(Invalid, match="does not tell the warehouse"):
        resend(order)
    assert pots() == (5, 8)


def test_it_comes_off_that_warehouses_stock_and_is_its_to_track(order):
    resend(order, tracking_number="T2")
    assert (pots(), list(order.handovers[0].parcels)) == ((5, 6), [one.id for one in order.shipments])


def test_it_may_leave_from_another_location_that_has_the_units(order):
    count("POT", 1, "home")
    with pytest.raises(OutOfStock, match="at Home"):
        resend(order, location="home")
    count("POT", 5, "home")
    resend(order, location="home")
    assert (pots(), len(order.handovers[0].parcels)) == ((3, 8), 1)
