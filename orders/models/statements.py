"""The credits of bank statements and providers' reports, and what has become of each."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from orders import money
from orders.models.shop import Shop


class UnmatchedPayment(models.Model):
    """A credit. Each is stored unmatched, and is open until its shares add up to its amount."""

    class Status(models.TextChoices):
        OPEN = "open", "Waiting"
        #: Some or all of it is on an order.
        ASSIGNED = "assigned", "Booked"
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
    payer = models.TextField(blank=True)
    purpose = models.TextField(blank=True)
    #: Why it was last left for staff.
    problem = models.TextField()
    #: Where it first came from.
    file_name = models.TextField(blank=True)
    row = models.IntegerField()
    created_at = models.DateTimeField(auto_now_add=True)
    status = models.TextField(choices=Status, default=Status.OPEN)

    class Meta:
        default_permissions = ("view", "change")
        constraints = [models.UniqueConstraint(fields=["shop", "digest"], name="orders_unmatched_once")]
        indexes = [models.Index(fields=["shop", "id"], condition=Q(status="open"), name="orders_unmatched_open")]

    def __str__(self) -> str:
        return f"{money.show(self.amount, self.currency)} ({self.reference})"

    @property
    def waiting(self) -> int:
        return self.amount - sum(share.amount for share in self.shares.all() if not share.undone_at)


class Share(models.Model):
    """What became of a credit, or of a part of it.

    When an order's payment is voided, the trigger `orders_payment_voided` undoes its shares and opens their credits.
    So that holds for a void from any entrance, in the same commit, and no other command pays for it.
    """

    class Kind(models.TextChoices):
        BOOKED = "booked"
        #: The order had the payment already, from staff, a provider or an import.
        RECORDED = "recorded"
        DISMISSED = "dismissed"

    credit = models.ForeignKey(UnmatchedPayment, models.CASCADE, related_name="shares")
    kind = models.TextField(choices=Kind)
    amount = models.BigIntegerField()
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    payment = models.ForeignKey("orders.Payment", models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    #: Why it was dismissed.
    note = models.TextField(blank=True)
    by = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)
    #: Empty after a void on the order itself, whose history says who sent that.
    undone_by = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=Q(amount__gt=0), name="orders_share_positive")]


class LoadedStatement(models.Model):
    """A payment file. Loading one with the same credits again adds no other."""

    shop = models.ForeignKey(Shop, models.CASCADE, related_name="+", db_index=False)
    digest = models.TextField(db_collation="C")
    name = models.TextField(blank=True)
    format = models.TextField()
    #: Its credits by currency, added up from the file before any was stored.
    totals = models.JSONField()
    #: Whether every row has been dealt with. An interrupted load has stored only some.
    whole = models.BooleanField(default=False)
    by = models.TextField(blank=True)
    loaded_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["shop", "digest"], name="orders_statement_once")]


class StatementCredit(models.Model):
    """Statements may overlap, so a credit can be on several."""

    pk = models.CompositePrimaryKey("statement", "credit")
    statement = models.ForeignKey(LoadedStatement, models.CASCADE, related_name="rows", db_index=False)
    credit = models.ForeignKey(UnmatchedPayment, models.CASCADE, related_name="listings")

    class Meta:
        default_permissions = ()
