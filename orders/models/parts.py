"""An order's child rows. They change only under the order's lock."""

import secrets
from dataclasses import dataclass

from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Q, Value
from django.db.models.functions import Collate, Least, Replace, Reverse, Upper
from django.db.models.lookups import GreaterThanOrEqual

from actors.models import Child, ValueField, parent
from orders.details import Address
from orders.messages import Units


class Customer(Child):
    """The order's `Details`, apart from the row that every command rewrites and every version copies."""

    order = parent("orders.Order")
    email = models.TextField(blank=True)
    name = models.TextField(blank=True)
    shipping_address = ValueField(Address, null=True)
    billing_address = ValueField(Address, null=True)
    shipping_method = models.TextField(blank=True, default="")
    note = models.TextField(blank=True, default="")
    vat_id = models.TextField(blank=True, default="")
    customer_id = models.TextField(blank=True, default="")
    locale = models.TextField(blank=True, default="")
    metadata = ValueField(dict[str, str | int | bool], default=dict)
    #: What the order is found by, as `search_text.of_customer` writes it.
    search = models.TextField()
    erased = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [
            GinIndex(fields=["search"], opclasses=["gin_trgm_ops"], name="orders_customer_search"),
            models.Index(
                fields=["customer_id", "order"], condition=Q(customer_id__gt=""), name="orders_customer_by_id"
            ),
        ]


# These three also take the rows that `Children.peek` gives.


def left_to_ship(line: "Line") -> int:
    return line.quantity - line.shipped - line.cancelled if line.requires_shipping else 0


def units_out(line: "Line") -> int:
    """With the customer or on their way."""
    return line.shipped - line.returned - line.lost


def line_amount(line: "Line") -> int:
    """What the customer is charged for the whole line."""
    return line.quantity * line.unit_price - line.discount + (0 if line.tax_included else line.tax)


class Line(Child):
    order = parent("orders.Order")
    sku = models.TextField(blank=True)
    name = models.TextField(blank=True)
    quantity = models.IntegerField()
    unit_price = models.BigIntegerField()
    #: Its own tax and discount, with its shares of those that were given only for the whole order.
    tax = models.BigIntegerField(default=0)
    discount = models.BigIntegerField(default=0)
    tax_rate = models.TextField(null=True)
    #: The order's `prices_include_tax`, so that a line can tell its own amount.
    tax_included = models.BooleanField(default=False)
    external_id = models.TextField(blank=True, default="")
    metadata = ValueField(dict[str, str | int | bool], default=dict)
    #: Once it has been edited, the quantity, tax and discount that it was ordered with.
    ordered = ValueField(tuple[int, int, int], null=True)
    requires_shipping = models.BooleanField(default=True)

    reserved = models.IntegerField(default=0)
    #: Its reserved units by location number, or 0 for where it ships from untracked. `rules/stock/places.py` reads it.
    reserved_at = ValueField(dict[int, int], null=True)
    #: The units that it lacks while the order is on hold for stock.
    awaited = models.IntegerField(default=0, db_default=0)
    shipped = models.IntegerField(default=0)
    #: Units that were dropped before they left.
    cancelled = models.IntegerField(default=0)
    returned = models.IntegerField(default=0)
    #: Units that were shipped, never arrived, and were not sent again.
    lost = models.IntegerField(default=0)
    #: Units that the customer no longer pays for.
    refunded = models.IntegerField(default=0)
    #: The sums of the line's credit entries.
    credited = models.BigIntegerField(default=0)
    credited_tax = models.BigIntegerField(default=0)
    #: The part of `credited` that stands for no whole unit: what was still due for units that came back unpaid.
    #: With a minus, what its refunded units were worth and were not credited with, as an earlier release allowed.
    waived = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        indexes = [
            # No command changes either column, so an update of a line can leave the index alone.
            models.Index(fields=["sku", "order"], condition=Q(sku__gt=""), name="orders_line_by_sku"),
            models.Index(fields=["sku"], condition=Q(awaited__gt=0), name="orders_line_waiting"),
        ]
        constraints = [
            models.CheckConstraint(
                name="orders_line_adds_up",
                condition=Q(
                    GreaterThanOrEqual(
                        Least(
                            "unit_price",
                            "reserved",
                            "cancelled",
                            "returned",
                            "lost",
                            F("quantity") - F("shipped") - F("cancelled") - F("reserved"),
                            F("shipped") - F("returned") - F("lost"),
                            F("refunded") - F("cancelled"),
                            F("quantity") - F("refunded"),
                            output_field=models.BigIntegerField(),
                        ),
                        0,
                    )
                ),
            )
        ]

    def __str__(self) -> str:
        return self.name or self.sku or "a line"

    @property
    def amount(self) -> int:
        return line_amount(self)

    @property
    def to_ship(self) -> int:
        return left_to_ship(self)

    @property
    def for_packing(self) -> dict[str, str | int | bool]:
        """Its metadata, such as an engraving. Storefronts start a key with _ if it is for the shop alone."""
        return {key: value for key, value in self.metadata.items() if not key.startswith("_")}

    @property
    def out(self) -> int:
        return units_out(self)

    @property
    def refundable(self) -> int:
        return self.quantity - self.refunded

    def value_of(self, units: int) -> int:
        """What that many more units are worth. The last unit gets what rounding has left over."""
        return max(self.amount - self.credited + self.waived, 0) * units // self.refundable if units else 0

    @property
    def back_unrefunded(self) -> int:
        """Units that came back or got lost and were not refunded. It is negative if refunded units are still out."""
        return self.returned + self.lost - (self.refunded - self.cancelled)


class Payment(Child):
    order = parent("orders.Order")
    amount = models.BigIntegerField()
    method = models.TextField()
    #: For money that was `carried` from another order, the method by which it came to the first.
    first_method = models.TextField(blank=True, default="", db_default="")
    provider = models.TextField(blank=True)
    #: The provider's id for the payment, or the bank's.
    reference = models.TextField(blank=True)
    received_at = models.DateTimeField()
    #: The provider itself reported it for this order, so it is no mistake.
    confirmed = models.BooleanField(default=False)
    voided = models.BooleanField(default=False)
    #: The number of its entry in the journal.
    entry = models.IntegerField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["reference"], condition=Q(reference__gt=""), name="orders_payment_reference")]
        constraints = [models.CheckConstraint(condition=Q(amount__gt=0), name="orders_payment_positive")]

    @property
    def way_back(self) -> str:
        """The method of a refund or chargeback of it."""
        return self.first_method or self.method


def refund_token() -> int:
    return secrets.randbelow(10**15)


@dataclass(frozen=True)
class ReturnCredit:
    """What a return took off the price for some units of a line, or without a line for the shipping."""

    line: int | None
    units: int
    amount: int
    tax: int


@dataclass(frozen=True)
class Wait:
    """What a refund keeps until it is approved."""

    #: The id of the user who caused it. Empty if it came in a file that no user loaded.
    asked_by: str
    #: The provider that is to pay it out. Without one, staff do.
    provider: str = ""
    #: The credits that declining it takes back.
    goodwill: int = 0
    returns: tuple[ReturnCredit, ...] = ()
    #: With those go the lines of any fee, and what was settled of returns, as `Order.new_settlements` has it.
    fees: tuple[int, ...] = ()
    settlements: tuple[tuple[int, int, int], ...] = ()
    #: What its mail is to say that the shop has kept.
    fee: int = 0


class Refund(Child):
    """Money on its way back through the payment that it reverses."""

    class Status(models.TextChoices):
        REQUESTED = "requested"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        #: Staff had not paid it out yet, and it is no longer owed.
        WITHDRAWN = "withdrawn"
        #: The money went to a reorder, an exchange or a replacement.
        CARRIED = "carried"
        #: A chargeback that the shop has won back on appeal.
        REVERSED = "reversed"

    order = parent("orders.Order")
    payment = models.BigIntegerField()
    amount = models.BigIntegerField()
    status = models.TextField(choices=Status)
    reason = models.TextField()
    #: It gives back money that was never due.
    excess = models.BooleanField(default=False)
    #: Who pays it out. Without one, it is a task for staff.
    provider = models.TextField(blank=True)
    reference = models.TextField(blank=True)
    requested_at = models.DateTimeField()
    settled_at = models.DateTimeField(null=True)
    #: What a provider knows it by. Unlike its id, it is not given out again after a restore.
    token = models.BigIntegerField(default=refund_token)
    #: The customer's bank took it back in a dispute.
    chargeback = models.BooleanField(default=False)
    #: By how much it lowered the price, or for a chargeback what was written off. That is undone if it is.
    credit = models.BigIntegerField(default=0)
    #: How much of it was made elsewhere, for a purpose that staff have yet to give.
    unexplained = models.BigIntegerField(default=0)
    #: Set if it has not been approved. Until then it has no provider, and the customer has not been told.
    wait = ValueField(Wait, null=True)
    #: The number of its entry in the journal.
    entry = models.IntegerField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["requested_at"], condition=Q(status="requested"), name="orders_refund_open"),
            models.Index(fields=["requested_at"], condition=Q(unexplained__gt=0), name="orders_refund_unexplained"),
        ]
        constraints = [models.CheckConstraint(condition=Q(amount__gt=0), name="orders_refund_positive")]

    @property
    def counts(self) -> bool:
        return self.status not in UNDONE

    @property
    def awaits_staff(self) -> bool:
        return self.status == self.Status.REQUESTED and not self.provider

    @property
    def awaits_approval(self) -> bool:
        return awaits_approval(self)


def awaits_approval(refund: Refund) -> bool:
    """It also takes the rows that `Children.peek` gives."""
    return refund.wait is not None and refund.status == Refund.Status.REQUESTED


#: The money of a refund in one of these states is with the shop again.
UNDONE = frozenset([Refund.Status.FAILED.value, Refund.Status.WITHDRAWN.value, Refund.Status.REVERSED.value])


#: A tracking number without spaces or case, and backwards, so that an index finds it by its end.
NUMBER_BACKWARDS = Collate(
    Reverse(Upper(Replace("tracking_number", Value(" "), Value(""), output_field=models.TextField()))), "C"
)


class Shipment(Child):
    class Status(models.TextChoices):
        SHIPPED = "shipped"
        #: The carrier reports trouble, and staff must look into it.
        TROUBLE = "trouble"
        DELIVERED = "delivered"
        LOST = "lost"
        RETURNED = "returned"

    order = parent("orders.Order")
    carrier = models.TextField(blank=True)
    tracking_number = models.TextField(blank=True)
    #: Units by line id.
    units = ValueField(dict[int, int])
    #: The lost parcel whose units this one sends again.
    replaces = models.BigIntegerField(null=True)
    status = models.TextField(choices=Status)
    shipped_at = models.DateTimeField()
    delivered_at = models.DateTimeField(null=True)
    #: The carrier's latest word, and its time by the carrier's clock.
    tracking_status = models.TextField(blank=True)
    tracked_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                Upper("tracking_number"),
                condition=Q(tracking_number__gt=""),
                name="orders_shipment_tracking",
            ),
            models.Index(NUMBER_BACKWARDS, condition=Q(tracking_number__gt=""), name="orders_shipment_ending"),
            models.Index(fields=["shipped_at"], condition=Q(status="trouble"), name="orders_shipment_trouble"),
        ]

    @property
    def lines(self) -> list[Units]:
        return [Units(id, quantity) for id, quantity in sorted(self.units.items())]

    @property
    def is_open(self) -> bool:
        return on_its_way(self)


def on_its_way(parcel: Shipment) -> bool:
    """It also takes the rows that `Children.peek` gives."""
    return parcel.status in ("shipped", "trouble")


class Hold(Child):
    class Kind(models.TextChoices):
        MANUAL = "manual"
        #: These two are released by themselves, once the stock or the money is there.
        STOCK = "stock"
        BALANCE = "balance"
        REFUNDED = "refunded"
        ERASED = "erased"
        DISPUTE = "dispute"
        RULE = "rule"
        #: The order's store has a change that could not follow here.
        CONFLICT = "conflict"

    order = parent("orders.Order")
    kind = models.TextField(choices=Kind)
    reason = models.TextField()
    owner = models.TextField()
    #: The provider's id for a dispute, and the furthest `DisputeState` that it has reported.
    #: For a rule's hold, the reference has its grounds, and for a conflict's whether the store has shipped.
    reference = models.TextField(blank=True)
    stage = models.TextField(blank=True, default="")
    placed_at = models.DateTimeField()
    released_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["kind", "id"], condition=Q(released_at=None), name="orders_hold_open")]
