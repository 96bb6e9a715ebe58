from django.db import models

from actors.models import Appended


class Reordering(Appended):
    """Links an order with its reorder, or an exchange or replacement of its goods. Its version is the first's."""

    pk = models.CompositePrimaryKey("tenant", "successor")
    tenant = models.TextField(db_collation="C")
    #: Both are references, since the new order has no id yet when this is written.
    successor = models.TextField(db_collation="C")
    original = models.TextField(db_collation="C")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["tenant", "original"], name="orders_reordering_original")]
