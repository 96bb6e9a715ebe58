"""Money that a provider reports: payments, refunds and disputes, in any order and any number of times."""

from actors import Effects, Ignore
from orders import events, facts, money
from orders.facts import Keep
from orders.models.parts import Hold, Payment, Refund
from orders.models.record import OrderRecord as Order
from orders.rules import holds, ledger, payments
from orders.rules.inventory import Shelf

_NOT_BOOKED = Keep("Its payment is not on the order's books.")


def confirm_payment(order: Order, msg: facts.PaymentConfirmed, shelf: Shelf) -> Effects:
    """Too little leaves the rest due, and too much is refunded."""
    if any(payments.booked_as(order, reference) for reference in msg.payment):
        return [Ignore(f"Payment {msg.payment[0]} is on the books already.")]
    if msg.currency != order.currency:
        shown = money.show(msg.amount, msg.currency)
        return [Ignore(f"Payment {msg.payment[0]} is {shown}, and the order is in {order.currency}. Refund it there.")]
    if not 0 < msg.amount <= money.MOST - order.paid:
        return [Ignore(f"Payment {msg.payment[0]} has no amount that an order can hold.")]
    taken = payments.take(order, shelf, msg.amount, "card", msg.payment[0], msg.provider)
    order.payments[-1].confirmed = True
    return payments.claim(order, msg.provider, *msg.payment) + taken


def follow_refund(order: Order, msg: facts.RefundReported, shelf: Shelf) -> Effects:
    if (payment := _payment(order, msg)) is None:
        return [_NOT_BOOKED]
    if known := _refund(order, msg.reference):
        # Pending, succeeded, failed: a refund moves only that way, and can fail weeks after it succeeded.
        if not known.counts or msg.state in ("pending", known.status) or known.status == Refund.Status.CARRIED:
            return [Ignore(f"Refund {msg.reference} is {known.status} already.")]
        return _move(order, known, msg.state, shelf)
    if awaited := _awaited(order, payment, msg):
        awaited.provider, awaited.reference = msg.provider, msg.reference
        return _move(order, awaited, msg.state, shelf)
    if not msg.reference or not msg.amount:
        return [Ignore("No such refund is under way.")]
    if msg.amount > ledger.unrefunded(order, payment):
        return [Keep("It is more than is left of the payment, unless another refund of that fails.")]
    effects = _book(order, payment, msg, msg.amount, f"Refunded at {msg.provider}.")
    return effects + _move(order, order.refunds[-1], msg.state, shelf)


def follow_dispute(order: Order, msg: facts.DisputeReported) -> Effects:
    """A lost dispute is booked as a refund, and its hold stays for staff."""
    if (payment := _payment(order, msg)) is None:
        return [_NOT_BOOKED]
    hold = next((hold for hold in order.holds if hold.reference == msg.reference), None)
    lost = 0
    if msg.state == "lost" and not _refund(order, msg.reference):
        lost = min(msg.amount, ledger.unrefunded(order, payment))
        if lost < msg.amount and any(_under_way(refund, payment) for refund in order.refunds):
            return [Keep("A refund of the same money is under way.")]
    effects: Effects = []
    # Also for one that is won already, so that a late report of its opening finds it.
    if hold is None:
        reason = f"The customer disputes {money.show(msg.amount, order.currency)} ({msg.reference})."
        effects += holds.place(order, Hold.Kind.DISPUTE, reason)
        hold = order.holds[-1]
        hold.reference = msg.reference
    if msg.state == "won" and not hold.released_at and not _refund(order, msg.reference):
        effects += holds.release(hold)
    if lost:
        effects += _book(order, payment, msg, lost, "The dispute was lost.")
        effects += ledger.conclude(order, order.refunds[-1], Refund.Status.SUCCEEDED)
    return effects or [Ignore(f"Dispute {msg.reference} is known already.")]


def _payment(order: Order, msg: facts.PaymentFact) -> Payment | None:
    return next((one for one in order.payments if one.reference in msg.payment and not one.voided), None)


def _refund(order: Order, reference: str) -> Refund | None:
    return next((refund for refund in order.refunds if reference and refund.reference == reference), None)


def _under_way(refund: Refund, payment: Payment) -> bool:
    return refund.payment == payment.id and refund.status == Refund.Status.REQUESTED and bool(refund.provider)


def _awaited(order: Order, payment: Payment, msg: facts.RefundReported) -> Refund | None:
    """The refund that we asked for, or else one that staff were to pay out and have made at the provider."""
    for refund in order.refunds:
        if (refund.payment, refund.amount, refund.reference) != (payment.id, msg.amount, ""):
            continue
        if (refund.id == msg.refund and _under_way(refund, payment)) or (msg.refund is None and refund.awaits_staff):
            return refund
    return None


def _move(order: Order, refund: Refund, state: facts.RefundState, shelf: Shelf) -> Effects:
    if state == "failed":
        return payments.fail_refund(order, refund, shelf)
    return ledger.conclude(order, refund, Refund.Status.SUCCEEDED) if state == "succeeded" else []


def _book(
    order: Order, payment: Payment, msg: facts.RefundReported | facts.DisputeReported, amount: int, reason: str
) -> Effects:
    """Money that went back without our asking counts as a refund by amount."""

    def add() -> Effects:
        refund = ledger.add_refund(order, payment, amount, reason, Refund.Status.REQUESTED)
        refund.provider, refund.reference = msg.provider, msg.reference
        return [events.RefundRequested(refund.id, amount)]

    return payments.give_back(order, amount, add)
