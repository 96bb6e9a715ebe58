"""Cancelling an order, and placing it again."""

from actors import Effects, Then
from orders import events
from orders.models.parts import Refund
from orders.models.record import OrderRecord as Order
from orders.rules import holds, inventory, mails
from orders.rules.inventory import Shelf
from orders.rules.money import carrying, cash, credits, sales


def cancel(order: Order, reason: str, shelf: Shelf) -> Effects:
    """What cancelling does, whatever its cause."""
    credits.credit_everything(order)
    effects = [events.Cancelled(reason), *mails.send(order, "cancelled"), *holds.release_all(order)]
    return effects + inventory.release_surplus(order, shelf, everything=True)


def reorder(order: Order, reference: str) -> Effects:
    """Money that staff have not paid back yet moves over, and keeps its way back to the customer."""
    reference = carrying.other_reference(order, reference)
    for pending in order.refunds:
        if pending.awaits_staff:
            cash.conclude(order, pending, Refund.Status.WITHDRAWN)
    reordered = events.Reordered(reference, order.owed)
    placing, money = carrying.place(order, reference, sales.repeat(order), order.owed)
    return [reordered, *placing, *(Then(part, to=order.ref(reference, tenant=order.tenant)) for part in money)]
