"""Reads Stripe's objects, and only those fields that every API version has. The tables say what each status means."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from orders.facts import DisputeState, RefundState
from orders.models.record import TOKEN_KEY
from orders.providers.reports import DisputeReport, PartialCapture, PaymentReport, PaymentState, RefundReport, Unused
from orders.stripe_amounts import from_stripe
from orders.values import Amount, Currency

Json = dict[str, Any]

CHARGE_PREFIXES = "ch_", "py_"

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
#: For `prevented`, see `dispute`.
DISPUTES: dict[str, DisputeState] = {
    "warning_needs_response": "inquiry",
    "warning_under_review": "inquiry",
    "warning_closed": "inquiry_closed",
    "needs_response": "open",
    "under_review": "open",
    "prevented": "lost",
    "lost": "lost",
    "appeal_needs_response": "appeal",
    "appeal_under_review": "appeal",
    "won": "won",
}

Word = Annotated[str, Meta(pattern=r"\A[!-~]{1,255}\Z")]
Seconds = Annotated[int, Meta(ge=0, le=2**34)]


def moment(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


class _Object(Struct, kw_only=True):
    id: Word = ""
    status: Word | None = None
    metadata: Json | None = None

    def noted(self, name: str, pattern: str) -> str:
        """Anybody with the account's key can write metadata, so a value of another form is none of ours."""
        text = str((self.metadata or {}).get(name))
        return text if re.fullmatch(pattern, text) else ""

    @property
    def evidence(self) -> dict[str, Any]:
        return {"key": self.noted("attempt", "[0-9a-f-]{36}"), "token": self.noted(TOKEN_KEY, "[0-9]+-[0-9a-f]{1,99}")}


Link = Word | _Object | None


def _ids(*links: Link) -> list[str]:
    ids = [link if isinstance(link, str) else link.id for link in links if link]
    return list(filter(None, ids))


class _Charges(Struct):
    data: list[_Object] = []


class _Intent(_Object, kw_only=True):
    amount: Amount = 0
    amount_received: Amount | None = None
    currency: Currency = ""
    latest_charge: Link = None
    #: What API versions before 2022-11-15 have instead, newest first.
    charges: _Charges | None = None

    @property
    def ids(self) -> list[str]:
        listed = self.charges.data[:1] if self.charges else []
        return _ids(self.id, self.latest_charge or next(iter(listed), None))


class _Session(_Object, kw_only=True):
    payment_status: Word | None = None
    payment_intent: Word | _Intent | None = None
    amount_total: Amount | None = None
    currency: Currency | None = None


class _Card(Struct):
    type: Word | None = None
    case_type: Word | None = None


class _Details(Struct):
    card: _Card | None = None


class _BalanceTransaction(Struct):
    amount: int = 0


class _Reversal(_Object, kw_only=True):
    """A refund or a dispute."""

    id: Word
    amount: Amount = 0
    currency: Currency = ""
    created: Seconds | None = None
    payment_intent: Link = None
    charge: Link = None
    failure_reason: Word | None = None
    destination_details: _Details | None = None
    payment_method_details: _Details | None = None
    balance_transactions: list[_BalanceTransaction] | None = None

    @property
    def card(self) -> _Card:
        return (self.destination_details or self.payment_method_details or _Details()).card or _Card()

    @property
    def basics(self) -> dict[str, Any]:
        payment, amount = _ids(self.payment_intent, self.charge), from_stripe(self.amount, self.currency)
        return {"reference": self.id, "payment": payment, "amount": amount, "at": moment(self.created)}


def partial_capture(authorised: int, taken: int | None, currency: str) -> PartialCapture | None:
    if not taken or taken >= authorised:
        return None
    return PartialCapture(from_stripe(taken, currency), from_stripe(authorised - taken, currency))


def _payment(
    it: _Object, state: PaymentState, ids: list[str], amount: int | None, currency: str | None, **more: Any
) -> PaymentReport:
    if state == "paid" and not (ids and amount and currency):
        raise ValueError("It is paid, and lacks its payment intent, amount or currency.")
    currency = (currency or "").upper()
    money: dict[str, Any] = {"amount": from_stripe(amount or 0, currency), "currency": currency}
    missing = CHARGE_PREFIXES if len(ids) == 1 else ()
    return PaymentReport(state=state, payment=ids, missing_id=missing, **money, **it.evidence, **more)


def session(data: Json, state: PaymentState | None = None) -> PaymentReport:
    """To show a failure by itself, or to name its charge, it must have its payment intent expanded."""
    it = msgspec.convert(data, _Session)
    paying = it.payment_intent if isinstance(it.payment_intent, _Intent) else _Intent(id=it.payment_intent or "")
    if state is None and it.payment_status == "paid":
        state = "paid"
    elif state is None and it.status == "complete":
        state = "declined" if INTENTS.get(paying.status or "") == "failed" else "processing"
    state = state or ("expired" if it.status == "expired" else "open")
    return _payment(it, state, paying.ids, it.amount_total, it.currency, checkout=it.id)


def intent(data: Json, state: PaymentState | None = None) -> PaymentReport:
    it = msgspec.convert(data, _Intent)
    if not it.id:
        raise ValueError("It lacks its id.")
    state = state or INTENTS.get(it.status or "", "processing")
    capture = partial_capture(it.amount, it.amount_received, it.currency)
    return _payment(it, state, it.ids, it.amount_received or it.amount, it.currency, capture=capture)


def refund(data: Json) -> RefundReport:
    it = msgspec.convert(data, _Reversal)
    ours = it.noted("refund_id", "[0-9]{1,18}")
    return RefundReport(
        state=REFUNDS.get(it.status or "", "pending"),
        refund_id=int(ours) if ours else None,
        detail=(it.failure_reason or "").replace("_", " "),
        may_be_release=it.card.type == "reversal",
        **it.basics,
    )


def dispute(data: Json) -> DisputeReport:
    """A dispute is `prevented` by a block, which leaves the shop its money, or else by refunding the cardholder."""
    it = msgspec.convert(data, _Reversal)
    prevented = it.status == "prevented"
    if prevented and it.card.case_type == "block":
        return DisputeReport(state="won", **it.basics)
    # If the dispute itself has taken the money from the balance, any refund is further money.
    withdrawn = sum(one.amount for one in it.balance_transactions or ()) < 0
    return DisputeReport(
        state=DISPUTES.get(it.status or "", "open"), by_refund=prevented and not withdrawn, **it.basics
    )


def unused(data: Json, reason: str) -> Unused:
    return Unused(reason=reason, **msgspec.convert({"metadata": data.get("metadata")}, _Object).evidence)
