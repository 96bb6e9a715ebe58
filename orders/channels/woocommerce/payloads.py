"""The parts of WooCommerce's answers that we read. Plugins add fields, and those are ignored."""

from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from msgspec import Struct, field

from orders import money


def utc(time: datetime) -> datetime:
    """The `_gmt` fields are in UTC, and do not say so."""
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def minor(amount: Decimal, currency: str) -> int:
    return int(amount.scaleb(money.exponent(currency)).to_integral_value(ROUND_HALF_UP))


class Meta(Struct):
    key: str = ""
    value: Any = None


class WithMeta(Struct, kw_only=True):
    meta_data: list[Meta] = []

    def meta(self, key: str) -> Any:
        return next((one.value for one in self.meta_data if one.key == key), None)

    def text(self, key: str) -> str:
        value = self.meta(key)
        return str(value) if isinstance(value, str | int) else ""


class ItemTax(Struct):
    id: int
    #: Empty for a rate that the order has and this item does not.
    total: str = ""


class Item(WithMeta, kw_only=True):
    """A product, a fee or a shipping line. Its amounts are net, and negative in a refund."""

    id: int
    name: str = ""
    method_title: str = ""
    #: Empty once the product has been deleted.
    sku: str = ""
    product_id: int = 0
    variation_id: int = 0
    quantity: Decimal = Decimal(1)
    #: Before coupons. Only products have these two.
    subtotal: Decimal | None = None
    subtotal_tax: Decimal = Decimal()
    total: Decimal
    total_tax: Decimal
    taxes: list[ItemTax] = []


class TaxLine(Struct):
    rate_id: int
    rate_percent: Decimal | None = None
    compound: bool = False


class Address(Struct):
    first_name: str = ""
    last_name: str = ""
    company: str = ""
    address_1: str = ""
    address_2: str = ""
    city: str = ""
    state: str = ""
    postcode: str = ""
    country: str = ""
    phone: str = ""
    email: str = ""


class Known(Struct):
    id: int


class Order(WithMeta, kw_only=True):
    id: int
    number: str | int
    status: str
    currency: str
    prices_include_tax: bool
    total: Decimal
    total_tax: Decimal
    customer_id: int = 0
    customer_note: str = ""
    billing: Address
    shipping: Address
    payment_method: str = ""
    transaction_id: str = ""
    line_items: list[Item]
    shipping_lines: list[Item]
    fee_lines: list[Item]
    tax_lines: list[TaxLine]
    refunds: list[Known]
    created: datetime = field(name="date_created_gmt")
    modified: datetime = field(name="date_modified_gmt")
    paid: datetime | None = field(default=None, name="date_paid_gmt")
    completed: datetime | None = field(default=None, name="date_completed_gmt")


class Change(Struct):
    id: int
    created: datetime = field(name="date_created_gmt")
    modified: datetime = field(name="date_modified_gmt")


class Refund(WithMeta, kw_only=True):
    id: int
    amount: Decimal
    reason: str = ""
    #: A gateway has paid it.
    refunded_payment: bool
    line_items: list[Item] = []
    shipping_lines: list[Item] = []
    fee_lines: list[Item] = []
    created: datetime = field(name="date_created_gmt")


class Fulfillment(WithMeta, kw_only=True):
    id: int
    is_fulfilled: bool
    date_deleted: str | None = None


class Note(Struct):
    note: str


class Product(Struct):
    id: int
    sku: str = ""
    parent_id: int = 0
    virtual: bool = False
    #: "parent" for a variation that shares its product's stock.
    manage_stock: Any = False
    stock_quantity: Decimal | None = None


class Webhook(Struct):
    id: int
    topic: str
    status: str
    delivery_url: str


class Problem(Struct):
    code: str | int
    message: str


class Updated(Struct):
    """One item of a batch. A batch is answered with 200 even if every item fails."""

    id: int
    error: Problem | None = None


class Batch(Struct):
    update: list[Updated]
