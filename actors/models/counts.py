from django.db import models


class CommandCount(models.Model):
    """How often a message has ended in one way, over all processes and tenants."""

    pk = models.CompositePrimaryKey("actor", "name", "outcome")
    actor = models.TextField(db_collation="C")
    name = models.TextField(db_collation="C")
    outcome = models.TextField(db_collation="C")
    total = models.BigIntegerField()

    class Meta:
        default_permissions = ()
