"""Reads Stripe's objects, and only those fields that every API version has. The tables say what each status means."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from orders import money
from orders.facts import DisputeState, RefundState
from orders.providers.base import ProviderRefused
from orders.providers.reports import DisputeReport, Notice, PaymentReport, PaymentState, RefundReport, Report, Unused
from orders.values import Amount, Currency

Json = dict[str, Any]

#: A payment intent that we confirmed ourselves, or that of a checkout which the buyer has completed.
INTENTS: dict[str, PaymentState] = {
    "succeeded": "paid",
    "processing": "processing",
    "requires_capture": "processing",
    "requires_confirmation": "processing",
    "requires_action": "processing",
    "requires_payment_method": "failed",
    "canceled": "failed",
}
REFUNDS: dict[str, RefundState] = {
    "pending": "pending",
    "requires_action": "pending",
    "succeeded": "succeeded",
    "failed": "failed",
    "canceled": "failed",
}
DISPUTES: dict[str, DisputeState] = {
    "warning_needs_response": "open",
    "warning_under_review": "open",
    "needs_response": "open",
    "under_review": "open",
    "appeal_needs_response": "open",
    "appeal_under_review": "open",
    "warning_closed": "won",
    "prevented": "won",
    "won": "won",
    "lost": "lost",
}
IGNORED_EVENTS = {
    "payment_intent.payment_failed": "One attempt to pay failed, and the customer may try again.",
    "payment_intent.canceled": "The payment was abandoned, and the customer may start another.",
    "payment_intent.created": "The payment has not been made yet.",
    "payment_intent.processing": "The payment is on its way, and counts once it is confirmed.",
    "payment_intent.requires_action": "The customer has yet to confirm the payment.",
    "charge.succeeded": "The same money is reported by payment_intent.succeeded.",
    "charge.failed": "One attempt to pay failed, and the customer may try again.",
}

#: Where Stripe counts in other units than ISO 4217.
_EXPONENTS = {"ISK": 2, "UGX": 2, "MGA": 0}


def to_stripe(amount: int, currency: str) -> int:
    theirs = money.to_major(amount, currency).scaleb(_EXPONENTS.get(currency, money.exponent(currency)))
    if theirs % 1:
        raise ProviderRefused(f"Stripe cannot move {money.show(amount, currency)}, as it takes no fractions of that.")
    return int(theirs)


def from_stripe(amount: int, currency: str) -> int:
    currency = currency.upper()
    return money.to_minor(Decimal(amount).scaleb(-_EXPONENTS[currency]), currency) if currency in _EXPONENTS else amount


Word = Annotated[str, Meta(pattern=r"\A[!-~]{1,255}\Z")]


class _Object(Struct, kw_only=True):
    id: Word = ""
    status: Word | None = None
    metadata: Json | None = None

    def number(self, name: str) -> int | None:
        text = str((self.metadata or {}).get(name))
        return int(text) if re.fullmatch("[0-9]{1,18}", text) else None

    @property
    def key(self) -> str:
        text = str((self.metadata or {}).get("attempt"))
        return text if re.fullmatch("[0-9a-f-]{36}", text) else ""


Link = Word | _Object | None


def _ids(*links: Link) -> list[str]:
    return [link if isinstance(link, str) else link.id for link in links if link]


class _Session(_Object, kw_only=True):
    payment_status: Word | None = None
    payment_intent: Link = None
    amount_total: Amount | None = None
    currency: Currency | None = None


class _Money(_Object, kw_only=True):
    id: Word
    amount: Amount = 0
    amount_received: Amount | None = None
    currency: Currency = ""
    payment_intent: Link = None
    charge: Link = None
    latest_charge: Link = None
    failure_reason: Word | None = None


def _payment(
    it: _Object, state: PaymentState, ids: list[str], amount: int | None, currency: str | None
) -> PaymentReport:
    if state == "paid" and not (ids and amount and currency):
        raise ValueError("It is paid, and lacks its payment intent, amount or currency.")
    currency = (currency or "").upper()
    amount = from_stripe(amount or 0, currency)
    return PaymentReport(
        state=state, order_id=it.number("order_id"), key=it.key, payment=ids, amount=amount, currency=currency
    )


def session(data: Json, state: PaymentState | None = None) -> PaymentReport:
    """To show a failure by itself, it must have its payment intent expanded."""
    it = msgspec.convert(data, _Session)
    if state is None and it.payment_status == "paid":
        state = "paid"
    elif state is None and it.status == "complete":
        failed = isinstance(it.payment_intent, _Object) and INTENTS.get(it.payment_intent.status or "") == "failed"
        state = "declined" if failed else "processing"
    state = state or ("expired" if it.status == "expired" else "open")
    return _payment(it, state, _ids(it.payment_intent), it.amount_total, it.currency)


def intent(data: Json, state: PaymentState | None = None) -> PaymentReport:
    it = msgspec.convert(data, _Money)
    state = state or INTENTS.get(it.status or "", "processing")
    return _payment(it, state, _ids(it.id, it.latest_charge), it.amount_received or it.amount, it.currency)


def refund(data: Json) -> RefundReport:
    it = msgspec.convert(data, _Money)
    return RefundReport(
        state=REFUNDS.get(it.status or "", "pending"),
        reference=it.id,
        payment=_ids(it.payment_intent, it.charge),
        amount=from_stripe(it.amount, it.currency),
        refund_id=it.number("refund_id"),
        detail=(it.failure_reason or "").replace("_", " "),
    )


def dispute(data: Json) -> DisputeReport:
    it = msgspec.convert(data, _Money)
    payment, amount = _ids(it.payment_intent, it.charge), from_stripe(it.amount, it.currency)
    return DisputeReport(state=DISPUTES.get(it.status or "", "open"), reference=it.id, payment=payment, amount=amount)


def _completed(data: Json) -> Report:
    if data.get("payment_status") not in ("paid", "unpaid") or data.get("mode", "payment") != "payment":
        return _unused(data, "The checkout was not for a single payment.")
    return session(data, "paid" if data["payment_status"] == "paid" else "processing")


EVENTS: dict[str, Callable[[Json], Report]] = {
    "checkout.session.completed": _completed,
    "checkout.session.async_payment_succeeded": lambda data: session(data, "paid"),
    "checkout.session.async_payment_failed": lambda data: session(data, "declined"),
    "checkout.session.expired": lambda data: session(data, "expired"),
    "payment_intent.succeeded": lambda data: intent(data, "paid"),
    "refund.created": refund,
    "refund.updated": refund,
    "refund.failed": refund,
    "charge.refund.updated": refund,
    "charge.dispute.created": dispute,
    "charge.dispute.updated": dispute,
    "charge.dispute.closed": dispute,
}


class _Data(Struct):
    object: Json


class _Event(Struct):
    id: Word
    type: Word
    data: _Data


class _Refunds(Struct):
    data: list[Json]


class _Charge(_Object, kw_only=True):
    payment_intent: Word | None = None
    refunds: _Refunds | None = None


def _unused(data: Json, reason: str) -> Unused:
    return Unused(
        reason=reason, order_id=msgspec.convert({"metadata": data.get("metadata")}, _Object).number("order_id")
    )


def notices(payload: Json) -> list[Notice]:
    event = msgspec.convert(payload, _Event)
    data = event.data.object
    payload["data"]["object"].pop("client_secret", None)
    if event.type in EVENTS:
        return [Notice(event.type, EVENTS[event.type](data), event.id, payload)]
    reason = IGNORED_EVENTS.get(event.type, "Orderkeep has no use for this type of event.")
    # Only older API versions list a charge's refunds, and those may send no other event for a new one.
    if event.type == "charge.refunded":
        charge = msgspec.convert(data, _Charge)
        links = {"charge": charge.id, "payment_intent": charge.payment_intent}
        if listed := [refund(one | links) for one in (charge.refunds.data if charge.refunds else ())]:
            return [Notice(event.type, one, f"{event.id}/{one.reference}", payload) for one in listed]
        reason = "The refund is reported by refund.created."
    return [Notice(event.type, _unused(data, reason), event.id, payload)]
