"""Money in and out."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from orders.messages.base import Internal, OrderMessage, Repaying, SomeUnits
from orders.scopes import Scope
from orders.values import (
    Amount,
    Key,
    PaymentId,
    PositiveAmount,
    Reason,
    RefundId,
    Short,
    Time,
)


@dataclass(frozen=True)
class Pay(OrderMessage):
    """Record that exactly what is due has been paid."""

    scope = Scope.PAYMENTS

    amount: Amount
    provider: Short = ""
    payment_id: Short = ""


@dataclass(frozen=True)
class RecordPayment(OrderMessage):
    """Record any amount that has arrived, once per reference. What is not due is refunded."""

    scope = Scope.PAYMENTS

    amount: PositiveAmount
    method: Key
    reference: Key
    received_at: Time | None = None


@dataclass(frozen=True)
class CarryIn(Internal):
    """Money that an order hands to its reorder, exchange or replacement."""

    amount: int
    reference: str
    provider: str
    reason: str
    #: What the customer has had back already. It counts towards the shop's limit for a second person.
    refunded_before: int = 0
    first_method: str = ""


@dataclass(frozen=True)
class VoidCarried(Internal):
    """The payment that this money was carried over from has been voided."""

    payment: int
    reason: str


@dataclass(frozen=True)
class CompletePayment(Internal):
    """The price has come down to what has been paid."""


@dataclass(frozen=True)
class VoidPayment(OrderMessage):
    """Strike out a payment that was booked by mistake. No money moves."""

    scope = Scope.REFUNDS

    payment: PaymentId
    reason: Reason


@dataclass(frozen=True)
class WriteOff(OrderMessage):
    """Forgive what is still due, or a part. Beyond a small shortfall it must be a bad debt, on goods that have left."""

    scope = Scope.REFUNDS

    reason: Reason
    amount: PositiveAmount | None = None
    bad_debt: bool = False


@dataclass(frozen=True)
class Refund(Repaying):
    """Refund an amount, or else lines and shipping. Refunded units that have not left no longer ship."""

    scope = Scope.REFUNDS

    reason: Reason
    amount: PositiveAmount | None = None
    lines: SomeUnits | None = None
    shipping: bool = False
    by_hand: Annotated[bool, Meta(description="Staff pay the amount out, and not the provider.")] = False


@dataclass(frozen=True)
class Credit(Repaying):
    """Lower the price by an amount, or else by lines and shipping. What has been paid beyond it is refunded."""

    scope = Scope.REFUNDS

    reason: Reason
    amount: PositiveAmount | None = None
    lines: SomeUnits | None = None
    shipping: bool = False


@dataclass(frozen=True)
class ExplainRefund(OrderMessage):
    """Say what a refund that was made elsewhere was for: goods, goodwill, or a mistake that leaves the money due."""

    scope = Scope.REFUNDS

    refund: RefundId
    purpose: Literal["goods", "goodwill", "mistake"] = "goods"
    lines: SomeUnits | None = None
    shipping: bool = False
    reason: Reason | None = None


@dataclass(frozen=True)
class ApproveRefund(OrderMessage):
    """Let a refund go ahead that waits for approval, and tell the customer."""

    scope = Scope.REFUNDS

    refund: RefundId


@dataclass(frozen=True)
class DeclineRefund(OrderMessage):
    """Turn down a refund that waits for approval. Money for goods that the customer never got stays owed."""

    scope = Scope.REFUNDS

    refund: RefundId
    reason: Reason


@dataclass(frozen=True)
class ConfirmRefund(OrderMessage):
    """Confirm that a refund has been paid out by hand."""

    scope = Scope.REFUNDS

    refund: RefundId
    reference: Short = ""


@dataclass(frozen=True)
class FailRefund(OrderMessage):
    """Record that a refund could not be paid out. The money stays owed to the customer."""

    scope = Scope.REFUNDS

    refund: RefundId
    reason: Reason


@dataclass(frozen=True)
class Reorder(OrderMessage):
    """Place this cancelled order again under a new reference, with the money that has not been paid back."""

    scope = Scope.REFUNDS

    reference: Key
