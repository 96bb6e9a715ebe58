"""What a provider has said before. One event tells only part of a payment's story, and events come in any order."""

import msgspec
from django.db.models import F, QuerySet

from actors import AnyOf, Prepared
from orders.models import IncomingMessage, ProviderAccount
from orders.providers.reports import DisputeReport, PaymentReport, RefundReport, Report

MoneyReport = PaymentReport | RefundReport | DisputeReport


def reports_in(messages: QuerySet[IncomingMessage]) -> list[MoneyReport]:
    """In the order in which they came."""
    stored = msgspec.convert(list(messages.order_by("id").values_list("report", flat=True)), list[Report])
    return [report for report in stored if isinstance(report, MoneyReport)]


def about(account: ProviderAccount, payment: list[str]) -> list[MoneyReport]:
    """It includes the report that is being applied, which is stored first."""
    messages = IncomingMessage.objects.filter(shop=account.shop_id, provider=account.provider)
    return reports_in(messages.filter(subject__in=payment))


def all_ids(account: ProviderAccount, payment: list[str]) -> list[str]:
    """These ids, and the others that the provider has given for the payment once it was paid."""
    own = (one for one in _about(payment) if (one.shop_id, one.provider) == (account.shop_id, account.provider))
    others = [one.alias for one in own if one.alias and one.report.get("state") == "paid"]
    return list(dict.fromkeys([*payment, *others]))


@Prepared
def _about(subjects: list[str]) -> QuerySet[IncomingMessage]:
    """Of every shop. Given the shop too, a plan might look through all of its messages."""
    return IncomingMessage.objects.filter(AnyOf(F("subject"), subjects))
