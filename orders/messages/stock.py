"""What can be sent to a stock."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from actors import Message
from orders.values import (
    MOST_UNITS,
    Count,
)


@dataclass(frozen=True)
class SetStock(Message):
    """Set the units on hand, after a count. From then on the SKU is tracked."""

    on_hand: Count


@dataclass(frozen=True)
class AdjustStock(Message):
    """Add units, or take them away."""

    delta: Annotated[int, Meta(ge=-MOST_UNITS, le=MOST_UNITS)]
