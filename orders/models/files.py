"""What loading files leaves behind."""

from django.db import models
from django.db.models import Q

from orders import money
from orders.models.shop import Shop


class LoadedRow(models.Model):
    """A row of a tracking, stock or payment file that has been applied.

    Unlike an idempotency key it does not expire, and unlike the order's own rows it outlives a correction.
    """

    pk = models.CompositePrimaryKey("shop", "digest")
    shop = models.ForeignKey(Shop, models.CASCADE, related_name="+", db_index=False)
    digest = models.TextField(db_collation="C")
    #: Set on the rows that are kept only until a stock file of this name loads without a refusal.
    unfinished_file = models.TextField(blank=True)
    value = models.TextField(blank=True)
    loaded_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["shop", "unfinished_file"], condition=Q(unfinished_file__gt=""), name="orders_file_unfinished"
            )
        ]


class UnmatchedPayment(models.Model):
    """Money from a payment file that fits no single order. Staff assign it to one, or dismiss it."""

    class Status(models.TextChoices):
        OPEN = "open"
        ASSIGNED = "assigned"
        DISMISSED = "dismissed"

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="unmatched_payments", db_index=False)
    #: Identifies the row, in whichever file it comes.
    digest = models.TextField(db_collation="C", editable=False)
    amount = models.BigIntegerField()
    currency = models.TextField()
    method = models.TextField()
    #: What it is booked under: the bank's id, or else one made from the row.
    reference = models.TextField()
    received_at = models.DateTimeField()
    #: These two are emptied once it is assigned, so that an order's personal details stay in one place.
    payer = models.TextField(blank=True)
    purpose = models.TextField(blank=True)
    #: Why it was not matched.
    problem = models.TextField()
    file_name = models.TextField(blank=True)
    row = models.IntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    status = models.TextField(choices=Status, default=Status.OPEN)
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    resolved_by = models.TextField(blank=True)
    resolved_at = models.DateTimeField(null=True)
    note = models.TextField(blank=True)

    class Meta:
        default_permissions = ("view", "change")
        constraints = [models.UniqueConstraint(fields=["shop", "digest"], name="orders_unmatched_once")]
        indexes = [models.Index(fields=["shop", "id"], condition=Q(status="open"), name="orders_unmatched_open")]

    def __str__(self) -> str:
        return f"{money.show(self.amount, self.currency)} ({self.reference})"
