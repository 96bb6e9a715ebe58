"""What a form on a credit's page asks for, as steps that can be announced and then carried out."""

from dataclasses import dataclass
from functools import partial

from django.http import HttpRequest

from actors import Refused
from orders import files, money
from orders.admin.access import require, signature
from orders.admin.commands import confirming
from orders.admin.commands.confirming import Announcement, Work
from orders.files.loaders import unmatched
from orders.messages import VoidPayment
from orders.models import Order, Payment, Share, UnmatchedPayment
from orders.services import queries, search

_LONGEST_NOTE = 1000
_MOST_ORDERS = 100


class Outdated(Refused):
    """The payment has changed since that page was shown, so nothing was done. This is how it stands now."""


@dataclass(frozen=True)
class Plan:
    #: What it says when it has been carried out.
    done: str
    #: The credit's `state_of` when it was made.
    state: str
    #: What each order is sent. These need a confirmation.
    steps: list[tuple[int, Work]]
    #: Work that moves no money and sends no mail.
    quiet: Work = lambda: None
    #: How much of the credit waits afterwards, if there are steps.
    left: int = 0


def state_of(payment: UnmatchedPayment) -> str:
    """It differs after any change, so a second click or a colleague's older page does nothing."""
    shares = list(payment.shares.all())
    return str(len(shares) + sum(bool(share.undone_at) for share in shares))


def plan(request: HttpRequest, payment: UnmatchedPayment) -> Plan:
    data, signed = request.POST, signature(request)
    if any("\0" in value for _, values in data.lists() for value in values):
        raise Refused("Text cannot hold a NUL character.")
    state = state_of(payment)
    if data.get("state", state) != state:
        raise Outdated
    if "dismiss" in data:
        if not 0 < len(note := data.get("note", "").strip()) <= _LONGEST_NOTE:
            raise Refused(f"Say why it is for no order, in at most {_LONGEST_NOTE:,} characters.")
        return Plan("It has been dismissed.", state, [], partial(files.dismiss, payment, by=signed["by"], note=note))
    if "recorded" in data:
        if (same := Payment.objects.filter(order__tenant=payment.shop_id, id=_id(data["recorded"])).first()) is None:
            raise Refused("The shop has no such payment.")
        marking = partial(files.mark_recorded, payment, same, by=signed["by"])
        return Plan(f"It has been marked as a payment that order {same.order.key} has already.", state, [], marking)
    if "undo" in data:
        if (share := payment.shares.filter(id=_id(data["undo"])).first()) is None:
            raise Outdated
        undoing, done = partial(files.undo, share, **signed), "That has been undone, and the money waits again."
        if share.kind != Share.Kind.BOOKED or share.order_id is None:
            return Plan(done, state, [], undoing)
        require(request, Order.actor_type.permission(VoidPayment.stored_name))
        return Plan(done, state, [(share.order_id, undoing)], left=payment.waiting + share.amount)
    amounts = _amounts(request, payment)
    return Plan(
        f"It has been booked on order{'s' * (len(amounts) > 1)} {', '.join(order.key for order in amounts)}.",
        state,
        [(order.id, partial(files.assign, payment, order, amount=part, **signed)) for order, part in amounts.items()],
        left=payment.waiting - sum(amounts.values()),
    )


def _id(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _amounts(request: HttpRequest, payment: UnmatchedPayment) -> dict[Order, int]:
    """Each order that is named. Without an amount it gets what it has due or, if that is nothing, the rest."""
    typed: dict[Order, str] = {}
    for reference in filter(str.strip, request.POST.getlist("order")[:_MOST_ORDERS]):
        if (order := search.by_reference(payment.shop_id, reference)) is None:
            raise Refused(f"The shop has no order with this reference: {reference[:100]}.")
        typed[order] = ""
    fields = ((name.partition("amount.")[2], request.POST.get(name, "").strip()) for name in request.POST)
    filled = {_id(id): text for id, text in fields if text}
    # An amount beside an order says as much as its tick.
    typed |= {order: filled[order.id] for order in Order.objects.filter(tenant=payment.shop_id, id__in=list(filled))}
    if not typed:
        raise Refused("Tick the orders that it is for.")
    if not (left := payment.waiting):
        raise files.AlreadyResolved(f"The payment has been {payment.status} already.")
    amounts = {order: _amount(text, order, payment.currency) for order, text in typed.items() if text}
    left -= sum(amounts.values())
    for order in sorted((order for order in typed if order not in amounts), key=lambda order: not order.due):
        amounts[order] = max(min(order.due or left, left), 0)
        left -= amounts[order]
    if left < 0:
        given, waiting = (money.show(one, payment.currency) for one in (payment.waiting - left, payment.waiting))
        raise Refused(f"The amounts come to {given}, and only {waiting} waits.")
    if nothing := [order.key for order, amount in amounts.items() if amount <= 0]:
        raise Refused(f"Give order {nothing[0]} an amount above zero, or untick it.")
    return {order: amounts[order] for order in typed}


def _amount(text: str, order: Order, currency: str) -> int:
    try:
        return files.parse_money(text, currency)
    except ValueError as error:
        raise Refused(f"The amount for order {order.key}: {error}") from None


def announce(plan: Plan) -> list[tuple[Order, Announcement]]:
    orders = (next(queries.each_order([id])) for id, _ in plan.steps)
    return [
        (queries.heading(order), confirming.rehearse(order, work))
        for order, (_, work) in zip(orders, plan.steps, strict=True)
    ]


def carry_out(plan: Plan, payment: UnmatchedPayment, seals: list[str]) -> None:
    """All of it, exactly as it was announced, or nothing."""
    if len(seals) != len(plan.steps):
        raise confirming.Unconfirmed
    with unmatched.changing(payment, [id for id, _ in plan.steps]):
        if state_of(payment) != plan.state:
            raise Outdated
        plan.quiet()
        for (id, work), seal in zip(plan.steps, seals, strict=True):
            confirming.carry_out(next(queries.each_order([id])), work, seal)
