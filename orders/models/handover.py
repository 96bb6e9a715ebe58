"""Units that a warehouse has been told to ship. Only it knows whether they are still on its shelf."""

from typing import Any

from django.db import models
from django.db.models import Q

from actors.models import Child, ValueField, parent


class Handover(Child):
    class Status(models.TextChoices):
        SENT = "sent", "To ship"
        #: The warehouse has been asked for the units back, and has yet to answer.
        RECALLED = "recalled", "Asked back"
        SHIPPED = "shipped"
        GIVEN_UP = "given_up", "Given up"

    order = parent("orders.Order")
    #: The location's number, and its name at the time, so that no event or answer has to look that up.
    location = models.IntegerField()
    location_name = models.TextField(blank=True)
    #: By line id, those that it has not shipped.
    units = ValueField(dict[int, int])
    #: The ids of the parcels that it has sent.
    parcels = ValueField(tuple[int, ...], default=())
    status = models.TextField(choices=Status)
    sent_at = models.DateTimeField()
    recalled_at = models.DateTimeField(null=True)
    #: It answered the latest request with a parcel.
    overtaken = models.BooleanField(default=False)

    #: The name of the command that waits for the answer, on each handover that was asked, until the last has
    #: answered. A recall that a hold or a count has caused has none.
    command = models.TextField(blank=True, default="")
    #: The command's fields. Erasure takes them away, since they may be an address.
    asked_for = ValueField(dict[str, Any], null=True)
    reason = models.TextField(blank=True, default="")
    #: Who sent the command, as the history names them, and their id if they are a user.
    asked_by = models.TextField(blank=True, default="")
    asker_id = models.TextField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["location", "order"], condition=Q(status__in=["sent", "recalled"]), name="orders_handover_open"
            ),
            models.Index(fields=["order"], condition=Q(overtaken=True), name="orders_handover_overtaken"),
        ]


#: In these states the units are the warehouse's.
WITH_WAREHOUSE = Handover.Status.SENT.value, Handover.Status.RECALLED.value
