"""Follows what a store has done to an order. `channels/` decides what that is, and what conflicts."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

import msgspec

from actors import CancelTimer, Effects, Event, now
from orders import details, events
from orders.jobs import ApplyKept, SyncCheckout, WriteToStore
from orders.messages import Units, stores
from orders.models.parts import Hold, Line, Shipment
from orders.models.record import OrderRecord as Order
from orders.refusals import AlreadyShipped, OutOfStock, invalid
from orders.rules import guards, handovers, holds, inventory, parcels, payments
from orders.rules.inventory import Shelf
from orders.rules.lookup import find, pick
from orders.rules.money import cash, credits, journal, pricing, sales
from orders.rules.stock import places
from orders.status import AWAITING_PAYMENT, OPEN, TO_SHIP, UNPAID

#: A parcel that left before the channel was connected is taken to have arrived after this long.
_SURELY_ARRIVED = timedelta(days=30)


def skus(order: Order, msg: stores.StoreFact) -> list[str]:
    """With no shelf, every SKU counts as untracked. That is how the past moves no stock."""
    added = sales.added_skus(order, msg) if isinstance(msg, stores.StoreEdited) else []
    return [] if msg.past else [line.sku for line in order.lines] + added


def tell_the_store(order: Order, was: str, msg: object, effects: Effects) -> Effects:
    """After any change made here, a job looks for what the store lacks."""
    if isinstance(msg, stores.StoreFact | stores.TakeFromStore) or getattr(msg, "quiet", False):
        return []
    changed = order.status != was or any(isinstance(effect, Event) for effect in effects)
    return [WriteToStore(order.channel)] if changed else []


def date_entries(order: Order, msg: stores.StoreFact) -> None:
    """An old order's money belongs to its own month."""
    if msg.past and msg.at:
        for entry in order.new_entries:
            entry.at = min(max(msg.at, order.created_at), now())


def link(order: Order, msg: stores.LinkToStore) -> Effects:
    order.channel = msg.channel
    for line in order.lines:
        line.external_id = msg.lines.get(line.id, line.external_id)
    closing: Effects = [SyncCheckout()] if order.payment_url else []
    order.deadline_at = order.payment_url = None
    return [CancelTimer("deadline"), CancelTimer("reminder"), *closing]


def await_payment(order: Order, shelf: Shelf) -> Effects:
    """The store has sold the units whether or not we have them. If not, the order is held once it is paid."""
    if not order.due:
        return []
    with suppress(OutOfStock):
        inventory.reserve(order, shelf)
    return [events.AwaitingPayment(order.due)]


def give_up_stock(order: Order, shelf: Shelf) -> Effects:
    return [*inventory.release_surplus(order, shelf, everything=True), *holds.release_all(order, Hold.Kind.STOCK)]


def pay(order: Order, msg: stores.StorePaid) -> Effects:
    reference = next(iter(msg.references), "")
    payment = cash.book(order, msg.amount, msg.method, reference, msg.provider, msg.at and min(msg.at, now()))
    payment.confirmed = True
    becomes_paid = order.status in UNPAID and guards.covered(order)
    effects: Effects = [] if becomes_paid else [events.PaymentRecorded(payment.id, msg.amount)]
    if msg.provider and reference:
        effects += [*payments.claim(order, msg.provider, *msg.references), ApplyKept()]
    return effects


def edit(order: Order, msg: stores.StoreEdited, shelf: Shelf) -> Effects:
    to_ship = order.units_to_ship
    for id, figures in msg.lines.items():
        _restate(order, find(order.lines, id, "lines"), figures)
    sales.add(order, msg.add, sales.added_skus(order, msg))
    if msg.shipping:
        _restate_shipping(order, msg.shipping)
    if order.status not in OPEN and order.units_to_ship > to_ship:
        raise AlreadyShipped("The order has been sent, so no more units can ship with it.")
    if not any(line.quantity for line in order.lines):
        raise invalid("lines", "That would leave nothing. Cancel the order instead.")
    pricing.check_size(order.total + order.discount)
    order.payment_method = msg.payment_method or order.payment_method
    if msg.details and not order.customer.erased:
        given = msgspec.convert(msgspec.to_builtins(msg.details), details.Details)
        sales.describe_customer(order, **{name: getattr(given, name) for name in msg.details})
        sales.follow_country(order)
    effects = [events.Edited(order.total), *inventory.release_surplus(order, shelf)]
    if order.status in TO_SHIP:
        effects += inventory.reserve_or_hold(order, shelf)
    elif order.status == AWAITING_PAYMENT:
        with suppress(OutOfStock):
            inventory.reserve(order, shelf)
    return effects


def _restate(order: Order, line: Line, new: stores.Figures) -> None:
    if new.quantity < (settled := max(line.shipped + line.cancelled, line.refunded)):
        raise AlreadyShipped(f"{settled} of {line} have shipped or been refunded, so its quantity cannot be less.")
    credited = line.credited, line.credited_tax, line.waived
    if moves := journal.rate(new.tax_rate) != journal.rate(line.tax_rate):
        credits.set_credit(order, line, 0, 0)
        journal.post(order, journal.SALE, -line.amount, -line.tax, **credits.about_line(line))
    amount, tax = (0, 0) if moves else (line.amount, line.tax)
    order.tax += new.tax - line.tax
    order.discount += new.discount - line.discount
    line.quantity, line.unit_price, line.discount = new.quantity, new.unit_price, new.discount
    line.tax, line.tax_rate, line.ordered = new.tax, new.tax_rate, (new.quantity, new.tax, new.discount)
    journal.post(order, journal.SALE, line.amount - amount, line.tax - tax, **credits.about_line(line))
    if moves:
        credits.set_credit(order, line, *credited[:2])
        line.waived = credited[2]
    credits.fit_to_line(order, line)


def _restate_shipping(order: Order, new: stores.Figures) -> None:
    credited = order.shipping_credited
    credits.charge_shipping_again(order)
    journal.post(order, journal.SALE, -order.shipping_amount, -order.shipping_tax, **credits.about_shipping(order))
    order.tax += new.tax - order.shipping_tax
    order.discount += new.discount - order.shipping_discount
    order.shipping, order.shipping_discount = new.unit_price, new.discount
    order.shipping_tax, order.shipping_tax_rate = new.tax, new.tax_rate
    journal.post(order, journal.SALE, order.shipping_amount, order.shipping_tax, **credits.about_shipping(order))
    if credited:
        credits.credit_shipping(order)


def ship(order: Order, msg: stores.StoreShipped, shelf: Shelf) -> Effects:
    """The parcel has left, whatever holds the order and whatever the shelf says."""
    picked = pick(order, [Units(id, units) for id, units in msg.units.items()], "to_ship", "shipped")
    effects: Effects = []
    for line, units in picked:
        for location, there in _shelves(order, line):
            if taken := min(units, there):
                effects += inventory.consume_at(order, [(line, taken)], shelf, location, gone=True)
                line.shipped += taken
                units -= taken
    parcel = parcels.send(order, picked, msg.carrier, msg.tracking_number)
    parcel.shipped_at = min(msg.at or parcel.shipped_at, parcel.shipped_at)
    if msg.past and now() - parcel.shipped_at > _SURELY_ARRIVED:
        parcel.status = Shipment.Status.DELIVERED.value
    effects += parcels.follow_quantities(order, shelf)
    return effects if guards.all_sent(order) else [parcels.sent(parcel), *effects]


def _shelves(order: Order, line: Line) -> list[tuple[int, int]]:
    """The line's units by location. A warehouse reports its own parcels, so the units that it has come last."""
    units = Counter(places.of_line(line, order.tenant))
    handed = units & Counter({at: handovers.handed(order, at)[line.id] for at in units})
    return [*(units - handed).items(), *handed.items()]


def disagree(order: Order, msg: stores.StoreDisagrees) -> Effects:
    if not msg.about:
        return holds.release_all(order, Hold.Kind.CONFLICT)
    reason = f"The store differs. {' '.join(msg.about)}"
    effects = holds.place(order, Hold.Kind.CONFLICT, reason)
    for hold in holds.open_of(order, Hold.Kind.CONFLICT):
        hold.reason, hold.reference = reason, holds.SHIPPED_THERE * msg.shipped
    return effects
