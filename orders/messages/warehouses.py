"""Handing units to a warehouse, and asking for them back."""

from dataclasses import dataclass
from typing import Any

from orders.messages.base import Internal, OrderMessage
from orders.scopes import Scope
from orders.values import LocationName, Reason


@dataclass(frozen=True)
class SendToWarehouse(OrderMessage):
    """Make the units their warehouse's to ship. From then on, a cancellation or an edit has to ask it first."""

    scope = Scope.FULFILMENT

    location: LocationName | None = None


@dataclass(frozen=True)
class Recall(OrderMessage):
    """Ask the warehouse for the units back, and perhaps cancel the order once it agrees. No money moves until then."""

    scope = Scope.ORDERS

    reason: Reason
    cancel: bool = False

    @property
    def may_cancel_later(self) -> bool:
        return self.cancel


@dataclass(frozen=True)
class ConfirmRecall(OrderMessage):
    """Record that the warehouse gives the units up, and will not ship them. What was waiting for that is done."""

    scope = Scope.FULFILMENT
    decided_earlier = True

    location: LocationName | None = None


@dataclass(frozen=True)
class WithdrawRecall(OrderMessage):
    """Drop the request that waits for the warehouse, which is then to ship after all."""

    scope = Scope.ORDERS

    reason: Reason | None = None


@dataclass(frozen=True)
class AskWarehouse(Internal):
    """A command would have changed what these handovers are to ship, and so waits for their answers."""

    handovers: list[int]
    command: str
    request: dict[str, Any]
    reason: str


@dataclass(frozen=True)
class RequestFailed(Internal):
    """The warehouses have agreed, and the order has meanwhile come to refuse the command."""

    command: str
    why: str
