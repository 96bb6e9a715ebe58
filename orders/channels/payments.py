"""Mirrors a store's payments. One that is on our books already, by whichever way, is only paired."""

from orders.channels.mirror import Mirror
from orders.channels.snapshot import StorePayment
from orders.messages.stores import StorePaid
from orders.rules import payments


def follow_payments(mirror: Mirror) -> None:
    for payment in mirror.theirs.payments:
        if payment.id not in mirror.seen.payments and payment.amount > 0:
            mirror.seen.payments[payment.id] = _book(mirror, payment)


def _book(mirror: Mirror, payment: StorePayment) -> int | None:
    """Gives our id for it. Staff, a statement or a file may have booked the same money without the store's name."""
    order = mirror.order
    if known := next(filter(None, (payments.booked_as(order, one) for one in payment.references)), None):
        return known.id
    missing = sum(one.amount for one in mirror.theirs.payments) - order.paid
    unpaired = [one for one in order.payments if not one.voided and one.id not in mirror.seen.payments.values()]
    same = next((one for one in unpaired if one.amount == payment.amount), None)
    if missing <= 0 or (same and missing < payment.amount):
        return (same or unpaired[0]).id if unpaired else None
    about = {"method": payment.method, "provider": payment.provider, "references": payment.references}
    mirror.send(StorePaid(amount=min(payment.amount, missing), at=payment.at, past=mirror.past, **about))  # type: ignore[arg-type]
    return mirror.order.payments[-1].id
