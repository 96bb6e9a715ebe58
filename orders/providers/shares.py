"""Which orders bear a refund or a dispute. An exchange carries part of a payment to another order, so several may."""

from collections import Counter

from orders.models import Hold, Payment, Refund
from orders.providers.reports import DisputeReport, RefundReport
from orders.rules.money.cash import STORE

#: Amounts by the order's id.
Shares = dict[int, int]


def of(report: RefundReport | DisputeReport, same_as: str, booked: list[Payment]) -> Shares:
    """`booked` is the payment on each order that has had it, oldest first. `same_as` may report the same money."""
    newest = {booked[-1].order_id: report.amount}
    if len(booked) == 1:
        return newest
    refunds = list(
        Refund.objects.filter(order__in=[one.order_id for one in booked], payment__in=[p.id for p in booked])
    )
    references = {report.reference, same_as} - {""}
    if isinstance(report, DisputeReport):
        return _of_dispute(report, booked, refunds, references) or newest
    if known := [one for one in refunds if one.reference in references or one.token == report.refund_id]:
        return {one.order_id: report.amount for one in known}
    left = _left(booked, [one for one in refunds if one.counts])
    # It may be one that a store has made or staff were to pay out, or else for all that one of the orders has.
    alike = [one for one in refunds if one.amount == report.amount]
    in_store = [one.order_id for one in alike if one.provider == STORE and one.counts and not one.reference]
    awaited = in_store or [one.order_id for one in alike if one.awaits_staff]
    if fitting := awaited or [id for id, amount in left.items() if amount == report.amount]:
        return {fitting[-1]: report.amount}
    shares = _oldest_first(report.amount, left)
    return shares if shares and sum(shares.values()) == report.amount else newest


def _of_dispute(report: DisputeReport, booked: list[Payment], refunds: list[Refund], references: set[str]) -> Shares:
    """What an order has booked of it stands, and one that is held for it hears how it ends."""
    taken = {one.order_id: one.amount for one in refunds if one.reference in references}
    # A lost dispute takes the place of a refund that has not been paid out, or waits for its end.
    left = _left(booked, [one for one in refunds if one.counts and one.status != Refund.Status.REQUESTED])
    held = Hold.objects.filter(order__in=list(left), kind=Hold.Kind.DISPUTE, reference=report.reference)
    rest = _oldest_first(report.amount - sum(taken.values()), {id: left[id] for id in left if id not in taken})
    return dict.fromkeys(held.values_list("order_id", flat=True), 0) | rest | taken


def _left(booked: list[Payment], refunds: list[Refund]) -> Shares:
    left: Counter[int] = Counter()
    for payment in booked:
        left[payment.order_id] += payment.amount
    for refund in refunds:
        left[refund.order_id] -= refund.amount
    return left


def _oldest_first(amount: int, room: Shares) -> Shares:
    shares = {}
    for id, most in room.items():
        if (share := min(amount, most)) > 0:
            shares[id] = share
            amount -= share
    return shares
