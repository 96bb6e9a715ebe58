"""What a provider can say, in our terms. Amounts are in ISO 4217's minor units."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from orders.facts import DisputeState, Progress, RefundState, Trouble

#: `failed` ends one charge and leaves the order as it is. `declined` cancels an order that waits for payment.
PaymentState = Literal["open", "processing", "paid", "failed", "declined", "expired"]
ParcelStatus = Progress | Trouble | Literal["delivered"]


class _Report(Struct, frozen=True, tag=True, kw_only=True):
    pass


class PaymentReport(_Report, frozen=True, kw_only=True):
    state: PaymentState
    order_id: int | None = None
    #: The key of our `PaymentRequest`, if it answers one.
    key: str = ""
    #: The provider's ids for the payment, the one that refunds need first. Only `paid` needs these three.
    payment: list[str] = []
    amount: int = 0
    currency: str = ""
    detail: str = ""


class RefundReport(_Report, frozen=True, kw_only=True):
    state: RefundState
    reference: str
    payment: list[str]
    amount: int
    #: The `id` of our `RefundRequest`, if it answers one.
    refund_id: int | None = None
    detail: str = ""


class DisputeReport(_Report, frozen=True, kw_only=True):
    state: DisputeState
    reference: str
    payment: list[str]
    amount: int


class ScanReport(_Report, frozen=True, kw_only=True):
    #: None when the carrier knows nothing yet.
    status: ParcelStatus | None
    tracking_number: str
    tracker: str = ""
    #: Without a zone, it is taken to be in the shop's.
    at: datetime | None = None


class Unused(_Report, frozen=True, kw_only=True):
    """A message that changes no order."""

    reason: str
    order_id: int | None = None


Report = PaymentReport | RefundReport | DisputeReport | ScanReport | Unused


class Notice(Struct, frozen=True):
    """A report, and the message that it came in."""

    kind: str
    report: Report
    #: The same when the message comes again. A webhook without one is known by its body.
    id: str | None = None
    payload: object = None
