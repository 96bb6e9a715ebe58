"""The kinds of message, and the parts that several have."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from actors import Message, added
from orders.scopes import Scope
from orders.values import (
    MOST_LINES,
    Amount,
    Count,
    LineId,
    Metadata,
    Name,
    PaymentId,
    Quantity,
    Rate,
    Short,
)


@dataclass(frozen=True, kw_only=True)
class NewLine:
    """Its tax and discount are for the whole line, and the tax is what is charged after discounts."""

    sku: Short = ""
    name: Name = ""
    quantity: Quantity
    unit_price: Amount
    requires_shipping: bool = True
    discount: Amount = added(0)
    tax: Amount | None = added(None)
    tax_rate: Rate | None = added(None)
    external_id: Short = added("")
    metadata: Metadata = added({})


@dataclass(frozen=True)
class Units:
    id: LineId
    quantity: Quantity


@dataclass(frozen=True)
class NewQuantity:
    """A tax or discount that is given is for the whole line as it will be."""

    id: LineId
    quantity: Count
    discount: Amount | None = added(None)
    tax: Amount | None = added(None)


SomeUnits = Annotated[list[Units], Meta(min_length=1, max_length=MOST_LINES)]


class OrderMessage(Message):
    #: It changes nothing that staff base a decision on, so it does not make an open page stale.
    quiet: ClassVar[bool] = False
    #: What an API key needs to send it. Whatever turns out to pay money back needs `refunds` too.
    scope: ClassVar[Scope] = Scope.ALL
    #: It only carries out what somebody else has asked for, so a refund that follows is not its sender's doing.
    decided_earlier: ClassVar[bool] = False

    @property
    def asks_for_refund(self) -> bool:
        """Its sender wants to lower the price, even if nothing has been paid that could go back."""
        return False

    @property
    def may_cancel_later(self) -> bool:
        """It has no effect on money now, and sets something going that can end in a cancellation."""
        return False


class Internal(OrderMessage):
    internal = True


@dataclass(frozen=True, kw_only=True)
class Repaying(OrderMessage):
    """A command that may send money back: through the payment that it names, or else through the newest first."""

    payment: PaymentId | None = added(None)
