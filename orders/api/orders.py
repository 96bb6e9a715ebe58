"""Orders: create, list, read, history, and one endpoint for each command."""

from dataclasses import dataclass
from typing import Any, cast

from django.http import HttpResponse
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from actors import Message, NotFound
from actors.api import EXPECTED, versioned
from actors.validation import Reader
from orders.api import bodies, rights
from orders.api.base import Endpoint
from orders.api.openapi import operation
from orders.api.pagination import Window
from orders.messages import Create
from orders.models import Entry, Order, Status
from orders.models.spelling import ORDER, Spellings
from orders.services import queries, search
from orders.values import Key, Short

NEW_ORDER = Reader(Create, reference=Key)


@dataclass(frozen=True)
class Filters(Window):
    status: Status | None = None
    reference: Short | None = None
    q: Short | None = None


def no_such_order() -> NotFound:
    return NotFound("The shop has no such order.")


class Orders(Endpoint):
    write_scope = Create.scope
    pagination_class: Any = api_settings.DEFAULT_PAGINATION_CLASS

    @operation("list_orders", bodies.Page[bodies.Order], query=Filters)
    def get(self, request: Request) -> HttpResponse:
        """List the shop's orders, newest first. `q` searches as the back office does."""
        self.window: Filters = self.query(Filters)
        paginator: BasePagination = self.pagination_class()
        page = paginator.paginate_queryset(cast(Any, self._find), request, self) or []
        # An order may have moved on since it was found.
        orders = [order for order in queries.orders_at(page) if self.window.status in (None, order.status)]
        return paginator.get_paginated_response([bodies.Order.of(order) for order in orders])

    def _find(self, before: int, limit: int) -> list[queries.Place]:
        filters = self.window
        shop, status = self.holder.shop, filters.status and filters.status.value
        if not (filters.reference or filters.q):
            return queries.newest_places(shop, status, before, limit)
        key = filters.reference and (Spellings(shop).key(ORDER, filters.reference) or filters.reference)
        exact = {name: value for name, value in (("status", status), ("key", key)) if value}
        orders = search.matching(Order.objects.filter(tenant=shop, id__lt=before, **exact), [shop], filters.q or "")
        return queries.places_of(orders.order_by("-id").values_list("id", flat=True)[:limit])

    @operation("create_order", bodies.Order, body=NEW_ORDER, status=201)
    def post(self, request: Request) -> HttpResponse:
        message, extras = NEW_ORDER.read(self.fields())
        key = search.order_key(self.holder.shop, extras["reference"])
        response = self.send(Order, message, bodies.Order.of, key=key, review=rights.admit(self.holder, message))
        if response.status_code == 200:
            response.status_code, response["Location"] = 201, f"{request.path}{self.outcome.id}/"
        return response


class OneOrder(Endpoint):
    @operation("get_order", bodies.Order)
    def get(self, request: Request, id: int) -> HttpResponse:
        """Read one order. Its ETag is its version."""
        for order in queries.orders_by_id(self.holder.shop, [id]):
            return versioned(bodies.Order.of(order), order.version)
        raise no_such_order()


class History(Endpoint):
    @operation("get_history", bodies.Results[bodies.Version])
    def get(self, request: Request, id: int) -> HttpResponse:
        """List an order's versions, oldest first."""
        columns = "history_command", "history_from", "status", "history_by", "history_change_reason", "history_date"
        rows = Order.history.filter(id=id, tenant=self.holder.shop).order_by("version").values_list("version", *columns)
        if not rows:
            raise no_such_order()
        versions = [bodies.Version(version, command, source or None, *rest) for version, command, source, *rest in rows]
        return Response(bodies.Results(versions))


class Journal(Endpoint):
    @operation("get_journal", bodies.Results[bodies.Entry])
    def get(self, request: Request, id: int) -> HttpResponse:
        """List the entries behind an order's figures, oldest first. Their amounts add up to `due` less `owed`."""
        if not Order.objects.filter(tenant=self.holder.shop, id=id).exists():
            raise no_such_order()
        entries = Entry.objects.filter(order=id).order_by("number").values_list(*bodies.Entry.__struct_fields__)
        return Response(bodies.Results([bodies.Entry(*entry) for entry in entries]))


def command_endpoint(message: type[Message]) -> Any:
    body = Reader(message, version=EXPECTED)

    class OrderCommand(Endpoint):
        write_scope = rights.scope_of(message)

        @operation(message.stored_name, bodies.Order, body=body)
        def post(self, request: Request, id: int) -> HttpResponse:
            command, extras = body.read(self.fields())
            review = rights.admit(self.holder, command)
            return self.send(Order, command, bodies.Order.of, extras["version"], id=id, review=review)

    return OrderCommand.as_view()
