"""What can be sent to a stock, and to an order about its stock."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from actors import Message, added
from orders.messages.base import Internal, OrderMessage, SomeUnits
from orders.scopes import Scope
from orders.values import MOST_UNITS, Count, LocationName, Quantity


@dataclass(frozen=True)
class SetStock(Message):
    """Set the units on hand, after a count. From then on the SKU is tracked."""

    on_hand: Count
    location: LocationName | None = added(None)


@dataclass(frozen=True)
class AdjustStock(Message):
    """Add units, or take them away."""

    delta: Annotated[int, Meta(ge=-MOST_UNITS, le=MOST_UNITS)]
    location: LocationName | None = added(None)


@dataclass(frozen=True)
class TransferStock(Message):
    """Record that units have gone from one location to another. Reservations that are left without units follow."""

    source: LocationName
    to: LocationName
    quantity: Quantity


@dataclass(frozen=True)
class MoveReservation(OrderMessage):
    """Change the location that units are to ship from. Without lines, all that are left move."""

    scope = Scope.FULFILMENT

    to: LocationName
    lines: SomeUnits | None = None
    source: Annotated[LocationName, Meta(description="Only units at this location move.")] | None = None


@dataclass(frozen=True)
class Allocate(Internal):
    """It is the order's turn for stock that has come free."""


@dataclass(frozen=True)
class GiveWay(Internal):
    """A count has found fewer units of a SKU at a location than are reserved there."""

    sku: str
    location: int
