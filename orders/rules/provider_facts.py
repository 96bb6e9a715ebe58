"""Money that a provider reports: payments, refunds and disputes, in any order and any number of times."""

from typing import get_args

from actors import Effects, Ignore
from orders import facts, money
from orders.facts import Keep
from orders.models.parts import Hold, Payment, Refund
from orders.models.record import OrderRecord as Order
from orders.rules import holds, payments, refunds
from orders.rules.money import cash

_STAGES: tuple[str, ...] = ("", *get_args(facts.DisputeState))
_NOT_BOOKED = Keep("Its payment is not on the order's books.")
_NEVER_CAPTURED = Ignore("It is the part of an authorisation that was never captured, and no refund.")


def confirm_payment(order: Order, msg: facts.PaymentConfirmed) -> Effects:
    """Too little leaves the rest due, and too much is refunded."""
    if any(payments.booked_as(order, reference) for reference in msg.payment):
        return [Ignore(f"Payment {msg.payment[0]} is on the books already.")]
    if msg.currency != order.currency:
        return [Ignore(f"Payment {msg.payment[0]} is in {msg.currency}, and the order in {order.currency}.")]
    if not 0 < msg.amount <= money.LARGEST_AMOUNT - order.paid:
        return [Ignore(f"Payment {msg.payment[0]} has no amount that an order can hold.")]
    taken = payments.take(order, msg.amount, "card", msg.payment[0], msg.provider)
    order.payments[-1].confirmed = True
    return payments.claim(order, msg.provider, *msg.payment) + taken


def follow_refund(order: Order, msg: facts.RefundReported) -> Effects:
    if (payment := _payment(order, msg)) is None:
        return [_NOT_BOOKED]
    known = _refund(order, msg.reference)
    if msg.state == "released":
        return refunds.strike_out(order, known) if known and known.counts and known.unexplained else [_NEVER_CAPTURED]
    if known:
        # Pending, succeeded, failed: a refund moves only that way, and can fail weeks after it succeeded.
        if not known.counts or msg.state in ("pending", known.status) or known.status == Refund.Status.CARRIED:
            return [Ignore(f"Refund {msg.reference} is {known.status} already.")]
        return _move(order, known, msg.state)
    if _refund(order, msg.same_as):
        return [Ignore(f"Its money is on the books already, as dispute {msg.same_as}.")]
    if made := _made_through_the_store(order, payment, msg):
        made.reference = msg.reference
        return [] if msg.state == made.status else _move(order, made, msg.state)
    if awaited := _awaited(order, payment, msg):
        awaited.provider, awaited.reference, awaited.wait = msg.provider, msg.reference, None
        return _move(order, awaited, msg.state)
    if not msg.reference or not msg.amount:
        return [Ignore("No such refund is under way.")]
    if msg.amount > cash.unrefunded(order, payment):
        return [Keep("It is more than is left of the payment, unless another refund of that fails.")]
    effects = refunds.made_elsewhere(order, payment, msg.amount, msg.provider, msg.reference)
    return effects + _move(order, order.refunds[-1], msg.state)


def follow_dispute(order: Order, msg: facts.DisputeReported) -> Effects:
    """The order is held while a dispute is undecided. A lost one is a chargeback, and its hold stays for staff."""
    if (payment := _payment(order, msg)) is None:
        return [_NOT_BOOKED]
    hold = next((hold for hold in reversed(order.holds) if hold.reference == msg.reference), None)
    stage = hold.stage if hold else ""
    if _STAGES.index(msg.state) <= _STAGES.index(stage):
        return [Ignore(f"Dispute {msg.reference} is known already.")]
    chargeback, lost = _refund(order, msg.reference), 0
    # Only a lost dispute can be appealed, so that report counts even if the one before it has not come.
    if msg.state in ("lost", "appeal") and not (chargeback or _refund(order, msg.same_as)):
        lost = min(msg.amount, cash.unrefunded(order, payment))
        if lost < msg.amount and any(_under_way(refund, payment) for refund in order.refunds):
            return [Keep("A refund of the same money is under way.")]
        # The bank has paid the customer, so staff must not as well. Settling asks again for any rest.
        refunds.withdraw_unconfirmed(order, payment)
        lost = min(msg.amount, cash.unrefunded(order, payment))
    effects: Effects = []
    # Also for one that is won already, so that a late report of its opening finds it. An inquiry takes no money,
    # so whoever released its hold has not decided about what it has now become.
    if hold is None or (hold.released_at and stage.startswith("inquiry") and msg.state in ("open", "lost", "appeal")):
        reason = f"The customer disputes {money.show(msg.amount, order.currency)} ({msg.reference})."
        effects += holds.place(order, Hold.Kind.DISPUTE, reason)
        hold = order.holds[-1]
        hold.reference = msg.reference
    hold.stage = msg.state
    if msg.state in ("won", "inquiry_closed") and not hold.released_at:
        effects += holds.release(hold)
    if msg.state == "won" and chargeback:
        effects += refunds.reverse_chargeback(order, chargeback)
    return effects + refunds.charge_back(order, payment, lost, msg.provider, msg.reference) if lost else effects


def _payment(order: Order, msg: facts.PaymentFact) -> Payment | None:
    return next((one for one in order.payments if one.reference in msg.payment and not one.voided), None)


def _refund(order: Order, reference: str) -> Refund | None:
    return next((refund for refund in order.refunds if reference and refund.reference == reference), None)


def _under_way(refund: Refund, payment: Payment) -> bool:
    return refund.payment == payment.id and refund.status == Refund.Status.REQUESTED and bool(refund.provider)


def _made_through_the_store(order: Order, payment: Payment, msg: facts.RefundReported) -> Refund | None:
    """A store need not say what its gateway calls a refund, so each of its refunds is paired with one report."""
    unnamed = (one for one in order.refunds if one.provider == cash.STORE and one.counts and not one.reference)
    alike = (one for one in unnamed if (one.payment, one.amount) == (payment.id, msg.amount))
    return next(alike, None) if msg.reference and msg.state != "failed" else None


def _awaited(order: Order, payment: Payment, msg: facts.RefundReported) -> Refund | None:
    """The refund that we asked for, or else one that staff were to pay out and have made at the provider."""
    for refund in order.refunds:
        if (refund.payment, refund.amount, refund.reference) != (payment.id, msg.amount, ""):
            continue
        if (refund.token == msg.refund and _under_way(refund, payment)) or (msg.refund is None and refund.awaits_staff):
            return refund
    return None


def _move(order: Order, refund: Refund, state: facts.RefundState) -> Effects:
    return [] if state == "pending" else cash.conclude(order, refund, Refund.Status(state))
