"""What a provider can say, in our terms. Amounts are in ISO 4217's minor units."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from orders.facts import DisputeState, Progress, RefundState, Trouble

#: `failed` ends one charge or checkout, and leaves the order as it is. `try_failed` leaves a checkout open for another
#: try. `declined` cancels an order that waits for payment.
PaymentState = Literal["open", "processing", "paid", "try_failed", "failed", "declined", "expired"]
ParcelStatus = Progress | Trouble | Literal["delivered"]


class _Report(Struct, frozen=True, tag=True, kw_only=True):
    pass


class Evidence(_Report, frozen=True, kw_only=True):
    """What ties a report to an order. Any one of the first three will do."""

    #: The key of our `PaymentRequest`, if it answers one.
    key: str = ""
    #: The `reference` of our `Checkout`, if it is about one.
    checkout: str = ""
    #: The `orderkeep_token` of the order's `payment_metadata`.
    token: str = ""
    #: No money is booked on this, since other systems number their orders too.
    order_id: int | None = None


class PartialCapture(Struct, frozen=True):
    """How an authorised amount was divided."""

    taken: int
    released: int


class PaymentReport(Evidence, frozen=True, kw_only=True):
    state: PaymentState
    #: The provider's ids for the payment, the one that refunds need first. Only `paid` needs these three.
    payment: list[str] = []
    amount: int = 0
    currency: str = ""
    detail: str = ""
    #: When the provider said so.
    at: datetime | None = None
    #: If the payment has one more id, which this report lacks, the ways in which that can begin.
    missing_id: tuple[str, ...] = ()
    capture: PartialCapture | None = None


class RefundReport(_Report, frozen=True, kw_only=True):
    state: RefundState
    reference: str
    payment: list[str]
    amount: int
    #: The `id` of our `RefundRequest`, if it answers one.
    refund_id: int | None = None
    detail: str = ""
    #: When it was made.
    at: datetime | None = None
    #: The provider may report in this way the part of an authorisation that was never captured.
    may_be_release: bool = False
    capture: PartialCapture | None = None


class DisputeReport(_Report, frozen=True, kw_only=True):
    state: DisputeState
    reference: str
    payment: list[str]
    amount: int
    #: When it was opened.
    at: datetime | None = None
    #: It was settled by giving the money back, which the provider may report as a refund as well.
    by_refund: bool = False


class ScanReport(_Report, frozen=True, kw_only=True):
    #: None when the carrier knows nothing yet.
    status: ParcelStatus | None
    tracking_number: str
    tracker: str = ""
    #: Without a zone, it is taken to be in the shop's.
    at: datetime | None = None


class Unused(Evidence, frozen=True, kw_only=True):
    """A message that changes no order."""

    reason: str


Report = PaymentReport | RefundReport | DisputeReport | ScanReport | Unused


class Notice(Struct, frozen=True):
    """A report, and the message that it came in."""

    kind: str
    report: Report
    #: The same when the message comes again. A webhook without one is known by its body.
    id: str | None = None
    payload: object = None
