"""Orders that are with a warehouse."""

from actors import Command, execute
from orders import messages as m
from orders.models import Order, Stock
from orders.services.configuration import configure
from tests.orders.cast import SHOP, line, paid, send

ELSEWHERE = m.Address(line1="2 Side St", city="Bonn", postal_code="53111", country="DE")


def open_two_locations():
    """Home has ten mugs, and the depot ten pots."""
    shop = configure(SHOP, '[locations.home]\nlabel = "Home"\n[locations.depot]\nlabel = "Depot"')[0]
    count("MUG", 10, "home")
    count("POT", 10, "depot")
    return shop


def count(sku, on_hand, location):
    Stock.ref(sku, tenant=SHOP).ask(m.SetStock(on_hand, location=location))


def handed(*lines, **fields):
    return send(paid(*lines, **fields), m.SendToWarehouse())


def split(**fields):
    """Three mugs for EUR 15.00 from home, and two pots for EUR 40.00 from the depot."""
    return handed(line(), line("POT", 2, 2000), **fields)


def send_as(user, order, message):
    execute([Command(Order, message, tenant=SHOP, id=order.id, user=user)])[0].check()
    return send(order)


def states(order):
    return [handover.status for handover in order.handovers]
