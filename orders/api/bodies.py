"""What the API answers with. The OpenAPI schema is made from these same classes."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from itertools import starmap
from operator import attrgetter
from typing import Annotated, Any, Generic, Self, TypeVar, get_type_hints

from msgspec import Meta, Struct, defstruct

from orders import details, models
from orders.messages import Units
from orders.models.parts import awaits_approval, line_amount
from orders.models.returns import ReturnLine
from orders.rules import additions
from orders.status import Status

T = TypeVar("T")


@cache
def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*names)


class _Copy(Struct, gc=False):
    """Its fields are attributes of a model, under the same names."""

    @classmethod
    def all(cls, instances: Any) -> list[Self]:
        return list(starmap(cls, map(_getter(cls.__struct_fields__), instances))) if instances else []


class Line(Struct, gc=False):
    id: int
    sku: str
    name: str
    quantity: int
    unit_price: int
    requires_shipping: bool
    discount: int
    tax: int
    tax_rate: str | None
    external_id: str
    metadata: dict[str, str | int | bool]
    shipped: int
    cancelled: int
    returned: int
    refunded: int
    credited: int
    amount: int

    @classmethod
    def of(cls, line: models.Line) -> Self:
        values: tuple[Any, ...] = (*_line_fields(line), line_amount(line))
        return cls(*values)


_line_fields = attrgetter(*Line.__struct_fields__[:-1])


class Payment(_Copy):
    id: int
    amount: int
    method: str
    provider: str
    reference: str
    received_at: datetime
    voided: bool


class Refund(Struct, gc=False):
    id: int
    payment: int
    amount: int
    status: models.Refund.Status
    reason: str
    provider: str
    reference: str
    requested_at: datetime
    chargeback: bool
    unexplained: int
    awaits_approval: bool

    @classmethod
    def of(cls, refund: models.Refund) -> Self:
        values: tuple[Any, ...] = (*_refund_fields(refund), awaits_approval(refund))
        return cls(*values)


_refund_fields = attrgetter(*Refund.__struct_fields__[:-1])


class Hold(_Copy):
    id: int
    kind: models.Hold.Kind
    reason: str
    owner: str
    placed_at: datetime


class Shipment(_Copy):
    id: int
    carrier: str
    tracking_number: str
    status: models.Shipment.Status
    lines: list[Units]
    shipped_at: datetime
    delivered_at: datetime | None
    tracking_status: str


class Return(_Copy):
    """`note` is what the customer said, and `answer` what they were told. `replacements` are orders' references."""

    id: int
    status: models.Return.Status
    wish: models.Return.Wish
    lines: list[ReturnLine]
    note: str
    answer: str
    fee: int
    replacements: list[str]
    requested_at: datetime
    ended_at: datetime | None


class Handover(Struct, gc=False):
    """Units that were handed to a warehouse. `lines` are those that it has not shipped."""

    id: int
    location: str | None
    status: models.Handover.Status
    lines: list[Units]
    shipments: tuple[int, ...]
    sent_at: datetime
    recalled_at: datetime | None
    #: It answered the latest request with a parcel.
    overtaken: bool
    #: The command that waits for the answer, and why it was sent.
    waiting: str | None
    reason: str

    @classmethod
    def of(cls, one: models.Handover) -> Self:
        lines = [Units(id, quantity) for id, quantity in sorted(one.units.items())]
        status = models.Handover.Status(one.status)
        recall = one.recalled_at, one.overtaken, one.command or None, one.reason
        return cls(one.id, one.location_name or None, status, lines, one.parcels, one.sent_at, *recall)


class _Figures(Struct):
    id: int
    reference: str
    status: Status
    version: int
    channel: str
    currency: str
    payment_method: str
    prices_include_tax: bool
    shipping: int
    shipping_discount: int
    shipping_tax: int
    shipping_tax_rate: str | None
    tax: int
    discount: int
    total: int
    credited: int
    written_off: int
    paid: int
    refunded: int
    due: int
    owed: int
    deadline_at: datetime | None
    payment_url: str | None
    payment_metadata: dict[str, str]
    created_at: datetime
    updated_at: datetime


_Described: Any = defstruct("_Described", list(get_type_hints(details.Details).items()), bases=(_Figures,))


class Order(_Described):  # type: ignore[misc]
    lines: list[Line]
    payments: list[Payment]
    refunds: list[Refund]
    shipments: list[Shipment]
    holds: list[Hold]
    returns: list[Return]
    handovers: list[Handover]
    actions: list[str]

    @classmethod
    def of(cls, order: models.Order) -> Self:
        kind = models.Order
        values: tuple[Any, ...] = (
            *_own_fields(order),
            *_customer_fields(kind.customers.peek(order)[0]),
            list(map(Line.of, kind.lines.peek(order))),
            Payment.all(kind.payments.peek(order)),
            list(map(Refund.of, kind.refunds.peek(order))),
            Shipment.all(kind.shipments.peek(order) and order.shipments),
            Hold.all(order.open_holds),
            Return.all(kind.returns.peek(order)),
            list(map(Handover.of, kind.handovers.peek(order))),
            additions.actions(order),
        )
        return cls(*values)


_own_fields = attrgetter(*_Figures.__struct_fields__)
_customer_fields = attrgetter(*details.NAMES)


class Entry(_Copy):
    """A positive amount raises what is due, and a negative one lowers it. The tax is part of the amount."""

    number: int
    kind: models.Entry.Kind
    amount: int
    tax: int
    tax_rate: str | None
    line: int | None
    shipping: bool
    method: str
    cause: int | None
    at: datetime
    version: int


class Version(Struct, rename={"source": "from"}):
    version: int
    command: str
    source: str | None
    to: str
    by: str
    reason: str
    at: datetime


class Link(Struct):
    url: str


class Event(Struct):
    position: int
    id: int
    type: str
    order: int | None
    version: int
    at: datetime
    data: dict[str, Any]


class BatchResult(Struct, omit_defaults=True):
    """`status` is what the command would have got by itself. A refusal has the rest of its problem's fields."""

    status: int
    version: int | None = None
    id: int | None = None
    code: str | None = None
    detail: str | None = None
    errors: dict[str, list[str]] | None = None
    scope: str | None = None


class Results(Struct, Generic[T]):
    results: list[T]


class Page(Struct, Generic[T]):
    results: list[T]
    next: str | None


class OrderPage(Page[Order]):
    poll_from: Annotated[datetime | None, Meta(description="With `changed_since`, its value for the next poll.")] = None
