"""Parcels that leave, arrive, get lost or come back."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from actors import added
from orders.messages.base import Internal, OrderMessage, Repaying, SomeUnits
from orders.scopes import Scope
from orders.values import (
    MOST_LINES,
    Key,
    LineId,
    LocationName,
    Quantity,
    Reason,
    ShipmentId,
    Short,
    Time,
)


@dataclass(frozen=True, kw_only=True)
class Packed:
    """Units of a line, named by its id or its SKU. A SKU that is on several lines takes them in their order."""

    id: LineId | None = None
    quantity: Quantity
    sku: Short = added("")


@dataclass(frozen=True)
class Ship(OrderMessage):
    """Send a parcel. Without lines, it holds all that is left."""

    scope = Scope.FULFILMENT

    carrier: Short = ""
    tracking_number: Short = ""
    lines: Annotated[list[Packed], Meta(min_length=1, max_length=MOST_LINES)] | None = None
    location: Annotated[LocationName, Meta(description="Where it left. Only units of that location go.")] | None = (
        added(None)
    )
    shipped_at: Annotated[Time, Meta(description="When it left, if that was not just now.")] | None = added(None)
    further_boxes: Annotated[
        list[Key], Meta(max_length=100, description="The tracking numbers of other boxes with the same units.")
    ] = added([])


@dataclass(frozen=True)
class AddBox(OrderMessage):
    """Add a box to the latest parcel, for units that took several. The order is delivered when all have arrived."""

    scope = Scope.FULFILMENT

    tracking_number: Key
    carrier: Short = ""
    location: LocationName | None = added(None)


@dataclass(frozen=True)
class CancelRemainder(Repaying):
    """Drop and refund the units that have not left."""

    scope = Scope.FULFILMENT

    reason: Reason


@dataclass(frozen=True)
class Deliver(OrderMessage):
    """Record that every parcel has arrived."""

    scope = Scope.FULFILMENT


@dataclass(frozen=True)
class DeliverParcel(OrderMessage):
    """Record that one parcel has arrived."""

    scope = Scope.FULFILMENT

    shipment: ShipmentId


@dataclass(frozen=True)
class CorrectTracking(OrderMessage):
    """Correct a parcel's tracking number, and its carrier if one is given."""

    scope = Scope.FULFILMENT

    shipment: ShipmentId
    tracking_number: Short
    carrier: Short = ""


@dataclass(frozen=True)
class ResendParcel(OrderMessage):
    """Give a parcel up for lost, and record a new one with its units."""

    scope = Scope.FULFILMENT

    shipment: ShipmentId
    carrier: Short = ""
    tracking_number: Short = ""
    location: Annotated[LocationName, Meta(description="Where the new one left.")] | None = added(None)


@dataclass(frozen=True)
class RefundParcel(Repaying):
    """Give a parcel up for lost, and refund its units."""

    scope = Scope.REFUNDS

    shipment: ShipmentId


@dataclass(frozen=True)
class ReceiveReturn(Repaying):
    """Take back some lines, a parcel that was refused, or else all that is out."""

    scope = Scope.FULFILMENT

    lines: SomeUnits | None = None
    shipment: ShipmentId | None = None
    restock: bool = False
    refund: bool = False
    shipping: Annotated[bool, Meta(description="With `refund`, the shipping is refunded too.")] = added(False)
    location: LocationName | None = added(None)

    @property
    def asks_for_refund(self) -> bool:
        return self.refund


@dataclass(frozen=True)
class Complete(Internal):
    """Nothing is left to send, or to arrive."""


@dataclass(frozen=True)
class Close(Internal):
    """No unit is with the customer or on its way."""
