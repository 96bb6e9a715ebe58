"""Makes up for lost webhooks and lost answers. Both run on beat and as commands."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from orders.models import PaymentAttempt, ProviderAccount, Refund, Tracker
from orders.provider_registry import PAYMENT_PROVIDERS
from orders.providers import charges, checkouts, events, inbox, refunds, trackers
from orders.providers.watching import Round


def poll(round: Round) -> Round:
    """Ask about open checkouts and parcels on their way."""
    round.poll(PaymentAttempt.objects.filter(kind=checkouts.CHECKOUT), checkouts.check)
    round.poll(Tracker.objects.all(), trackers.check)
    return round


def shops_with_polls_due() -> set[str]:
    due = (kind.objects.filter(poll_at__lte=timezone.now()) for kind in (PaymentAttempt, Tracker))
    return {shop for rows in due for shop in rows.values_list("account__shop", flat=True).distinct()}


def reconcile(round: Round, since: timedelta | None = None) -> Round:
    """Book what happened at a provider and is missing here."""
    round.poll(PaymentAttempt.objects.filter(kind=charges.CHARGE), charges.repair)
    for account in round.accounts.filter(provider__in=PAYMENT_PROVIDERS).exclude(api_key=""):
        if round.everything or events.is_due(account):
            with round.asking(account):
                events.catch_up(account, since)
        for refund in _pending_refunds(account, round.everything):
            with round.asking(account):
                refunds.check(account, refund)
    for account in round.accounts:
        with round.asking(account):
            inbox.apply_kept(account)
            inbox.give_up_on_kept(account)
    return round


def _pending_refunds(account: ProviderAccount, everything: bool) -> list[Refund]:
    """They can take weeks, so on beat each has one minute of the hour at first, and then one minute of the day."""
    pending = Refund.objects.filter(status=Refund.Status.REQUESTED, provider=account.provider, reference__gt="")
    if not everything:
        now = timezone.localtime()
        its_hour = Q(requested_at__gt=now - timedelta(days=1)) | Q(requested_at__hour=now.hour)
        pending = pending.filter(its_hour, requested_at__minute=now.minute)
    return list(pending.filter(order__tenant=account.shop_id))
