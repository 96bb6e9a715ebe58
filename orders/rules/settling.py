"""The step that follows every handler of an order.

A handler only says what happened: money came, units went back, staff gave a credit. This brings all else into
line with that, so late, double and excess money and every kind of credit go back by one route, once.
"""

from collections import Counter
from typing import NamedTuple

from actors import Append, Effects, Event, Move, Then
from orders import events, messages
from orders.jobs import SendMail
from orders.messages.stores import StoreFact
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order
from orders.rules import guards, holds, inventory, mails, open_returns, parcels, refunds, stores
from orders.rules.inventory import Shelf
from orders.rules.lookup import find
from orders.rules.money import approvals, carrying, cash, credits, journal
from orders.rules.returns import exchanges
from orders.status import OPEN, PAID, RETURNED, SHIPPED, TO_SHIP, UNPAID


class Before(NamedTuple):
    """The order as the handler found it."""

    status: str
    balance: int
    refunded: int


def settle(order: Order, before: Before, msg: object, effects: Effects, shelf: Shelf) -> Effects:
    """Gives the handler's effects and its own."""
    if isinstance(msg, messages.Create):
        # A new order has nothing to settle, and an imported one is recorded as it was.
        return effects + _entries(order)
    if isinstance(msg, messages.Repaying) and msg.payment is not None:
        find(order.payments, msg.payment, "payment")
    happened = order.status != before.status or any(isinstance(effect, Event) for effect in effects)
    # Dropping units that were free adds no entry, and may yet leave nothing to ship.
    if not (happened or order.new_entries or order.successor or isinstance(msg, messages.Repaying)):
        return effects
    left_owed = _left_owed(before, effects)
    if order.status == SHIPPED and guards.all_lost(order):
        credits.credit_shipping(order)
    _count_advance(order)
    effects = effects + _use_surplus(order, left_owed)
    if new := order.successor:
        effects += exchanges.place(order, new, max(order.owed - left_owed, 0))
    effects += _pay_surplus(order, msg, left_owed) + open_returns.follow(order)
    # An order that an older release left RETURNED keeps its books for as long as nothing else changes them.
    changed = before.status != RETURNED or bool(order.new_entries) or isinstance(msg, messages.ExplainRefund)
    all_back = order.status == RETURNED and changed
    came_back = all_back or any(isinstance(effect, _ABOUT_RETURNS) for effect in effects)
    # Money can also fall due later for goods that are back, as when their payment is voided.
    if came_back or order.due > max(before.balance, 0):
        effects += _waive_what_is_back(order)
    # A credit is published ahead of the refunds that it causes.
    at = next((at for at, effect in enumerate(effects) if isinstance(effect, events.RefundRequested)), len(effects))
    effects[at:at] = _credited(order)
    effects += _place_and_lift_holds(order, before, shelf) + _move_on(order)
    effects += mails.ask_for_the_rest(order, before.balance, effects)
    if isinstance(msg, Move):
        # Nothing has happened that the customer asked for.
        effects = [effect for effect in effects if not isinstance(effect, SendMail)]
    elif isinstance(msg, StoreFact):
        stores.date_entries(order, msg)
    elif isinstance(msg, messages.TakeOver):
        # Thanks for a payment would make the customer think that they had been charged again.
        effects = [effect for effect in effects if effect != SendMail("paid")]
    return effects + _entries(order)


_ABOUT_RETURNS = events.ReturnReceived, events.ReturnRefunded, events.Replaced, events.ReturnEnded


def _left_owed(before: Before, effects: Effects) -> int:
    """Money that came back from a failed refund waits for staff, as sending it the same way would fail again."""
    came_back = paid_out = 0
    for effect in effects:
        if isinstance(effect, events.RefundFailed | events.ChargebackReversed):
            came_back += effect.amount
        elif isinstance(effect, events.WriteOffReversed):
            came_back -= effect.amount
        elif isinstance(effect, events.RefundRequested):
            paid_out += effect.amount
    still_owed, was_due = max(-before.balance - paid_out, 0), max(before.balance, 0)
    return still_owed + max(came_back - was_due, 0)


def _count_advance(order: Order) -> None:
    """A refund made elsewhere is taken to have been for the goods that are next credited or edited away."""
    if order.advanced:
        changes: Counter[int | None] = Counter()
        for entry in order.new_entries:
            if entry.line or entry.shipping:
                changes[entry.line] += entry.amount
        order.advanced = max(order.advanced + sum(change for change in changes.values() if change < 0), 0)
        # It cannot count for more than there is left to take it off.
        room = sum(amount for amount, _ in credits.charged(order).values())
        order.advanced = min(order.advanced, max(room - order.goodwill, 0))
    credits.apportion(order, journal.first_entry(order))


def _waive_what_is_back(order: Order) -> Effects:
    """Nobody is chased for a refused parcel. With all goods back, nor for the shipping or cash on delivery's fee."""
    if any(one.to_settle for one in open_returns.of(order)):
        # They may be exchanged, and are then still to be paid for.
        return []
    owed = order.owed

    def enter() -> Effects:
        credits.apportion(order, journal.first_entry(order))
        return refunds.reverse_write_off(order, order.owed - owed)

    credits.waive_units(order, parcels.refused(order))
    effects = enter()
    if order.status == RETURNED:
        fees_too = order.payment_method == "cash_on_delivery"
        lines = [line for line in order.lines if line.requires_shipping or fees_too]
        credits.waive_the_rest(order, lines, shipping=not any(one.replacements for one in order.returns))
        effects += enter()
    return effects


def _use_surplus(order: Order, left_owed: int) -> Effects:
    """Before any cash goes back, the surplus undoes write-offs, and then counts refunds made elsewhere."""
    if order.owed <= left_owed:
        return []
    reversed_ = refunds.reverse_write_off(order, order.owed - left_owed)
    if counted := min(order.advanced, order.owed - left_owed):
        order.advanced -= counted
        credits.apportion(order, journal.first_entry(order))
    return reversed_


def _pay_surplus(order: Order, msg: object, left_owed: int) -> Effects:
    if (surplus := order.owed - left_owed) <= 0:
        return []
    excess = any(entry.kind == journal.PAYMENT for entry in order.new_entries)
    passed_on = carrying.pass_on(order, surplus) if excess else []
    # A store refunds by itself, or has chosen not to. What its changes leave owed waits for that, or for staff.
    if not (surplus := order.owed - left_owed) or isinstance(msg, StoreFact):
        return passed_on
    reason = getattr(msg, "reason", None) or _REASONS.get(type(msg), "The order was changed.")
    named = msg.payment if isinstance(msg, messages.Repaying) else None
    parts = cash.draw(order, surplus, "More was paid than was due." if excess else reason, named=named, excess=excess)
    paid_back = cash.pay_back(order, parts, cause=msg)
    approvals.note_the_credit(order, msg, parts)
    return passed_on + paid_back


_REASONS: dict[type, str] = {
    messages.ReceiveReturn: "Returned.",
    messages.RefundReturn: "Returned.",
    messages.Exchange: "Exchanged for less.",
    messages.RefundParcel: "The parcel was lost.",
}


def _credited(order: Order) -> Effects:
    entries = [entry for entry in order.new_entries if entry.kind == journal.CREDIT]
    amount, tax = -sum([entry.amount for entry in entries]), -sum([entry.tax for entry in entries])
    return [events.Credited(amount, tax, order.due)] if amount else []


def _place_and_lift_holds(order: Order, before: Before, shelf: Shelf) -> Effects:
    effects: Effects = []
    if order.status == PAID and before.status in UNPAID:
        effects += inventory.reserve_or_hold(order, shelf)
    if not order.due:
        effects += holds.release_all(order, Hold.Kind.BALANCE)
    elif order.balance > max(before.balance, 0) and order.status in OPEN and order.status not in UNPAID:
        # A paid order has no way back to unpaid, so money that is due again holds it instead.
        effects += holds.place(order, Hold.Kind.BALANCE, "Money is due before the order can ship.")
    if (
        holds.open_of(order, Hold.Kind.REFUNDED)
        and _refund_is_undone(order, before)
        and not guards.refund_unexplained(order)
    ):
        effects += holds.release_all(order, Hold.Kind.REFUNDED)
    emptied = order.refunded > before.refunded and not (order.kept or order.due)
    if emptied and order.status in OPEN and order.units_to_ship:
        effects += holds.place(order, Hold.Kind.REFUNDED, "All of the money has been refunded.")
    return effects


def _refund_is_undone(order: Order, before: Before) -> bool:
    """Nothing has gone back after all, or the order has a price again, as when an appeal is won."""
    return not (order.refunded or order.owed) or (order.refunded < before.refunded and order.price > 0)


def _move_on(order: Order) -> Effects:
    """If nothing is left to do in its state, the order leaves it in a version of its own."""
    if order.status == SHIPPED and guards.all_back(order):
        return [Then(messages.Close())]
    if order.status in UNPAID and guards.covered(order):
        return [Then(messages.CompletePayment())]
    done = guards.all_sent(order) if order.status in TO_SHIP else order.status == SHIPPED and guards.all_arrived(order)
    return [Then(messages.Complete())] if done else []


def _entries(order: Order) -> Effects:
    return [Append(entry) for entry in vars(order).pop("new_entries", ())]
