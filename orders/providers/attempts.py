"""What checkouts and charges share. An order has at most one live attempt of each kind."""

from typing import Any

import msgspec
from django.db.models import F, QuerySet

from orders.models import Order, PaymentAttempt, ProviderAccount
from orders.providers import inbox
from orders.providers.base import PaymentRequest
from orders.providers.inbox import Source
from orders.providers.reports import PaymentReport
from orders.providers.watching import next_poll
from orders.refusals import NoProvider


def live(**filters: Any) -> QuerySet[PaymentAttempt]:
    return PaymentAttempt.objects.filter(poll_at__isnull=False, **filters)


def account_for(order: Order) -> ProviderAccount:
    if not order.shop.payment_providers:
        raise NoProvider
    return order.shop.provider_accounts.get(provider=order.shop.payment_providers[0])


def begin(order: Order, kind: PaymentAttempt.Kind, **values: Any) -> PaymentAttempt:
    """Call it with the order locked. A payment is booked and its attempt ended under that lock too."""
    return PaymentAttempt.objects.create(order=order, kind=kind, amount=order.due, poll_at=next_poll(), **values)


def request_for(attempt: PaymentAttempt) -> PaymentRequest:
    order = attempt.order
    about = order.id, f"Order {order.reference}", attempt.amount, order.currency, attempt.created_at
    return PaymentRequest(str(attempt.id), *about, order.token)


def count_call(attempt: PaymentAttempt) -> None:
    live(id=attempt.id).update(calls=F("calls") + 1)


def learn(attempt: PaymentAttempt, report: PaymentReport, source: Source) -> None:
    if live(id=attempt.id, state=report.state).exists():
        return
    if report.state == "expired":
        end(attempt)
    elif report.state == "open":
        live(id=attempt.id).update(state="open")
    elif report.state == "paid" or live(id=attempt.id).exists():
        ours = msgspec.structs.replace(report, key=str(attempt.id))
        inbox.record(attempt.account, ours, source)


def end(attempt: PaymentAttempt) -> None:
    """It has taken no money, as far as anybody can tell. A report that says otherwise is still booked."""
    live(id=attempt.id).update(state="expired", poll_at=None, customer="", payment_method="")
