"""Records an order in the state that it reached elsewhere.

No guard is replayed, no mail is sent, no stock is taken off the shelf and no deadline is set. What a file leaves unsaid
(None) follows from the status, and figures that contradict each other are refused.
"""

from actors import Effects, Invalid
from orders import details, events, money
from orders.models.parts import Hold, Line, Shipment
from orders.models.record import OrderRecord as Order
from orders.rules import guards, holds
from orders.rules.importing import past_handovers, past_journal, past_money, past_returns
from orders.rules.importing.past import Import as Import
from orders.rules.importing.past import PastLine, PastParcel
from orders.rules.money import sales
from orders.status import AWAITING_PAYMENT, CANCELLED, DELIVERED, GONE, NEW, OPEN, PAID, RETURNED, TO_SHIP

_NOTHING_SAID = PastLine()


def restore(order: Order, msg: Import) -> Effects:
    if not any(line.quantity for line in msg.lines):
        raise Invalid("No line has a quantity.")
    order.created_at = min([order.created_at, *past_journal.times(msg)])
    order.country = details.tax_country(details.Address(country=msg.country)) if msg.country else ""
    sales.fill(order, msg)
    order.force_status(msg.status)
    order.customer.erased = msg.erased
    if msg.past or msg.parcels or order.status in GONE:
        past = msg.past or [_NOTHING_SAID] * len(msg.lines)
        for line, was in zip(order.lines, past, strict=True):
            _count(order, line, was)
        _pack(order, msg.parcels, past)
    past_money.restore(order, msg)
    past_handovers.restore(order, msg.handovers)
    linked = past_returns.restore(order, msg.returns)
    return [events.Imported(order.key, order.currency, order.total, order.status), *linked, *_hold(order, msg)]


def _count(order: Order, line: Line, was: PastLine) -> None:
    gone = order.status in GONE and line.requires_shipping
    line.cancelled, line.lost = was.cancelled, was.lost
    line.shipped = (line.quantity - was.cancelled) * gone if was.shipped is None else was.shipped
    line.returned = line.out * (order.status == RETURNED) if was.returned is None else was.returned
    refunded = was.cancelled + was.lost if was.refunded is None else was.refunded
    left = line.quantity - line.shipped - line.cancelled
    if min(left, line.shipped, line.returned, line.out, refunded - line.cancelled, line.quantity - refunded) < 0:
        raise Invalid(f"The units of {line} that were shipped, cancelled, returned, lost and refunded do not add up.")
    if gone and left:
        raise Invalid(f"The order is {order.status}, but {left} of {line} are still to ship.")
    if order.status == RETURNED and line.out:
        raise Invalid(f"The order is RETURNED, but {line.out} of {line} have not come back.")
    if line.shipped and order.status in (NEW, AWAITING_PAYMENT):
        raise Invalid(f"The order is {order.status}, but {line} has shipped. An unpaid order that ships is ACCEPTED.")
    line.refunded = refunded


def _pack(order: Order, parcels: list[PastParcel], past: list[PastLine]) -> None:
    parcels = parcels or [PastParcel()]
    contents: list[dict[int, int]] = [{} for _ in parcels]
    for line, was in zip(order.lines, past, strict=True):
        packed = 0
        for number, units in (was.parcels or {1: line.shipped}).items():
            if not 1 <= number <= len(parcels):
                raise Invalid(f"{line} is in parcel {number}, which the order does not have.")
            if units:
                contents[number - 1][line.id] = units
                packed += 0 if parcels[number - 1].replaces else units
        if packed != line.shipped:
            raise Invalid(f"The parcels do not hold the {line.shipped} of {line} that were shipped.")
    closed = {DELIVERED: "delivered", CANCELLED: "delivered", RETURNED: "returned"}
    ids: dict[int | None, int | None] = {None: None}
    for number, (parcel, units_by_line) in enumerate(zip(parcels, contents, strict=True), 1):
        if parcel.replaces not in ids:
            raise Invalid(f"Parcel {number} replaces parcel {parcel.replaces}, which is not an earlier one.")
        # A further box of an order has a number, and its units are listed with an earlier one.
        if units_by_line or (parcel.tracking_number and order.shipments):
            shipment = Shipment(
                carrier=parcel.carrier,
                tracking_number=parcel.tracking_number,
                units=units_by_line,
                status=str(parcel.status or closed.get(order.status, "shipped")),
                shipped_at=parcel.shipped_at or order.created_at,
                delivered_at=parcel.delivered_at,
                replaces=ids[parcel.replaces],
            )
            ids[number] = order.shipments.add(shipment).id
        elif parcel.tracking_number:
            raise Invalid(f"It has the tracking number {parcel.tracking_number}, but no unit that was shipped so.")
    if order.status in closed and order.open_parcels:
        raise Invalid(f"The order is {order.status}, but a parcel is still on its way.")


def _hold(order: Order, msg: Import) -> Effects:
    for was in msg.holds:
        order.holds.add(Hold(**vars(was) | {"kind": was.kind.value}))
    if order.status not in OPEN:
        # A dispute can be opened after the order has ended, and staff must still see it.
        stale = [hold for hold in order.open_holds if hold.kind != Hold.Kind.DISPUTE]
        ended = order.status in (CANCELLED, RETURNED)
        return [effect for hold in stale if ended for effect in holds.release(hold)]
    if order.status in TO_SHIP and guards.all_sent(order):
        # It has no parcel left to move it on, and releasing a hold does.
        return holds.place(order, Hold.Kind.MANUAL, "Nothing is left to send. Release this hold to complete the order.")
    if msg.refunded and msg.refunds is None and guards.refund_unexplained(order):
        why = f"{money.show(msg.refunded, order.currency)} was refunded before the import. Say what it was for."
        return holds.place(order, Hold.Kind.REFUNDED, why) + _hold_for_balance(order)
    if msg.holds:
        return []
    if order.refunded and not order.kept and not order.due and order.units_to_ship:
        return holds.place(order, Hold.Kind.REFUNDED, "All of the money has been refunded.")
    return _hold_for_balance(order)


def _hold_for_balance(order: Order) -> Effects:
    unpaid = order.status == PAID and order.due
    return holds.place(order, Hold.Kind.BALANCE, "Money is due before the order can ship.") if unpaid else []
