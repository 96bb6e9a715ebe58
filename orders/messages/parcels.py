"""Parcels that leave, arrive, get lost or come back."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from actors import added
from orders.messages.base import Internal, OrderMessage, Repaying, SomeUnits
from orders.scopes import Scope
from orders.values import (
    LocationName,
    Reason,
    ShipmentId,
    Short,
)


@dataclass(frozen=True)
class Ship(OrderMessage):
    """Send a parcel. Without lines, it holds all that is left."""

    scope = Scope.FULFILMENT

    carrier: Short = ""
    tracking_number: Short = ""
    lines: SomeUnits | None = None


@dataclass(frozen=True)
class AddBox(Internal):
    """A label file has one more box for the order, and does not say which units are in it."""

    carrier: Short
    tracking_number: Short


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
    """Give a parcel up for lost, and send its units again."""

    scope = Scope.FULFILMENT

    shipment: ShipmentId
    carrier: Short = ""
    tracking_number: Short = ""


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
