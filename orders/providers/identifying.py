"""Settles whether a payment that a provider reports is one that a client has already booked under another id."""

from actors import Attempt
from orders.jobs import IdentifyPayment
from orders.models import ProviderAccount
from orders.providers import inbox
from orders.providers.base import payments_at


@IdentifyPayment.runner
def _run(job: IdentifyPayment, attempt: Attempt) -> None:
    """Without a key or an answer, the report stays kept until an event gives both ids."""
    for account in ProviderAccount.objects.filter(shop=attempt.tenant, provider=job.provider).exclude(api_key=""):
        if (report := payments_at(account).check_payment(job.payment)) and not report.missing_id:
            inbox.record(account, report, inbox.Source.CALL)
            inbox.apply_kept(account)
