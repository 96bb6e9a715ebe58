"""Places an order with money that this one owes. The money keeps its way back to the customer."""

from django.db.models import F

from actors import Append, Effects, Then
from orders import messages
from orders.models.parts import Payment, Refund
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
        name = _name(order.key, source)
        money.append(messages.CarryIn(part.amount, name, source.provider, why, gone_back, source.way_back))
    return [link, Then(create, to=order.ref(reference, tenant=order.tenant))], money


def _name(reference: str, payment: Payment) -> str:
    """The reference that a payment of this order has on the orders that it is carried to."""
    return tidy(payment.reference or f"{reference}/{payment.id}")


def origin_of(order: Order, payment: Payment) -> str | None:
    """The order that still has the payment from which this one was carried over."""
    if payment.method != "carried":
        return None
    originals = Reordering.objects.filter(tenant=order.tenant, successor=order.key).values("original")
    theirs = Payment.objects.filter(order__tenant=order.tenant, order__key__in=originals, voided=False)
    named = ((one.holder, _name(one.holder, one)) for one in theirs.annotate(holder=F("order__key")))
    return next((holder for holder, name in named if name == payment.reference), None)


def take_back(order: Order, payment: Payment) -> Effects:
    """Voids all that other orders have got of a payment, or nothing if some of that cannot be traced."""
    carried = [one for one in order.refunds if one.payment == payment.id and one.status == Refund.Status.CARRIED]
    if not carried:
        return []
    successors = Reordering.objects.filter(tenant=order.tenant, original=order.key).values("successor")
    theirs = Payment.objects.filter(order__tenant=order.tenant, order__key__in=successors, method="carried")
    shares = theirs.filter(reference=_name(order.key, payment)).annotate(holder=F("order__key")).order_by("id")
    if sum(share.amount for share in shares) != sum(one.amount for one in carried):
        return []
    for one in carried:
        cash.conclude(order, one, Refund.Status.WITHDRAWN)
    why = f"The payment has been voided on order {order.key}."
    return [
        Then(messages.VoidCarried(share.id, why), to=order.ref(share.holder, tenant=order.tenant))
        for share in shares
        if not share.voided
    ]
