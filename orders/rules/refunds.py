"""Refunds and credits that staff ask for, and money that went back without our asking."""

from actors import Effects
from orders import events, messages, money
from orders.models.parts import Hold, Payment, Refund, Wait
from orders.models.record import OrderRecord as Order
from orders.refusals import AlreadyRefunded, CreditTooLarge, NoOpenRefund, NothingToExplain, invalid
from orders.rules import guards, holds, open_returns, parcels
from orders.rules.inventory import Shelf
from orders.rules.lookup import Picked, find, pick
from orders.rules.money import approvals, cash, credits, journal
from orders.status import CANCELLED, OPEN, UNPAID


def refund(order: Order, msg: messages.Refund, shelf: Shelf) -> Effects:
    if (amount := _amount_or_goods(msg)) is None:
        if msg.by_hand:
            raise invalid("by_hand", "It goes with an amount.")
        picked, value = _goods(order, msg)
        cash.check_refundable(order, value - order.due - order.written_off - order.advanced)
        return _credit_goods(order, picked, msg.shipping, shelf)
    cash.check_refundable(order, amount)
    credit = _lowers_price_by(order, amount)
    order.goodwill += credit
    credits.apportion(order)
    parts = cash.draw(order, amount, msg.reason, named=msg.payment)
    # What was owed is drawn first, so the last parts are the goodwill.
    for part in reversed(parts):
        part.credit = min(credit, part.amount)
        credit -= part.credit
    return cash.pay_back(order, parts, by_hand=msg.by_hand)


def _lowers_price_by(order: Order, amount: int) -> int:
    """Money that a failed refund left owed goes first. A deposit goes back without lowering the price."""
    return 0 if order.due and order.status in OPEN else max(amount - order.owed, 0)


def credit(order: Order, msg: messages.Credit, shelf: Shelf) -> Effects:
    if (amount := _amount_or_goods(msg)) is None:
        effects = _credit_goods(order, _goods(order, msg)[0], msg.shipping, shelf)
        if (
            order.status in UNPAID
            and not order.paid
            and not any(line.quantity > line.cancelled for line in order.lines)
        ):
            raise invalid("lines", "That would leave nothing. Cancel the order instead.")
        return effects
    if amount > (left := guards.price_left(order)):
        asked, most = money.show(amount, order.currency), money.show(left, order.currency)
        raise CreditTooLarge(f"{asked} is more than the {most} that is left of the price.", creditable=left)
    order.goodwill += amount
    credits.apportion(order)
    return []


def _amount_or_goods(msg: messages.Refund | messages.Credit) -> int | None:
    if (msg.amount is None) == (msg.lines is None and not msg.shipping):
        raise invalid("amount", "Give either an amount, or else lines and shipping.")
    if msg.amount is not None and msg.amount < 1:
        raise invalid("amount", "It must be positive.")
    return msg.amount


def _goods(order: Order, msg: messages.Refund | messages.Credit | messages.ExplainRefund) -> tuple[Picked, int]:
    """The units that a command names, and what they and the shipping are worth."""
    if order.status == CANCELLED:
        raise AlreadyRefunded("Cancelling refunded the lines and shipping. Refund what is still owed by amount.")
    if msg.shipping and order.shipping_credited:
        raise AlreadyRefunded("The shipping has been refunded already.")
    picked = pick(order, msg.lines or [], "refundable", "refunded")
    return picked, credits.value_of(order, picked, msg.shipping)


def _credit_goods(order: Order, picked: Picked, shipping: bool, shelf: Shelf) -> Effects:
    dropped = parcels.unshipped_share(picked)
    open_returns.count_credit(
        order, [(line, units - own) for (line, units), (_, own) in zip(picked, dropped, strict=True)]
    )
    credits.credit_units(order, picked)
    if shipping:
        credits.credit_shipping(order)
    return parcels.drop(order, dropped, shelf)


def awaiting_staff(order: Order, id: int) -> Refund:
    refund = find(order.refunds, id, "refund")
    if not refund.awaits_staff:
        raise NoOpenRefund(f"That refund is {refund.status}, and not waiting for staff.")
    return refund


def approve(order: Order, id: int) -> Effects:
    return cash.approve(order, _awaiting_approval(order, id)[0])


def decline(order: Order, id: int) -> Effects:
    """It counts as failed, so what is still owed once its credit is taken back waits for staff."""
    refund, wait = _awaiting_approval(order, id)
    effects = cash.conclude(order, refund, Refund.Status.FAILED)
    approvals.take_the_credit_back(order, refund, wait)
    return effects


def _awaiting_approval(order: Order, id: int) -> tuple[Refund, Wait]:
    refund = awaiting_staff(order, id)
    if refund.wait is None:
        raise NoOpenRefund("That refund needs no approval.")
    return refund, refund.wait


def made_elsewhere(order: Order, payment: Payment, amount: int, provider: str, reference: str) -> Effects:
    """It may be goodwill, or for goods. The second pays out less, so it is taken as an advance on their return."""
    unexplained, credit = max(amount - order.owed, 0), _lowers_price_by(order, amount)
    known = {"provider": provider, "reference": reference, "credit": credit, "unexplained": unexplained}
    refund = cash.add_refund(order, payment, amount, f"Refunded at {provider}.", **known)
    order.advanced += credit
    credits.apportion(order, refund.entry)
    effects: Effects = [events.RefundRequested(refund.id, amount)]
    if unexplained and order.status in OPEN:
        where = "in the store" if provider == cash.STORE else f"at {provider}"
        why = f"{money.show(amount, order.currency)} was refunded {where}. Say what it was for."
        effects += holds.place(order, Hold.Kind.REFUNDED, why)
    return effects


def strike_out(order: Order, refund: Refund) -> Effects:
    """Undoes `made_elsewhere`, for what has turned out to be no refund."""
    effects = cash.conclude(order, refund, Refund.Status.WITHDRAWN)
    order.advanced = max(order.advanced - refund.credit, 0)
    refund.credit = refund.unexplained = 0
    credits.apportion(order, refund.entry)
    return effects if guards.refund_unexplained(order) else effects + holds.release_all(order, Hold.Kind.REFUNDED)


_PURPOSES = {"goods": "It was for goods.", "goodwill": "It was goodwill.", "mistake": "It was a mistake."}


def explain(order: Order, msg: messages.ExplainRefund, shelf: Shelf) -> Effects:
    refund = find(order.refunds, msg.refund, "refund")
    if not refund.unexplained:
        raise NothingToExplain("That refund was not made elsewhere, or has been explained already.")
    effects: Effects = [events.RefundExplained(refund.id, msg.purpose)]
    names_goods = bool(msg.lines or msg.shipping)
    if names_goods and msg.purpose != "goods":
        raise invalid("purpose", "Lines and shipping go only with `goods`.")
    if msg.purpose == "goods" and not names_goods and order.advanced and order.units_to_ship and not order.shipments:
        raise invalid("lines", "Name the goods that it was for, or they would still ship.")
    if counted := [line for line in order.lines if not line.refundable and line.id in {u.id for u in msg.lines or ()}]:
        raise invalid("lines", f"{counted[0]} is off the order already, which counted this refund. Name no lines.")
    # Goods that it does not name have come back or will, and their return counts it.
    if names_goods or msg.purpose != "goods":
        order.advanced = max(order.advanced - refund.credit, 0)
    refund.credit = refund.unexplained if msg.purpose == "goodwill" else 0
    if names_goods:
        picked, value = _goods(order, msg)
        if value > refund.unexplained:
            worth, refunded = money.show(value, order.currency), money.show(refund.unexplained, order.currency)
            raise invalid(
                "lines",
                f"That is worth {worth}, and the refund was {refunded}. Call it goodwill, or refund these "
                "lines, which pays out only the difference.",
            )
        refund.credit = refund.unexplained - value
        # Settling counts the credit for these goods against the advance, as it does for any return.
        order.advanced += value
        effects += _credit_goods(order, picked, msg.shipping, shelf)
    order.goodwill += refund.credit
    refund.unexplained, refund.reason = 0, f"{refund.reason} {_PURPOSES[msg.purpose]}".strip()
    if not guards.refund_unexplained(order):
        effects += holds.release_all(order, Hold.Kind.REFUNDED)
    return effects


def charge_back(order: Order, payment: Payment, amount: int, provider: str, reference: str) -> Effects:
    """The sale stands and its money is gone, so that is written off. A return then undoes that, and pays nothing."""
    known = {"provider": provider, "reference": reference, "credit": _lowers_price_by(order, amount)}
    refund = cash.add_refund(order, payment, amount, "The dispute was lost.", chargeback=True, **known)
    journal.post(order, journal.WRITE_OFF, -refund.credit, cause=refund.entry)
    return [events.RefundRequested(refund.id, amount), *cash.conclude(order, refund, Refund.Status.SUCCEEDED)]


def reverse_chargeback(order: Order, refund: Refund) -> Effects:
    effects = cash.conclude(order, refund, Refund.Status.REVERSED)
    return effects + reverse_write_off(order, refund.credit)


def reverse_write_off(order: Order, most: int) -> Effects:
    if (amount := min(most, order.written_off)) <= 0:
        return []
    journal.post(order, journal.WRITE_OFF, amount, cause=journal.first_entry(order))
    return [events.WriteOffReversed(amount)]


def withdraw_unconfirmed(order: Order, payment: Payment) -> None:
    for one in order.refunds:
        if one.payment == payment.id and one.awaits_staff:
            cash.conclude(order, one, Refund.Status.WITHDRAWN)


def withdraw_with(order: Order, payment: Payment) -> None:
    """For a payment that was a mistake: undo the refunds that depended on it and have not left, with their credits."""
    withdraw_unconfirmed(order, payment)
    for one in order.refunds:
        if one.payment == payment.id and not (one.counts or one.chargeback):
            if one.unexplained:
                order.advanced = max(order.advanced - one.credit, 0)
            else:
                order.goodwill = max(order.goodwill - one.credit, 0)
            one.credit = one.unexplained = 0
    credits.apportion(order, journal.first_entry(order))
    # Through whichever payment it was to go, no cash leaves for a customer who turns out not to have paid.
    # Refunds of excess money go first, and then the newest.
    for one in sorted(order.refunds, key=lambda one: (one.excess, one.id), reverse=True):
        if one.awaits_staff and order.due:
            cash.conclude(order, one, Refund.Status.WITHDRAWN)
