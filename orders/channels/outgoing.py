"""What a store lacks of an order, worked out from both as they stand. So nothing is written twice, whatever is lost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orders import money
from orders.channels import edits
from orders.channels.base import Parcel, RefundOrder
from orders.channels.mirror import lines_by_store_id
from orders.channels.progress import FULFILMENT
from orders.channels.seen import CANCELLATION, COMPLETION, Seen, digest, parcel_key, refund_key, tracking_digest
from orders.channels.snapshot import RefundedPart, StoreOrder
from orders.models import Entry, Order, Refund, Shipment
from orders.models.channels import Conflict
from orders.rules.money.cash import STORE
from orders.status import CANCELLED, GONE


@dataclass(frozen=True)
class Lack:
    key: str
    #: None for the cancellation and the completion.
    row: Shipment | Refund | None = None
    #: The store's id, if it has the parcel under another tracking number.
    fulfilment: str = ""


def lacks(order: Order, seen: Seen, conflicts: Sequence[Conflict]) -> list[Lack]:
    """In the order in which they are written."""
    return [lack for lack in _all(order, seen, conflicts) if lack.key not in seen.written | seen.refused.keys()]


def is_behind(order: Order, seen: Seen, conflicts: Sequence[Conflict]) -> bool:
    return bool(lacks(order, seen, conflicts))


def keys_of_all(order: Order) -> set[str]:
    settled = (lack for lack in _all(order, Seen(), ()) if not awaits_the_store(lack.row))
    return {lack.key for lack in settled}


def awaits_the_store(row: object) -> bool:
    return isinstance(row, Refund) and (row.status, row.provider) == (Refund.Status.REQUESTED, STORE)


def shipped_there(conflicts: Sequence[Conflict]) -> bool:
    return any(conflict.key.startswith(FULFILMENT) for conflict in conflicts)


def _all(order: Order, seen: Seen, conflicts: Sequence[Conflict]) -> Iterator[Lack]:
    if order.status == CANCELLED and not shipped_there(conflicts):
        yield Lack(CANCELLATION)
    # A parcel would open an order again that the store has cancelled.
    if not any(conflict.key == CANCELLATION for conflict in conflicts):
        for parcel in order.shipments:
            if not seen.has_parcel(parcel):
                yield Lack(parcel_key(order, parcel), parcel)
            for id, there in seen.fulfilments_of(parcel).items():
                if parcel.tracking_number and there.tracking != tracking_digest(parcel.tracking_number):
                    yield from [] if order.customer.erased else [_renumbering(parcel, id, there.tracking)]
    for refund in order.refunds:
        # What was refunded at a provider reaches the store through its own gateway.
        paid_by_staff = refund.status == Refund.Status.SUCCEEDED and not (refund.provider or refund.chargeback)
        known = seen.has_refund(refund) or refund.id in seen.not_to_send
        if not known and (awaits_the_store(refund) or (paid_by_staff and not refund.excess)):
            yield Lack(refund_key(refund), refund)
    # One with nothing to send, such as a booking, is the store's to complete.
    if order.status in GONE and order.shipments and not (conflicts or seen.cancelled):
        yield Lack(COMPLETION)


def _renumbering(parcel: Shipment, fulfilment: str, old: str) -> Lack:
    return Lack(digest(fulfilment, old, parcel.tracking_number), parcel, fulfilment)


def parcel_for(order: Order, shipment: Shipment, fulfilment: str, seen: Seen, conflicts: Sequence[Conflict]) -> Parcel:
    ids = {line.id: id for id, line in lines_by_store_id(order).items() if id in seen.lines}
    lacking = shipment.units if fulfilment else seen.units_lacking(shipment)
    units = {ids[line]: count for line, count in lacking.items() if line in ids}
    later = any(one.id > shipment.id and one.units and not one.replaces for one in order.shipments)
    return Parcel(
        key=parcel_key(order, shipment),
        units=units,
        carrier=shipment.carrier,
        tracking_number=shipment.tracking_number,
        last=not (order.units_to_ship or later or conflicts),
        fulfilment=fulfilment,
    )


def store_payment(refund: Refund, seen: Seen) -> str:
    return next((id for id, ours in seen.payments.items() if ours == refund.payment), "")


def refund_for(order: Order, refund: Refund, seen: Seen, theirs: StoreOrder) -> RefundOrder:
    return RefundOrder(
        key=refund_key(refund),
        amount=refund.amount,
        payment=store_payment(refund, seen),
        parts=list(_parts(order, theirs, refund.amount, _credited_with(refund))),
        through_gateway=awaits_the_store(refund),
    )


def _credited_with(refund: Refund) -> Counter[int | None] | None:
    """By how much the command that made it lowered each line, or under None the shipping.

    Gives None if that command left the price alone, and so paid out what was owed from before.
    """
    entries = Entry.objects.filter(order=refund.order_id)
    version = entries.filter(number=refund.entry or 0).values("version")
    changes = list(entries.filter(version__in=version, kind__in=[Entry.Kind.SALE, Entry.Kind.CREDIT]))
    lowered: Counter[int | None] = Counter()
    for entry in changes:
        if entry.line or entry.shipping:
            lowered[entry.line] -= entry.amount
    return lowered if changes else None


def _parts(order: Order, theirs: StoreOrder, left: int, own: Counter[int | None] | None) -> Iterator[RefundedPart]:
    """What we no longer charge for and the store still does, as far as the amount goes.

    Units that were replaced are among those, so it keeps to the refund's `own` credits where it has any. Those count in
    full even if less goes back for them, as after a fee.
    """
    earlier = [part for one in theirs.refunds if one.state != "failed" for part in one.parts]
    (sold, shipping), ours = edits.figures_in(theirs.sale), lines_by_store_id(order)
    for id, figures in [*((id, line.figures) for id, line in sold.items() if id in ours), (None, shipping)]:
        done = [part for part in earlier if part.line == id]
        whole = figures.quantity * figures.unit_price - figures.discount + figures.tax * (not order.prices_include_tax)
        amount, tax = whole - sum(part.amount for part in done), figures.tax - sum(part.tax for part in done)
        there = figures.quantity - sum(part.quantity for part in done) if id else 1
        if order.status == CANCELLED:
            units = there
        else:
            units = there - ours[id].refundable if id else int(order.shipping_credited)
        most = left
        if amount > 0 and own is not None:
            credited = max(own[ours[id].id if id else None], 0)
            most = min(left, credited)
            units = min(units, money.share(figures.quantity, credited, whole) or 1) if most else 0
        elif amount > 0:
            units = min(units, ((left + 1) * there - 1) // amount)
        if units > 0 and (id or amount > 0):
            value = min(max(amount, 0) * units // there, most)
            left -= value
            share = max(money.share(tax, value, amount), 0) if amount > 0 else 0
            if id is None:
                yield RefundedPart(line=None, amount=value, tax=share)
                continue
            kept = 0 if order.status == CANCELLED else ours[id].quantity - ours[id].cancelled
            dropped = min(max(figures.quantity - kept - sum(part.unshipped or 0 for part in done), 0), units)
            yield RefundedPart(line=id, quantity=units, amount=value, tax=share, unshipped=dropped)
