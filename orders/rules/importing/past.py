"""The message that imports an order, with all that has happened to it. None is what a file leaves unsaid."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta

from actors import added
from orders.facts import DisputeState
from orders.messages import Create
from orders.models.entry import Entry
from orders.models.handover import Handover
from orders.models.parts import Hold, Refund, Shipment
from orders.models.returns import Return
from orders.money import LARGEST_AMOUNT
from orders.status import Status
from orders.values import Amount, Count, Key, Name, Note, PositiveAmount, Quantity, Rate, Short, Time

SignedAmount = Annotated[int, Meta(ge=-LARGEST_AMOUNT, le=LARGEST_AMOUNT, extra={"money": True})]


@dataclass(frozen=True, kw_only=True)
class PastEntry:
    """The names are those of `Entry`."""

    number: Count
    kind: Entry.Kind
    amount: SignedAmount
    tax: SignedAmount = 0
    tax_rate: Rate | None = None
    shipping: bool = False
    method: Short = ""
    cause: Count | None = None
    at: Time
    #: Given only if it is not the order's.
    country: Name | None = None


@dataclass(frozen=True)
class Ordered:
    """What a line had before it was edited."""

    quantity: Count
    tax: Amount
    discount: Amount


@dataclass(frozen=True, kw_only=True)
class PastLine:
    """What has become of a line. The names are those of `Line`."""

    shipped: Count | None = None
    cancelled: Count = 0
    returned: Count | None = None
    lost: Count = 0
    refunded: Count | None = None
    credited: Amount | None = None
    credited_tax: Amount | None = None
    waived: SignedAmount = 0
    ordered: Ordered | None = None
    journal: list[PastEntry] = field(default_factory=list)
    #: Units by the number of their parcel, from 1. Without it, all that was shipped is in the first.
    parcels: dict[int, Count] | None = None


@dataclass(frozen=True, kw_only=True)
class PastPayment:
    amount: PositiveAmount
    method: Short = ""
    provider: Short = ""
    reference: Short = ""
    received_at: Time | None = None
    confirmed: bool = False
    voided: bool = False
    first_method: Short = ""
    #: Its number in the file's journal.
    entry: Count | None = None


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
    chargeback: bool = False
    credit: Amount = 0
    unexplained: Amount = 0
    awaits_approval: bool = False
    entry: Count | None = None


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
class PastReturnLine:
    """The names are those of `ReturnLine`."""

    #: The line's number, from 1.
    id: Quantity
    quantity: Quantity
    reason: Note = ""
    awaited: Count = 0
    received: Count = 0
    damaged: Count = 0
    settled: Count = 0


@dataclass(frozen=True, kw_only=True)
class PastReturn:
    status: Return.Status
    wish: Return.Wish = Return.Wish.REFUND
    lines: list[PastReturnLine]
    note: Note = ""
    answer: Note = ""
    fee: Amount = 0
    replacements: tuple[Key, ...] = ()
    requested_at: Time
    ended_at: Time | None = None


@dataclass(frozen=True, kw_only=True)
class PastHold:
    kind: Hold.Kind
    reason: str = ""
    owner: Name = ""
    reference: Short = ""
    stage: Literal["", DisputeState] = ""
    placed_at: Time
    released_at: Time | None = None


@dataclass(frozen=True, kw_only=True)
class PastHandover:
    location: Short = ""
    #: By the number of their line, from 1.
    units: dict[int, Quantity]
    parcels: tuple[Count, ...] = ()
    status: Handover.Status
    sent_at: Time
    recalled_at: Time | None = None
    overtaken: bool = False
    command: Short = ""
    asked_for: dict[str, Any] | None = None
    reason: str = ""
    asked_by: Name = ""
    asked_by_staff: bool = False


@dataclass(frozen=True, kw_only=True)
class Import(Create):
    """Take in an order that has a past."""

    internal = True

    status: Status = Status.NEW
    #: Where the sale counts, if no address says so.
    country: Name = ""
    #: One for each line, or none at all.
    past: list[PastLine] = field(default_factory=list)
    paid: Amount | None = None
    refunded: Amount | None = None
    credited: Amount | None = None
    written_off: Amount | None = None
    goodwill: Amount | None = None
    advanced: Amount | None = None
    shipping_credited: bool = False
    erased: bool = False
    #: Without these, `paid` and `refunded` each become one entry in the journal.
    payments: list[PastPayment] | None = None
    refunds: list[PastRefund] | None = None
    paid_at: Time | None = None
    refunded_at: Time | None = None
    cancelled_at: Time | None = None
    payment_reference: Short = ""
    returns: list[PastReturn] = added([])
    parcels: list[PastParcel] = field(default_factory=list)
    holds: list[PastHold] = field(default_factory=list)
    handovers: list[PastHandover] = added([])
    #: The entries that concern no line. Each line has its own.
    journal: list[PastEntry] = field(default_factory=list)


def total_of(order: Import) -> int:
    goods = sum([line.quantity * line.unit_price for line in order.lines])
    tax = 0 if order.prices_include_tax else order.tax or 0
    return goods + order.shipping + tax - (order.discount or 0)
