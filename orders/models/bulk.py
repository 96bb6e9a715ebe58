"""One command sent to many orders. What is left to do is in rows, so any worker can carry on."""

from django.contrib.postgres.fields import ArrayField
from django.db import models


class BulkRun(models.Model):
    #: Names the form that started it, so that a double click starts one run.
    token = models.TextField(unique=True)
    command = models.TextField()
    #: What staff typed. It may quote a customer, so it is dropped when the run ends.
    values = models.JSONField(null=True)
    tenants = ArrayField(models.TextField())
    by = models.TextField()
    user_id = models.TextField()
    total = models.IntegerField(default=0)
    succeeded = models.IntegerField(default=0)
    refused = models.IntegerField(default=0)
    started_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    @property
    def done(self) -> int:
        return self.succeeded + self.refused


class BulkChunk(models.Model):
    """Orders that are still to get the command. It is deleted in the transaction that sends it to them."""

    run = models.ForeignKey(BulkRun, models.CASCADE, related_name="chunks")
    tenant = models.TextField()
    orders = ArrayField(models.BigIntegerField())

    class Meta:
        default_permissions = ()


class BulkResult(models.Model):
    run = models.ForeignKey(BulkRun, models.CASCADE, related_name="results", db_index=False)
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    refused = models.BooleanField()
    reason = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["run", "-refused", "id"], name="orders_bulk_refused_first")]
