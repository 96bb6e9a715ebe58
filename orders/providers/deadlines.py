"""Asks the providers about an order before it is reminded or cancelled, since no webhook is sure to have come."""

from contextlib import suppress

from actors import Attempt, IllegalTransition
from orders.jobs import CheckAtDeadline, CheckBeforeReminder
from orders.messages import PaymentTimeout, Remind
from orders.models import IncomingMessage, Order
from orders.provider_registry import PAYMENT_PROVIDERS
from orders.providers import attempts, charges, checkouts, debits, events, inbox
from orders.providers.base import ProviderRefused, ProviderUnavailable
from orders.providers.watching import engine_now
from orders.rules.deadlines import WAIT_FOR_PROVIDER
from orders.secrets import Undecryptable
from orders.status import AWAITING_PAYMENT

_UNREACHABLE = ProviderUnavailable, Undecryptable


@CheckBeforeReminder.runner
def _before_reminder(job: CheckBeforeReminder, attempt: Attempt) -> None:
    if (order := _still_waiting(job, attempt)) is None:
        return
    # A reminder that comes days late is of no use, so without an answer it goes by what we know.
    with suppress(*_UNREACHABLE):
        _ask(order, job)
    if not debits.under_way(order):
        _answer(order, Remind(checked=True))


@CheckAtDeadline.runner
def _at_deadline(job: CheckAtDeadline, attempt: Attempt) -> None:
    if (order := _still_waiting(job, attempt)) is None:
        return
    try:
        _ask(order, job)
        if _undecided(order):
            raise ProviderUnavailable("The outcome of a payment for this order is not known yet.")
    except _UNREACHABLE:
        expected = order.payment_method == "card" or _undecided(order)
        if expected and not debits.under_way(order) and engine_now() - job.asked_at < WAIT_FOR_PROVIDER:
            if attempt.number == 1:
                _answer(order, PaymentTimeout("unreachable"))
            raise
    _answer(order, PaymentTimeout("processing" if debits.under_way(order) else "unpaid"))


def _still_waiting(job: CheckAtDeadline | CheckBeforeReminder, attempt: Attempt) -> Order | None:
    waiting = Order.objects.filter(tenant=attempt.tenant, key=attempt.key, status=AWAITING_PAYMENT)
    return waiting.filter(deadline_at=job.deadline_at).first()


def _ask(order: Order, job: CheckAtDeadline | CheckBeforeReminder) -> None:
    for live in attempts.live(order=order):
        # A page that is still open at the deadline is closed by this, so nobody can pay behind the answer.
        (checkouts.check if live.kind == checkouts.CHECKOUT else charges.repair)(live)
    for account in order.shop.provider_accounts.filter(provider__in=PAYMENT_PROVIDERS).exclude(api_key=""):
        # The shop's own checkout shows only in the events. One reading serves every order that was due before it.
        if account.caught_up_at is None or account.caught_up_at < job.asked_at:
            with suppress(ProviderRefused):
                events.catch_up(account)
        debits.check(order, account)
        inbox.apply_kept(account, order.id)


def _undecided(order: Order) -> bool:
    kept = IncomingMessage.objects.filter(order=order, status=inbox.Status.KEPT, report__state="paid")
    return attempts.live(order=order, state="open").exists() or kept.exists()


def _answer(order: Order, message: PaymentTimeout | Remind) -> None:
    # Asking may have found the money, and then the order waits no more.
    with suppress(IllegalTransition):
        order.self_ref.ask(message)
