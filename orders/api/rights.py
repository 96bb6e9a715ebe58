"""Holds a key to its scopes, twice: by what a request is, and then by what its command turns out to do.

A message names its `scope`, and one that names none is for keys that may do everything. Whether it refunds depends
on the order, so that is decided under its lock, from the effects of the handler and of the settling that follows it.
"""

from collections.abc import Callable
from functools import partial

from actors import Append, Effects, Message, NotPermitted
from orders import events
from orders.jobs import SendRefund
from orders.messages import OrderMessage
from orders.models import Entry, Order
from orders.providers import debits
from orders.rules import recalls
from orders.scopes import Scope
from orders.services.queries import KeyHolder

Review = Callable[[object, Effects], None]

#: These move a refund along that is on the books already, so they add no entry.
_REFUND_STEPS = SendRefund, events.RefundRequested, events.RefundApproved, events.RefundSucceeded


class Forbidden(NotPermitted):
    """The API key may not do this."""


def scope_of(message: type[Message]) -> Scope:
    """It is not inherited, or a new command would be open to the keys of the one that it extends."""
    scope: Scope = vars(message).get("scope", Scope.ALL)
    return scope


def require(holder: KeyHolder, scope: Scope, why: str = "") -> None:
    if not holder.has(scope):
        raise Forbidden(f"{why}This API key lacks the scope `{scope.value}`.", scope=scope.value)


def admit(holder: KeyHolder, message: OrderMessage) -> Review | None:
    """Refuses a command that is not for this key. Gives the `review` that its `Command` must have."""
    require(holder, scope_of(type(message)))
    if holder.has(Scope.REFUNDS) or message.decided_earlier:
        return None
    if message.asks_for_refund:
        require(holder, Scope.REFUNDS)
    return partial(_refuse_refunds, holder, message)


def _refuse_refunds(holder: KeyHolder, message: OrderMessage, order: object, effects: Effects) -> None:
    if not isinstance(order, Order):
        return
    entries = [effect.row for effect in effects if isinstance(effect, Append) and isinstance(effect.row, Entry)]
    if any(map(_gives_money_away, entries)) or any(isinstance(effect, _REFUND_STEPS) for effect in effects):
        require(holder, Scope.REFUNDS, "It would pay money back. ")
    # Money that a bank is still collecting goes back as soon as it arrives, if the price has come down meanwhile.
    lowered = sum(entry.amount for entry in entries if entry.kind in (Entry.Kind.SALE, Entry.Kind.CREDIT)) < 0
    if (message.may_cancel_later and order.kept) or ((lowered or message.may_cancel_later) and debits.under_way(order)):
        require(holder, Scope.REFUNDS, "It could pay money back later. ")
    if any(entry.kind == Entry.Kind.PAYMENT for entry in entries) and recalls.may_lower_price(order):
        require(holder, Scope.REFUNDS, "It could go back once the warehouse has answered. ")


def _gives_money_away(entry: Entry) -> bool:
    return (
        entry.amount > 0 if entry.kind == Entry.Kind.REFUND else entry.kind == Entry.Kind.WRITE_OFF and entry.amount < 0
    )
