"""Records an order in the state that it reached elsewhere.

No guard is replayed, no mail is sent, no stock moves and no deadline is set. What a file leaves unsaid
(None) follows from the status, and figures that contradict each other are refused.
"""

from actors import Effects, Invalid
from orders import events, money
from orders.models.parts import Hold, Line, Refund, Shipment
from orders.models.record import OrderRecord as Order
from orders.rules import cash, credits, guards, holds, journal, sales
from orders.rules.past import Import as Import
from orders.rules.past import PastHold, PastLine, PastParcel, PastPayment, PastRefund
from orders.status import AWAITING_PAYMENT, CANCELLED, DELIVERED, NEW, OPEN, PAID, RETURNED, SENT, TO_SHIP

_GONE = (*SENT, RETURNED)


def restore(order: Order, msg: Import) -> Effects:
    if not any(line.quantity for line in msg.lines):
        raise Invalid("No line has a quantity.")
    sales.fill(order, msg)
    order.force_status(msg.status)
    order.customer.erased = msg.erased
    if msg.past or msg.parcels or order.status in _GONE:
        past = msg.past or [PastLine()] * len(msg.lines)
        for line, was in zip(order.lines, past, strict=True):
            _count(order, line, was)
        _pack(order, msg.parcels, past)
    _book(order, msg)
    _credit(order, msg)
    _flag_debt(order)
    return [events.Imported(order.key, order.currency, order.total, order.status), *_hold(order, msg.holds)]


def _count(order: Order, line: Line, was: PastLine) -> None:
    gone = order.status in _GONE and line.requires_shipping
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
    credits.credit_line(
        order, line, line.value_of(refunded) if was.credited is None else min(was.credited, line.amount)
    )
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
        if units_by_line:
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


def _book(order: Order, msg: Import) -> None:
    payments = msg.payments
    if payments is None:
        paid = order.total * (order.status in (PAID, *_GONE)) if msg.paid is None else msg.paid
        payments = [PastPayment(amount=paid, reference=msg.payment_reference, received_at=msg.paid_at)] if paid else []
    for was in payments:
        at = was.received_at or order.created_at
        payment = cash.book(order, was.amount, was.method or order.payment_method, was.reference, was.provider, at)
        if was.voided:
            cash.strike_out(order, payment, at)
    if msg.refunds is None and msg.refunded:
        for refund in cash.draw(order, msg.refunded, "Refunded before the import."):
            cash.conclude(order, refund, Refund.Status.SUCCEEDED)
    for past in msg.refunds or ():
        _refund(order, past)
    for name, stated, booked in ("paid", msg.paid, order.paid), ("refunded", msg.refunded, order.refunded):
        if stated not in (None, booked):
            raise Invalid(f"{name} is not the {money.show(booked, order.currency)} that its entries come to.")


def _refund(order: Order, was: PastRefund) -> None:
    if not 1 <= was.payment <= len(order.payments):
        raise Invalid(f"A refund is for payment {was.payment}, which the order does not have.")
    payment = order.payments[was.payment - 1]
    left = cash.unrefunded(order, payment)
    values = {name: value for name, value in vars(was).items() if name not in ("payment", "status")}
    carried = was.status == Refund.Status.CARRIED
    refund = cash.add_refund(order, payment, **values, status=was.status.value if carried else "requested")
    cash.conclude(order, refund, was.status, was.settled_at or was.requested_at)
    refund.settled_at = was.settled_at
    if refund.status == Refund.Status.REQUESTED and refund.provider:
        # No job here follows it up, and a new one could pay it out twice.
        refund.reason = f"It was under way at {refund.provider}, so look there before paying it out. {refund.reason}"
        refund.provider = ""
    if refund.counts and refund.amount > left:
        raise Invalid(f"The refunds of payment {was.payment} come to more than it does.")


def _credit(order: Order, msg: Import) -> None:
    if order.status == CANCELLED:
        return credits.credit_everything(order)
    if msg.shipping_credited:
        credits.credit_shipping(order)
    if msg.credited is not None and msg.credited > order.total:
        raise Invalid("credited is more than the total.")
    # Money that went back lowered the price, unless it was never due.
    given_back = order.refunded - max(order.paid - order.total, 0)
    wanted = given_back if msg.credited is None else msg.credited
    order.goodwill = max(wanted - order.credited, 0)
    credits.apportion(order)
    journal.post(order, journal.WRITE_OFF, -min(msg.written_off, order.price))
    if order.status == RETURNED and msg.credited is None:
        credits.waive(order, order.lines, shipping=True)
        credits.apportion(order)
    return None


def _flag_debt(order: Order) -> None:
    """Money that is kept and not due shows as a failed refund. So staff see it, and the import pays nothing out."""
    if order.owed:
        known = sum(refund.amount for refund in order.refunds if refund.status == Refund.Status.FAILED)
        for refund in cash.draw(order, max(order.owed - known, 0), "Not paid back before the import."):
            cash.conclude(order, refund, Refund.Status.FAILED)


def _hold(order: Order, past: list[PastHold]) -> Effects:
    for was in past:
        order.holds.add(Hold(**vars(was) | {"kind": was.kind.value}))
    if order.status not in OPEN:
        return holds.release_all(order) if order.status in (CANCELLED, RETURNED) else []
    if order.status in TO_SHIP and guards.all_sent(order):
        # It has no parcel left to move it on, and releasing a hold does.
        return holds.place(order, Hold.Kind.MANUAL, "Nothing is left to send. Release this hold to complete the order.")
    if past:
        return []
    if order.refunded and not order.kept and not order.due and order.units_to_ship:
        return holds.place(order, Hold.Kind.REFUNDED, "All of the money has been refunded.")
    unpaid = order.status == PAID and order.due
    return holds.place(order, Hold.Kind.BALANCE, "Money is due before the order can ship.") if unpaid else []
