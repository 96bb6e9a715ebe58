"""The order list's filters, which exports, bulk commands and printing share."""

from datetime import date, datetime, time, timedelta
from functools import cached_property, reduce
from operator import or_

from django import forms
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest

from orders.admin.access import shops_of
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.orders.work_queues import QUEUES
from orders.models import Order, Shop, Status
from orders.services import search
from orders.values import LARGEST_ID


class Day(forms.DateField):
    widget = forms.DateInput({"type": "date"})

    def validate(self, value: date | None) -> None:
        if value and not 1900 <= value.year <= 2999:
            raise forms.ValidationError("Enter a year from 1900 to 2999.")


class Selection(ShopsForm):
    q = forms.CharField(required=False, max_length=255, widget=forms.HiddenInput)
    shop = ShopField(required=False)
    status__exact = forms.ChoiceField(label="State", required=False, choices=[("", "Any"), *Status.choices])
    queue = forms.ChoiceField(required=False, choices=[("", "Any"), *((k, q.label) for k, q in QUEUES.items())])
    since = Day(label="Placed from", required=False)
    until = Day(label="Placed to", required=False)
    first = forms.ChoiceField(label="Sort", required=False, choices=[("", "Newest first"), ("oldest", "Oldest first")])
    after = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest) -> None:
        self.own = shops_of(request)
        super().__init__(request.GET, shops=self.own)

    @cached_property
    def shops(self) -> list[Shop]:
        """None at all if a filter is wrong, so that a mistake can never widen a selection."""
        if not self.is_valid():
            return []
        return [shop for slug, shop in self.own.items() if self.cleaned_data["shop"] in ("", slug)]

    @cached_property
    def _in_any_shop(self) -> QuerySet[Order]:
        chosen = self.cleaned_data
        orders = search.matching(Order.objects.all(), [shop.slug for shop in self.shops], chosen["q"])
        orders = orders.filter(status=chosen["status__exact"]) if chosen["status__exact"] else orders
        return orders.filter(QUEUES[chosen["queue"]].condition()) if chosen["queue"] else orders

    def _in(self, shop: Shop) -> Q:
        """A day begins at the shop's own midnight."""
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        own = Q(tenant=shop.slug)
        if since:
            own &= Q(created_at__gte=datetime.combine(since, time(), shop.zone))
        if until:
            own &= Q(created_at__lt=datetime.combine(until + timedelta(days=1), time(), shop.zone))
        return own

    def orders(self, shop: Shop | None = None) -> QuerySet[Order]:
        if not self.shops:
            return Order.objects.none()
        return self._in_any_shop.filter(reduce(or_, map(self._in, [shop] if shop else self.shops)))

    def page(self, size: int) -> list[tuple[str, int]]:
        """Each order's shop and id. Every shop's index gives its own first page, and these are merged."""
        if not self.shops:
            return []
        chosen = self.cleaned_data
        oldest_first, after = chosen["first"] == "oldest", chosen["after"]
        after_the_cursor = Q() if after is None else Q(id__gt=after) if oldest_first else Q(id__lt=after)
        # `+ 0` keeps PostgreSQL from walking all orders by id in the hope of soon meeting a page of matches.
        id = F("id") + 0 if chosen["since"] or chosen["until"] or chosen["queue"] else F("id")
        first, *others = (
            self.orders(shop)
            .filter(after_the_cursor)
            .order_by(id.asc() if oldest_first else id.desc())
            .values_list("tenant", "id")
            for shop in self.shops
        )
        rows = first[:size].union(*(other[:size] for other in others), all=True) if others else first[:size]
        return sorted(rows, key=lambda row: row[1], reverse=not oldest_first)[:size]
