"""Taking money in, and writing it off."""

from datetime import datetime
from operator import attrgetter

from django.db.models import QuerySet

from actors import Effects, Ignore, Prepared, will_ask
from orders import events, facts, messages, money
from orders.jobs import ApplyKept
from orders.mentions import stand_in
from orders.models.claim import Claim, Disclaim, PaymentClaim
from orders.models.parts import Payment
from orders.models.providers import IncomingMessage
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
from orders.rules import guards, refunds
from orders.rules.money import carrying, cash, journal
from orders.status import RETURNED, SENT, UNPAID
from orders.text import tidy

_is_confirmed = attrgetter("confirmed")


def _claimed_by(msg: messages.Pay | facts.PaymentConfirmed) -> list[str]:
    references = [tidy(msg.payment_id)] if isinstance(msg, messages.Pay) else msg.payment
    return [PaymentClaim.key_of(msg.provider, reference) for reference in references if msg.provider]


claiming = will_ask(PaymentClaim, _claimed_by)


def claim(order: Order, provider: str, *references: str) -> Effects:
    """These refuse the whole message if another order has the payment."""
    return [PaymentClaim.then(Claim(order.key), order.tenant, provider, reference) for reference in references]


def claim_imported(order: Order) -> Effects:
    own = [one for one in order.payments if one.provider and one.reference and not one.voided]
    return [effect for one in own if one.method != "carried" for effect in claim(order, one.provider, one.reference)]


def void(order: Order, payment: Payment) -> Effects:
    """A provider's payment that was linked by hand can then be linked to the right order."""
    if payment.confirmed:
        raise PaymentConfirmed
    if origin := carrying.origin_of(order, payment):
        raise invalid("payment", f"It was carried over from order {origin}. If it never came, void it there.")
    return strike_out(order, payment)


def strike_out(order: Order, payment: Payment) -> Effects:
    """Also on the orders that it has been carried over to."""
    if payment.voided:
        raise invalid("payment", "It is void already.")
    cash.strike_out(order, payment)
    effects: Effects = [events.PaymentVoided(payment.id, payment.amount), *carrying.take_back(order, payment)]
    refunds.withdraw_with(order, payment)
    if any(one.payment == payment.id and one.counts for one in order.refunds):
        raise AlreadyRefunded(f"Part of this payment has left order {order.key} for good, so it cannot be voided.")
    if payment.provider:
        effects.append(PaymentClaim.then(Disclaim(order.key), order.tenant, payment.provider, payment.reference))
    return effects


def pay_exactly(order: Order, msg: messages.Pay) -> Effects:
    if msg.amount != order.due:
        refusal = PartialPayment if msg.amount < order.due else Overpayment
        given, due = money.show(msg.amount, order.currency), money.show(order.due, order.currency)
        raise refusal(f"{given} is not the {due} that is due.", due=order.due)
    reference = tidy(msg.payment_id)
    if msg.provider and not reference:
        raise invalid("payment_id", "A provider's payment needs its id.")
    if reference and booked_as(order, reference):
        raise DuplicateReference(f"Payment {reference} is on this order's books already.")
    if not msg.amount:
        return []
    cash.book(order, msg.amount, order.payment_method, reference, msg.provider)
    return [*claim(order, msg.provider, reference), ApplyKept()] if msg.provider else []


def booked_as(order: Order, reference: str) -> Payment | None:
    """The newest. A voided payment counts too, or a late repeat would undo the correction."""
    if known := list(order.payments.where(_reference_of, reference)):
        return known[-1]
    if reference and (erased := list(order.payments.where(_reference_of, stand_in(order.key, reference)))):
        return erased[-1]
    # A provider may have two ids for one payment, as Stripe has for the intent and its charge.
    if reference and any(order.payments.where(_is_confirmed, True)):
        for message in _reports_with_alias(order.id, reference):
            for payment in order.payments.where(_reference_of, message.subject):
                if payment.confirmed:
                    return payment
    return None


def _reference_of(payment: Payment) -> str:
    return tidy(payment.reference)


@Prepared
def _reports_with_alias(order_id: int, alias: str) -> QuerySet[IncomingMessage]:
    return IncomingMessage.objects.filter(order=order_id, alias=alias)


def record(order: Order, msg: messages.RecordPayment) -> Effects:
    journal.check_date("received_at", msg.received_at)
    method = journal.method(msg.method)
    if method in ("", "carried"):
        raise invalid("method", "It must say how the money came. Only money from another order is `carried`.")
    return take(order, msg.amount, method, msg.reference, at=msg.received_at)


def take(
    order: Order, amount: int, method: str, reference: str, provider: str = "", at: datetime | None = None
) -> Effects:
    """Any amount in any state, once per reference."""
    if not (reference := tidy(reference)):
        raise invalid("reference", "It must be visible text.")
    if (known := booked_as(order, reference)) and known.voided:
        if known.amount == amount:
            raise DuplicateReference(f"Payment {reference} was voided. To book it after all, use another reference.")
    elif known:
        if known.amount != amount:
            raise DuplicateReference(
                f"Payment {reference} is on the books as {money.show(known.amount, order.currency)}."
            )
        return [Ignore(f"Payment {reference} is on the books already.")]
    payment = cash.book(order, amount, method, reference, provider, at)
    becomes_paid = order.status in UNPAID and guards.covered(order)
    return [] if becomes_paid else [events.PaymentRecorded(payment.id, amount)]


def carry_in(order: Order, msg: messages.CarryIn) -> Effects:
    if booked_as(order, tidy(msg.reference)):
        # `take` would pass over it as a repeat, and the money has already left the other order.
        raise DuplicateReference(f"Payment {msg.reference} is on the books of order {order.key} already.")
    effects = take(order, msg.amount, "carried", msg.reference, msg.provider)
    order.payments[-1].first_method = msg.first_method
    return effects


def largest_shortfall(order: Order) -> int:
    return order.total * order.shop.write_off_percent // 100


def write_off(order: Order, msg: messages.WriteOff) -> Effects:
    amount, most = msg.amount or order.due, largest_shortfall(order)
    if not 0 < amount <= order.due:
        raise invalid("amount", f"It must be within the {money.show(order.due, order.currency)} that is due.")
    if order.written_off + amount > most and not (msg.bad_debt and order.status in (*SENT, RETURNED)):
        raise ShortfallTooLarge(
            f"The shop writes off at most {money.show(most, order.currency)} of this order, "
            "unless it has shipped and is a bad debt."
        )
    journal.post(order, journal.WRITE_OFF, -amount)
    return [events.WrittenOff(amount)]
