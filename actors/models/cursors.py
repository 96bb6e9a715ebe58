"""How far readers have come: projections in the feed, and merges in their sources."""

from django.db import models

from actors.models.queues import Addressed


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


class Subscription(models.Model):
    """The events that a projection folds in the release that ran `migrate` last.

    Workers of all releases share a cursor. An older one reads this, so as not to pass an event that it would ignore.
    """

    projection = models.TextField(primary_key=True, db_collation="C")
    interest = models.JSONField()

    class Meta:
        default_permissions = ()


class Checkpoint(Addressed):
    """The position of the next item that a merge wants. Delete it to take the source from its start again."""

    pk = models.CompositePrimaryKey("actor", "tenant", "key", "name")
    name = models.TextField(db_collation="C")
    position = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.name} into {self.address} at {self.position}"
