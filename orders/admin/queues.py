"""The work queues. Each is found through an index that holds only unfinished work."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from orders.models import Hold, Order, Refund, Shipment
from orders.models.indexes import UNSETTLED
from orders.status import AWAITING_PAYMENT, TO_SHIP

SOON = timedelta(days=1)

_holds = Hold.objects.filter(released_at=None)
_refunds = Refund.objects.filter(status=Refund.Status.REQUESTED)
_trouble = Shipment.objects.filter(status=Shipment.Status.TROUBLE)
_overpaid = Q(paid__gt=F("total") - F("credited") + F("refunded"))


@dataclass(frozen=True)
class Queue:
    label: str
    condition: Callable[[], Q]
    #: When an order began to wait.
    since: Any = "created_at"
    #: Anything in it means that something has gone wrong.
    alarming: bool = False


def _first(rows: Any, time: str) -> Subquery:
    return Subquery(rows.filter(order=OuterRef("id")).order_by(time).values(time)[:1])


QUEUES = {
    "to_ship": Queue("To ship", lambda: Q(~Exists(_holds.filter(order=OuterRef("id"))), status__in=list(TO_SHIP))),
    "on_hold": Queue("On hold", lambda: Q(id__in=_holds.values("order")), _first(_holds, "placed_at")),
    "due_soon": Queue("Payment due soon", lambda: Q(status=AWAITING_PAYMENT, deadline_at__lt=timezone.now() + SOON)),
    "owed": Queue(
        "Money owed to customers",
        lambda: Q(id__in=_refunds.values("order").union(Order.objects.filter(UNSETTLED, _overpaid).values("id"))),
        Coalesce(_first(_refunds, "requested_at"), "updated_at"),
    ),
    "to_collect": Queue("Money still to collect", lambda: UNSETTLED & ~_overpaid),
    "trouble": Queue(
        "Parcel trouble", lambda: Q(id__in=_trouble.values("order")), _first(_trouble, "shipped_at"), alarming=True
    ),
}
