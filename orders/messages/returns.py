"""Returns, and the orders that take the place of what was sent."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from orders.messages.base import Internal, NewLine, OrderMessage, Repaying, SomeUnits
from orders.messages.money import CarryIn
from orders.scopes import Scope
from orders.values import (
    MOST_LINES,
    Amount,
    Count,
    Key,
    LineId,
    LocationName,
    Name,
    Note,
    Quantity,
    Rate,
    Reason,
    ReturnId,
)

Wish = Literal["refund", "exchange", "replacement"]


@dataclass(frozen=True)
class UnitsToReturn:
    id: LineId
    quantity: Quantity
    reason: Name


@dataclass(frozen=True)
class ArrivedUnits:
    """Of its `quantity`, all but the `damaged` go back in stock."""

    id: LineId
    quantity: Quantity
    damaged: Count = 0


@dataclass(frozen=True)
class RequestReturn(OrderMessage):
    """Record that the customer wants to send goods back, and why. No money moves."""

    scope = Scope.ORDERS

    lines: Annotated[list[UnitsToReturn], Meta(min_length=1, max_length=MOST_LINES)]
    wish: Wish = "refund"
    note: Note = ""


@dataclass(frozen=True)
class ApproveReturn(OrderMessage):
    """Tell the customer to send the goods back. They are mailed the answer, such as where to."""

    scope = Scope.ORDERS

    return_id: ReturnId
    answer: Note = ""


@dataclass(frozen=True)
class DeclineReturn(OrderMessage):
    """End a return without paying for it, before or after its goods have come. The customer is mailed the reason."""

    scope = Scope.ORDERS

    return_id: ReturnId
    reason: Reason


@dataclass(frozen=True)
class WithdrawReturn(OrderMessage):
    """Stop waiting for a return's goods. What has come already is still to be refunded or replaced."""

    scope = Scope.ORDERS

    return_id: ReturnId


@dataclass(frozen=True)
class ReceiveItems(OrderMessage):
    """Book in a return's goods, or some. Those that are not damaged go back in stock. No money moves."""

    scope = Scope.FULFILMENT

    return_id: ReturnId
    lines: Annotated[list[ArrivedUnits], Meta(min_length=1, max_length=MOST_LINES)]
    location: LocationName | None = None


@dataclass(frozen=True, kw_only=True)
class LessFee(Repaying):
    fee: Annotated[Amount, Meta(description="What the shop keeps of the goods' value, with its tax.")] = 0
    fee_tax_rate: Annotated[Rate | None, Meta(description="Without it, the fee is taxed as the goods were.")] = None


@dataclass(frozen=True)
class RefundReturn(LessFee):
    """Refund what has come back of a return, less any fee."""

    scope = Scope.REFUNDS

    return_id: ReturnId
    shipping: bool = False


@dataclass(frozen=True, kw_only=True)
class Replacing(OrderMessage):
    """A command that takes units off this order, and places another with their value."""

    #: Either a return, or else lines that are in none.
    return_id: ReturnId | None = None
    lines: SomeUnits | None = None
    missing: Annotated[
        Literal["wait", "advance", "keep"],
        Meta(description="For a return's goods that have not come: leave them out, cover them now, or do without."),
    ] = "wait"
    reference: Annotated[Key | None, Meta(description="Of the new order. By default, this one's with -R1.")] = None
    reason: Reason | None = None


@dataclass(frozen=True, kw_only=True)
class Replace(Replacing):
    """Send the same goods again as a new order, for a return or for lines that need not come back."""

    scope = Scope.REFUNDS


@dataclass(frozen=True, kw_only=True)
class Exchange(LessFee, Replacing):
    """Place an order for other goods with the value of a return. The difference is asked for, or refunded."""

    scope = Scope.REFUNDS

    items: Annotated[list[NewLine], Meta(min_length=1, max_length=MOST_LINES)]


@dataclass(frozen=True)
class TakeOver(Internal):
    """What an exchange or a replacement gets from the order whose goods it replaces."""

    reason: str
    payments: list[CarryIn]
    goodwill: int
    written_off: int
