"""The work queues. Each is found through an index that holds only unfinished work."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BooleanField, Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from orders.messages import Recall
from orders.models import Handover, Hold, Line, Location, Order, Refund, Return, Shipment
from orders.models.handover import WITH_WAREHOUSE
from orders.models.indexes import DUE, OWED
from orders.rules.stock import places
from orders.services import cautions
from orders.status import AWAITING_PAYMENT, NEW, OPEN, SHIPPED, TO_SHIP

SOON = timedelta(days=1)

_holds = Hold.objects.filter(released_at=None)
_refunds = Refund.objects.filter(status=Refund.Status.REQUESTED)
_unapproved = _refunds.filter(wait__isnull=False)
_unexplained = Refund.objects.filter(unexplained__gt=0)
_trouble = Shipment.objects.filter(status=Shipment.Status.TROUBLE)
_handed = Handover.objects.filter(status__in=WITH_WAREHOUSE)
_recalled = Handover.objects.filter(status=Handover.Status.RECALLED)
_overtaken = Handover.objects.filter(overtaken=True)


def _to_ship_from(location: Location) -> Q:
    return Q(Exists(Line.objects.filter(places.lines_at(location), order=OuterRef("id"))))


def _has(handovers: QuerySet[Handover], location: Location) -> Q:
    return Q(Exists(handovers.filter(order=OuterRef("id"), location=location.number)))


def concerns(location: Location) -> Q:
    """The orders that have units to ship from there, or that its warehouse has had."""
    return (Q(status__in=list(OPEN)) & _to_ship_from(location)) | _has(Handover.objects.all(), location)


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
    #: Which of its orders are one location's work.
    at: Callable[[Location], Q] = concerns
    #: Many shops never use what leads to it, so the home page shows it only if it has orders.
    seldom: bool = False


def _among(ids: Any) -> Q:
    """As an array they are looked up by primary key, whereas a join may be planned as a scan of all orders."""
    return Q(
        Func("id", ArraySubquery(ids), template="%(expressions)s)", arg_joiner=" = any(", output_field=BooleanField())
    )


def _first(rows: Any, time: str) -> Subquery:
    return Subquery(rows.filter(order=OuterRef("id")).order_by(time).values(time)[:1])


def _due_soon() -> Q:
    """An import can leave an order with no deadline, and then nothing but staff ends its wait."""
    return Q(status=AWAITING_PAYMENT, channel="") & (Q(deadline_at__lt=timezone.now() + SOON) | Q(deadline_at=None))


def _returns(label: str, status: Return.Status) -> Queue:
    returns = Return.objects.filter(status=status)
    return Queue(label, lambda: _among(returns.values("order")), _first(returns, "requested_at"))


def _to_ship() -> Q:
    """It is not held, and some of it is with no warehouse."""
    lines = Line.objects.filter(order=OuterRef("id"), requires_shipping=True).values("order")
    left = lines.annotate(units=Sum(F("quantity") - F("shipped") - F("cancelled"))).values("units")
    each = Func("units", template="(select sum(value::int) from jsonb_each_text(%(expressions)s))")
    own = _handed.filter(order=OuterRef("id"))
    handed = own.values("order").annotate(sum=Sum(each, output_field=IntegerField())).values("sum")
    asked = Exists(own.exclude(command__in=["", Recall.stored_name]))
    rest = Q(GreaterThan(Subquery(left), Subquery(handed)), ~asked)
    return Q(~Exists(_holds.filter(order=OuterRef("id"))), Q(~Exists(own)) | rest, status__in=list(TO_SHIP))


def _of_warehouses(label: str, handovers: QuerySet[Handover], since: str, also: Q, *, alarming: bool = False) -> Queue:
    def condition() -> Q:
        return _among(handovers.values("order")) & also

    return Queue(label, condition, _first(handovers, since), alarming, at=partial(_has, handovers), seldom=True)


QUEUES = {
    "new": Queue("New", lambda: Q(status=NEW), one_state=True),
    "cannot_pay": Queue("Not told how to pay", cautions.cannot_pay, alarming=True),
    "to_ship": Queue("To ship", _to_ship, at=lambda location: _to_ship_from(location) & ~_has(_handed, location)),
    "with_warehouse": _of_warehouses("With a warehouse", _handed, "sent_at", Q()),
    "recalled": _of_warehouses("Recalls without an answer", _recalled, "recalled_at", Q()),
    # Until it has arrived, staff can still ring the carrier or warn the customer.
    "overtaken": _of_warehouses(
        "Shipped despite a recall", _overtaken, "recalled_at", Q(status__in=[*TO_SHIP, SHIPPED]), alarming=True
    ),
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
