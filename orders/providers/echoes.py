"""Refunds and disputes that move no money of their own, and that booking would count twice."""

from datetime import timedelta

from orders.providers.heard import MoneyReport
from orders.providers.reports import DisputeReport, PaymentReport, RefundReport

#: What one act causes at a provider is dated within this.
_AT_ONCE = timedelta(minutes=10)


def releases_authorisation(refund: RefundReport, booked: int, heard: list[MoneyReport]) -> bool:
    """Whether this refund is the rest of a partial capture: money that the shop never had.

    It is so only if `booked`, the payment's amount on our books, leaves that rest out.
    """
    captures = [one.capture for one in heard if not isinstance(one, DisputeReport) and one.capture]
    if not captures or booked > captures[0].taken:
        return False
    captured_at = next((one.at for one in heard if isinstance(one, PaymentReport) and one.capture), None)
    fitting = [
        one.reference
        for one in _made_elsewhere(heard, captures[0].released)
        if one.may_be_release and not (one.at and captured_at and one.at > captured_at + _AT_ONCE)
    ]
    # There is one release. A second refund of that amount is a real one.
    return fitting[:1] == [refund.reference]


def same_money_as(report: RefundReport | DisputeReport, heard: list[MoneyReport]) -> str:
    """A dispute that is settled by refunding may come with a refund of its own. Gives the other's reference."""
    dispute = next((one for one in heard if isinstance(one, DisputeReport) and one.by_refund), None)
    if dispute is None:
        return ""
    failed = {one.reference for one in heard if isinstance(one, RefundReport) and one.state == "failed"}
    for refund in _made_elsewhere(heard, dispute.amount):
        if refund.reference not in failed and not (refund.at and dispute.at and refund.at < dispute.at - _AT_ONCE):
            return {refund.reference: dispute.reference, dispute.reference: refund.reference}.get(report.reference, "")
    return ""


def _made_elsewhere(heard: list[MoneyReport], amount: int) -> list[RefundReport]:
    return [one for one in heard if isinstance(one, RefundReport) and (one.refund_id, one.amount) == (None, amount)]
