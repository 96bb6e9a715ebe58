"""Orders: create, list, read, history, and one endpoint for each command."""

from functools import partial
from typing import Any, cast

from django.http import HttpResponse
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings
from rest_framework.utils.urls import replace_query_param

from actors import Message
from actors.api import EXPECTED, versioned
from actors.validation import Reader
from orders import links
from orders.api import bodies, problems, rights, warehouses
from orders.api.base import Endpoint, no_such_order
from orders.api.filters import Filters
from orders.api.openapi import operation, schema_of
from orders.messages import Create, OrderMessage, RequestReturn
from orders.models import Customer, Entry, Order
from orders.refusals import DuplicateReference, Erased
from orders.services import polling, queries, search
from orders.values import Key

NEW_ORDER = Reader(Create, reference=Key)
# Which of the two comes depends on the key.
_EITHER_ORDER = {"anyOf": [schema_of(bodies.Order), schema_of(warehouses.WarehouseOrder)]}
_EITHER_PAGE = {"anyOf": [schema_of(bodies.OrderPage), schema_of(bodies.Page[warehouses.WarehouseOrder])]}


class _SendsToOrder(Endpoint):
    def command(self, message: OrderMessage, version: int | None = None, **target: Any) -> HttpResponse:
        message, review = warehouses.admit(self.holder, message)
        response = self.send(Order, message, warehouses.view(self.holder), version, review=review, **target)
        if reference := problems.taken_reference(self.outcome.error, message, target.get("key")):
            existing = search.ids_by_reference(self.holder.shop, [reference]).get(reference)
            response.content = problems.respond(DuplicateReference(id=existing)).content
        return response


class Orders(_SendsToOrder):
    write_scope = Create.scope
    for_warehouses = ("GET",)
    pagination_class: Any = api_settings.DEFAULT_PAGINATION_CLASS

    @operation("list_orders", _EITHER_PAGE, query=Filters)
    def get(self, request: Request) -> HttpResponse:
        """List the shop's orders that match every filter, newest first. `status` and `hold` take several values."""
        self.window = filters = cast(Filters, self.query(Filters))
        # Before the orders are read, so that whatever that read cannot see yet has a later time.
        poll_from = filters.changed_since and (filters.poll_from or polling.settled_until())
        paginator: BasePagination = self.pagination_class()
        shop, warehouse = self.holder.shop, self.holder.warehouse
        find = partial(warehouses.find_work, shop, warehouse, filters) if warehouse else partial(filters.find, shop)
        page = paginator.paginate_queryset(cast(Any, find), request, self) or []
        # An order may have moved on since it was found.
        orders = [order for order in queries.orders_at(page) if not filters.status or order.status in filters.status]
        response = paginator.get_paginated_response(list(map(warehouses.view(self.holder), orders)))
        if poll_from:
            following = response.data.next and replace_query_param(
                response.data.next, "poll_from", poll_from.isoformat()
            )
            response.data = bodies.OrderPage(response.data.results, following, poll_from)
        return response

    @operation("create_order", bodies.Order, body=NEW_ORDER, status=201, scope=write_scope)
    def post(self, request: Request) -> HttpResponse:
        message, extras = NEW_ORDER.read(self.fields())
        response = self.command(message, key=search.order_key(self.holder.shop, extras["reference"]))
        if response.status_code == 200:
            response.status_code, response["Location"] = 201, f"{request.path}{self.outcome.id}/"
        return response


class OneOrder(Endpoint):
    for_warehouses = ("GET",)

    @operation("get_order", _EITHER_ORDER)
    def get(self, request: Request, id: int) -> HttpResponse:
        """Read one order. Its ETag is its version. A warehouse's key gets a `WarehouseOrder`, here and elsewhere."""
        for order in queries.orders_by_id(self.holder.shop, [id]):
            return versioned(warehouses.view(self.holder)(order), order.version)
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


class CustomerPage(Endpoint):
    read_scope = RequestReturn.scope

    @operation("get_customer_page", bodies.Link, conflict=Erased.code, scope=read_scope)
    def get(self, request: Request, id: int) -> HttpResponse:
        """Give the link to the customer's page. Whoever has it sees the order, and can ask for a return."""
        if self.holder.read_only:
            raise rights.Forbidden("The page takes requests for returns, and this API key is read-only.")
        customers = Customer.objects.filter(order__tenant=self.holder.shop, order_id=id)
        if (known := customers.values_list("order__token", "email", "erased").first()) is None:
            raise no_such_order()
        token, email, erased = known
        if erased:
            raise Erased
        return Response(bodies.Link(links.order_url(id, token, email)))


def command_endpoint(message: type[Message]) -> Any:
    body = Reader(message, version=EXPECTED)

    class OrderCommand(_SendsToOrder):
        write_scope = rights.scope_of(message)
        for_warehouses = ("POST",) if message in warehouses.COMMANDS else ()

        @operation(message.stored_name, _EITHER_ORDER if for_warehouses else bodies.Order, body=body, scope=write_scope)
        def post(self, request: Request, id: int) -> HttpResponse:
            command, extras = body.read(self.fields())
            return self.command(command, extras["version"], id=id)

    return OrderCommand.as_view()
