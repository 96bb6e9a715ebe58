"""Which order a payment is for. Never by an order's id, which other systems and a restored database also use."""

import re
from contextlib import suppress
from uuid import UUID

from django.db.models import QuerySet

from actors import Prepared
from orders.models import Order, PaymentAttempt, ProviderAccount
from orders.providers.reports import Evidence


def names_attempt(report: Evidence) -> bool:
    return bool(report.key or report.checkout)


def attempt_in(account: ProviderAccount, report: Evidence) -> QuerySet[PaymentAttempt]:
    """The checkout or charge of ours that the report answers, if any."""
    ours = PaymentAttempt.objects.filter(account=account)
    with suppress(ValueError):
        return ours.filter(id=UUID(report.key))
    return ours.filter(reference=report.checkout, reference__gt="") if report.checkout else ours.none()


def order_in(account: ProviderAccount, report: Evidence) -> int | None:
    if names_attempt(report) and (attempt := attempt_in(account, report).only("order").first()):
        return int(attempt.order_id)
    # A token starts with its order's id, so it needs no index.
    if found := re.fullmatch(r"([0-9]{1,18})-\w+", report.token):
        order = _with_id.first(int(found[1]))
        return order.id if order and (order.tenant, order.token) == (account.shop_id, report.token) else None
    return None


@Prepared
def _with_id(id: int) -> QuerySet[Order]:
    """Given the shop too, a plan might look through all of its orders."""
    return Order.objects.filter(id=id)
