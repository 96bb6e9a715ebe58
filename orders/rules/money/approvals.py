"""Whether money may leave depends on who causes the refund, and not on the name of their command.

A refund of a member of staff waits if they lack the right to refund, or if the shop wants a second person for it.
API keys, providers and timers are no staff, and theirs do not, unless such a person has lowered the price beforehand.
"""

from dataclasses import replace
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Sum

from actors import NotPermitted, in_handler, now, once_per_batch, sender_id
from orders import messages
from orders.models.entry import Entry
from orders.models.parts import UNDONE, Refund, ReturnCredit, Wait
from orders.models.record import OrderRecord as Order
from orders.models.reordering import links_of
from orders.refusals import NeedsApproval
from orders.rules.lookup import find
from orders.rules.money import credits, journal
from orders.status import CANCELLED

RIGHT = "orders.refund_order"


@once_per_batch
def _user(id: str) -> User | None:
    return User.objects.filter(pk=id).first() if id.isdecimal() else None


def _may(user_id: str, permission: str) -> bool:
    return (user := _user(user_id)) is not None and user.has_perm(permission)


def _may_refund(user_id: str) -> bool:
    return _may(user_id, RIGHT)


def require_right(order: Order, command: str) -> None:
    """For a command that the one in hand will lead to."""
    if (user := sender_id()) is not None and not _may(user, order.actor_type.permission(command)):
        raise NotPermitted(f"That needs the right to {command.replace('_', ' ')}.")


def whose_must_wait(order: Order, cause: object = None) -> str | None:
    """For the refunds that are being made: the user who cannot let them leave alone, or None if they may leave."""
    user = sender_id()
    if user is not None and _cannot_refund_alone(order, user, cause):
        return user
    # What is asked for again in place of a refund that was waiting, as after a lost dispute, goes on waiting.
    replaced = next(order.refunds.where(_withdrawn_while_waiting, now()), None) if user is None else None
    return replaced.wait.asked_by if replaced and replaced.wait else None


def _cannot_refund_alone(order: Order, user: str, cause: object) -> bool:
    return not _may_refund(user) or _needs_second_person(order, cause)


def who_lowered_it_unpaid(order: Order, cause: object) -> str | None:
    """For money that no user books and that is not due: a user whose refund would have waited, had it come first.

    A cancelled order gives all of it back whatever anyone decides, and the customer keeps no goods.
    """
    # A handler that a test calls by itself has no database.
    if sender_id() is not None or order.status == CANCELLED or not in_handler():
        return None
    changes = Entry.objects.filter(order=order.id, kind__in=[journal.SALE, journal.CREDIT, journal.REFUND])
    lowering = changes.values("version").annotate(sum=Sum("amount")).filter(sum__lt=0).values("version")
    versions = order.history.filter(version__in=lowering, history_user_id__isnull=False).order_by("-version")
    users = dict.fromkeys(versions.values_list("history_user_id", flat=True))
    return next((user for user in users if _cannot_refund_alone(order, user, cause)), None)


def _needs_second_person(order: Order, cause: object) -> bool:
    """The limit is on all refunds together, so it cannot be passed in small steps or begun afresh on a new order."""
    if not order.shop.second_person_above:
        return False
    # While a reorder is being placed, neither its link nor what it did to the original's refunds has been stored.
    earlier = cause.refunded_before if isinstance(cause, messages.CarryIn) else _gone_back_from_linked(order)
    return order.shop.needs_second_person(earlier + _gone_back_from(order), order.currency)


def gone_back(order: Order) -> int:
    """What the customer has had back from this order, and from those that money was carried to or from.

    It counts only against the limit for a second person, so a shop without one is spared the queries.
    """
    return _gone_back_from(order) + _gone_back_from_linked(order) if order.shop.second_person_above else 0


def _gone_back_from(order: Order) -> int:
    return order.refunded - sum(one.amount for one in order.refunds if one.status == Refund.Status.CARRIED)


def _gone_back_from_linked(order: Order) -> int:
    if _gone_back_from(order) == order.refunded and all(payment.method != "carried" for payment in order.payments):
        return 0
    found, newest = {order.key}, {order.key}
    while newest:
        newest = {key for link in links_of(order.tenant, newest) for key in link} - found
        found |= newest
    theirs = Refund.objects.filter(order__tenant=order.tenant, order__key__in=found - {order.key})
    left = theirs.exclude(status__in=[*UNDONE, Refund.Status.CARRIED])
    return int(left.aggregate(sum=Sum("amount", default=0))["sum"])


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
        elif refund.wait and isinstance(msg, messages.ReceiveReturn | messages.RefundReturn):
            given = [
                ReturnCredit(entry.line, order.new_returns.get(entry.line or 0, 0), -entry.amount, -entry.tax)
                for entry in order.new_entries
                if entry.kind == journal.CREDIT and (entry.line or entry.shipping)
            ]
            fees = {entry.line or 0: entry.amount for entry in order.new_entries if entry.kind == journal.SALE}
            # Where part of the credit went to something else, such as money that was due, it has to stand.
            whole = sum(each.amount for each in given) - sum(fees.values()) == refund.amount
            if whole and not any(line.waived for line in order.lines):
                settled = tuple(order.new_settlements)
                refund.wait = replace(refund.wait, returns=tuple(given), fees=tuple(fees), settlements=settled)


def take_the_credit_back(order: Order, refund: Refund, wait: Wait) -> None:
    order.goodwill = max(order.goodwill - wait.goodwill, 0)
    refund.credit = 0
    for given in wait.returns:
        if given.line is None:
            credits.charge_shipping_again(order)
        elif (line := find(order.lines, given.line, "lines")).credited >= given.amount:
            line.refunded -= given.units
            credits.set_credit(order, line, line.credited - given.amount, max(line.credited_tax - given.tax, 0))
    fees = [(find(order.lines, id, "lines"), 1) for id in wait.fees]
    credits.credit_units(order, fees)
    for one in order.returns:
        if settled := {line: units for id, line, units in wait.settlements if id == one.id}:
            one.fee -= sum(line.amount for line, _ in fees)
            one.unsettle(settled)
