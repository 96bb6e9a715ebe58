"""What loading files leaves behind."""

from django.db import models
from django.db.models import Q

from orders.models.shop import Shop


class LoadedRow(models.Model):
    """A row of a tracking or stock file that has been applied.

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
