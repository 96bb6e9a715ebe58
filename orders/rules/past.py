"""The message that imports an order, with all that has happened to it. None is what a file leaves unsaid."""

from dataclasses import dataclass, field

from orders.messages import Create
from orders.models.parts import Hold, Refund, Shipment
from orders.status import Status
from orders.values import Amount, Count, Name, PositiveAmount, Short, Time


@dataclass(frozen=True, kw_only=True)
class PastLine:
    """What has become of a line. The names are those of `Line`."""

    shipped: Count | None = None
    cancelled: Count = 0
    returned: Count | None = None
    lost: Count = 0
    refunded: Count | None = None
    credited: Amount | None = None
    #: Units by the number of their parcel, from 1. Without it, all that was shipped is in the first.
    parcels: dict[int, Count] | None = None


@dataclass(frozen=True, kw_only=True)
class PastPayment:
    amount: PositiveAmount
    method: Short = ""
    provider: Short = ""
    reference: Short = ""
    received_at: Time | None = None
    voided: bool = False


@dataclass(frozen=True, kw_only=True)
class PastRefund:
    #: The number of the payment that it reverses, from 1.
    payment: Count
    amount: PositiveAmount
    status: Refund.Status
    reason: str = ""
    excess: bool = False
    provider: Short = ""
    reference: Short = ""
    requested_at: Time
    settled_at: Time | None = None


@dataclass(frozen=True, kw_only=True)
class PastParcel:
    carrier: Short = ""
    tracking_number: Short = ""
    status: Shipment.Status | None = None
    shipped_at: Time | None = None
    delivered_at: Time | None = None
    #: The number of the lost parcel whose units it sends again, from 1.
    replaces: Count | None = None


@dataclass(frozen=True, kw_only=True)
class PastHold:
    kind: Hold.Kind
    reason: str = ""
    owner: Name = ""
    reference: Short = ""
    placed_at: Time
    released_at: Time | None = None


@dataclass(frozen=True, kw_only=True)
class Import(Create):
    """Take in an order that has a past."""

    internal = True

    status: Status = Status.NEW
    #: One for each line, or none at all.
    past: list[PastLine] = field(default_factory=list)
    paid: Amount | None = None
    refunded: Amount | None = None
    credited: Amount | None = None
    written_off: Amount = 0
    shipping_credited: bool = False
    erased: bool = False
    #: Without these, `paid` and `refunded` each become one entry in the ledger.
    payments: list[PastPayment] | None = None
    refunds: list[PastRefund] | None = None
    paid_at: Time | None = None
    payment_reference: Short = ""
    parcels: list[PastParcel] = field(default_factory=list)
    holds: list[PastHold] = field(default_factory=list)
