"""Refunds that a store has made, by itself or because we asked."""

from dataclasses import replace

from actors import Effects
from orders import money
from orders.jobs import ApplyKept
from orders.messages import stores
from orders.models.parts import Hold, Line, Refund
from orders.models.record import OrderRecord as Order
from orders.rules import guards, holds, inventory, open_returns, parcels, refunds
from orders.rules.inventory import Shelf
from orders.rules.lookup import find
from orders.rules.money import cash, credits
from orders.rules.money.cash import STORE
from orders.status import CANCELLED


def book(order: Order, msg: stores.StoreRefunded, shelf: Shelf) -> Effects:
    """The parts come off the price first, so that only what they leave of the amount is unexplained."""
    withdrawn = 0
    for id in msg.unsent:
        if msg.amount > order.kept:
            cash.conclude(order, ours := find(order.refunds, id, "refund"), Refund.Status.WITHDRAWN)
            withdrawn += ours.amount
    cash.check_refundable(order, msg.amount)
    # What our own refund was for is off the price already.
    price = order.price
    effects = [] if withdrawn else _credit(order, msg.parts, msg.amount + msg.forgiven, shelf)
    if (unnamed := min(msg.forgiven - (price - order.price), order.due)) > 0:
        # The customer may have paid a courier, and had it back by hand. An advance is undone by such late money.
        order.advanced += unnamed
        credits.apportion(order)
    left = msg.amount
    for payment in sorted(order.payments, key=lambda one: (one.id != msg.payment, -one.id)):
        if part := min(left, cash.unrefunded(order, payment)):
            effects += refunds.made_elsewhere(order, payment, part, STORE, msg.reference)
            refund = order.refunds[-1]
            refund.reason = "Refunded in the store."
            if msg.past and msg.at:
                refund.requested_at = msg.at
            if not msg.pending:
                effects += cash.conclude(order, refund, Refund.Status.SUCCEEDED, msg.at if msg.past else None)
            left -= part
    if rest := min(withdrawn - msg.amount, order.owed) if withdrawn > msg.amount else 0:
        effects += cash.pay_back(order, cash.draw(order, rest, "What the store's own refund left."))
    return effects


def follow(order: Order, msg: stores.StoreFollowedRefund, shelf: Shelf) -> Effects:
    refund = find(order.refunds, msg.refund, "refund")
    if not refund.counts:
        return []
    if msg.state == "misplaced":
        return refunds.strike_out(order, refund)
    effects: Effects = []
    if refund.status == Refund.Status.REQUESTED and refund.provider in ("", STORE):
        refund.provider, refund.wait = STORE, None
    if refund.provider == STORE:
        refund.reference = refund.reference or msg.reference
    if msg.state == "failed":
        return [*cash.conclude(order, refund, Refund.Status.FAILED), ApplyKept()]
    if msg.state == "succeeded" and refund.status == Refund.Status.REQUESTED and refund.provider == STORE:
        effects += cash.conclude(order, refund, Refund.Status.SUCCEEDED)
    if refund.unexplained and msg.parts:
        price = order.price
        effects += _credit(order, msg.parts, refund.amount, shelf)
        # Settling counts the credit against the refund's advance.
        explained = min(price - order.price, refund.unexplained)
        refund.unexplained, refund.credit = refund.unexplained - explained, max(refund.credit - explained, 0)
        if not guards.refund_unexplained(order) and (order.kept or not order.units_to_ship):
            effects += holds.release_all(order, Hold.Kind.REFUNDED)
    return effects


def hand_on(order: Order, msg: stores.StoreCannotRefund) -> Effects:
    refund = find(order.refunds, msg.refund, "refund")
    if (refund.status, refund.provider) != (Refund.Status.REQUESTED, STORE):
        return []
    if not msg.why:
        return cash.send_past_the_store(order, refund)
    stop = "." if refund.reason[-1:].isalnum() else ""
    refund.provider, refund.reason = "", f"{refund.reason}{stop} {msg.why}".strip()
    return []


def _credit(order: Order, parts: list[stores.Given], paid_back: int, shelf: Shelf) -> Effects:
    """With the store's own amounts and tax. Part of the shipping has no place of its own, and stays unexplained."""
    if order.status == CANCELLED:
        return []
    effects: Effects = []
    for part in _within(parts, paid_back + order.due if paid_back else None):
        if part.line is None:
            if part.amount >= order.shipping_amount:
                credits.credit_shipping(order)
            continue
        line = find(order.lines, part.line, "lines")
        units = min(part.quantity, line.refundable)
        # Units that have been booked in here are the ones that the store means.
        here = max(line.back_unrefunded, open_returns.units(order, "to_settle")[line.id])
        if part.returned and (back := min(units - here, line.out)) > 0:
            open_returns.count_arrival(order, [(line, back)], refund=False)
            line.returned += back
            effects += inventory.restock([(line, back)], shelf)
        said = None if part.unshipped is None else [(line, min(part.unshipped, units, line.to_ship))]
        dropped = said or parcels.unshipped_share([(line, units)])
        open_returns.count_credit(order, [(line, units - dropped[0][1])])
        _credit_line(order, line, units, part)
        effects += parcels.drop(order, dropped, shelf)
    if not any(line.out for line in order.lines):
        for parcel in order.open_parcels:
            parcel.status = parcel.Status.RETURNED.value
    return effects


def _within(parts: list[stores.Given], most: int | None) -> list[stores.Given]:
    """A store may keep back a fee. The customer is not owed that, so the parts are credited by less."""
    if most is None or sum(part.amount for part in parts) <= most:
        return parts
    shares = money.spread(most, [part.amount for part in parts])
    return [
        replace(part, amount=share, tax=money.share(part.tax, share, part.amount or 1))
        for part, share in zip(parts, shares, strict=True)
    ]


def _credit_line(order: Order, line: Line, units: int, part: stores.Given) -> None:
    """`waived` takes the difference to what the units are worth, so that later refunds of the line count it."""
    left, tax_left = line.amount - line.credited, line.tax - line.credited_tax
    amount = max(min(part.amount, left), 0)
    tax = tax_left if amount == left else max(min(part.tax, tax_left), 0)
    line.waived += amount - line.value_of(units)
    line.refunded += units
    credits.set_credit(order, line, line.credited + amount, line.credited_tax + tax)
