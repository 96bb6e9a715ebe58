"""Keeps a payment page open, for what is due, while an order waits for payment. Closes it afterwards."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import cast

from django.db import transaction
from django.db.models.functions import Least
from django.utils import timezone

from actors import Attempt
from orders import links
from orders.jobs import SyncCheckout
from orders.models import Order, PaymentAttempt
from orders.providers import attempts, debits, errands, routing
from orders.providers.base import PaymentProvider, ProviderRefused, ProviderUnavailable, payments_at, provider_for
from orders.providers.inbox import Source
from orders.providers.watching import engine_now, next_poll
from orders.rules import deadlines

CHECKOUT = PaymentAttempt.Kind.CHECKOUT

#: A retry repeats the page's expiry, which must then still be far enough ahead.
_RETRY_FOR = timedelta(minutes=4)
_MARGIN = timedelta(minutes=5)
#: A page whose address never reached us cannot be paid, so it is safe to give up on its key.
_MOST_CALLS = 3


@SyncCheckout.runner
def _run(job: SyncCheckout, attempt: Attempt) -> None:
    sync(Order.objects.get(tenant=attempt.tenant, key=attempt.key))


def sync(order: Order) -> PaymentAttempt | None:
    """Gives the checkout that is live afterwards."""
    for checkout in attempts.live(order=order, kind=CHECKOUT):
        if _is_stale(checkout):
            _close(checkout)
    if order.payment_url and (current := _current(order.id)):
        if not current.reference:
            _open(current)
        return attempts.live(id=current.id).first()
    return None


def visit(order: Order, *, reopen: bool) -> PaymentAttempt | None:
    """The customer is here, so a payment has just been made or is about to be."""
    checkout = attempts.live(order=order, kind=CHECKOUT).first()
    if checkout:
        attempts.live(id=checkout.id, state="open").update(poll_at=Least("poll_at", next_poll()), polls=0)
        # If it has been paid meanwhile, the provider's own page says so and takes no second payment.
        if reopen and checkout.url and checkout.state == "open" and not _is_stale(checkout):
            return checkout
    elif not (reopen and is_payable(order)):
        return None
    return errands.run(order.tenant, (order.id, reopen), partial(_look_after, order.id, reopen))


def _look_after(order_id: int, reopen: bool) -> PaymentAttempt | None:
    checkouts = attempts.live(order=order_id, kind=CHECKOUT)
    if checkout := checkouts.first():
        check(checkout)
    return sync(Order.objects.get(id=order_id)) if reopen else checkouts.first()


def check(checkout: PaymentAttempt) -> None:
    if _is_stale(checkout):
        _close(checkout)
    elif checkout.reference:
        try:
            attempts.learn(checkout, payments_at(checkout.account).check_checkout(checkout.reference), Source.POLL)
        except ProviderRefused:
            attempts.end(checkout)


def is_payable(order: Order) -> bool:
    """Past its deadline an order may wait for news of a payment, but it takes no new one."""
    return bool(order.payment_url and order.due and order.deadline_at and order.deadline_at > engine_now())


def _is_stale(checkout: PaymentAttempt) -> bool:
    order, now = checkout.order, timezone.now()
    if checkout.state != "open":
        return False
    if not is_payable(order) or checkout.amount != order.due or (checkout.expires_at or now) <= now:
        return True
    return not checkout.reference and (checkout.calls >= _MOST_CALLS or now - checkout.created_at > _RETRY_FOR)


@transaction.atomic
def _current(order_id: int) -> PaymentAttempt | None:
    order = routing.locked(order_id)
    if checkout := attempts.live(order=order, kind=CHECKOUT).first():
        return checkout
    if not (order.deadline_at and is_payable(order)) or debits.under_way(order) or deadlines.why_not_payable(order):
        return None
    account, now = attempts.account_for(order), timezone.now()
    least, most = cast(PaymentProvider, provider_for(account)).checkout_lifetime
    expires_at = min(max(order.deadline_at, now + least + _MARGIN), now + most - _MARGIN)
    return attempts.begin(order, CHECKOUT, account=account, expires_at=expires_at)


def _open(checkout: PaymentAttempt) -> None:
    assert checkout.expires_at is not None
    request = attempts.request_for(checkout)
    back = f"{links.payment_url(request.order_id, request.token)}status/"
    try:
        page = payments_at(checkout.account).open_checkout(request, checkout.expires_at, back)
    except ProviderRefused:
        attempts.end(checkout)
        raise
    except ProviderUnavailable:
        # Only failures count, or a few clicks at once would give up on a page that is just being made.
        attempts.count_call(checkout)
        raise
    attempts.live(id=checkout.id).update(reference=page.reference, url=page.url)


def _close(checkout: PaymentAttempt) -> None:
    if checkout.reference:
        with suppress(ProviderRefused):
            report = payments_at(checkout.account).close_checkout(checkout.reference)
            return attempts.learn(checkout, report, Source.CALL)
    return attempts.end(checkout)
