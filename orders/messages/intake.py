"""Taking an order in, asking for its payment, and cancelling it."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from actors import added
from orders.details import Details
from orders.messages.base import Internal, NewLine, OrderMessage
from orders.scopes import Scope
from orders.values import (
    MOST_LINES,
    Amount,
    Currency,
    Method,
    Rate,
    Reason,
    Time,
)


@dataclass(frozen=True, kw_only=True)
class Create(Details, OrderMessage):
    """Take an order in. Its total is the lines plus shipping and tax, less the discount."""

    scope = Scope.ORDERS
    former_order = ("currency", "lines")

    currency: Currency
    lines: Annotated[list[NewLine], Meta(min_length=1, max_length=MOST_LINES)]
    prices_include_tax: bool = added(False)
    shipping: Amount = 0
    shipping_discount: Amount = added(0)
    shipping_tax: Amount | None = added(None)
    shipping_tax_rate: Rate | None = added(None)
    #: These two are totals. What the lines and the shipping do not claim of them is spread.
    tax: Amount | None = added(None, formerly=0)
    discount: Amount | None = added(None, formerly=0)
    #: It is only checked.
    total: Amount | None = added(None)
    payment_method: Method = "card"
    created_at: Time | None = added(None)


@dataclass(frozen=True)
class RequestPayment(OrderMessage):
    """Reserve the stock and ask the customer to pay. Unpaid at the deadline, the order is cancelled."""

    scope = Scope.ORDERS

    deadline_at: Time | None = None

    @property
    def may_cancel_later(self) -> bool:
        return self.deadline_at is not None


@dataclass(frozen=True)
class ExtendDeadline(OrderMessage):
    """Give the customer longer to pay."""

    scope = Scope.ORDERS

    deadline_at: Time


@dataclass(frozen=True)
class Remind(Internal):
    """The deadline is near."""

    #: The providers have been asked, and know of no payment.
    checked: bool = False


@dataclass(frozen=True)
class PaymentTimeout(Internal):
    """The deadline has passed."""

    reason: ClassVar[str] = "Not paid by the deadline."

    #: What the providers said, once they have been asked.
    finding: Literal["unpaid", "processing", "unreachable"] | None = None


@dataclass(frozen=True)
class Accept(OrderMessage):
    """Reserve the stock and let the order ship before it is paid, as for cash on delivery or an invoice."""

    scope = Scope.ORDERS


@dataclass(frozen=True)
class Cancel(OrderMessage):
    """Cancel the order, release its stock and refund what was paid."""

    scope = Scope.ORDERS

    reason: Reason
