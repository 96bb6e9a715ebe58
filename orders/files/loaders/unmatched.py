"""What staff do with a payment that matched no order."""

from django.db import transaction
from django.utils import timezone

from actors import Command, NotFound, Refused, execute
from orders.messages import RecordPayment
from orders.models import Order, UnmatchedPayment
from orders.refusals import invalid
from orders.rules.payments import booked_as


class AlreadyResolved(Refused):
    """The payment has been assigned or dismissed already."""


def assign(payment: UnmatchedPayment, order: Order, *, by: str = "", user_id: object = None) -> None:
    """Book it on the order, once. Raises a `Refused`."""
    if order.tenant != payment.shop_id:
        raise NotFound("The shop has no such order.")
    if order.currency != payment.currency:
        raise invalid("order", f"Order {order.key} is in {order.currency}, and the payment in {payment.currency}.")
    with transaction.atomic():
        _claim(payment)
        if booked_as(Order.objects.get(pk=order.pk), payment.reference):
            raise invalid("order", f"Order {order.key} has a payment {payment.reference} already.")
        reason = "Assigned from the unmatched payments."
        command = Command(
            Order, booking(payment), tenant=order.tenant, id=order.id, by=by, user_id=user_id, reason=reason
        )
        execute([command])[0].check()
        mark_assigned(payment, order.id, by)


def dismiss(payment: UnmatchedPayment, *, by: str = "", note: str = "") -> None:
    """It is not for an order. Loading its file again does not bring it back. Raises a `Refused`."""
    with transaction.atomic():
        _claim(payment)
        payment.note = note
        _resolve(payment, UnmatchedPayment.Status.DISMISSED, by)


def booking(payment: UnmatchedPayment) -> RecordPayment:
    return RecordPayment(payment.amount, payment.method, payment.reference, payment.received_at)


def mark_assigned(payment: UnmatchedPayment, order_id: int, by: str) -> None:
    payment.order_id, payment.payer, payment.purpose = order_id, "", ""
    _resolve(payment, UnmatchedPayment.Status.ASSIGNED, by)


def _claim(payment: UnmatchedPayment) -> None:
    payment.refresh_from_db(from_queryset=UnmatchedPayment.objects.select_for_update())
    if payment.status != UnmatchedPayment.Status.OPEN:
        raise AlreadyResolved(f"The payment has been {payment.status} already.")


def _resolve(payment: UnmatchedPayment, status: str, by: str) -> None:
    payment.status, payment.resolved_by, payment.resolved_at = status, by, timezone.now()
    payment.save()
