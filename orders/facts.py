"""What providers report to an order. A fact is never refused: it is applied, ignored or kept, and answers which."""

from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Literal

from actors import Askable, Effects, Failure, Ignore
from orders.messages import Internal

#: `released` is no refund after all, but the part of an authorisation that was never captured.
RefundState = Literal["pending", "succeeded", "failed", "released"]
#: In the order in which they follow each other. A report of an earlier one than is known has come late.
DisputeState = Literal["inquiry", "inquiry_closed", "open", "lost", "appeal", "won"]
Progress = Literal["announced", "in_transit", "out_for_delivery", "ready_for_pickup"]
Trouble = Literal["failed", "returning"]


@dataclass(frozen=True)
class Verdict:
    status: Literal["applied", "ignored", "kept"]
    reason: str = ""


class Keep(Ignore):
    """The fact has come before another that it depends on."""


@dataclass(frozen=True)
class Fact(Internal, Askable[Verdict]):
    def answered(self, effects: Effects) -> Effects:
        for effect in effects:
            if isinstance(effect, Keep):
                return [self.reply(Verdict("kept", effect.reason))]
            if isinstance(effect, Ignore):
                return [effect, self.reply(Verdict("ignored", effect.reason))]
        return [*effects, self.reply(Verdict("applied"))]


@dataclass(frozen=True)
class PaymentFact(Fact):
    provider: str
    #: The provider's ids for the payment. It is booked under the first.
    payment: list[str]
    amount: int


@dataclass(frozen=True)
class PaymentConfirmed(PaymentFact):
    """The provider has the customer's money."""

    currency: str


@dataclass(frozen=True)
class PaymentDeclined(Fact):
    """The payment has failed for good."""

    reason: ClassVar[str] = "The payment was declined."


@dataclass(frozen=True)
class RefundReported(PaymentFact):
    """A refund has moved on, whether we asked for it or somebody did at the provider."""

    state: RefundState
    #: The provider's id for it. One that it refused to make has none.
    reference: str
    #: Its `token`, if we asked for it.
    refund: int | None = None
    reason: str = ""
    #: The reference of a dispute that reports the same money.
    same_as: str = ""


@dataclass(frozen=True)
class DisputeReported(PaymentFact):
    """The customer has asked their bank for the money back, or that has been decided."""

    state: DisputeState
    reference: str
    #: The reference of a refund that reports the same money.
    same_as: str = ""


@dataclass(frozen=True)
class ParcelFact(Fact):
    shipment: int
    tracking_number: str


@dataclass(frozen=True)
class ParcelScanned(ParcelFact):
    """A parcel has come further."""

    quiet = True

    status: Progress
    at: datetime | None = None


@dataclass(frozen=True)
class ParcelTroubled(ParcelFact):
    """A parcel will not arrive unless somebody acts."""

    status: Trouble
    at: datetime | None = None


@dataclass(frozen=True)
class ParcelDelivered(ParcelFact):
    """A parcel has arrived."""


@dataclass(frozen=True)
class ConcludeCharge(Internal):
    """A request for a charge has ended. As a command, it gets its answer stored under the idempotency key."""

    failure: Failure | None = None
