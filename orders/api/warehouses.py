"""What a key that is tied to a location sees and may do: the units that were handed to it, and nothing else.

It is refused by every endpoint that does not say `for_warehouses`, and by every command that is not named here.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Self, TypeVar

from django.db.models import BigIntegerField, Case, Func, OuterRef, Q, Subquery, When
from django.db.models.lookups import Exact
from msgspec import Struct

from actors import Effects, Event
from orders import events, messages
from orders.api import bodies, rights
from orders.api.filters import Filters
from orders.api.rights import Forbidden, Review
from orders.details import Address
from orders.models import Handover, Order, Status
from orders.models.handover import WITH_WAREHOUSE
from orders.models.returns import Return
from orders.refusals import NotWithWarehouse, invalid
from orders.rules import handovers, on_delivery
from orders.services import queries
from orders.services.queries import KeyHolder, Warehouse
from orders.text import loosely

M = TypeVar("M", bound=messages.OrderMessage)

_AT_A_LOCATION = (
    *(messages.Ship, messages.AddBox, messages.ConfirmRecall, messages.ReceiveItems),
    *(messages.SetStock, messages.AdjustStock),
)
_ABOUT_A_PARCEL = messages.CorrectTracking, messages.DeliverParcel
COMMANDS = *_AT_A_LOCATION, *_ABOUT_A_PARCEL
_NEWS = [news.stored_name for news in events.HandoverNews.__subclasses__() if issubclass(news, Event)]


class WarehouseLine(Struct):
    id: int
    sku: str
    name: str
    #: What is left for this warehouse to ship.
    quantity: int
    metadata: dict[str, str | int | bool]


class WarehouseParcel(Struct):
    id: int
    carrier: str
    tracking_number: str
    shipped_at: datetime


class AwaitedLine(Struct):
    id: int
    sku: str
    name: str
    #: What has yet to come back.
    quantity: int


class WarehouseReturn(Struct):
    id: int
    lines: list[AwaitedLine]


class CashToCollect(Struct):
    amount: int
    currency: str


class WarehouseOrder(Struct):
    """What a warehouse's key gets in place of an `Order`. The recipient is named only while it has units."""

    id: int
    reference: str
    status: Status
    version: int
    #: Pack while it is `sent`, and answer while it is `recalled`.
    handover: Handover.Status
    lines: list[WarehouseLine]
    shipments: list[WarehouseParcel]
    name: str = ""
    shipping_address: Address | None = None
    shipping_method: str = ""
    note: str = ""
    collect: CashToCollect | None = None
    #: Those that await goods, once this warehouse has sent a parcel. They may all come back in one box.
    returns: list[WarehouseReturn] = []

    @classmethod
    def of(cls, warehouse: Warehouse, order: Order) -> Self:
        own = _own(warehouse, order)
        states = {one.status for one in own}
        state = next((state for state in WITH_WAREHOUSE[::-1] if state in states), own[-1].status)
        lines = [
            WarehouseLine(line.id, line.sku, line.name, units, line.for_packing)
            for line, units in handovers.lines_of(order, handovers.handed(order, warehouse.number))
        ]
        parcels = [
            WarehouseParcel(parcel.id, parcel.carrier, parcel.tracking_number, parcel.shipped_at)
            for parcel in order.shipments
            if _sent(warehouse, order, parcel.id)
        ]
        body = cls(order.id, order.key, Status(order.status), order.version, Handover.Status(state), lines, parcels)
        if lines:
            for field in "name", "shipping_address", "shipping_method", "note":
                setattr(body, field, getattr(order.customer, field))
            if on_delivery.collects(order, warehouse.number):
                body.collect = CashToCollect(order.due, order.currency)
        if parcels:
            body.returns = [_awaited(order, one) for one in order.returns if one.is_open and one.awaited]
        return body


def _awaited(order: Order, one: Return) -> WarehouseReturn:
    picked = handovers.lines_of(order, {line.id: line.awaited for line in one.lines if line.awaited})
    return WarehouseReturn(one.id, [AwaitedLine(line.id, line.sku, line.name, units) for line, units in picked])


def _own(warehouse: Warehouse, order: Order) -> list[Handover]:
    return [handover for handover in order.handovers if handover.location == warehouse.number]


def _sent(warehouse: Warehouse, order: Order, parcel: int) -> bool:
    return any(parcel in handover.parcels for handover in _own(warehouse, order))


def view(holder: KeyHolder) -> Callable[[Order], object]:
    return partial(WarehouseOrder.of, holder.warehouse) if holder.warehouse else bodies.Order.of


def visible(holder: KeyHolder, ids: list[int]) -> Collection[int]:
    """To a warehouse, the orders that it has or once had units of. No handover is removed, so this needs no lock."""
    if not holder.warehouse:
        return ids
    own = Handover.objects.filter(order__tenant=holder.shop, order__in=ids, location=holder.warehouse.number)
    return set(own.values_list("order", flat=True))


def find_work(shop: str, warehouse: Warehouse, filters: Filters, before: int, limit: int) -> list[queries.Place]:
    """The orders that it has to ship or to answer for."""
    if replace(filters, status=[], reference=None) != Filters(filters.before, filters.limit):
        raise Forbidden("A warehouse's key can filter only by `status` and `reference`.")
    own = Handover.objects.filter(location=warehouse.number, status__in=WITH_WAREHOUSE, order__lt=before)
    orders = Order.objects.filter(*filters.conditions(shop, before), tenant=shop, id__lt=before)
    orders = orders.filter(id__in=own.values("order"))
    return queries.places_of(orders.order_by("-id").values_list("id", flat=True)[:limit])


def is_its_news(warehouse: Warehouse) -> Q:
    """Of feed events. It goes by the handover, since a location's name can change."""
    named = Func(OuterRef("body"), template="(%(expressions)s ->> 'handover')::bigint", output_field=BigIntegerField())
    # For an EXISTS, PostgreSQL would read all the handovers that there have ever been.
    location = Subquery(Handover.objects.filter(id=named).values("location"))
    # In a CASE, so that no other event's field of that name is taken for a number.
    return Q(
        Case(When(name__in=_NEWS, actor=Order.actor_type.name, then=Exact(location, warehouse.number)), default=False)
    )


def narrow(warehouse: Warehouse, message: Any) -> Any:
    """The command as the warehouse may send it."""
    if type(message) in _ABOUT_A_PARCEL:
        return message
    if type(message) not in _AT_A_LOCATION:
        raise Forbidden("A warehouse's key cannot send this command.")
    if message.location and loosely(message.location) != warehouse.name:
        raise Forbidden(f"This API key is for the location {warehouse.name} alone.")
    return replace(message, location=warehouse.name)


def admit(holder: KeyHolder, message: M) -> tuple[M, Review | None]:
    """For any key: the order's command as it may send it, and the `review` that its `Command` must have."""
    review = rights.admit(holder, message)
    if not holder.warehouse:
        return message, review
    return narrow(holder.warehouse, message), _review(holder.warehouse, message)


def _review(warehouse: Warehouse, message: object) -> Review:
    """Whose units and parcels they are is decided under the order's lock."""

    def own_only(order: Any, effects: Effects) -> None:
        if isinstance(message, _ABOUT_A_PARCEL) and not _sent(warehouse, order, message.shipment):
            raise invalid("shipment", f"This order has none with id {message.shipment}.")
        if isinstance(message, messages.Ship | messages.AddBox) and not _sent(warehouse, order, order.shipments[-1].id):
            raise NotWithWarehouse("This warehouse has no units of the order for that.")
        if isinstance(message, messages.ReceiveItems) and not any(one.parcels for one in _own(warehouse, order)):
            raise NotWithWarehouse("This warehouse has sent no parcel of the order.")

    return own_only
