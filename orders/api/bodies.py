"""What the API answers with. The OpenAPI schema is made from these same classes."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from itertools import starmap
from operator import attrgetter
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct

from orders import models
from orders.messages import Address, Units
from orders.models.parts import line_amount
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
    amount: int
    shipped: int
    cancelled: int
    returned: int
    refunded: int

    @classmethod
    def of(cls, line: models.Line) -> Self:
        ordered = line.id, line.sku, line.name, line.quantity, line.unit_price, line.requires_shipping
        return cls(*ordered, line_amount(line), line.shipped, line.cancelled, line.returned, line.refunded)


class Payment(_Copy):
    id: int
    amount: int
    method: str
    provider: str
    reference: str
    received_at: datetime
    voided: bool


class Refund(_Copy):
    id: int
    payment: int
    amount: int
    status: models.Refund.Status
    reason: str
    provider: str
    reference: str
    requested_at: datetime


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


class Order(Struct):
    id: int
    reference: str
    status: Status
    version: int
    currency: str
    payment_method: str
    shipping: int
    tax: int
    discount: int
    total: int
    paid: int
    refunded: int
    due: int
    owed: int
    deadline_at: datetime | None
    payment_url: str | None
    created_at: datetime
    updated_at: datetime
    email: str
    name: str
    shipping_address: Address | None
    lines: list[Line]
    payments: list[Payment]
    refunds: list[Refund]
    shipments: list[Shipment]
    holds: list[Hold]
    actions: list[str]

    @classmethod
    def of(cls, order: models.Order) -> Self:
        kind = models.Order
        values: tuple[Any, ...] = (
            *_own_fields(order),
            *_customer_fields(kind.customers.peek(order)[0]),
            list(map(Line.of, kind.lines.peek(order))),
            Payment.all(kind.payments.peek(order)),
            Refund.all(kind.refunds.peek(order)),
            Shipment.all(kind.shipments.peek(order) and order.shipments),
            Hold.all(order.open_holds),
            order.actor_type.actions(order),
        )
        return cls(*values)


_own_fields = attrgetter(*Order.__struct_fields__[: Order.__struct_fields__.index("email")])
_customer_fields = attrgetter("email", "name", "shipping_address")


class Stock(Struct):
    on_hand: int
    reserved: int

    @classmethod
    def of(cls, stock: models.Stock) -> Self:
        return cls(stock.on_hand, stock.reserved)


class Version(Struct, rename={"source": "from"}):
    version: int
    command: str
    source: str | None
    to: str
    by: str
    reason: str
    at: datetime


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


class Results(Struct, Generic[T]):
    results: list[T]


class Page(Struct, Generic[T]):
    results: list[T]
    next: str | None
