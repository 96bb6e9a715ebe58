"""The outside work that orders declare. Each is run by the module that names itself its `runner`."""

from dataclasses import dataclass
from typing import Literal

from actors import Job

MailKind = Literal["payment_request", "reminder", "paid", "shipped", "cancelled", "refund"]


@dataclass(frozen=True)
class SendMail(Job, name="mail"):
    """It holds no address or text, so the outbox holds nothing personal."""

    max_attempts = 20

    kind: MailKind
    shipment: int | None = None
    amount: int | None = None


@dataclass(frozen=True)
class AllocateStock(Job, name="allocate_stock"):
    """Offer these SKUs to the orders that are held for stock."""

    skus: list[str]


class ProviderJob(Job):
    #: About three days, which outlasts an error that a provider replays for as long as it remembers the key.
    max_attempts = 80


@dataclass(frozen=True)
class SyncCheckout(ProviderJob, name="sync_checkout"):
    """Open a payment page if the order waits for payment, and close it if not."""


@dataclass(frozen=True)
class SendRefund(ProviderJob, name="send_refund"):
    refund: int


@dataclass(frozen=True)
class TrackParcel(ProviderJob, name="track_parcel"):
    shipment: int


@dataclass(frozen=True)
class ApplyKept(Job, name="apply_kept"):
    """Apply what a provider reported about a payment before it was linked to this order."""
