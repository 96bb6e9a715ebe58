"""Reads Stripe's events. Their shape follows the API version of the account, and not that of the SDK."""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from orders.providers.reports import Notice, PaymentReport, RefundReport, Report, Unused
from orders.providers.stripe_objects import (
    Json,
    Seconds,
    Word,
    dispute,
    intent,
    moment,
    partial_capture,
    refund,
    session,
    unused,
)
from orders.values import Amount

#: Before this API version, Stripe reports the uncaptured rest of an authorisation as a refund.
RELEASES_WITHOUT_REFUND_SINCE = "2025-03-31"


def _completed(data: Json) -> Report:
    if data.get("payment_status") not in ("paid", "unpaid") or data.get("mode", "payment") != "payment":
        return unused(data, "The checkout was not for a single payment.")
    return session(data, "paid" if data["payment_status"] == "paid" else "processing")


EVENTS: dict[str, Callable[[Json], Report]] = {
    "checkout.session.completed": _completed,
    "checkout.session.async_payment_succeeded": lambda data: session(data, "paid"),
    "checkout.session.async_payment_failed": lambda data: session(data, "declined"),
    "checkout.session.expired": lambda data: session(data, "expired"),
    "payment_intent.succeeded": lambda data: intent(data, "paid"),
    "payment_intent.processing": lambda data: intent(data, "processing"),
    "payment_intent.payment_failed": lambda data: intent(data, "try_failed"),
    "payment_intent.canceled": lambda data: intent(data, "failed"),
    "refund.created": refund,
    "refund.updated": refund,
    "refund.failed": refund,
    "charge.refund.updated": refund,
    "charge.dispute.created": dispute,
    "charge.dispute.updated": dispute,
    "charge.dispute.closed": dispute,
}
IGNORED_EVENTS = {
    "payment_intent.created": "The payment has not been made yet.",
    "payment_intent.requires_action": "The customer has yet to confirm the payment.",
    "charge.succeeded": "The same money is reported by payment_intent.succeeded.",
    "charge.failed": "One attempt to pay failed, and the customer may try again.",
    "charge.refunded": "The refund is reported by refund.created.",
}
#: What reconciliation asks for. Stripe takes up to 20 types.
LISTED = [*EVENTS, "charge.refunded"]


class _Data(Struct):
    object: Json


class _Event(Struct):
    id: Word
    type: Word
    data: _Data
    created: Seconds | None = None
    livemode: bool | None = None
    api_version: Word | None = None


class _Refunds(Struct):
    data: list[Json] = []


class _Charge(Struct):
    id: Word
    amount: Amount = 0
    amount_captured: Amount | None = None
    currency: str = ""
    payment_intent: Word | None = None
    refunds: _Refunds | None = None


def notices(payload: Json, live: bool | None) -> list[Notice]:
    """`live` is the mode of the shop's API key, if that is known."""
    event = msgspec.convert(payload, _Event)
    data = event.data.object
    payload["data"]["object"].pop("client_secret", None)
    if None not in (live, event.livemode) and live != event.livemode:
        modes = {True: "live", False: "test"}
        reason = f"It is from Stripe's {modes[not live]} mode, and the shop's key is for {modes[bool(live)]} mode."
        # Under an id of its own, or it would count as seen once the key has been corrected.
        return [Notice(event.type, Unused(reason=reason), f"{event.id}/other-mode")]
    if event.type in EVENTS:
        return [Notice(event.type, _in_context(EVENTS[event.type](data), event), event.id, payload)]
    if event.type == "charge.refunded" and (listed := _refunds_in(msgspec.convert(data, _Charge))):
        return [Notice(event.type, _in_context(one, event), f"{event.id}/{one.reference}", payload) for one in listed]
    reason = IGNORED_EVENTS.get(event.type, "Orderkeep has no use for this type of event.")
    return [Notice(event.type, unused(data, reason), event.id, payload)]


def _in_context(report: Report, event: _Event) -> Report:
    """Adds what only the event around an object tells."""
    if isinstance(report, PaymentReport):
        return replace(report, at=moment(event.created))
    if isinstance(report, RefundReport) and (event.api_version or "") < RELEASES_WITHOUT_REFUND_SINCE:
        return replace(report, may_be_release=True)
    return report


def _refunds_in(charge: _Charge) -> list[RefundReport]:
    """Oldest first. Only older API versions list them, and those may send no other event for a new one."""
    links = {"charge": charge.id, "payment_intent": charge.payment_intent}
    capture = partial_capture(charge.amount, charge.amount_captured, charge.currency)
    return [replace(refund(one | links), capture=capture) for one in reversed((charge.refunds or _Refunds()).data)]
