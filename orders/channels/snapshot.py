"""An order as a store has it at one moment, in no store's own terms.

Amounts are in minor units of the order's currency, and lines are named by their `external_id`.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from orders.messages import Create


@dataclass(frozen=True, kw_only=True)
class StorePayment:
    """Money that the store has. An authorisation, or cash that is yet to be collected, is none."""

    #: The same in every read. Its amount is taken from the first.
    id: str
    amount: int
    #: Such as card, paypal or gift_card.
    method: str
    at: datetime | None = None
    #: The name in `provider_registry` of the gateway, such as stripe, if the shop may also hear from it directly.
    provider: str = ""
    #: The gateway's ids for it, the best known first: Stripe's intent, and then its charge.
    references: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RefundedPart:
    """What a refund gives back for one line, or for the shipping."""

    #: None for the shipping.
    line: str | None
    quantity: int = 0
    #: With its tax.
    amount: int
    tax: int = 0
    #: The units had been shipped, have come back, and are on the store's shelf again.
    returned: bool = False
    #: How many of the units had not left and no longer will. None if the store does not say.
    unshipped: int | None = None


@dataclass(frozen=True, kw_only=True)
class StoreRefund:
    id: str
    #: The money that goes back. It is 0 if the store only took the parts off the order.
    amount: int
    at: datetime
    parts: list[RefundedPart] = field(default_factory=list)
    #: It is `uncertain` if the store has a record of it, but broke down before it could say whether money left.
    state: Literal["pending", "succeeded", "failed", "uncertain"] = "succeeded"
    #: The id of the payment that it reverses, if the store says.
    payment: str = ""
    #: The gateway's id for it, if the store says.
    reference: str = ""
    #: The `key` of the `RefundOrder` that made it, if we did.
    key: str = ""


@dataclass(frozen=True, kw_only=True)
class Fulfilment:
    """A parcel that has left, or a part of one. One that the store has withdrawn is left out."""

    id: str
    at: datetime
    #: Units by line. None is all that is still to ship, as when a store only marks the order as complete.
    units: dict[str, int] | None = None
    carrier: str = ""
    tracking_number: str = ""
    #: The `key` of the `Parcel` that made it, if we did and the store can keep that.
    key: str = ""


@dataclass(frozen=True, kw_only=True)
class StoreOrder:
    id: str
    #: What the customer knows it by, spelled as in the store's export files.
    number: str
    #: By the store's clock. It moves with every change that matters here.
    updated_at: datetime
    #: What is sold, after edits and before refunds: refunded units are still in it, with their tax and discount.
    #: It has `created_at` and `total`, and each line has an `external_id` that outlasts edits. A `payment_method`
    #: need not be one that the shop has set up.
    sale: Create
    #: The lines that the customer gets for goods that they return.
    in_exchange: frozenset[str] = frozenset()
    #: The store lets it ship without being paid, as with cash on delivery or an authorised card.
    accepted: bool = False
    cancelled: bool = False
    #: The store has taken its units off its own stock. Some do that only once it is paid.
    stock_taken: bool = True
    #: Its payment has failed, and the store neither keeps units for it nor will cancel it.
    abandoned: bool = False
    #: It was placed to try the store out, with no real money.
    test: bool = False
    #: Why the store does not want it to ship for now, in words for staff and with nothing personal.
    hold: str = ""
    #: When it was marked as complete, if that has been taken back and the store still keeps the date.
    undone_completion: datetime | None = None
    payments: list[StorePayment] = field(default_factory=list)
    refunds: list[StoreRefund] = field(default_factory=list)
    fulfilments: list[Fulfilment] = field(default_factory=list)
