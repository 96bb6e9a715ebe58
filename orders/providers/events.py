"""Reads a provider's list of events, for those whose webhook was lost, and no more often than it allows."""

from datetime import timedelta

from django.utils import timezone

from orders.models import IncomingMessage, Order, ProviderAccount
from orders.providers import inbox
from orders.providers.base import payments_at
from orders.providers.watching import engine_now, logger
from orders.status import AWAITING_PAYMENT, NEW

#: A provider may list an event a little after the time that it gives it, by a clock that is not ours.
_OVERLAP = timedelta(minutes=5)
#: Stripe allows 500 reads for each payment, and at least 10,000 a month. This pause makes 2,880 of them.
_LONGEST_PAUSE = timedelta(minutes=15)
#: The pause is this part of the time since anything happened, so one lone order costs about 16 more reads.
_PAUSE_SHARE = 1 / 4
_BEAT = timedelta(minutes=1)


def catch_up(account: ProviderAccount, since: timedelta | None = None) -> None:
    now, caught_up_at = timezone.now(), engine_now()
    start = min(account.reconciled_at - _OVERLAP, now - (since or timedelta()))
    for notice in payments_at(account).notices_since(start):
        try:
            inbox.receive(account, notice, inbox.Source.RECONCILIATION)
        except Exception:
            logger.exception("%s: event %s cannot be applied", account, notice.id)
            inbox.set_aside(account, notice, inbox.Source.RECONCILIATION)
    ProviderAccount.objects.filter(id=account.id).update(reconciled_at=now, caught_up_at=caught_up_at)


def is_due(account: ProviderAccount) -> bool:
    """On every beat while customers are paying, and then less and less often."""
    now = timezone.now()
    if (waited := now - account.reconciled_at) >= _LONGEST_PAUSE:
        return True
    busy_since = now - max(waited, _BEAT) / _PAUSE_SHARE
    # Only the newest rows are read, which the indexes give at once however many the shop has.
    unpaid = Order.objects.filter(tenant=account.shop_id).order_by("-id")
    for status in NEW, AWAITING_PAYMENT:
        newest = unpaid.filter(status=status).values_list("payment_method", "updated_at")[:100]
        if any(method == "card" and at >= busy_since for method, at in newest):
            return True
    messages = IncomingMessage.objects.filter(shop=account.shop_id).order_by("-id")
    latest = messages.values_list("provider", "order", "received_at")[:100]
    return any(provider == account.provider and order and at >= busy_since for provider, order, at in latest)
