"""Payments that the customer has made and the bank has yet to confirm, which can take weeks."""

import msgspec

from orders.models import IncomingMessage, Order, PaymentAttempt, ProviderAccount
from orders.providers import heard, inbox
from orders.providers.base import payments_at
from orders.providers.reports import PaymentReport


def under_way(order: Order) -> bool:
    ours = PaymentAttempt.objects.filter(order=order, poll_at__isnull=False, state="processing")
    return ours.exists() or any(of_own_checkout(order, account) for account in order.shop.provider_accounts.all())


def of_own_checkout(order: Order, account: ProviderAccount) -> list[PaymentReport]:
    """The shop's own checkout leaves no attempt here, so all that we know of its debits is what has been reported."""
    messages = IncomingMessage.objects.filter(order=order, provider=account.provider, subject__gt="")
    reports = [one for one in heard.reports_in(messages) if isinstance(one, PaymentReport)]
    debits = [one for one in reports if one.state == "processing" and one.token == order.token and not one.key]
    return list({one.payment[0]: one for one in debits if not any(_ends(other, one) for other in reports)}.values())


def check(order: Order, account: ProviderAccount) -> None:
    for debit in of_own_checkout(order, account):
        report = payments_at(account).check_payment(debit.payment[0])
        if report and report.state != "processing":
            inbox.record(account, msgspec.structs.replace(report, token=order.token), inbox.Source.POLL)


def _ends(report: PaymentReport, debit: PaymentReport) -> bool:
    if report.payment[0] != debit.payment[0] or report.state in ("open", "processing"):
        return False
    if report.state != "try_failed":
        return True
    # A customer whose card is declined may then pay by debit, under the same first id. The others tell the tries apart.
    if report.payment[1:] and debit.payment[1:]:
        return report.payment == debit.payment
    return not (report.at and debit.at and report.at < debit.at)
