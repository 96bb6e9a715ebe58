"""Money that moves. A payment or a refund is a row with a life of its own, and each step of that is an entry."""

from datetime import datetime

from actors import Effects, now
from orders import events, messages, money, provider_registry
from orders.jobs import SendRefund
from orders.models.parts import UNDONE, Payment, Refund, Wait
from orders.models.record import OrderRecord as Order
from orders.refusals import RefundTooLarge, invalid
from orders.rules import mails
from orders.rules.lookup import find
from orders.rules.money import approvals, journal
from orders.rules.money.journal import CHARGEBACK, PAYMENT, REFUND

#: The `provider` of a refund that goes through the order's store.
STORE = "store"


def book(
    order: Order, amount: int, method: str, reference: str = "", provider: str = "", at: datetime | None = None
) -> Payment:
    if not 0 < amount <= money.LARGEST_AMOUNT - order.paid:
        raise invalid("amount", "It must be positive, and within what one order can hold.")
    payment = Payment(amount=amount, method=method, provider=provider, reference=reference, received_at=at or now())
    payment.entry = journal.post(order, PAYMENT, -amount, at=at, method=method)
    return order.payments.add(payment)


def strike_out(order: Order, payment: Payment, at: datetime | None = None) -> None:
    payment.voided = True
    journal.post(order, PAYMENT, payment.amount, at=at, method=payment.method, cause=payment.entry)


def refunded_by_payment(order: Order) -> dict[int, int]:
    return order.refunds.sums(_taken_from)


def _taken_from(refund: Refund) -> tuple[int, int]:
    return refund.payment, 0 if refund.status in UNDONE else refund.amount


def unrefunded(order: Order, payment: Payment, taken: dict[int, int] | None = None) -> int:
    """A loop over payments passes `refunded_by_payment` in, so that the refunds are not summed for each."""
    taken = refunded_by_payment(order) if taken is None else taken
    return 0 if payment.voided else payment.amount - taken.get(payment.id, 0)


def check_refundable(order: Order, amount: int, payment: int | None = None) -> None:
    most = order.kept if payment is None else unrefunded(order, find(order.payments, payment, "payment"))
    if amount > most:
        asked, left = money.show(amount, order.currency), money.show(most, order.currency)
        of_what = "" if payment is None else " of that payment"
        raise RefundTooLarge(f"{asked} is more than the {left} that is left to refund{of_what}.", refundable=most)


def pay_back(order: Order, refunds: list[Refund], *, by_hand: bool = False, cause: object = None) -> Effects:
    """Every refund that we make passes here, so this is where one is stopped that needs approval."""
    effects: Effects = []
    asked_by = approvals.whose_must_wait(order, cause)
    if asked_by is None and any(refund.excess for refund in refunds):
        asked_by = approvals.who_lowered_it_unpaid(order, cause)
    fee = cause.fee if isinstance(cause, messages.LessFee) else 0
    for refund in refunds:
        effects.append(events.RefundRequested(refund.id, refund.amount))
        provider = "" if by_hand else _provider_for(order, refund)
        if asked_by is None:
            effects += _send(refund, provider)
        else:
            refund.wait = Wait(asked_by, provider, goodwill=refund.credit, fee=fee if refund is refunds[0] else 0)
    told = mails.send(order, "refund", amount=sum(refund.amount for refund in refunds), fee=fee)
    return effects + (told if asked_by is None else [])


def approve(order: Order, refund: Refund, *, by_hand: bool = False) -> Effects:
    """Nothing, for a refund that needs no approval."""
    if (wait := refund.wait) is None:
        return []
    approvals.check_approver(wait)
    refund.wait = None
    sent = _send(refund, _provider_for(order, refund) if wait.provider and not by_hand else "")
    told = mails.send(order, "refund", amount=refund.amount, fee=wait.fee)
    return [events.RefundApproved(refund.id, refund.amount), *sent, *told]


def _provider_for(order: Order, refund: Refund) -> str:
    """A store must know of its order's refunds, so it is asked first."""
    return STORE if order.channel else _provider_of_payment(order, refund)


def send_past_the_store(order: Order, refund: Refund) -> Effects:
    return _send(refund, _provider_of_payment(order, refund))


def _provider_of_payment(order: Order, refund: Refund) -> str:
    """If it can be asked for the refund. Without one, the refund is a task for staff."""
    provider = find(order.payments, refund.payment, "payment").provider
    can_call = provider and provider in order.shop.payment_providers
    return provider if can_call and provider_registry.can_refund(provider, refund.amount, order.currency) else ""


def _send(refund: Refund, provider: str) -> Effects:
    refund.provider = provider
    return [SendRefund(refund.id)] if provider not in ("", STORE) else []


def draw(order: Order, amount: int, reason: str, *, named: int | None = None, **values: object) -> list[Refund]:
    """Take an amount out of the named payment, or else out of the newest first, with one refund for each."""
    check_refundable(order, amount, named)
    refunds, taken = [], refunded_by_payment(order)
    for payment in reversed(order.payments) if named is None else [find(order.payments, named, "payment")]:
        if not amount:
            break
        if part := min(amount, unrefunded(order, payment, taken)):
            refunds.append(add_refund(order, payment, part, reason, **values))
            amount -= part
    return refunds


def add_refund(order: Order, payment: Payment, amount: int, reason: str, **values: object) -> Refund:
    """It counts from now on, so that nothing can refund the same money while it is under way."""
    values = {"status": Refund.Status.REQUESTED.value, "requested_at": now()} | values
    refund = order.refunds.add(Refund(payment=payment.id, amount=amount, reason=reason, **values))
    refund.entry = _post(order, refund, amount, journal.first_entry(order), refund.requested_at)
    return refund


def conclude(order: Order, refund: Refund, status: Refund.Status, at: datetime | None = None) -> Effects:
    # Posted first, since the old status says whether the money had been carried over.
    _post(order, refund, refund.amount * ((status not in UNDONE) - refund.counts), refund.entry, at)
    refund.status, refund.settled_at = status.value, at or now()
    event = _CONCLUDED.get(status)
    return [event(refund.id, refund.amount)] if event else []


_CONCLUDED = {
    Refund.Status.SUCCEEDED: events.RefundSucceeded,
    Refund.Status.FAILED: events.RefundFailed,
    Refund.Status.REVERSED: events.ChargebackReversed,
}


def _post(order: Order, refund: Refund, amount: int, cause: int | None, at: datetime | None) -> int | None:
    carried = refund.status == Refund.Status.CARRIED
    method = "carried" if carried else find(order.payments, refund.payment, "payment").way_back
    return journal.post(order, CHARGEBACK if refund.chargeback else REFUND, amount, at=at, method=method, cause=cause)
