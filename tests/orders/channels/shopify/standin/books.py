"""An order as Shopify keeps it. Amounts are in minor units of the currency that the customer pays in."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import count

_numbers = count(5_000_000_000_001)
HOME, DEPOT = "Shop location", "Depot"
#: A fulfilment service's location, whose fulfilment orders take a scope that the app does not have.
SERVICE = "Service"


def serial():
    return field(default_factory=_numbers.__next__, kw_only=True)


def rounded(amount):
    return int(Decimal(amount).quantize(1, ROUND_HALF_UP))


class Rejected(Exception):
    """An entry of `userErrors`."""

    def __init__(self, message, *field, code=None):
        super().__init__(message)
        self.error = {"message": message, "field": list(field) or None, "code": code}


@dataclass(eq=False)
class Item:
    """A line, or a charge such as the shipping, a duty or a fee. Units that are refunded or removed stay in it."""

    sku: str | None
    quantity: int = 1
    price: int = 0
    #: Percentages as text, one for each authority.
    rates: tuple = ()
    #: Its own, and then its share of the order's.
    discounts: list = field(default_factory=list)
    ships: bool = True
    #: PRODUCT, GIFT_CARD, TIP, SHIPPING, DUTY or ADDITIONAL_FEE.
    kind: str = "PRODUCT"
    duty: "Item | None" = None
    location: str = HOME
    taxes: list = field(default_factory=list)
    #: Units that are refunded or removed, and the value and tax that went with them.
    gone: int = 0
    value_gone: int = 0
    tax_gone: int = 0
    removed: bool = False
    id: int = serial()

    @property
    def net(self):
        return self.quantity * self.price - sum(self.discounts)


@dataclass(eq=False)
class Transaction:
    kind: str
    amount: int
    gateway: str
    at: datetime
    status: str = "SUCCESS"
    parent: "Transaction | None" = None
    multi_capturable: bool = False
    id: int = serial()


@dataclass(eq=False)
class Sale:
    action: str
    item: Item
    quantity: int
    amount: int
    tax: int
    restock: str = "NO_RESTOCK"


@dataclass(eq=False)
class Refund:
    at: datetime
    sales: list
    transactions: list
    note: str | None = None
    id: int = serial()


@dataclass(eq=False)
class Agreement:
    reason: str
    sales: list
    refund: Refund | None = None


@dataclass(eq=False)
class Task:
    """A fulfilment order: what one location has left to send, by item."""

    location: str
    left: dict
    held: bool = False
    id: int = serial()


@dataclass(eq=False)
class Fulfilment:
    at: datetime
    task: Task
    units: dict
    company: str | None = None
    numbers: list = field(default_factory=list)
    status: str = "SUCCESS"
    id: int = serial()


@dataclass(eq=False)
class Order:
    name: str
    created_at: datetime
    updated_at: datetime
    currency: str = "EUR"
    taxes_included: bool = False
    duties_included: bool = False
    #: A marketplace collects the tax and pays it over.
    channel_liable: bool = False
    test: bool = False
    on_terms: bool = False
    picked_up: bool = False
    #: An app that makes an order can give it these, which are on no line.
    loose_tax: int = 0
    loose_charge: int = 0
    email: str | None = "ada@example.com"
    note: str | None = None
    address: dict | None = None
    edited: bool = False
    cancelled_at: datetime | None = None
    lines: list = field(default_factory=list)
    shipping: list = field(default_factory=list)
    fees: list = field(default_factory=list)
    transactions: list = field(default_factory=list)
    refunds: list = field(default_factory=list)
    agreements: list = field(default_factory=list)
    tasks: list = field(default_factory=list)
    fulfilments: list = field(default_factory=list)
    id: int = serial()

    def line(self, sku):
        return next(line for line in self.lines if line.sku == sku)

    @property
    def items(self):
        return [*self.lines, *self.shipping, *self.fees, *[line.duty for line in self.lines if line.duty]]

    def tax(self, item):
        """Each authority's tax is worked out on the whole line, after discounts, and rounded."""
        rates = [Decimal(rate) for rate in item.rates]
        item.taxes = [rounded(item.net * rate / (100 + sum(rates) * self.taxes_included)) for rate in rates]

    def value(self, item):
        if item.kind == "DUTY" and self.duties_included:
            return 0
        return item.net + (0 if self.taxes_included else sum(item.taxes))

    def price_left(self, item):
        return item.net - item.value_gone + (0 if self.taxes_included else item.tax_gone)

    @property
    def total(self):
        """It never falls: not by a refund, and not by an edit."""
        return sum(map(self.value, self.items)) + self.loose_charge + self.loose_tax * (not self.taxes_included)

    def moved(self, *kinds, status=("SUCCESS",)):
        return sum(one.amount for one in self.transactions if one.kind in kinds and one.status in status)

    @property
    def paid(self):
        return self.moved("SALE", "CAPTURE")

    @property
    def refunded(self):
        return self.moved("REFUND")

    @property
    def outstanding(self):
        """A refund for more or less than its goods is balanced by an adjustment, but an edit is not."""
        edits = [sale for one in self.agreements if one.reason == "ORDER_EDIT" for sale in one.sales]
        return self.total + sum(sale.amount for sale in edits if sale.action == "RETURN") - self.paid

    def refundable(self, payment):
        back = [one for one in self.transactions if one.kind == "REFUND" and one.parent is payment]
        return payment.amount - sum(one.amount for one in back if one.status in ("SUCCESS", "PENDING"))

    @property
    def payments(self):
        return [one for one in self.transactions if one.kind in ("SALE", "CAPTURE") and one.status == "SUCCESS"]

    def unsettled(self, kind, status):
        """Authorisations or pending sales that nothing has followed."""
        followed = [one.parent for one in self.transactions]
        return [one for one in self.transactions if (one.kind, one.status) == (kind, status) and one not in followed]

    @property
    def financial_status(self):
        if self.refunded:
            return "REFUNDED" if self.refunded == self.paid else "PARTIALLY_REFUNDED"
        if self.unsettled("AUTHORIZATION", "SUCCESS"):
            return "AUTHORIZED"
        if self.outstanding <= 0:
            return "PAID"
        return "PARTIALLY_PAID" if self.paid else "VOIDED" if self.moved("VOID") else "PENDING"

    @property
    def fulfilment_status(self):
        if not (waiting := [task for task in self.tasks if any(task.left.values())]):
            return "FULFILLED"
        return (
            "ON_HOLD"
            if all(task.held for task in waiting)
            else "PARTIALLY_FULFILLED"
            if self.fulfilments
            else "UNFULFILLED"
        )

    def unshipped(self, item):
        return sum(task.left.get(item, 0) for task in self.tasks)

    def shipped(self, item):
        return sum(one.units.get(item, 0) for one in self.fulfilments if one.status == "SUCCESS")

    def sell(self, item, quantity=None, before=(0, 0)):
        self.tax(item)
        quantity = item.quantity if quantity is None else quantity
        return Sale("ORDER", item, quantity, self.value(item) - before[0], sum(item.taxes) - before[1])

    def take_back(self, item, units, restock="NO_RESTOCK"):
        """Each unit takes its share of what is left of the line."""
        share = Decimal(units) / (item.quantity - item.gone)
        amount = rounded((self.value(item) - item.value_gone) * share)
        tax = rounded((sum(item.taxes) - item.tax_gone) * share)
        item.gone, item.value_gone, item.tax_gone = item.gone + units, item.value_gone + amount, item.tax_gone + tax
        return Sale("RETURN", item, -units, -amount, -tax, restock)
