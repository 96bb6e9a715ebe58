from datetime import timedelta

from django.db import models
from django.utils import timezone

#: By then every call has timed out, so the process that made it must have ended.
_LOST_AFTER = timedelta(minutes=5)


class StoreCall(models.Model):
    """The last call of one kind that staff had made to a store. Its answer may come after their request has ended."""

    class Purpose(models.TextChoices):
        TEST = "test"
        REGISTER = "register"
        COUNT = "count"

    channel = models.ForeignKey("orders.Channel", models.CASCADE, related_name="calls", db_index=False)
    purpose = models.TextField(choices=Purpose)
    started_at = models.DateTimeField()
    #: None until the store has answered.
    worked = models.BooleanField(null=True)
    said = models.TextField(blank=True)
    #: For a count: of the orders placed from when, and how many there are.
    since = models.DateTimeField(null=True)
    count = models.IntegerField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["channel", "purpose"], name="orders_store_call_once")]

    @property
    def is_under_way(self) -> bool:
        return self.worked is None and timezone.now() - self.started_at < _LOST_AFTER
