"""Mirrors how far an order has come: accepted, shipped or cancelled."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from actors import Refused
from orders import money
from orders.channels.mirror import Mirror, lines_by_store_id, order_of, send
from orders.channels.seen import CANCELLATION, COMPLETION, Seen, SeenParcel, parcel_key, tracking_digest
from orders.channels.snapshot import Fulfilment, StoreOrder
from orders.messages import CorrectTracking, Hold, Release
from orders.messages.stores import (
    Given,
    StoreAccepted,
    StoreAwaitsPayment,
    StoreAwaitsPaymentAgain,
    StoreCancelled,
    StorePaymentFailed,
    StoreRefunded,
    StoreShipped,
)
from orders.models import ChannelOrder, Order, Shipment
from orders.status import AWAITING_PAYMENT, CANCELLED, NEW, OPEN, Status

FULFILMENT = "fulfilment:"
_UNREAD = "Its latest state in the store could not be taken in. Compare the two before it ships."


def without_undone_completion(theirs: StoreOrder, seen: Seen) -> StoreOrder:
    """Once it is refunded in full, an order that was completed by mistake looks like one that was sent."""
    undone = [one for one in theirs.fulfilments if (one.units, one.at) == (None, seen.undone_completion)]
    kept = sum(one.amount for one in theirs.payments) - sum(one.amount for one in theirs.refunds)
    if not undone or undone[0].id in seen.fulfilments or kept > 0:
        return theirs
    return replace(theirs, fulfilments=[one for one in theirs.fulfilments if one not in undone], cancelled=True)


def open_up(mirror: Mirror) -> None:
    theirs, status = mirror.theirs, mirror.order.status
    may_ship = theirs.fulfilments or (theirs.accepted and not theirs.cancelled)
    if status in (NEW, AWAITING_PAYMENT) and may_ship and mirror.order.due:
        mirror.send(StoreAccepted(past=mirror.past))
    elif status == NEW and (theirs.fulfilments or not theirs.cancelled):
        mirror.send(StoreAwaitsPayment(past=mirror.past))


def follow_abandonment(mirror: Mirror) -> None:
    """Or each declined card would keep its units from the customers who pay, for good."""
    order, was = mirror.order, mirror.seen.abandoned
    waits = order.status == AWAITING_PAYMENT
    mirror.seen.abandoned = abandoned = waits and mirror.theirs.abandoned and not order.paid
    if abandoned and any(line.reserved or line.awaited for line in order.lines):
        mirror.send(StorePaymentFailed())
    elif was and waits and not abandoned:
        mirror.send(StoreAwaitsPaymentAgain())


def follow_hold(mirror: Mirror) -> None:
    """Staff may release it, and it then comes back only for another reason."""
    seen, theirs = mirror.seen, mirror.theirs
    reason = theirs.hold or "It is a test order, and no real money was paid." * theirs.test
    if seen.hold and seen.hold[0] != reason:
        if any(hold.id == seen.hold[1] for hold in mirror.order.open_holds):
            mirror.attempt(Release(seen.hold[1]))  # An app's guard may keep it.
        seen.hold = None
    if reason and not seen.hold and mirror.order.units_to_ship and mirror.attempt(Hold(reason)):
        seen.hold = reason, max(hold.id for hold in mirror.order.holds if hold.reason == reason)


def hold_unread(link: ChannelOrder) -> None:
    """The store may have cancelled it or changed its units. `follow_hold` releases it once a read works."""
    order, seen = order_of(link), Seen.of(link)
    held = seen.hold and (seen.hold[0] == _UNREAD or any(hold.id == seen.hold[1] for hold in order.open_holds))
    if order.status in OPEN and order.units_to_ship and not held:
        with suppress(Refused):
            send(link, Hold(_UNREAD))
            seen.hold = _UNREAD, max(hold.id for hold in order_of(link).holds)
            seen.save_to(link)


def follow_fulfilment(mirror: Mirror, theirs: Fulfilment) -> None:
    seen, key = mirror.seen, FULFILMENT + theirs.id
    if theirs.units is None:
        seen.written.add(COMPLETION)
    if (known := seen.fulfilments.get(theirs.id)) and key not in mirror.unresolved:
        _follow_tracking(mirror, theirs, known)
        return
    known = seen.fulfilments[theirs.id] = SeenParcel(None, tracking_digest(theirs.tracking_number))
    lines = lines_by_store_id(mirror.order)
    units = {lines[id].id: n for id, n in (theirs.units or {}).items() if id in lines and lines[id].requires_shipping}
    if same := _same_parcel(mirror, theirs, Counter(units)):
        whole = bool(theirs.key) or theirs.units is None
        lacking = seen.units_lacking(same)
        known.shipment, known.units = same.id, None if whole else units
        if not same.tracking_number:
            known.tracking = tracking_digest("")
            _follow_tracking(mirror, theirs, known)
        if theirs.key:
            return
        units = dict(Counter(units) - lacking)
    elif former := _made_again(mirror, theirs, units):
        seen.fulfilments[theirs.id] = seen.fulfilments.pop(former)
        _follow_tracking(mirror, theirs, seen.fulfilments[theirs.id])
        return
    if theirs.units is None:
        # It is the store's word for all that is left, so it covers our parcels that have nothing more to tell.
        seen.written.update(parcel_key(mirror.order, one) for one in _unpaired(mirror) if not one.tracking_number)
        units = {line.id: line.to_ship for line in lines.values() if line.to_ship}
    if not units:
        return
    number = "" if same or mirror.order.customer.erased else theirs.tracking_number
    fact = StoreShipped(units=units, carrier=theirs.carrier, tracking_number=number, at=theirs.at, past=mirror.past)
    if mirror.attempt(fact):
        parcel = mirror.order.shipments[-1]
        seen.written.add(parcel_key(mirror.order, parcel))
        known.shipment, known.theirs = known.shipment or parcel.id, not same
    else:
        sent = ", ".join(f"{units[line.id]} of {line.sku or 'a line'}" for line in lines.values() if line.id in units)
        mirror.conflict(key, "Parcel", ours=_standing(mirror.order), theirs=f"shipped {sent}")


def _unpaired(mirror: Mirror) -> list[Shipment]:
    return [parcel for parcel in mirror.order.shipments if not mirror.seen.has_parcel(parcel)]


def _same_parcel(mirror: Mirror, theirs: Fulfilment, units: Counter[int]) -> Shipment | None:
    """By our key, by the tracking number, or else by the units if one side has no number."""
    keys = {one.key for one in mirror.theirs.fulfilments}
    if keyed := next((one for one in mirror.order.shipments if parcel_key(mirror.order, one) == theirs.key), None):
        return keyed
    candidates = [one for one in _unpaired(mirror) if parcel_key(mirror.order, one) not in keys]
    number = theirs.tracking_number and tracking_digest(theirs.tracking_number)
    numbered = [one for one in candidates if tracking_digest(one.tracking_number) == number]
    unnumbered = [one for one in candidates if not (number and one.tracking_number)]
    alike = [one for one in unnumbered if units and units <= mirror.seen.units_lacking(one)]
    return next(iter(numbered + sorted(alike, key=lambda one: dict(one.units) != units)), None)


def _made_again(mirror: Mirror, theirs: Fulfilment, units: dict[int, int]) -> str:
    """The id of a withdrawn fulfilment of the same units. To buy another label, staff cancel one and make another."""
    there, parcels = {one.id for one in mirror.theirs.fulfilments}, {one.id: one for one in mirror.order.open_parcels}
    for id, known in mirror.seen.fulfilments.items():
        parcel = None if id in there else parcels.get(known.shipment or 0)
        if not (parcel and units and units == (known.units or dict(parcel.units))):
            continue
        # If the new one has no number, the store would be sent that of the void label.
        if theirs.tracking_number or not parcel.tracking_number:
            return id
    return ""


def _follow_tracking(mirror: Mirror, theirs: Fulfilment, known: SeenParcel) -> None:
    if known.tracking == tracking_digest(theirs.tracking_number):
        return
    known.tracking = tracking_digest(theirs.tracking_number)
    parcel = next((one for one in mirror.order.open_parcels if one.id == known.shipment), None)
    if parcel and theirs.tracking_number not in ("", parcel.tracking_number) and not mirror.order.customer.erased:
        mirror.attempt(CorrectTracking(parcel.id, theirs.tracking_number, theirs.carrier))


def miss_fulfilments(mirror: Mirror) -> None:
    there = {one.id for one in mirror.theirs.fulfilments}
    for id, known in mirror.seen.fulfilments.items():
        if known.theirs and id not in there and mirror.is_open(key := f"withdrawn:{id}"):
            mirror.conflict(key, "Parcel", ours="shipped", theirs="no longer shipped")


def follow_cancellation(mirror: Mirror) -> None:
    seen, theirs, order = mirror.seen, mirror.theirs, mirror.order
    changed, seen.cancelled = seen.cancelled != theirs.cancelled, theirs.cancelled
    if theirs.cancelled:
        seen.written.add(CANCELLATION)
    if not (changed or CANCELLATION in mirror.unresolved) or theirs.cancelled == (order.status == CANCELLED):
        return
    if not theirs.cancelled:
        mirror.conflict(CANCELLATION, "Cancellation", ours="cancelled", theirs="open again")
    elif not (_follows_from_our_refund(mirror) and changed) and not _cancelled(mirror):
        mirror.conflict(CANCELLATION, "Cancellation", ours=_standing(order), theirs="cancelled")


def _follows_from_our_refund(mirror: Mirror) -> bool:
    """A store may close an order by itself once all of its money has gone back."""
    refunds = [one for one in mirror.theirs.refunds if one.state != "failed" and one.amount]
    last = max(refunds, key=lambda one: (one.at, one.id not in mirror.seen.refunds), default=None)
    ours = bool(last and last.key) and not mirror.order.kept and mirror.order.status != NEW
    return ours and sum(one.amount for one in refunds) >= (mirror.theirs.sale.total or 0)


def _cancelled(mirror: Mirror) -> bool:
    order = mirror.order
    if order.status in OPEN and not order.shipments:
        return mirror.attempt(StoreCancelled(at=mirror.theirs.updated_at, past=mirror.past))
    if not (order.units_to_ship or any(line.out for line in order.lines)):
        return not order.kept
    if not (mirror.is_forced(CANCELLATION) and order.status in OPEN):
        return False
    left = [(line, line.to_ship, line.value_of(line.to_ship)) for line in order.lines if line.to_ship]
    parts = [Given(one.id, n, value, money.share(one.tax, value, one.amount or 1)) for one, n, value in left]
    return mirror.attempt(StoreRefunded(amount=0, parts=parts))


def _standing(order: Order) -> str:
    if order.open_handovers:
        return "with the warehouse"
    return "partly shipped" if order.status in OPEN and order.shipments else str(Status(order.status).label).lower()
