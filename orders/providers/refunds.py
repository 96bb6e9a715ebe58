"""Sends each refund to the provider of its payment, once."""

from datetime import timedelta

import msgspec
from django.db import transaction
from django.utils import timezone

from actors import Attempt
from orders.jobs import SendRefund
from orders.models import Payment, ProviderAccount, Refund
from orders.providers import inbox
from orders.providers.base import ProviderRefused, RefundRequest, payments_at
from orders.providers.inbox import Source
from orders.providers.reports import RefundReport

#: A job that is replayed counts its attempts afresh, so an old refund may have been sent before too.
_SURELY_REMEMBERED = timedelta(minutes=10)


@SendRefund.runner
def send(job: SendRefund, attempt: Attempt) -> None:
    refund = Refund.objects.select_related("order").get(id=job.refund)
    if refund.status != Refund.Status.REQUESTED or refund.reference:
        return
    payment = Payment.objects.get(id=refund.payment).reference
    request = RefundRequest(
        attempt.idempotency_key, refund.token, refund.order_id, payment, refund.amount, refund.order.currency
    )
    account = ProviderAccount.objects.filter(shop=attempt.tenant, provider=refund.provider).first()
    if account is None or not account.api_key:
        gone = "The shop no longer has a key for the provider. Look there before paying this out."
        account = account or ProviderAccount(shop_id=attempt.tenant, provider=refund.provider)
        inbox.record(account, _refused(request, gone), Source.CALL)
        return
    again = attempt.number > 1 or timezone.now() - refund.requested_at > _SURELY_REMEMBERED
    reports = _send(account, request, again)
    with transaction.atomic():
        for report in reports:
            inbox.record(account, report, Source.CALL)


def _send(account: ProviderAccount, request: RefundRequest, again: bool) -> list[RefundReport]:
    if again and (
        earlier := [r for r in payments_at(account).refunds_of(request.payment) if r.refund_id == request.id]
    ):
        return earlier
    try:
        made = payments_at(account).refund(request)
        return [msgspec.structs.replace(made, refund_id=request.id, payment=[request.payment])]
    except ProviderRefused as refusal:
        # Somebody may have refunded the money there. Booked together with the failure, it never shows as owed.
        others = payments_at(account).refunds_of(request.payment)
        known = Refund.objects.filter(order=request.order_id).values_list("reference", flat=True)
        unknown = [report for report in others if report.reference not in known]
        if ours := [report for report in unknown if report.refund_id == request.id]:
            return ours
        return [_refused(request, str(refusal)), *unknown]


def _refused(request: RefundRequest, why: str) -> RefundReport:
    return RefundReport(
        state="failed", reference="", payment=[request.payment], amount=request.amount, refund_id=request.id, detail=why
    )


def check(account: ProviderAccount, refund: Refund) -> None:
    """For one that the provider has taken and not finished."""
    for report in payments_at(account).refunds_of(Payment.objects.get(id=refund.payment).reference):
        if report.reference == refund.reference and report.state != "pending":
            inbox.record(account, report, Source.RECONCILIATION)
