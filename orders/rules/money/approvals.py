"""Whether money may leave depends on who causes the refund, and not on the name of their command.

A refund of a member of staff waits if they lack the right to refund, or if the shop wants a second person for it.
API keys, providers and timers are no staff, and theirs do not.
"""

from dataclasses import replace
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Sum

from actors import now, once_per_batch, sender_id
from orders import messages
from orders.models.parts import UNDONE, Refund, ReturnCredit, Wait
from orders.models.record import OrderRecord as Order
from orders.models.reordering import Reordering
from orders.refusals import NeedsApproval
from orders.rules.lookup import find
from orders.rules.money import credits, journal

RIGHT = "orders.refund_order"


@once_per_batch
def _may_refund(user_id: str) -> bool:
    user = User.objects.filter(pk=user_id).first() if user_id.isdecimal() else None
    return user is not None and user.has_perm(RIGHT)


def whose_must_wait(order: Order, cause: object = None) -> str | None:
    """For the refunds that are being made: the user who cannot let them leave alone, or None if they may leave."""
    user = sender_id()
    if user is not None and (not _may_refund(user) or _needs_second_person(order, cause)):
        return user
    # What is asked for again in place of a refund that was waiting, as after a lost dispute, goes on waiting.
    replaced = next(order.refunds.where(_withdrawn_while_waiting, now()), None) if user is None else None
    return replaced.wait.asked_by if replaced and replaced.wait else None


def _needs_second_person(order: Order, cause: object) -> bool:
    """The limit is on all refunds together, so that it cannot be passed in small steps or begun afresh by a reorder."""
    if not order.shop.second_person_above:
        return False
    # While a reorder is being placed, neither its link nor what it did to the original's refunds has been stored.
    earlier = cause.refunded_before if isinstance(cause, messages.CarryIn) else refunded_before(order)
    return order.shop.needs_second_person(earlier + order.refunded, order.currency)


def refunded_before(order: Order) -> int:
    """What has gone back to the customer from the orders whose money was carried over to this one."""
    refunded = 0
    if any(payment.method == "carried" for payment in order.payments):
        key, links = order.key, Reordering.objects.filter(tenant=order.tenant)
        left = Refund.objects.filter(order__tenant=order.tenant).exclude(status__in=[*UNDONE, Refund.Status.CARRIED])
        while link := links.filter(successor=key).first():
            key = link.original
            refunded += left.filter(order__key=key).aggregate(sum=Sum("amount", default=0))["sum"]
    return refunded


def _withdrawn_while_waiting(refund: Refund) -> datetime | None:
    return refund.settled_at if refund.wait and refund.status == Refund.Status.WITHDRAWN else None


def check_approver(wait: Wait) -> None:
    if (user := sender_id()) == wait.asked_by:
        raise NeedsApproval("You asked for this refund, so somebody else has to approve it.")
    if user is not None and not _may_refund(user):
        raise NeedsApproval("Only someone with the right to refund can approve it.")


def note_the_credit(order: Order, msg: object, refunds: list[Refund]) -> None:
    """A refund that waits remembers the credit that staff chose to give, so that declining it can take that back."""
    for refund in refunds:
        if refund.wait and isinstance(msg, messages.Credit) and msg.amount:
            refund.wait = replace(refund.wait, goodwill=refund.amount)
        elif refund.wait and isinstance(msg, messages.ReceiveReturn):
            given = [
                ReturnCredit(entry.line, order.new_returns.get(entry.line or 0, 0), -entry.amount, -entry.tax)
                for entry in order.new_entries
                if entry.kind == journal.CREDIT and (entry.line or entry.shipping)
            ]
            # Where part of the credit went to something else, such as money that was due, it has to stand.
            if sum(each.amount for each in given) == refund.amount and not any(line.waived for line in order.lines):
                refund.wait = replace(refund.wait, returns=tuple(given))


def take_the_credit_back(order: Order, refund: Refund, wait: Wait) -> None:
    order.goodwill = max(order.goodwill - wait.goodwill, 0)
    refund.credit = 0
    for given in wait.returns:
        if given.line is None:
            credits.charge_shipping_again(order)
        elif (line := find(order.lines, given.line, "lines")).credited >= given.amount:
            line.refunded -= given.units
            credits.set_credit(order, line, line.credited - given.amount, max(line.credited_tax - given.tax, 0))
