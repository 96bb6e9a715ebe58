"""Cancelling an order, and placing it again."""

from actors import Append, Effects, Then
from orders import events, messages
from orders.models.parts import Refund
from orders.models.record import OrderRecord as Order
from orders.models.reordering import Reordering
from orders.refusals import (
    DuplicateReference,
)
from orders.rules import holds, inventory, mails
from orders.rules.inventory import Shelf
from orders.rules.lookup import find
from orders.rules.money import approvals, cash, credits, sales
from orders.text import tidy


def cancel(order: Order, reason: str, shelf: Shelf) -> Effects:
    """What cancelling does, whatever its cause."""
    credits.credit_everything(order)
    effects = [events.Cancelled(reason), *mails.send(order, "cancelled"), *holds.release_all(order)]
    return effects + inventory.release_surplus(order, shelf, everything=True)


def reorder(order: Order, reference: str) -> Effects:
    """Money that staff have not paid back yet moves over, and keeps its way back to the customer."""
    if (reference := tidy(reference)) == tidy(order.key):
        raise DuplicateReference
    for pending in order.refunds:
        if pending.awaits_staff:
            cash.conclude(order, pending, Refund.Status.WITHDRAWN)
    carried = cash.draw(order, order.owed, f"Carried over to order {reference}.", status=Refund.Status.CARRIED.value)
    successor = order.ref(reference, tenant=order.tenant)
    effects: Effects = [events.Reordered(reference, sum(part.amount for part in carried))]
    effects.append(Append(Reordering(tenant=order.tenant, original=order.key, successor=reference)))
    effects.append(Then(sales.repeat(order), to=successor))
    gone_back = sum(one.amount for one in order.refunds if one.counts and one.status != Refund.Status.CARRIED)
    gone_back += approvals.refunded_before(order)
    why = f"Carried over from order {order.key}."
    for part in carried:
        source = find(order.payments, part.payment, "payment")
        name = source.reference or f"{order.key}/{source.id}"
        carry = messages.CarryIn(part.amount, name, source.provider, why, gone_back)
        effects.append(Then(carry, to=successor))
    return effects
