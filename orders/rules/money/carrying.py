"""Places an order with money that this one owes. The money keeps its way back to the customer."""

from actors import Append, Effects, Then
from orders import messages
from orders.models.parts import Refund
from orders.models.record import OrderRecord as Order
from orders.models.reordering import Reordering
from orders.refusals import DuplicateReference
from orders.rules.lookup import find
from orders.rules.money import approvals, cash
from orders.text import tidy


def other_reference(order: Order, reference: str) -> str:
    if (reference := tidy(reference)) == tidy(order.key):
        raise DuplicateReference
    return reference


def place(order: Order, reference: str, create: messages.Create, amount: int) -> tuple[Effects, list[messages.CarryIn]]:
    """Gives the effects that place it, and the money that the caller must then hand to it."""
    carried = cash.draw(order, amount, f"Carried over to order {reference}.", status=Refund.Status.CARRIED.value)
    link = Append(Reordering(tenant=order.tenant, original=order.key, successor=reference))
    why, gone_back = f"Carried over from order {order.key}.", approvals.gone_back(order)
    money = []
    for part in carried:
        source = find(order.payments, part.payment, "payment")
        name = source.reference or f"{order.key}/{source.id}"
        money.append(messages.CarryIn(part.amount, name, source.provider, why, gone_back, source.way_back))
    return [link, Then(create, to=order.ref(reference, tenant=order.tenant))], money
