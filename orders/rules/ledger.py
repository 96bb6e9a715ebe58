"""An order's money.

    total - credited = paid - refunded + due - owed

Whatever lowers the price or brings money in is followed by `settle`, which refunds the surplus that it
made and no other. So late, double and excess money all go back by one route, once.
"""

from datetime import datetime

from actors import Effects, now
from orders import events, money
from orders.jobs import MailKind, SendMail, SendRefund
from orders.models.parts import Hold, Payment, Refund
from orders.models.record import OrderRecord as Order
from orders.refusals import AlreadyRefunded, NoOpenRefund, RefundTooLarge, invalid
from orders.rules import holds
from orders.rules.lookup import Picked, find
from orders.status import OPEN, PAID


def mail(order: Order, kind: MailKind, **details: int) -> Effects:
    return [SendMail(kind, **details)] if Order.customers.peek(order)[0].email else []


def book(
    order: Order, amount: int, method: str, reference: str = "", provider: str = "", at: datetime | None = None
) -> Payment:
    if not 0 < amount <= money.MOST - order.paid:
        raise invalid("amount", "It must be positive, and within what one order can hold.")
    order.paid += amount
    payment = Payment(amount=amount, method=method, provider=provider, reference=reference, received_at=at or now())
    return order.payments.add(payment)


def credit(order: Order, amount: int) -> None:
    """Lower what the customer has to pay, at most to nothing."""
    order.credited = min(order.credited + amount, order.total)


def value_of(picked: Picked) -> int:
    return sum(line.value_of(min(units, line.refundable)) for line, units in picked)


def credit_units(order: Order, picked: Picked) -> None:
    """A unit is credited once, however it comes to be dropped, lost or returned."""
    for line, units in picked:
        units = min(units, line.refundable)
        value = line.value_of(units)
        line.refunded += units
        line.credited += value
        credit(order, value)


def credit_shipping(order: Order) -> None:
    credit(order, order.shipping_value)
    order.shipping_credited = True


def settle(order: Order, owed_before: int, reason: str, *, excess: bool = False) -> Effects:
    """Refund what has become owed since `owed_before` was read, and lift the hold for a balance that is gone."""
    effects = pay_back(order, order.owed - owed_before, reason, excess=excess) if order.owed > owed_before else []
    return effects if order.due else effects + holds.release_all(order, Hold.Kind.BALANCE)


def hold_for_balance(order: Order) -> Effects:
    """A paid order has no way back to unpaid, so money that is due again holds it instead."""
    if order.status != PAID or not order.due:
        return []
    return holds.place(order, Hold.Kind.BALANCE, "Money is due before the order can ship.")


def hold_if_all_refunded(order: Order) -> Effects:
    if order.status not in OPEN or not order.refunded or order.kept or order.due:
        return []
    return holds.place(order, Hold.Kind.REFUNDED, "All of the money has been refunded.")


def check_refundable(order: Order, amount: int) -> None:
    if amount > order.kept:
        asked, left = money.show(amount, order.currency), money.show(order.kept, order.currency)
        raise RefundTooLarge(f"{asked} is more than the {left} that is left to refund.", refundable=order.kept)


def pay_back(order: Order, amount: int, reason: str, *, excess: bool = False, by_hand: bool = False) -> Effects:
    """Each part goes through its payment's provider if the shop can call that, and is otherwise a task for staff."""
    effects: Effects = []
    for refund in draw(order, amount, reason, Refund.Status.REQUESTED):
        refund.excess = excess
        effects.append(events.RefundRequested(refund.id, refund.amount))
        provider = find(order.payments, refund.payment, "payment").provider
        if provider and not by_hand and provider in order.shop.payment_providers:
            refund.provider = provider
            effects.append(SendRefund(refund.id))
    return effects + mail(order, "refund", amount=amount)


def draw(order: Order, amount: int, reason: str, status: Refund.Status) -> list[Refund]:
    """Take an amount out of the payments, newest first, with one refund for each payment that it touches."""
    refunds = []
    for payment in reversed(order.payments):
        if (part := min(amount, unrefunded(order, payment))) > 0:
            refunds.append(add_refund(order, payment, part, reason, status))
            amount -= part
    return refunds


def add_refund(order: Order, payment: Payment, amount: int, reason: str, status: Refund.Status) -> Refund:
    order.refunded += amount
    refund = Refund(payment=payment.id, amount=amount, status=status.value, reason=reason, requested_at=now())
    return order.refunds.add(refund)


def unrefunded(order: Order, payment: Payment) -> int:
    taken = sum(refund.amount for refund in order.refunds if refund.payment == payment.id and refund.counts)
    return 0 if payment.voided else payment.amount - taken


def staff_refund(order: Order, id: int) -> Refund:
    refund = find(order.refunds, id, "refund")
    if not refund.awaits_staff:
        raise NoOpenRefund(f"That refund is {refund.status}, and not waiting for staff.")
    return refund


def conclude(order: Order, refund: Refund, status: Refund.Status) -> Effects:
    counted = refund.counts
    refund.status, refund.settled_at = status.value, now()
    order.refunded += refund.amount * (refund.counts - counted)
    if status == Refund.Status.WITHDRAWN:
        return []
    event = events.RefundSucceeded if refund.counts else events.RefundFailed
    return [event(refund.id, refund.amount)]


def void(order: Order, payment: Payment, reason: str) -> Effects:
    """Refunds that staff have not paid out yet are withdrawn with it, if they depended on it."""
    if payment.voided:
        raise invalid("payment", "It is void already.")
    owed = order.owed
    for refund in order.refunds:
        if refund.awaits_staff and (refund.payment == payment.id or refund.excess):
            conclude(order, refund, Refund.Status.WITHDRAWN)
    if unrefunded(order, payment) < payment.amount:
        raise AlreadyRefunded("Part of this payment has been paid back or carried over, so it cannot be voided.")
    payment.voided = True
    order.paid -= payment.amount
    voided = events.PaymentVoided(payment.id, payment.amount)
    return [voided, *settle(order, owed, reason, excess=True), *hold_for_balance(order)]
