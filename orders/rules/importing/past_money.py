"""The money of an imported order: its payments, refunds and credits."""

from datetime import datetime

from actors import Invalid, sender_id
from orders import money
from orders.models.parts import Hold, Line, Refund, Wait
from orders.models.record import OrderRecord as Order
from orders.rules.importing import past_journal
from orders.rules.importing.past import Import, PastLine, PastPayment, PastRefund
from orders.rules.money import approvals, cash, credits, journal
from orders.status import CANCELLED, GONE, PAID, RETURNED


def restore(order: Order, msg: Import) -> None:
    # What has no time of its own is taken to have followed the last thing that has one.
    latest = max([order.created_at, *past_journal.times(msg)])
    _book_payments(order, msg)
    _book_refunds(order, msg)
    if msg.refunds is None and msg.refunded:
        _book_bare_refund(order, msg.refunded, msg.refunded_at or msg.cancelled_at or latest, Refund.Status.SUCCEEDED)
    entered = order.entry_count
    _credit_goods(order, msg)
    _credit_the_rest(order, msg)
    past_journal.date_credits(order, entered, msg.cancelled_at, latest)
    _check_sum(order, "paid", msg.paid, order.paid)
    _check_sum(order, "refunded", msg.refunded, order.refunded)
    _flag_debt(order, latest)
    past_journal.adopt(order, msg)


def _check_sum(order: Order, name: str, stated: int | None, booked: int) -> None:
    if stated not in (None, booked):
        raise Invalid(f"{name} is not the {money.show(booked, order.currency)} that its entries come to.")


def _book_payments(order: Order, msg: Import) -> None:
    payments = msg.payments
    if payments is None:
        paid = msg.paid
        if paid is None:
            paid = max(order.total - (msg.written_off or 0), 0) * (order.status in (PAID, *GONE))
        payments = [PastPayment(amount=paid, reference=msg.payment_reference, received_at=msg.paid_at)] if paid else []
    for was in payments:
        at = was.received_at or order.created_at
        payment = cash.book(order, was.amount, was.method or order.payment_method, was.reference, was.provider, at)
        payment.confirmed, payment.first_method = was.confirmed, was.first_method
        if was.voided:
            cash.strike_out(order, payment, at)


def _book_refunds(order: Order, msg: Import) -> None:
    # An export of version 0.1 tells a chargeback only by the dispute that has the same id.
    disputes = {hold.reference for hold in msg.holds if hold.kind == Hold.Kind.DISPUTE and hold.reference}
    for was in msg.refunds or ():
        _book_refund(order, was, was.chargeback or (msg.written_off is None and was.reference in disputes))
    _keep_waiting(order, msg.refunds or [])
    taken = cash.refunded_by_payment(order)
    for number, payment in enumerate(order.payments, 1):
        if taken.get(payment.id, 0) > (0 if payment.voided else payment.amount):
            raise Invalid(f"The refunds of payment {number} come to more than it does.")


def _keep_waiting(order: Order, past: list[PastRefund]) -> None:
    """A file is no approval, and anyone can edit one. So it also counts who loads a refund that is yet to be paid."""
    for refund, was in zip(order.refunds, past, strict=True):
        if refund.awaits_staff and (was.awaits_approval or approvals.whose_must_wait(order) is not None):
            refund.wait = Wait(sender_id() or "", goodwill=refund.credit)


def _book_refund(order: Order, was: PastRefund, chargeback: bool) -> None:
    if not 1 <= was.payment <= len(order.payments):
        raise Invalid(f"A refund is for payment {was.payment}, which the order does not have.")
    if max(was.credit, was.unexplained) > was.amount:
        raise Invalid("A refund's credit, and what is unexplained of it, cannot be more than its amount.")
    payment = order.payments[was.payment - 1]
    apart = ("payment", "status", "entry", "awaits_approval")
    values = {name: value for name, value in vars(was).items() if name not in apart}
    values["chargeback"] = chargeback
    carried = was.status == Refund.Status.CARRIED
    refund = cash.add_refund(order, payment, **values, status=was.status.value if carried else "requested")
    cash.conclude(order, refund, was.status, was.settled_at or was.requested_at)
    refund.settled_at = was.settled_at
    if refund.status == Refund.Status.REQUESTED and refund.provider:
        # No job here follows it up, and a new one could pay it out twice.
        refund.reason = f"It was under way at {refund.provider}, so look there before paying it out. {refund.reason}"
        refund.provider = ""


def _book_bare_refund(order: Order, amount: int, at: datetime, status: Refund.Status) -> None:
    what = "Refunded" if status == Refund.Status.SUCCEEDED else "Not paid back"
    for refund in cash.draw(order, amount, f"{what} before the import.", requested_at=at):
        cash.conclude(order, refund, status, at)


def _flag_debt(order: Order, at: datetime) -> None:
    """Money that is kept and not due shows as a failed refund. So staff see it, and the import pays nothing out."""
    if order.owed:
        came_back = (Refund.Status.FAILED, Refund.Status.REVERSED)
        known = sum(refund.amount for refund in order.refunds if refund.status in came_back)
        _book_bare_refund(order, max(order.owed - known, 0), at, Refund.Status.FAILED)


def _credit_goods(order: Order, msg: Import) -> None:
    # Version 0.1 could leave an order's `credited` below that of its lines. The order's is what the customer was told.
    most = order.total if msg.credited is None else msg.credited
    if msg.shipping_credited and order.shipping_amount <= most:
        credits.credit_shipping(order)
    if msg.past:
        for line, was in zip(order.lines, msg.past, strict=True):
            _credit_line(order, line, was, most - order.credited)
    if order.status == CANCELLED:
        credits.credit_everything(order)


def _credit_line(order: Order, line: Line, was: PastLine, most: int) -> None:
    if was.ordered:
        line.ordered = (was.ordered.quantity, was.ordered.tax, was.ordered.discount)
    if not (line.refunded or was.credited or was.waived):
        return
    value = line.amount * line.refunded // max(line.quantity, 1)
    credited = max(min(value + was.waived if was.credited is None else was.credited, line.amount, most), 0)
    if not -line.amount <= was.waived <= credited or (was.credited_tax or 0) > line.tax:
        raise Invalid(f"What is waived of {line}, or credited of its tax, does not fit the line.")
    if was.credited_tax is None:
        credits.credit_line(order, line, credited)
    else:
        credits.set_credit(order, line, credited, was.credited_tax)
    line.waived = was.waived
    # Each unit may be off by one through rounding, and those of an edited line may have had another value.
    explained = line.ordered or abs(credited - was.waived - value) < line.refunded
    if order.status != CANCELLED and not (explained if line.refundable else credited == line.amount):
        line.waived = credited - value


def _credit_the_rest(order: Order, msg: Import) -> None:
    """Goodwill, the advance of refunds made elsewhere, and write-offs."""
    written_off = msg.written_off or 0
    if msg.credited is not None and msg.credited > order.total:
        raise Invalid("credited is more than the total.")
    if msg.goodwill is not None or msg.advanced is not None:
        order.goodwill, order.advanced = msg.goodwill or 0, msg.advanced or 0
    elif order.refunded or msg.credited:
        written_off += _infer_the_rest(order, msg)
    credits.apportion(order)
    if msg.goodwill is not None:
        _check_sum(order, "credited", msg.credited, order.credited)
    elif order.status == RETURNED and msg.credited is None and not written_off:
        credits.waive_the_rest(order, order.lines)
        credits.apportion(order)
    if written_off > order.price:
        raise Invalid(f"written_off is more than the {money.show(order.price, order.currency)} that was to be paid.")
    journal.post(order, journal.WRITE_OFF, -written_off)


def _infer_the_rest(order: Order, msg: Import) -> int:
    """Sets the goodwill and the advance from the file's sums, and gives what else has been written off."""
    chargebacks = [refund for refund in order.refunds if refund.chargeback]
    refunds = [refund for refund in order.refunds if not (refund.chargeback or refund.excess)]
    # Money that went back lowered the price, unless it was never due or the goods' credits account for it.
    given_back = max(order.refunded - max(order.paid - order.total, 0) - order.credited, 0)
    rest = given_back if msg.credited is None else max(msg.credited - order.credited, 0)
    charged_back = sum(refund.amount for refund in chargebacks if refund.counts)
    written_off = 0
    if msg.written_off is None:
        # No refund can be behind what was never paid and is no longer due. That may have been goodwill or a
        # write-off. The second pays out less, since late money and returns undo it before any cash goes back.
        due = max(order.balance - rest, 0)
        written_off = min(max(order.total - order.paid - due, 0) + charged_back, rest)
    elif msg.credited is None:
        rest = max(rest - charged_back, 0)
    rest -= written_off
    _put_down_to(chargebacks, written_off + (msg.written_off or 0))
    _put_down_to(refunds, rest)
    for refund in refunds:
        # A bare amount does not say what it was for. Version 0.1 marked a refund made elsewhere only by its reason.
        if msg.refunds is None or refund.reason == f"Refunded at {refund.provider}.":
            refund.unexplained = refund.credit
    order.advanced = min(sum(refund.unexplained for refund in refunds), rest)
    order.goodwill = rest - order.advanced
    return written_off


def _put_down_to(refunds: list[Refund], credit: int) -> None:
    """Say which refunds lowered the price by this much: one of that very amount, or else the newest."""
    likeliest = sorted(refunds, key=lambda refund: (refund.amount != credit, not refund.counts, -refund.id))
    for refund in likeliest:
        refund.credit = min(refund.amount, credit)
        credit -= refund.credit
