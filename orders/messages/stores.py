"""What has happened to an order in its store. `channels/mirror.py` sends these, and each only once."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from orders.messages.base import Internal, NewLine
from orders.messages.intake import Create


@dataclass(frozen=True, kw_only=True)
class TakeFromStore(Create):
    """Take in a store's order."""

    internal = True

    channel: str
    #: The store has sent or cancelled all of it, so it is too late for a hold rule.
    finished: bool = False


@dataclass(frozen=True, kw_only=True)
class StoreFact(Internal):
    """The store has told the customer, and refunds by itself. So it causes no mail and no refund."""

    #: It happened before the channel was connected, so the stock has been counted since.
    past: bool = False
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class LinkToStore(StoreFact):
    """The order is here already, as from a file, and from now on follows its store."""

    channel: str
    #: The store's ids, by the ids of our lines.
    lines: dict[int, str]


@dataclass(frozen=True, kw_only=True)
class StoreAwaitsPayment(StoreFact):
    """The store waits for the money, and has the deadline."""


@dataclass(frozen=True, kw_only=True)
class StorePaymentFailed(StoreFact):
    """The customer may yet pay, but the store has put the units on sale again."""


@dataclass(frozen=True, kw_only=True)
class StoreAwaitsPaymentAgain(StoreFact):
    """After a payment that failed, the customer is trying another way."""


@dataclass(frozen=True, kw_only=True)
class StoreAccepted(StoreFact):
    """The store lets the order ship before it is paid."""


@dataclass(frozen=True, kw_only=True)
class StorePaid(StoreFact):
    amount: int
    method: str
    provider: str = ""
    references: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Figures:
    """Of a line, or of the shipping with a quantity of 1."""

    quantity: int
    unit_price: int
    discount: int
    tax: int
    tax_rate: str | None


@dataclass(frozen=True, kw_only=True)
class StoreEdited(StoreFact):
    #: By line id.
    lines: dict[int, Figures] = field(default_factory=dict)
    add: list[NewLine] = field(default_factory=list)
    shipping: Figures | None = None
    #: Those of the `Details` that have changed.
    details: dict[str, object] = field(default_factory=dict)
    #: The customer has chosen another.
    payment_method: str = ""


@dataclass(frozen=True, kw_only=True)
class StoreShipped(StoreFact):
    #: By line id.
    units: dict[int, int]
    carrier: str = ""
    tracking_number: str = ""


@dataclass(frozen=True)
class Given:
    """What a store gave back for some units of a line, or without a line for the shipping."""

    line: int | None
    quantity: int
    amount: int
    tax: int
    returned: bool = False
    unshipped: int | None = None


@dataclass(frozen=True, kw_only=True)
class StoreRefunded(StoreFact):
    """A refund that is new to us. With no amount, the store has only taken things off the order."""

    amount: int
    parts: list[Given] = field(default_factory=list)
    #: What the store has let the customer off, on an order that is not paid.
    forgiven: int = 0
    pending: bool = False
    payment: int | None = None
    reference: str = ""
    #: Our refunds that have not been sent. They give way if the money is not there for both.
    unsent: list[int] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class StoreFollowedRefund(StoreFact):
    """How a refund that is on our books stands in the store."""

    refund: int
    #: It is `misplaced` if the store shows that it was for another order's goods.
    state: Literal["pending", "succeeded", "failed", "misplaced"]
    reference: str = ""
    #: What it was for, if the provider told of it first.
    parts: list[Given] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class StoreCannotRefund(StoreFact):
    refund: int
    #: For staff. Without it, the payment is not the store's, and is refunded as any other.
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class StoreCancelled(StoreFact):
    reason: str = "Cancelled in the store."


@dataclass(frozen=True, kw_only=True)
class StoreDisagrees(StoreFact):
    """Hold the order for what could not follow the store. With nothing named, the two agree again."""

    about: list[str] = field(default_factory=list)
    #: One of them is a parcel that the store has sent.
    shipped: bool = False
