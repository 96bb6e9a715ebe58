from django.db import models


class FeedCursor(models.Model):
    """The last position that a projection has folded of one tenant's feed."""

    pk = models.CompositePrimaryKey("projection", "tenant")
    projection = models.TextField(db_collation="C")
    tenant = models.TextField(db_collation="C")
    position = models.BigIntegerField()
    #: Why the next event could not be folded.
    error = models.TextField(null=True)
    attempts = models.IntegerField(db_default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.projection} at {self.position}"
