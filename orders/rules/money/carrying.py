"""Places an order with money that this one owes. The money keeps its way back to the customer."""

from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet

from actors import Append, Effects, Then, in_handler
from orders import messages
from orders.models.parts import Payment, Refund
from orders.models.record import OrderRecord as Order
from orders.models.reordering import Reordering
from orders.refusals import DuplicateReference
from orders.rules.lookup import find
from orders.rules.money import approvals, cash
from orders.status import CANCELLED
from orders.text import tidy


def other_reference(order: Order, reference: str) -> str:
    if (reference := tidy(reference)) == tidy(order.key):
        raise DuplicateReference
    return reference


def place(order: Order, reference: str, create: messages.Create, amount: int) -> tuple[Effects, list[messages.CarryIn]]:
    """Gives the effects that place it, and the money that the caller must then hand to it."""
    link = Append(Reordering(tenant=order.tenant, original=order.key, successor=reference))
    return [link, Then(create, to=order.ref(reference, tenant=order.tenant))], _carry(order, reference, amount)


def pass_on(order: Order, surplus: int) -> Effects:
    """Of a payment that has just come, what is too much here first pays what is due on this order's replacements.

    Customers pay the invoice that they were sent, though part of that debt has moved, and a refund would pay out what
    the shop is still asking for. The replacements are read without a lock, and refund what they turn out not to need.
    """
    # A handler that a test calls by itself has no database.
    if not (any(one.replacements for one in order.returns) and in_handler()):
        return []
    payment = order.payments[-1]
    surplus = min(surplus, cash.unrefunded(order, payment))
    # An order takes each reference once, and staff may have split one transfer over both.
    has_it = Payment.objects.filter(order=OuterRef("id"), reference=_name(order.key, payment))
    effects: Effects = []
    for successor in _successors(order, [order.key]).exclude(Exists(has_it)):
        if amount := min(surplus, _due_from(successor)):
            effects += [Then(part, to=successor.self_ref) for part in _carry(order, successor.key, amount)]
            surplus -= amount
    return effects


def _successors(order: Order, references: list[str]) -> QuerySet[Any]:
    """Oldest first, without the cancelled ones, which would refund whatever they were given."""
    links = Reordering.objects.filter(tenant=order.tenant, original__in=references).values("successor")
    orders: QuerySet[Any] = type(order)._default_manager.filter(tenant=order.tenant, key__in=links)
    return orders.exclude(status=CANCELLED).order_by("id")


def _due_from(order: Order) -> int:
    """On it, and on the orders that have replaced its goods in turn, to which it would pass the money on."""
    due, newest = 0, [order]
    while newest:
        due += sum(one.due for one in newest)
        newest = list(_successors(order, [one.key for one in newest]))
    return due


def _carry(order: Order, reference: str, amount: int) -> list[messages.CarryIn]:
    carried = cash.draw(order, amount, f"Carried over to order {reference}.", status=Refund.Status.CARRIED.value)
    why, gone_back = f"Carried over from order {order.key}.", approvals.gone_back(order)
    money = []
    for part in carried:
        source = find(order.payments, part.payment, "payment")
        name = _name(order.key, source)
        money.append(messages.CarryIn(part.amount, name, source.provider, why, gone_back, source.way_back))
    return money


def _name(reference: str, payment: Payment) -> str:
    """The reference that a payment of this order has on the orders that it is carried to."""
    return tidy(payment.reference or f"{reference}/{payment.id}")


def _is_share(share: Payment, reference: str, source: Payment) -> bool:
    """Release 0.1.0 kept a reference in whatever spelling it came."""
    return tidy(share.reference) == _name(reference, source)


def origin_of(order: Order, payment: Payment) -> str | None:
    """The order that still has the payment from which this one was carried over."""
    if payment.method != "carried":
        return None
    originals = Reordering.objects.filter(tenant=order.tenant, successor=order.key).values("original")
    theirs = Payment.objects.filter(order__tenant=order.tenant, order__key__in=originals, voided=False)
    sources = theirs.annotate(holder=F("order__key"))
    return next((one.holder for one in sources if _is_share(payment, one.holder, one)), None)


def take_back(order: Order, payment: Payment) -> Effects:
    """Voids all that other orders have got of a payment, or nothing if some of that cannot be traced."""
    carried = [one for one in order.refunds if one.payment == payment.id and one.status == Refund.Status.CARRIED]
    if not carried:
        return []
    successors = Reordering.objects.filter(tenant=order.tenant, original=order.key).values("successor")
    theirs = Payment.objects.filter(order__tenant=order.tenant, order__key__in=successors, method="carried")
    candidates = theirs.annotate(holder=F("order__key")).order_by("id")
    shares = [one for one in candidates if _is_share(one, order.key, payment)]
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
