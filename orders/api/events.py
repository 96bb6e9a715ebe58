"""The shop's event feed."""

from dataclasses import dataclass
from typing import Annotated

from django.db.models import Case, When
from django.http import HttpResponse
from msgspec import Meta
from rest_framework.request import Request
from rest_framework.response import Response

from actors import Refused, sequence_feed
from actors.api import Number
from actors.models import FeedEvent
from orders.api import bodies, event_schemas, warehouses
from orders.api.base import Endpoint
from orders.api.openapi import operation
from orders.models import Order


@dataclass(frozen=True)
class Cursor:
    after: Number = 0
    limit: Annotated[int, Meta(ge=1)] = 100


MOST_EVENTS = 1000


class PositionAhead(Refused):
    """The feed ends before that position. If the database was restored, `orderkeep after_restore` must be run."""


class Events(Endpoint):
    for_warehouses = ("GET",)

    @operation("list_events", event_schemas.describe(), query=Cursor, conflict=PositionAhead.code)
    def get(self, request: Request) -> HttpResponse:
        """List up to 1,000 events after a position, each order's in version order. Only a restore leaves a gap."""
        cursor: Cursor = self.query(Cursor)
        # So that a client reads its own writes, whether or not a worker has got to them.
        sequence_feed()
        whole_feed = FeedEvent.objects.filter(tenant=self.holder.shop)
        events = whole_feed.filter(position__gt=cursor.after).order_by("position")
        if self.holder.warehouse:
            events = events.filter(warehouses.is_its_news(self.holder.warehouse))
        # The shop's feed also has the events of any actors that the operator has added.
        order = Case(When(actor=Order.actor_type.name, then="actor_id"))
        rows = events.values_list("position", "event_id", "name", order, "version", "at", "body")
        # Given only a limit, a planner that takes the feed for short would read and sort all the rest of it.
        # Positions follow each other, so a range nearly always fills the page, or reaches the end.
        limit = min(cursor.limit, MOST_EVENTS)
        page = [bodies.Event(*row) for row in rows.filter(position__lte=cursor.after + limit)]
        page += (bodies.Event(*row) for row in rows.filter(position__gt=cursor.after + limit)[: limit - len(page)])
        if cursor.after and not page and not whole_feed.filter(position__gte=cursor.after).exists():
            raise PositionAhead
        return Response(bodies.Results(page))
