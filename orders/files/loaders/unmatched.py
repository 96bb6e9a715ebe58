"""What staff do with a credit that was not booked by itself. Each of these raises a `Refused`, or does all of it.

Locks are taken in one order: the shop, which files take too, then orders, and the credit last, as a void does.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from actors import Command, Message, NotFound, Outcome, Refused, execute
from orders import money
from orders.messages import RecordPayment, VoidPayment
from orders.models import Order, Payment, Share, Shop, UnmatchedPayment
from orders.refusals import invalid

Status = UnmatchedPayment.Status
_LONGEST_REFERENCE = 200


class AlreadyResolved(Refused):
    """The payment has been assigned or dismissed already."""


def assign(
    payment: UnmatchedPayment, order: Order, *, amount: int | None = None, by: str = "", user_id: object = None
) -> None:
    """Book what waits of it on the order, or a part of that. What is not due there is refunded."""
    _check_fit(payment, order)
    with changing(payment, [order.id]):
        waiting = _waiting(payment)
        if not 0 < (amount := waiting if amount is None else amount) <= waiting:
            raise invalid("amount", f"It must be within the {money.show(waiting, payment.currency)} that waits.")
        has = Payment.objects.filter(order=order.id)
        if (same := has.filter(reference=payment.reference, voided=False).first()) and unaccounted(same):
            raise invalid("order", f"Order {order.key} has a payment {payment.reference} already. Mark it as that one.")
        message = booking(payment, amount, set(has.values_list("reference", flat=True)))
        _send(order, message, by, user_id)
        booked = has.get(reference=message.reference)
        payment.shares.create(kind=Share.Kind.BOOKED, amount=amount, order_id=order.id, payment=booked, by=by)


def mark_recorded(payment: UnmatchedPayment, recorded: Payment, *, by: str = "") -> None:
    """An order has this money already. If that payment is smaller, the rest goes on waiting."""
    _check_fit(payment, Order.objects.get(id=recorded.order_id))
    with changing(payment, [recorded.order_id]):
        waiting, recorded = _waiting(payment), Payment.objects.get(id=recorded.id)
        if not (amount := min(waiting, unaccounted(recorded))):
            raise invalid("payment", "It is void, or another credit accounts for it.")
        kind = Share.Kind.RECORDED
        payment.shares.create(kind=kind, amount=amount, order_id=recorded.order_id, payment=recorded, by=by)


def dismiss(payment: UnmatchedPayment, *, by: str = "", note: str = "") -> None:
    """What waits of it is for no order. Loading its file again does not bring it back."""
    with changing(payment):
        payment.shares.create(kind=Share.Kind.DISMISSED, amount=_waiting(payment), note=note, by=by)


def undo(share: Share, *, by: str = "", user_id: object = None) -> None:
    """Its amount waits again. A payment that it booked is voided."""
    with changing(share.credit, filter(None, [share.order_id])):
        if not Share.objects.filter(id=share.id, undone_at=None).update(undone_at=timezone.now(), undone_by=by):
            raise AlreadyResolved("That has been undone already.")
        if share.kind == Share.Kind.BOOKED and share.order and share.payment_id:
            _send(share.order, VoidPayment(share.payment_id, "Put back among the unmatched payments."), by, user_id)


@contextmanager
def changing(payment: UnmatchedPayment, order_ids: Iterable[int] = ()) -> Iterator[None]:
    """One transaction for changes to a credit's shares, which its status then follows."""
    with transaction.atomic():
        Shop.objects.select_for_update(no_key=True).get(pk=payment.shop_id)
        locked(order_ids)
        payment.refresh_from_db()
        yield
        # Read again under the lock, since a payment of it may have been voided on another order meanwhile.
        payment.refresh_from_db(from_queryset=UnmatchedPayment.objects.select_for_update(no_key=True))
        on_orders = payment.shares.filter(undone_at=None, order__isnull=False).exists()
        payment.status = Status.OPEN if payment.waiting else Status.ASSIGNED if on_orders else Status.DISMISSED
        payment.save(update_fields=["status"])


def locked(order_ids: Iterable[int]) -> list[Order]:
    return list(Order.objects.select_for_update(no_key=True).filter(id__in=list(order_ids)).order_by("id"))


def unaccounted(payment: Payment) -> int:
    """How much of an order's payment no credit stands for yet."""
    if payment.voided or payment.method == "carried":
        return 0
    shares = Share.objects.filter(payment=payment.id, undone_at=None)
    return payment.amount - int(shares.aggregate(sum=Sum("amount", default=0))["sum"])


def booking(payment: UnmatchedPayment, amount: int, taken: Collection[str]) -> RecordPayment:
    """An order takes each reference once, even after a void, so a second booking there gets a number."""
    numbered = (f"{payment.reference[:_LONGEST_REFERENCE]}/{number}" for number in count(2))
    free = next(one for one in numbered if one not in taken) if payment.reference in taken else payment.reference
    return RecordPayment(amount, payment.method, free, payment.received_at)


def _waiting(payment: UnmatchedPayment) -> int:
    if not (waiting := payment.waiting):
        raise AlreadyResolved(f"The payment has been {payment.status} already.")
    return waiting


def _check_fit(payment: UnmatchedPayment, order: Order) -> None:
    if order.tenant != payment.shop_id:
        raise NotFound("The shop has no such order.")
    if order.currency != payment.currency:
        raise invalid("order", f"Order {order.key} is in {order.currency}, and the payment in {payment.currency}.")


def _send(order: Order, message: Message, by: str, user_id: object) -> Outcome:
    reason = "Assigned from the unmatched payments."
    command = Command(Order, message, tenant=order.tenant, id=order.id, by=by, user_id=user_id, reason=reason)
    return execute([command])[0].check()
