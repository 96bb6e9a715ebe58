"""A return: the units that a customer wants to send back, and how far each line has got."""

from dataclasses import dataclass

from django.db import models
from django.db.models import Q

from actors.models import Child, ValueField, parent
from orders.messages import Create


@dataclass
class ReturnLine:
    """`settled` units have been refunded or replaced. The `damaged` are among the `received`."""

    id: int
    #: As it was requested.
    quantity: int
    reason: str
    #: Units that the shop is waiting for.
    awaited: int = 0
    received: int = 0
    #: Of those received.
    damaged: int = 0
    #: Units that have been refunded or replaced, whether they have come or not.
    settled: int = 0

    @property
    def to_settle(self) -> int:
        """Units that have come, and that the customer has had nothing for."""
        return max(self.received - self.settled, 0)

    @property
    def claimed(self) -> int:
        """The same, with those that have yet to come."""
        return max(self.received + self.awaited - self.settled, 0)


UNFINISHED = ("requested", "approved", "received")


class Return(Child):
    class Status(models.TextChoices):
        REQUESTED = "requested"
        APPROVED = "approved"
        #: Nothing more is awaited, and staff have to refund, replace or decline what came.
        RECEIVED = "received"
        REFUNDED = "refunded"
        REPLACED = "replaced"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    class Wish(models.TextChoices):
        REFUND = "refund"
        EXCHANGE = "exchange"
        REPLACEMENT = "replacement"

    order = parent("orders.Order")
    status = models.TextField(choices=Status)
    wish = models.TextField(choices=Wish)
    lines = ValueField(list[ReturnLine])
    #: What the customer said, and what they were told.
    note = models.TextField(blank=True)
    answer = models.TextField(blank=True)
    fee = models.BigIntegerField(default=0)
    #: The references of the orders that were placed for it.
    replacements = ValueField(list[str], default=list)
    requested_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["status", "id"], condition=Q(status__in=UNFINISHED), name="orders_return_open")]

    @property
    def is_open(self) -> bool:
        return is_open(self)

    @property
    def awaited(self) -> int:
        return sum(line.awaited for line in self.lines)

    @property
    def to_settle(self) -> int:
        return sum(line.to_settle for line in self.lines)

    def unsettle(self, units: dict[int, int]) -> None:
        """The refund of these units has been declined, so staff have to decide about them again."""
        for line in self.lines:
            line.settled -= units.get(line.id, 0)
        if self.status in (self.Status.REFUNDED, self.Status.REPLACED):
            self.status, self.ended_at = self.Status.RECEIVED.value, None


def is_open(one: Return) -> bool:
    """It also takes the rows that `Children.peek` gives."""
    return one.status in UNFINISHED


#: The key in the `metadata` of an exchange or a replacement that has its original's reference.
REPLACES = "replaces"


@dataclass(frozen=True)
class Successor:
    """An order that a handler has decided to place, and how the original stood before its goods were credited."""

    return_id: int
    reference: str
    create: Create
    due: int
    goodwill: int
    written_off: int
