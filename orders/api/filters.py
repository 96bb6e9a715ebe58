"""What a list of orders can be narrowed by. Each filter has an index."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from django.db.models import Exists, OuterRef, Q, QuerySet
from msgspec import Meta

from orders.api.pagination import Window
from orders.models import Customer, Hold, Line, Order, Status
from orders.models.spelling import ORDER, Spellings
from orders.services import polling, queries, search
from orders.text import tidy
from orders.values import Email, Short, Time

HoldFilter: Any = Literal["any", "none", *Hold.Kind.values]


def _says(description: str) -> Meta:
    return Meta(description=description)


@dataclass(frozen=True)
class Filters(Window):
    status: list[Status] = field(default_factory=list)
    reference: Short | None = None
    q: Annotated[Short, _says("Searches as the back office does.")] | None = None
    email: Annotated[Email, _says("The whole address, in any case.")] | None = None
    customer_id: Short | None = None
    sku: Annotated[Short, _says("On any of its lines.")] | None = None
    channel: Annotated[Short, _says("The name of the channel that it came through.")] | None = None
    hold: Annotated[list[HoldFilter], _says("The kind of an open hold.")] = field(default_factory=list)
    created_since: Annotated[Time, _says("Placed at this time or later.")] | None = None
    created_before: Time | None = None
    changed_since: Annotated[Time, _says("To miss nothing, give the last answer's `poll_from`.")] | None = None
    poll_from: Annotated[Time, _says("`next` sets it, so that every page has the first page's.")] | None = None

    def find(self, shop: str, before: int, limit: int) -> list[queries.Place]:
        narrowed_by = {name for name in _NARROWING if getattr(self, name)}
        if not narrowed_by:
            return queries.newest_places(shop, self.status, before, limit)
        if self.reference and narrowed_by == {"reference"} and not self.status:
            return queries.places_of(
                id for id in search.ids_by_reference(shop, [self.reference]).values() if id < before
            )
        orders: QuerySet[Order] = Order.objects.filter(*self.conditions(shop, before), tenant=shop, id__lt=before)
        orders = search.matching(orders, [shop], self.q or "")
        return queries.places_of(orders.order_by("-id").values_list("id", flat=True)[:limit])

    def conditions(self, shop: str, before: int) -> list[Q]:
        def having(rows: QuerySet[Any]) -> Q:
            # PostgreSQL does not pass the bound on by itself, and would then start each page from the newest row.
            return Q(id__in=rows.filter(order__lt=before).values("order"))

        conditions = [Q(status__in=self.status)] if self.status else []
        bounds = ("created_at__gte", self.created_since), ("created_at__lt", self.created_before)
        if placed := Q(*(bound for bound in bounds if bound[1])):
            by_date = Order.objects.filter(placed, tenant=shop, id__lt=before).order_by("created_at")
            conditions.append(search.listed_if_few(by_date, placed))
        if self.reference:
            conditions.append(Q(key=Spellings(shop).key(ORDER, self.reference)))
        if self.channel:
            conditions.append(Q(channel=self.channel, channel__gt=""))
        if self.email:
            customers = search.with_email(self.email)
            conditions.append(search.listed_if_few(customers, having(customers), "order_id"))
        if self.customer_id:
            conditions.append(having(Customer.objects.filter(customer_id=self.customer_id, customer_id__gt="")))
        if self.sku:
            # Orders from before the SKU was tracked have it as they spelt it.
            spelt = {self.sku, tidy(self.sku), *Spellings(shop).tracked_as(self.sku)}
            conditions.append(having(Line.objects.filter(sku__in=spelt, sku__gt="")))
        if self.hold:
            holds = Hold.objects.filter(released_at=None)
            held = having(holds if "any" in self.hold else holds.filter(kind__in=self.hold))
            conditions.append(held | ~Q(Exists(holds.filter(order=OuterRef("id")))) if "none" in self.hold else held)
        if self.changed_since:
            conditions.append(polling.changed_since(shop, self.changed_since))
        return conditions


#: With none of these, a prepared statement makes the page.
_NARROWING = {one.name for one in fields(Filters)} - {"before", "limit", "status", "poll_from"}
