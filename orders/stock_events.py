"""What a stock publishes."""

from dataclasses import dataclass

from actors import Event


@dataclass(frozen=True)
class Level:
    on_hand: int
    reserved: int


@dataclass(frozen=True)
class StockChanged(Event, name="stock.changed"):
    """The units on hand have changed by `delta`, have moved, or were reserved late. The figures are the new ones."""

    sku: str
    delta: int
    on_hand: int
    reserved: int
    #: By name. It is null with one location, and may be while all of the SKU is at the one that was set up first.
    locations: dict[str, Level] | None = None
