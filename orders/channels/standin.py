"""What the stand-in of any store offers to the demo and to tests: what its customers and its staff can do."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol


@dataclass(frozen=True, kw_only=True)
class Standing:
    """An order by the store's own records, worked out without the connector. Amounts are in cents."""

    number: str
    total: int
    #: What the gateway or the store's staff have taken.
    paid: int
    #: The amount of each refund that has money in it and has not failed.
    refunds: list[int]
    #: What the gateway has paid back.
    paid_back: int
    cancelled: bool
    #: One for each parcel that has one, so twice for a parcel that was written twice.
    tracking_numbers: list[str]
    #: Nothing is left to send.
    fulfilled: bool


class StandInStore(Protocol):
    """It is also a `providers.standins.server.StandIn`, and obeys its `faults`. It sells in euros, with tax.

    `fail_after` does the work and loses the answer. Each act moves stock and sends webhooks as the store does.
    """

    def channel_settings(self) -> dict[str, Any]:
        """What `[channels.NAME]` needs to reach it."""

    def set_stock(self, sku: str, units: int) -> None:
        """Add the product if need be, and count its stock."""

    def stock_of(self, sku: str) -> int: ...

    def place(self, lines: dict[str, tuple[int, int]], *, payment: Literal["card", "cod", "pending"] = "card") -> str:
        """The quantity and unit price by SKU, with shipping on top. Gives the order's id."""

    def pay(self, id: str) -> None:
        """A `pending` order is paid by card."""

    def edit(self, id: str, sku: str, quantity: int) -> None: ...

    def cancel(self, id: str) -> None:
        """It restocks, and refunds nothing."""

    def refund(self, id: str, *, amount: int = 0, units: dict[str, int] | None = None) -> None:
        """Through the gateway: an amount, or else units by SKU."""

    def fulfil(self, id: str) -> None:
        """All that is left, with no tracking number."""

    def standing(self, id: str) -> Standing: ...
