"""The journal: one row for each change to an order's money. PostgreSQL refuses to change or delete one."""

from django.db import models

from actors.models import Appended


class Entry(Appended):
    """Its amount is signed by what it does to the balance, so an order's entries add up to what is due.

    A mistake is undone by an entry of the same kind with the opposite sign.
    """

    class Kind(models.TextChoices):
        SALE = "sale"
        CREDIT = "credit"
        WRITE_OFF = "write_off", "Write-off"
        PAYMENT = "payment"
        REFUND = "refund"
        CHARGEBACK = "chargeback"

    pk = models.CompositePrimaryKey("order_id", "number")
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    #: From 1 within its order.
    number = models.IntegerField()
    kind = models.TextField(choices=Kind)
    amount = models.BigIntegerField()
    #: The part of the amount that is tax.
    tax = models.BigIntegerField(default=0)
    tax_rate = models.TextField(null=True)
    #: The id of the line that it concerns. A credit with neither this nor `shipping` was given by amount.
    line = models.BigIntegerField(null=True)
    shipping = models.BooleanField(default=False)
    #: How the money of a payment, refund or chargeback moved.
    method = models.TextField(default="")
    #: The number of the entry that it reverses, or that brought it about.
    cause = models.IntegerField(null=True)
    at = models.DateTimeField()
    # The order's, as they were then. So month end reads this table alone, and its past figures stay as they are.
    tenant = models.TextField(db_collation="C")
    currency = models.TextField()
    country = models.TextField()

    class Meta:
        verbose_name_plural = "entries"
        default_permissions = ()
        indexes = [models.Index(fields=["tenant", "at"], name="orders_entry_by_date")]
