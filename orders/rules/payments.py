"""Asking for money, taking it in, giving it back on request, and carrying it to a reorder."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from actors import Effects, Ignore, SetTimer, Then, now
from orders import events, links, messages, money
from orders.jobs import ApplyKept, SyncCheckout
from orders.models.claim import Claim, Disclaim, PaymentClaim
from orders.models.parts import Payment, Refund
from orders.models.record import OrderRecord as Order
from orders.refusals import (
    AlreadyRefunded,
    DuplicateReference,
    Overpayment,
    PartialPayment,
    PaymentConfirmed,
    ShortfallTooLarge,
    invalid,
)
from orders.rules import guards, holds, inventory, ledger, parcels, pricing
from orders.rules.inventory import Shelf
from orders.rules.lookup import find, pick
from orders.status import AWAITING_PAYMENT, CANCELLED, OPEN, RETURNED, SENT, UNPAID

_LONGEST_WAIT = timedelta(days=3660)


def set_deadline(order: Order, deadline: datetime) -> Effects:
    """The reminder goes out a day before, or with a quarter of the time left if that is less."""
    if not timedelta() < (left := deadline - now()) < _LONGEST_WAIT:
        raise invalid("deadline_at", "It must be in the future, and within ten years.")
    order.deadline_at = deadline = deadline.astimezone(UTC)
    remind_at = deadline - min(left / 4, timedelta(days=1))
    return [
        SetTimer("deadline", messages.PaymentTimeout(), at=deadline, while_in=AWAITING_PAYMENT),
        SetTimer("reminder", messages.Remind(), at=remind_at, while_in=AWAITING_PAYMENT),
    ]


def open_checkout(order: Order) -> Effects:
    if order.payment_method != "card" or not order.due or not order.shop.payment_providers:
        return []
    order.payment_url = links.payment_url(order.id)
    return [SyncCheckout()]


def claim(order: Order, provider: str, *references: str) -> Effects:
    """These refuse the whole message if another order has the payment."""
    return [PaymentClaim.then(Claim(order.key), order.tenant, provider, reference) for reference in references]


def claim_imported(order: Order) -> Effects:
    own = [one for one in order.payments if one.provider and one.reference and not one.voided]
    return [effect for one in own if one.method != "carried" for effect in claim(order, one.provider, one.reference)]


def void(order: Order, payment: Payment, reason: str) -> Effects:
    """A provider's payment that was linked by hand can then be linked to the right order."""
    if payment.confirmed:
        raise PaymentConfirmed
    effects = ledger.void(order, payment, reason)
    if payment.provider:
        effects.append(PaymentClaim.then(Disclaim(order.key), order.tenant, payment.provider, payment.reference))
    return effects


def pay_exactly(order: Order, msg: messages.Pay, shelf: Shelf) -> Effects:
    if msg.amount != order.due:
        refusal = PartialPayment if msg.amount < order.due else Overpayment
        given, due = money.show(msg.amount, order.currency), money.show(order.due, order.currency)
        raise refusal(f"{given} is not the {due} that is due.", due=order.due)
    if msg.provider and not msg.payment_id:
        raise invalid("payment_id", "A provider's payment needs its id.")
    if msg.payment_id and booked_as(order, msg.payment_id):
        raise DuplicateReference(f"Payment {msg.payment_id} is on this order's books already.")
    if msg.amount:
        ledger.book(order, msg.amount, order.payment_method, msg.payment_id, msg.provider)
    effects = inventory.reserve_or_hold(order, shelf)
    if msg.provider and msg.amount:
        effects += [*claim(order, msg.provider, msg.payment_id), ApplyKept()]
    return effects


def booked_as(order: Order, reference: str) -> Payment | None:
    """The newest. A voided payment counts too, or a late repeat would undo the correction."""
    return next((payment for payment in reversed(order.payments) if payment.reference == reference), None)


def take(
    order: Order, shelf: Shelf, amount: int, method: str, reference: str, provider: str = "", at: datetime | None = None
) -> Effects:
    """Any amount in any state, once per reference."""
    if (known := booked_as(order, reference)) and known.voided:
        if known.amount == amount:
            raise DuplicateReference(f"Payment {reference} was voided. To book it after all, use another reference.")
    elif known:
        if known.amount != amount:
            raise DuplicateReference(
                f"Payment {reference} is on the books as {money.show(known.amount, order.currency)}."
            )
        return [Ignore(f"Payment {reference} is on the books already.")]
    owed = order.owed
    if order.written_off and order.status not in (CANCELLED, RETURNED):
        recovered = min(max(amount - order.due, 0), order.written_off, order.credited)
        order.written_off -= recovered
        order.credited -= recovered
    payment = ledger.book(order, amount, method, reference, provider, at)
    effects = ledger.settle(order, owed, "More was paid than was due.", excess=True)
    if becomes_paid(order):
        return effects + inventory.reserve_or_hold(order, shelf)
    return [events.PaymentRecorded(payment.id, amount), *effects]


def becomes_paid(order: Order) -> bool:
    return order.status in UNPAID and guards.covered(order)


def write_off(order: Order, msg: messages.WriteOff, shelf: Shelf) -> Effects:
    amount, most = msg.amount or order.due, order.total * order.shop.write_off_percent // 100
    if not 0 < amount <= order.due:
        raise invalid("amount", f"It must be within the {money.show(order.due, order.currency)} that is due.")
    if order.written_off + amount > most and not (msg.bad_debt and order.status in SENT):
        raise ShortfallTooLarge(
            f"The shop writes off at most {money.show(most, order.currency)} of this order, "
            "unless it has shipped and is a bad debt."
        )
    order.written_off += amount
    ledger.credit(order, amount)
    effects = [events.WrittenOff(amount), *ledger.settle(order, order.owed, msg.reason)]
    return effects + inventory.reserve_or_hold(order, shelf) if becomes_paid(order) else effects


def refund(order: Order, msg: messages.Refund, shelf: Shelf) -> Effects:
    if (msg.amount is None) == (msg.lines is None and not msg.shipping):
        raise invalid("amount", "Give either an amount, or else lines and shipping.")
    if (amount := msg.amount) is None:
        if msg.by_hand:
            raise invalid("by_hand", "It goes with an amount.")
        return _refund_goods(order, msg, shelf)
    if amount < 1:
        raise invalid("amount", "It must be positive.")
    ledger.check_refundable(order, amount)
    return give_back(order, amount, lambda: ledger.pay_back(order, amount, msg.reason, by_hand=msg.by_hand))


def give_back(order: Order, amount: int, add_refunds: Callable[[], Effects]) -> Effects:
    # Money that a failed refund left owed goes first. A deposit goes back without lowering the price.
    if not (order.due and order.status in OPEN):
        ledger.credit(order, max(amount - order.owed, 0))
    return add_refunds() + ledger.hold_if_all_refunded(order) + ledger.hold_for_balance(order)


def _refund_goods(order: Order, msg: messages.Refund, shelf: Shelf) -> Effects:
    if order.status == CANCELLED:
        raise AlreadyRefunded("Cancelling refunded the lines and shipping. Refund what is still owed by amount.")
    if msg.shipping and order.shipping_credited:
        raise AlreadyRefunded("The shipping has been refunded already.")
    picked = pick(order, msg.lines or [], "refundable", "refunded")
    ledger.check_refundable(order, ledger.value_of(picked) + (order.shipping_value if msg.shipping else 0))
    owed, dropped = order.owed, parcels.unshipped_share(picked)
    ledger.credit_units(order, picked)
    if msg.shipping:
        ledger.credit_shipping(order)
    effects = parcels.drop(order, dropped, shelf) + ledger.settle(order, owed, msg.reason)
    return effects + inventory.reserve_or_hold(order, shelf) if becomes_paid(order) else effects


def fail_refund(order: Order, refund: Refund, shelf: Shelf) -> Effects:
    """The shop has the money again, which may cover what was due."""
    effects = ledger.conclude(order, refund, Refund.Status.FAILED) + ledger.settle(order, order.owed, "")
    return effects + inventory.reserve_or_hold(order, shelf) if becomes_paid(order) else effects


def wind_up(order: Order, reason: str, shelf: Shelf) -> Effects:
    """What cancelling does, whatever its cause."""
    effects = [events.Cancelled(reason), *ledger.mail(order, "cancelled"), *holds.release_all(order)]
    owed, order.credited = order.owed, order.total
    return effects + inventory.release_surplus(order, shelf, everything=True) + ledger.settle(order, owed, reason)


def reorder(order: Order, reference: str) -> Effects:
    """Money that staff have not paid back yet moves over, and keeps its way back to the customer."""
    if reference == order.key:
        raise DuplicateReference
    for pending in order.refunds:
        if pending.awaits_staff:
            ledger.conclude(order, pending, Refund.Status.WITHDRAWN)
    carried = ledger.draw(order, order.owed, f"Carried over to order {reference}.", Refund.Status.CARRIED)
    successor = order.ref(reference, tenant=order.tenant)
    effects: Effects = [events.Reordered(reference, sum(part.amount for part in carried))]
    effects.append(Then(pricing.repeat(order), to=successor))
    for part in carried:
        source = find(order.payments, part.payment, "payment")
        name = source.reference or f"{order.key}/{source.id}"
        carry = messages.CarryIn(part.amount, name, source.provider, f"Carried over from order {order.key}.")
        effects.append(Then(carry, to=successor))
    return effects
