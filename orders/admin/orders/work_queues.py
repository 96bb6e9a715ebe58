"""The work queues. Each is found through an index that holds only unfinished work."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BooleanField, Exists, Func, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from orders.models import Hold, Order, Refund, Return, Shipment
from orders.models.indexes import DUE, OWED
from orders.services import cautions
from orders.status import AWAITING_PAYMENT, NEW, TO_SHIP

SOON = timedelta(days=1)

_holds = Hold.objects.filter(released_at=None)
_refunds = Refund.objects.filter(status=Refund.Status.REQUESTED)
_unapproved = _refunds.filter(wait__isnull=False)
_unexplained = Refund.objects.filter(unexplained__gt=0)
_trouble = Shipment.objects.filter(status=Shipment.Status.TROUBLE)


@dataclass(frozen=True)
class Queue:
    label: str
    condition: Callable[[], Q]
    #: When an order began to wait.
    since: Any = "created_at"
    #: Anything in it means that something has gone wrong.
    alarming: bool = False
    #: It is all the orders of one state, which an index has by the time placed.
    one_state: bool = False


def _among(ids: Any) -> Q:
    """As an array they are looked up by primary key, whereas a join may be planned as a scan of all orders."""
    return Q(
        Func("id", ArraySubquery(ids), template="%(expressions)s)", arg_joiner=" = any(", output_field=BooleanField())
    )


def _first(rows: Any, time: str) -> Subquery:
    return Subquery(rows.filter(order=OuterRef("id")).order_by(time).values(time)[:1])


def _due_soon() -> Q:
    """An import can leave an order with no deadline, and then nothing but staff ends its wait."""
    return Q(status=AWAITING_PAYMENT) & (Q(deadline_at__lt=timezone.now() + SOON) | Q(deadline_at=None))


def _returns(label: str, status: Return.Status) -> Queue:
    returns = Return.objects.filter(status=status)
    return Queue(label, lambda: _among(returns.values("order")), _first(returns, "requested_at"))


QUEUES = {
    "new": Queue("New", lambda: Q(status=NEW), one_state=True),
    "cannot_pay": Queue("Not told how to pay", cautions.cannot_pay, alarming=True),
    "to_ship": Queue("To ship", lambda: Q(~Exists(_holds.filter(order=OuterRef("id"))), status__in=list(TO_SHIP))),
    "on_hold": Queue("On hold", lambda: _among(_holds.values("order")), _first(_holds, "placed_at")),
    "due_soon": Queue("Payment due soon", _due_soon),
    "to_approve": Queue(
        "Refunds to approve", lambda: _among(_unapproved.values("order")), _first(_unapproved, "requested_at")
    ),
    "owed": Queue(
        "Money owed to customers",
        lambda: _among(_refunds.values("order").union(Order.objects.filter(OWED).values("id"))),
        Coalesce(_first(_refunds, "requested_at"), "updated_at"),
    ),
    "unexplained": Queue(
        "Refunds to explain", lambda: _among(_unexplained.values("order")), _first(_unexplained, "requested_at")
    ),
    "returns_to_decide": _returns("Return requests to decide", Return.Status.REQUESTED),
    "returns_awaited": _returns("Returns on their way", Return.Status.APPROVED),
    "returns_to_settle": _returns("Returns to refund or replace", Return.Status.RECEIVED),
    "to_collect": Queue("Money still to collect", lambda: DUE),
    "trouble": Queue(
        "Parcel trouble", lambda: _among(_trouble.values("order")), _first(_trouble, "shipped_at"), alarming=True
    ),
}
