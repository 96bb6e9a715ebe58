from collections.abc import Collection

from django.db import models
from django.db.models import Q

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


def links_of(tenant: str, references: Collection[str]) -> set[tuple[str, str]]:
    """Each as the original and its successor."""
    links = Reordering.objects.filter(Q(original__in=references) | Q(successor__in=references), tenant=tenant)
    return set(links.values_list("original", "successor"))
