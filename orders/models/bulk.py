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
    #: Until staff have confirmed its forecast, it is only rehearsed.
    confirmed = models.BooleanField(default=True, db_default=True)
    #: The sum of its chunks' forecasts, and how many orders that covers.
    forecast = models.JSONField(null=True)
    rehearsed = models.IntegerField(default=0, db_default=0)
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

    @property
    def is_rehearsed(self) -> bool:
        return self.rehearsed == self.total

    @property
    def tone(self) -> str:
        """Good only if every order got the command."""
        return "good" if self.succeeded == self.total else "bad" if self.refused > self.succeeded else "warn"


class BulkChunk(models.Model):
    """Orders that are still to get the command. It is deleted in the transaction that sends it to them."""

    run = models.ForeignKey(BulkRun, models.CASCADE, related_name="chunks")
    tenant = models.TextField()
    orders = ArrayField(models.BigIntegerField())
    #: What the command would come to for each order, or why it would be refused.
    forecasts = models.JSONField(null=True)

    class Meta:
        default_permissions = ()

    @property
    def forecast_by_order(self) -> dict[int, dict[str, int] | str]:
        return {int(id): forecast for id, forecast in (self.forecasts or {}).items()}


class BulkResult(models.Model):
    run = models.ForeignKey(BulkRun, models.CASCADE, related_name="results", db_index=False)
    order = models.ForeignKey("orders.Order", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    refused = models.BooleanField()
    reason = models.TextField(blank=True)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["run", "-refused", "id"], name="orders_bulk_refused_first")]
