"""Records an order in the state that it reached elsewhere.

No guard is replayed, no mail is sent, no stock moves and no deadline is set. What a file leaves unsaid
(None) follows from the status, and figures that contradict each other are refused.
"""

from dataclasses import replace

from actors import Effects, Invalid
from orders import events, money
from orders.models.parts import Hold, Line, Refund, Shipment
from orders.models.record import OrderRecord as Order
from orders.rules import guards, holds, ledger, pricing
from orders.rules.past import Import as Import
from orders.rules.past import PastHold, PastLine, PastParcel, PastPayment, PastRefund
from orders.status import AWAITING_PAYMENT, CANCELLED, DELIVERED, NEW, OPEN, PAID, RETURNED, SENT, TO_SHIP

_GONE = (*SENT, RETURNED)


def restore(order: Order, msg: Import) -> Effects:
    _price(order, msg)
    order.force_status(msg.status)
    order.created_at = msg.created_at or order.created_at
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


def _price(order: Order, msg: Import) -> None:
    """An edited order states each line's own tax and discount, and may have a line with no units left."""
    taxed, discounted = (any(getattr(was, part) is not None for was in msg.past) for part in ("tax", "discount"))
    if not (taxed or discounted):
        return pricing.fill(order, msg)
    pricing.fill(order, replace(msg, lines=[replace(line, quantity=line.quantity or 1) for line in msg.lines]))
    for line, new, was in zip(order.lines, msg.lines, msg.past, strict=True):
        line.quantity = new.quantity
        line.tax = was.tax or 0 if taxed else line.tax
        line.discount = was.discount or 0 if discounted else line.discount
    order.total = sum(line.quantity * line.unit_price for line in order.lines) + msg.shipping + msg.tax - msg.discount
    if not any(line.quantity for line in order.lines):
        raise Invalid("No line has a quantity.")
    if sum(line.tax for line in order.lines) != msg.tax:
        raise Invalid("The lines' tax does not add up to the order's.")
    if order.total < 0 or sum(line.discount for line in order.lines) > msg.discount:
        raise Invalid("The lines' discounts do not fit the order's.")
    return None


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
    line.credited = line.value_of(refunded) if was.credited is None else was.credited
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
        payment = ledger.book(order, was.amount, was.method or order.payment_method, was.reference, was.provider, at)
        if was.voided:
            payment.voided = True
            order.paid -= was.amount
    if msg.refunds is None and msg.refunded:
        ledger.check_refundable(order, msg.refunded)
        for refund in ledger.draw(order, msg.refunded, "Refunded before the import.", Refund.Status.SUCCEEDED):
            refund.settled_at = refund.requested_at
    for past in msg.refunds or ():
        _refund(order, past)
    for name, stated, booked in ("paid", msg.paid, order.paid), ("refunded", msg.refunded, order.refunded):
        if stated not in (None, booked):
            raise Invalid(f"{name} is not the {money.show(booked, order.currency)} that its entries come to.")


def _refund(order: Order, was: PastRefund) -> None:
    if not 1 <= was.payment <= len(order.payments):
        raise Invalid(f"A refund is for payment {was.payment}, which the order does not have.")
    payment = order.payments[was.payment - 1]
    refund = Refund(**vars(was) | {"payment": payment.id, "status": was.status.value})
    if refund.status == Refund.Status.REQUESTED and refund.provider:
        # No job here follows it up, and a new one could pay it out twice.
        refund.reason = f"It was under way at {refund.provider}, so look there before paying it out. {refund.reason}"
        refund.provider = ""
    if refund.counts:
        if refund.amount > ledger.unrefunded(order, payment):
            raise Invalid(f"The refunds of payment {was.payment} come to more than it does.")
        order.refunded += refund.amount
    order.refunds.add(refund)


def _credit(order: Order, msg: Import) -> None:
    order.shipping_credited = msg.shipping_credited
    if order.status == CANCELLED:
        order.credited = order.total
    elif msg.credited is not None:
        if msg.credited > order.total:
            raise Invalid("credited is more than the total.")
        order.credited = msg.credited
    else:
        # Money that went back lowered the price, unless it was never due.
        given_back = order.refunded - max(order.paid - order.total, 0)
        ledger.credit(order, max(given_back, sum(line.credited for line in order.lines)))
        if order.status == RETURNED:
            ledger.credit(order, order.due)


def _flag_debt(order: Order) -> None:
    """Money that is kept and not due shows as a failed refund. So staff see it, and the import pays nothing out."""
    if order.owed:
        known = sum(refund.amount for refund in order.refunds if refund.status == Refund.Status.FAILED)
        for refund in ledger.draw(
            order, order.owed - known, "Not paid back before the import.", Refund.Status.REQUESTED
        ):
            ledger.conclude(order, refund, Refund.Status.FAILED)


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
    return ledger.hold_for_balance(order)
