"""The outside work that orders declare. Each is run by the module that names itself its `runner`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from actors import Job, added

MailKind = Literal[
    "payment_request",
    "reminder",
    "paid",
    "shipped",
    "cancelled",
    "refund",
    "return_approved",
    "return_declined",
    "replacement",
]
#: The mails that ask for money.
PAYMENT_REQUESTS = "payment_request", "reminder"


@dataclass(frozen=True)
class SendMail(Job, name="mail"):
    """It holds no address or text, so the outbox holds nothing personal."""

    max_attempts = 20

    kind: MailKind
    shipment: int | None = None
    amount: int | None = None
    #: Staff asked for it. Once it has left, an earlier failure of the same mail needs nobody any more.
    again: bool = added(False)
    return_id: int | None = added(None)
    #: What a return's refund is less than its goods were worth.
    fee: int = added(0)


@dataclass(frozen=True)
class AllocateStock(Job, name="allocate_stock"):
    """Take these SKUs from the orders that a count has left short, and offer what is free to those that wait."""

    skus: list[str]


@dataclass(frozen=True)
class ReserveNewStock(Job, name="reserve_new_stock"):
    """This SKU has begun to be tracked, so the orders that are to ship it have yet to reserve."""

    sku: str


class ProviderJob(Job):
    #: About three days, which outlasts an error that a provider replays for as long as it remembers the key.
    max_attempts = 80


@dataclass(frozen=True)
class SyncCheckout(ProviderJob, name="sync_checkout"):
    """Open a payment page if the order waits for payment, and close it if not."""


@dataclass(frozen=True)
class _CheckPayment(ProviderJob):
    #: The job is void if the order no longer has this deadline.
    deadline_at: datetime
    asked_at: datetime


@dataclass(frozen=True)
class CheckBeforeReminder(_CheckPayment, name="check_before_reminder"):
    """Ask the providers about the order, and have it reminded unless it is paid or being paid."""


@dataclass(frozen=True)
class CheckAtDeadline(_CheckPayment, name="check_at_deadline"):
    """Ask the providers about the order, and tell it what they say."""

    #: Its retries must outlast the time for which an order waits for a provider.
    max_attempts = 200


@dataclass(frozen=True)
class IdentifyPayment(ProviderJob, name="identify_payment"):
    """Ask for all the ids of a payment that may be on the order's books under another."""

    provider: str
    payment: str


@dataclass(frozen=True)
class SendRefund(ProviderJob, name="send_refund"):
    refund: int


@dataclass(frozen=True)
class TrackParcel(ProviderJob, name="track_parcel"):
    shipment: int


@dataclass(frozen=True)
class ApplyKept(Job, name="apply_kept"):
    """Apply what a provider reported about a payment before it was linked to this order."""


@dataclass(frozen=True)
class StoreJob(Job):
    #: A store that throttles uses attempts up. With the pauses below, they outlast three days of outage.
    max_attempts = 500
    lease = timedelta(minutes=2)

    channel: str

    @property
    def destination(self) -> str:
        return f"{super().destination}:{self.channel}"

    @classmethod
    def backoff(cls, attempts: int) -> timedelta:
        return min(super().backoff(min(attempts, 10)), timedelta(minutes=10))


@dataclass(frozen=True)
class WriteToStore(StoreJob, name="write_to_store"):
    """Give the order's store whatever it lacks: the cancellation, parcels and refunds."""
