"""Makes up for lost webhooks and lost answers. Both run on beat and as commands."""

from datetime import timedelta

from django.utils import timezone

from orders.models import PaymentAttempt, ProviderAccount, Refund, Tracker
from orders.provider_registry import PAYMENT_PROVIDERS
from orders.providers import charges, checkouts, inbox, refunds, trackers
from orders.providers.base import payments_at
from orders.providers.watching import Round

#: A provider may list an event a little after the time that it gives it, by a clock that is not ours.
_OVERLAP = timedelta(minutes=5)


def poll(round: Round) -> Round:
    """Ask about open checkouts and parcels on their way."""
    round.poll(PaymentAttempt.objects.filter(kind=checkouts.CHECKOUT), checkouts.check)
    round.poll(Tracker.objects.all(), trackers.check)
    return round


def reconcile(round: Round, since: timedelta | None = None) -> Round:
    """Book what happened at a provider and is missing here."""
    round.poll(PaymentAttempt.objects.filter(kind=charges.CHARGE), charges.repair)
    for account in round.accounts.filter(provider__in=PAYMENT_PROVIDERS).exclude(api_key=""):
        with round.asking(account):
            _catch_up(account, since)
        for refund in _pending_refunds(account, round.everything):
            with round.asking(account):
                refunds.check(account, refund)
    for account in round.accounts:
        with round.asking(account):
            inbox.apply_kept(account)
    inbox.give_up_on_kept()
    return round


def _catch_up(account: ProviderAccount, since: timedelta | None) -> None:
    now = timezone.now()
    start = min(account.reconciled_at - _OVERLAP, now - (since or timedelta()))
    for notice in payments_at(account).notices_since(start):
        inbox.receive(account, notice, inbox.Source.RECONCILIATION)
    ProviderAccount.objects.filter(id=account.id).update(reconciled_at=now)


def _pending_refunds(account: ProviderAccount, everything: bool) -> list[Refund]:
    """They can take days, so on beat each has one minute of the hour."""
    pending = Refund.objects.filter(status=Refund.Status.REQUESTED, provider=account.provider, reference__gt="")
    turn = {} if everything else {"requested_at__minute": timezone.localtime().minute}
    return list(pending.filter(order__tenant=account.shop_id, **turn))
