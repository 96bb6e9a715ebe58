"""The kinds of message, and the parts that several have."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from msgspec import Meta

from actors import Message, added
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


class Internal(OrderMessage):
    internal = True


@dataclass(frozen=True, kw_only=True)
class Repaying(OrderMessage):
    """A command that may send money back: through the payment that it names, or else through the newest first."""

    payment: PaymentId | None = added(None)
