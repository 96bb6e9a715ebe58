"""Waiting for payment: the link, the reminder and the deadline.

A webhook may be lost or late. So where a provider could hold the customer's money, a timer only has a job ask that
provider, and the job sends the timer's message again with what it found.
"""

from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet

from actors import Effects, Ignore, Prepared, SetTimer, now, once_per_batch
from orders import links, messages, provider_registry
from orders.jobs import CheckAtDeadline, CheckBeforeReminder, SyncCheckout
from orders.models.providers import ProviderAccount
from orders.models.record import OrderRecord as Order
from orders.refusals import AmountNotPayable, invalid
from orders.rules import cancelling, guards, mails
from orders.rules.inventory import Shelf
from orders.status import AWAITING_PAYMENT

#: Counted from when the provider was first asked, so that an outage of our own does not use it up.
WAIT_FOR_PROVIDER = timedelta(days=3)
#: Counted from the deadline. The slowest debit, SEPA's, takes 14 business days.
WAIT_FOR_DEBIT = timedelta(days=60)
_LONGEST_WINDOW = timedelta(days=3660)


def set_deadline(order: Order, deadline: datetime) -> Effects:
    """The reminder goes out a day before, or with a quarter of the time left if that is less."""
    if not timedelta() < (left := deadline - now()) < _LONGEST_WINDOW:
        raise invalid("deadline_at", "It must be in the future, and within ten years.")
    order.deadline_at = deadline = deadline.astimezone(UTC)
    remind_at = deadline - min(left / 4, timedelta(days=1))
    return [_timeout_at(deadline), SetTimer("reminder", messages.Remind(), at=remind_at, while_in=AWAITING_PAYMENT)]


def open_checkout(order: Order) -> Effects:
    if order.payment_method != "card" or not order.due or not order.shop.payment_providers:
        return []
    check_payable(order)
    order.payment_url = links.payment_url(order.id, order.token)
    return [SyncCheckout()]


def why_not_payable(order: Order) -> str:
    """Empty unless the provider for new payments is known to refuse what is due."""
    provider = next(iter(order.shop.payment_providers), "")
    return provider_registry.why_not_payable(provider, order.due, order.currency)


def check_payable(order: Order) -> None:
    if why := why_not_payable(order):
        raise AmountNotPayable(why, due=order.due)


def remind(order: Order, msg: messages.Remind) -> Effects:
    if not order.deadline_at or guards.overdue(order):
        return []
    if msg.checked or not _has_provider(order.tenant):
        return mails.send(order, "reminder")
    return [CheckBeforeReminder(order.deadline_at, now())]


def time_out(order: Order, msg: messages.PaymentTimeout, shelf: Shelf) -> Effects:
    """To cancel, it takes the deadline away, which `guards.deadline_enforced` then sees."""
    if not (order.deadline_at and guards.overdue(order)):
        return [Ignore("The deadline has not passed.")]
    if msg.finding is None and _has_provider(order.tenant):
        # The timer is set again, so that the question is asked anew for as long as the order waits.
        return [CheckAtDeadline(order.deadline_at, now()), _timeout_at(now() + WAIT_FOR_PROVIDER)]
    if msg.finding == "unreachable":
        days = WAIT_FOR_PROVIDER.days
        return [Ignore(f"The provider cannot say yet whether it was paid. The order waits for up to {days} days.")]
    if msg.finding == "processing" and now() - order.deadline_at < WAIT_FOR_DEBIT:
        return [Ignore("A bank debit is on its way, and the order waits for it.")]
    order.deadline_at = None
    return cancelling.cancel(order, msg.reason, shelf)


def _timeout_at(at: datetime) -> SetTimer:
    return SetTimer("deadline", messages.PaymentTimeout(), at=at, while_in=AWAITING_PAYMENT)


@once_per_batch
def _has_provider(shop: str) -> bool:
    """Also one with no API key, whose webhooks may have told of a debit."""
    return any(account.provider in provider_registry.PAYMENT_PROVIDERS for account in _accounts(shop))


@Prepared
def _accounts(shop: str) -> QuerySet[ProviderAccount]:
    return ProviderAccount.objects.filter(shop=shop)
