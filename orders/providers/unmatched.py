"""Hands staff a payment that is for one of our orders, and cannot be booked on it."""

from django.utils import timezone

from orders.models import Order, ProviderAccount, UnmatchedPayment
from orders.providers.reports import PaymentReport


def queue(account: ProviderAccount, report: PaymentReport, order: Order) -> None:
    """Once, however many events tell of it."""
    problem = (
        f"It was paid through {account.get_provider_display()} for order {order.reference}, which is in "
        f"{order.currency}. Refund it there, or record what it is worth on that order. Then dismiss it."
    )
    values = {"amount": report.amount, "currency": report.currency, "method": "card", "reference": report.payment[0]}
    values |= {"received_at": report.at or timezone.now(), "problem": problem, "row": 0}
    digest = f"{account.provider}/{report.payment[0]}"
    UnmatchedPayment.objects.get_or_create(shop_id=account.shop_id, digest=digest, defaults=values)
