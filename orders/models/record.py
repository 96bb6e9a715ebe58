"""What an order holds, and what can be read from that. `order.py` has what can happen to it."""

from functools import cached_property

from django.db import models

from actors.models import Actor, Children, ValueField
from orders.messages import OrderMessage, Recall
from orders.models.entry import Entry
from orders.models.handover import WITH_WAREHOUSE, Handover
from orders.models.parts import Customer, Hold, Line, Payment, Refund, Shipment, left_to_ship
from orders.models.returns import Return, Successor
from orders.models.shop import Shop, shop_of

TOKEN_KEY = "orderkeep_token"


class OrderRecord(Actor[OrderMessage]):
    status: str

    currency = models.TextField()
    payment_method = models.TextField()
    #: Stands for the order outside the database. Its id alone would be given out again after a restore.
    token = models.TextField(default="")
    #: The name of the channel that it came through, if any.
    channel = models.TextField(default="", db_default="")
    #: Where the sale counts for tax: the country of the shipping address, or else of the billing address.
    country = models.TextField(default="")
    prices_include_tax = models.BooleanField(default=False)
    shipping = models.BigIntegerField(default=0)
    shipping_discount = models.BigIntegerField(default=0)
    shipping_tax = models.BigIntegerField(default=0)
    shipping_tax_rate = models.TextField(null=True)
    shipping_credited = models.BooleanField(default=False)
    #: These two are totals over the lines and the shipping.
    tax = models.BigIntegerField(default=0)
    discount = models.BigIntegerField(default=0)

    #: What staff have taken off the price by amount. It counts as far as there is a price left to take it off.
    goodwill = models.BigIntegerField(default=0)
    #: What refunds made elsewhere take off the price in the same way, until a return or the like counts them.
    advanced = models.BigIntegerField(default=0)

    # Sums of the journal, so that no command has to read it. Only `rules.journal` changes them.
    entry_count = models.IntegerField(default=0)
    total = models.BigIntegerField(default=0)
    written_off = models.BigIntegerField(default=0)
    paid = models.BigIntegerField(default=0)
    #: Includes chargebacks, and the refunds under way.
    refunded = models.BigIntegerField(default=0)
    #: Of all entries: what is due, or with a minus what is owed.
    balance = models.BigIntegerField(default=0)
    #: The credits that belong to no line or shipping, as an amount and its tax for each rate. No rate is "".
    apportioned = ValueField(dict[str, tuple[int, int]], null=True)

    deadline_at = models.DateTimeField(null=True)
    #: Where the customer can pay, while a provider is waiting for that.
    payment_url = models.TextField(null=True)

    customers = Children(Customer)
    lines = Children(Line)
    payments = Children(Payment)
    refunds = Children(Refund)
    shipments = Children(Shipment)
    holds = Children(Hold)
    returns = Children(Return)
    handovers = Children(Handover)

    #: The exchange or replacement that the message in hand is placing.
    successor: Successor | None = None

    class Meta:
        abstract = True

    @property
    def reference(self) -> str:
        return self.key

    @cached_property
    def shop(self) -> Shop:
        return shop_of(self.tenant)

    @property
    def customer(self) -> Customer:
        return self.customers[0]

    @property
    def kept(self) -> int:
        """The money that the shop holds for this order, which is the most that it can refund."""
        return self.paid - self.refunded

    @property
    def due(self) -> int:
        """What the customer still has to pay."""
        return max(self.balance, 0)

    @property
    def owed(self) -> int:
        """What the shop has to pay back and has no refund under way for. Only a failed refund leaves any."""
        return max(-self.balance, 0)

    @property
    def price(self) -> int:
        """What the customer ends up paying: the total, less credits and write-offs."""
        return self.balance + self.paid - self.refunded

    @property
    def credited(self) -> int:
        return self.total - self.written_off - self.price

    @property
    def shipping_amount(self) -> int:
        """What the customer is charged for the shipping."""
        return self.shipping - self.shipping_discount + (0 if self.prices_include_tax else self.shipping_tax)

    @property
    def payment_metadata(self) -> dict[str, str]:
        """What the shop's own checkout copies onto its payment, to say that the money is for this order."""
        return {TOKEN_KEY: self.token}

    @cached_property
    def new_entries(self) -> list[Entry]:
        """What the message in hand has added to the journal."""
        return []

    @cached_property
    def new_returns(self) -> dict[int, int]:
        """The units that the message in hand has taken back for a refund, by their line's id."""
        return {}

    @cached_property
    def new_parcels(self) -> set[int]:
        """The ids of those that the message in hand has sent."""
        return set()

    @cached_property
    def new_settlements(self) -> list[tuple[int, int, int]]:
        """What the message in hand has settled of open returns: a return's id, a line's, and the units."""
        return []

    @property
    def open_holds(self) -> list[Hold]:
        return [hold for hold in self.holds if hold.released_at is None] if OrderRecord.holds.peek(self) else []

    @property
    def open_handovers(self) -> list[Handover]:
        """Those whose units a warehouse has."""
        if not OrderRecord.handovers.peek(self):
            return []
        return [handover for handover in self.handovers if handover.status in WITH_WAREHOUSE]

    @property
    def waiting_request(self) -> Handover | None:
        """A handover that has the command which waits for the warehouses' answers, if one does."""
        return next((one for one in self.open_handovers if one.command not in ("", Recall.stored_name)), None)

    @property
    def open_parcels(self) -> list[Shipment]:
        return [shipment for shipment in self.shipments if shipment.is_open]

    @property
    def units_to_ship(self) -> int:
        return sum(map(left_to_ship, OrderRecord.lines.peek(self)))
