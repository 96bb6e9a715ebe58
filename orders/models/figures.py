"""What the home page's charts read. `orders.services.projections` fills these from the event feed."""

from django.db import models


class OrdersPlaced(models.Model):
    """By the quarter of an hour, so that they add up to whole days in any time zone."""

    pk = models.CompositePrimaryKey("tenant", "quarter")
    tenant = models.TextField(db_collation="C")
    quarter = models.DateTimeField()
    orders = models.BigIntegerField()

    class Meta:
        default_permissions = ()


class TimeInState(models.Model):
    """The orders that left a state on one day, and how long they had been in it altogether."""

    pk = models.CompositePrimaryKey("tenant", "day", "state")
    tenant = models.TextField(db_collation="C")
    day = models.DateField()
    state = models.TextField()
    orders = models.BigIntegerField()
    seconds = models.FloatField()

    class Meta:
        default_permissions = ()
