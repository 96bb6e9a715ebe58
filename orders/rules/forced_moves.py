"""What `states move` does to an order. Its stock, deadline, parcels and money must fit the state that it lands in."""

from actors import Effects, IllegalTransition, Move, now
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.rules import cancelling, deadlines, guards, holds, inventory, parcels
from orders.rules.inventory import Shelf
from orders.status import AWAITING_PAYMENT, CANCELLED, DELIVERED, NEW, OPEN, RETURNED, SENT, UNPAID

#: PAID, and any state that is added between it and shipping.
_PAID = set(OPEN) - set(UNPAID)


def move(order: Order, msg: Move, shelf: Shelf) -> Effects:
    due, effects = order.due, msg.apply(order)
    if misfit := _misfit(order, msg, due):
        raise IllegalTransition(f"It cannot be {msg.target}, because {misfit}.", state=msg.source)
    if msg.target == CANCELLED:
        effects += cancelling.cancel(order, msg.reason, shelf)
    elif msg.target == NEW:
        effects += inventory.release_surplus(order, shelf, everything=True) + holds.release_all(order, Hold.Kind.STOCK)
    elif msg.target == AWAITING_PAYMENT:
        inventory.reserve(order, shelf)
        effects += holds.release_all(order, Hold.Kind.STOCK)
        effects += deadlines.set_deadline(order, now() + order.shop.payment_window(order.payment_method))
        effects += deadlines.open_checkout(order)
    elif msg.target in OPEN:
        effects += inventory.reserve_or_hold(order, shelf)
    elif msg.target == DELIVERED:
        for shipment in order.open_parcels:
            parcels.arrive(shipment)
    return effects


def _misfit(order: Order, msg: Move, due: int) -> str | None:
    target = msg.target
    misfits = [
        (msg.source == CANCELLED and target in (*OPEN, *SENT, RETURNED), "it has no price any more"),
        (target in (NEW, AWAITING_PAYMENT, CANCELLED) and order.shipments, "some of it has shipped"),
        (target in OPEN and order.shipments and not order.units_to_ship, "all of it has shipped"),
        (target in UNPAID and guards.covered(order), "it has been paid"),
        (target in _PAID and due and (msg.source in UNPAID or not order.paid), "money is still due"),
        (target in (*SENT, RETURNED) and order.units_to_ship, "it has units left to ship"),
        (target == RETURNED and not guards.all_back(order), "not all of it has come back"),
    ]
    return next((why for applies, why in misfits if applies), None)
