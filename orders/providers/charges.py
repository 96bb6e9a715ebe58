"""Charges a saved payment method. The provider is called first, and the order moves on its answer."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from actors import RequestInProgress, StaleVersion, illegal
from orders.messages import OrderMessage
from orders.models import PaymentAttempt
from orders.providers import attempts, debits, errands, routing
from orders.providers.base import ProviderRefused, payments_at
from orders.providers.inbox import Source
from orders.providers.reports import PaymentReport
from orders.refusals import NothingDue, PaymentDeclined
from orders.rules import deadlines
from orders.scopes import Scope
from orders.status import UNPAID
from orders.values import Key


@dataclass(frozen=True)
class Charge(OrderMessage):
    """Charge what is due to a saved payment method. Both ids are the provider's."""

    scope = Scope.PAYMENTS

    customer: Key
    payment_method: Key


CHARGE = PaymentAttempt.Kind.CHARGE

#: A charge of which the provider has no trace after this long was not made.
GIVE_UP_AFTER = timedelta(minutes=10)


def charge(order_id: int, customer: str, method: str, *, version: int | None = None, key: str | None = None) -> None:
    """Charge what is due. After `ProviderUnavailable`, the same call finishes that charge and makes no second."""
    if (attempt := _begin(order_id, customer, method, version, key)) is None:
        return
    errands.run(attempt.order.tenant, attempt.id, partial(_finish, attempt))


def _finish(attempt: PaymentAttempt) -> None:
    request, customer, method = attempts.request_for(attempt), attempt.customer, attempt.payment_method
    report = payments_at(attempt.account).find_charge(request, customer) if attempt.calls else None
    if report is None:
        attempts.count_call(attempt)
        try:
            report = payments_at(attempt.account).charge(request, customer, method)
        except ProviderRefused as refusal:
            report = PaymentReport(state="failed", detail=str(refusal))
    attempts.learn(attempt, report, Source.CALL)
    if report.state not in ("paid", "processing"):
        raise PaymentDeclined(report.detail)


def repair(attempt: PaymentAttempt) -> None:
    """Find out what became of a charge whose answer we did not commit."""
    if not attempt.customer:
        # Erasure has taken the id to ask by. The provider's events, which are read in full, still book the money.
        if attempt.state != "processing" and timezone.now() - attempt.created_at > GIVE_UP_AFTER:
            attempts.end(attempt)
    elif report := payments_at(attempt.account).find_charge(attempts.request_for(attempt), attempt.customer):
        attempts.learn(attempt, report, Source.RECONCILIATION)
    elif timezone.now() - attempt.created_at > GIVE_UP_AFTER:
        attempts.end(attempt)


@transaction.atomic
def _begin(order_id: int, customer: str, method: str, version: int | None, key: str | None) -> PaymentAttempt | None:
    """None if the provider has taken this request's charge already. Its answer may have come after a 503."""
    order = routing.locked(order_id)
    earlier = PaymentAttempt.objects.filter(order=order, request_key=key).values_list("state", flat=True)
    states = set(earlier) if key else set()
    if states & {"paid", "processing"}:
        return None
    if states & {"failed", "try_failed"}:
        raise PaymentDeclined
    if version not in (None, order.version):
        raise StaleVersion(f"Expected version {version}, but it is {order.version}.", version=order.version)
    if not order.due and order.status not in UNPAID:
        raise illegal("charge", order.status)
    if not order.due:
        raise NothingDue
    under_way = RequestInProgress("Another payment for this order is under way, and its outcome is not known yet.")
    for other in attempts.live(order=order).exclude(kind=PaymentAttempt.Kind.CHECKOUT, state="open"):
        if (other.customer, other.payment_method, other.amount) != (customer, method, order.due):
            raise under_way
        return other
    if debits.under_way(order):
        raise under_way
    account = attempts.account_for(order)
    deadlines.check_payable(order)
    return attempts.begin(order, CHARGE, account=account, customer=customer, payment_method=method, request_key=key)
