"""What an order holds, and what can be read from that. `order.py` has what can happen to it."""

from functools import cached_property

from django.db import models

from actors.models import Actor, Children
from orders.messages import OrderMessage
from orders.models.parts import Customer, Hold, Line, Payment, Refund, Shipment, left_to_ship
from orders.models.shop import METHODS, Shop, shop_of


class OrderRecord(Actor[OrderMessage]):
    status: str

    currency = models.TextField()
    payment_method = models.TextField(choices=METHODS)
    shipping = models.BigIntegerField(default=0)
    tax = models.BigIntegerField(default=0)
    discount = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    #: The part of the total that the customer no longer has to pay: cancelled, refunded or written off.
    credited = models.BigIntegerField(default=0)
    #: The part of that which was written off. Money that still comes pays it after all.
    written_off = models.BigIntegerField(default=0)
    shipping_credited = models.BooleanField(default=False)
    paid = models.BigIntegerField(default=0)
    #: Includes the refunds under way.
    refunded = models.BigIntegerField(default=0)
    deadline_at = models.DateTimeField(null=True)
    #: Where the customer can pay, while a provider is waiting for that.
    payment_url = models.TextField(null=True)

    customers = Children(Customer)
    lines = Children(Line)
    payments = Children(Payment)
    refunds = Children(Refund)
    shipments = Children(Shipment)
    holds = Children(Hold)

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
        return max(self.total - self.credited - self.paid + self.refunded, 0)

    @property
    def owed(self) -> int:
        """What the shop has to pay back and has no refund under way for. Only a failed refund leaves any."""
        return max(self.paid - self.refunded - self.total + self.credited, 0)

    @property
    def shipping_value(self) -> int:
        """What shipping refunds. It is less than `shipping` if the discount outweighed the lines."""
        return 0 if self.shipping_credited else self.total - sum(line.amount for line in self.lines)

    @property
    def open_holds(self) -> list[Hold]:
        return [hold for hold in self.holds if hold.released_at is None] if OrderRecord.holds.peek(self) else []

    @property
    def open_parcels(self) -> list[Shipment]:
        return [shipment for shipment in self.shipments if shipment.is_open]

    @property
    def units_to_ship(self) -> int:
        return sum(map(left_to_ship, OrderRecord.lines.peek(self)))
