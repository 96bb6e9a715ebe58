"""What a rollout needs to remember. A type goes by its table here, as that is all that a migration knows of it."""

from django.db import models


class DisabledState(models.Model):
    """A state that nothing may enter. Outside a rollout there is next to none, so every batch can read them all."""

    pk = models.CompositePrimaryKey("actor_table", "state")
    actor_table = models.TextField(db_collation="C")
    state = models.TextField(db_collation="C")
    #: It is on its way out, and not on its way in.
    retiring = models.BooleanField()

    class Meta:
        default_permissions = ()


class ProcessReport(models.Model):
    """What the code of one process has."""

    id = models.UUIDField(primary_key=True)
    name = models.TextField()
    #: For each table, its `columns`, and any `states` and `moves`.
    machines = models.JSONField()
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
