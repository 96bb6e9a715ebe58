"""The order list's filters, which exports, bulk commands and printing share."""

from datetime import date, datetime, time, timedelta
from functools import cached_property, reduce
from operator import or_

from django import forms
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest

from orders.admin.access import locations_to_choose, shops_of
from orders.admin.commands.fields import ShopField, ShopsForm
from orders.admin.orders.work_queues import QUEUES, concerns
from orders.models import Channel, Order, Shop, Status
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
    location = forms.Field()
    channel = forms.Field()
    since = Day(label="Placed from", required=False)
    until = Day(label="Placed to", required=False)
    first = forms.ChoiceField(label="Sort", required=False, choices=[("", "Newest first"), ("oldest", "Oldest first")])
    after = forms.IntegerField(required=False, min_value=0, max_value=LARGEST_ID, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest) -> None:
        self.own = shops_of(request)
        super().__init__(request.GET, shops=self.own)
        self._locations = {(one.shop_id, one.name): one for one in locations_to_choose(request)}
        names = {one.name: str(one) for one in self._locations.values()}
        self.fields["location"] = forms.ChoiceField(
            label="Location",
            required=False,
            choices=[("", "Any"), *names.items()],
            widget=None if names else forms.HiddenInput,
        )
        channels = sorted({*Channel.objects.filter(shop__in=list(self.own)).values_list("name", flat=True)})
        choices = [("", "Any"), *((name, name) for name in channels)]
        self.fields["channel"] = forms.ChoiceField(
            required=False, choices=choices, widget=None if channels else forms.HiddenInput
        )

    @cached_property
    def shops(self) -> list[Shop]:
        """None at all if a filter is wrong, so that a mistake can never widen a selection."""
        if not self.is_valid():
            return []
        chosen, location = self.cleaned_data["shop"], self.cleaned_data["location"]
        shops = [shop for slug, shop in self.own.items() if chosen in ("", slug)]
        return [shop for shop in shops if not location or (shop.slug, location) in self._locations]

    @cached_property
    def _in_any_shop(self) -> QuerySet[Order]:
        chosen = self.cleaned_data
        orders = search.matching(Order.objects.all(), [shop.slug for shop in self.shops], chosen["q"])
        orders = orders.filter(status=chosen["status__exact"]) if chosen["status__exact"] else orders
        orders = orders.filter(channel=chosen["channel"], channel__gt="") if chosen["channel"] else orders
        return orders.filter(QUEUES[chosen["queue"]].condition()) if chosen["queue"] else orders

    def _in(self, shop: Shop) -> Q:
        """A day begins at the shop's own midnight."""
        since, until = self.cleaned_data["since"], self.cleaned_data["until"]
        own = Q(tenant=shop.slug)
        if location := self._locations.get((shop.slug, self.cleaned_data["location"])):
            own &= QUEUES[queue].at(location) if (queue := self.cleaned_data["queue"]) else concerns(location)
        if since:
            own &= Q(created_at__gte=datetime.combine(since, time(), shop.zone))
        if until:
            own &= Q(created_at__lt=datetime.combine(until + timedelta(days=1), time(), shop.zone))
        return own

    def orders(self, shop: Shop | None = None) -> QuerySet[Order]:
        if not self.shops:
            return Order.objects.none()
        return self._in_any_shop.filter(reduce(or_, map(self._in, [shop] if shop else self.shops)))

    def _past_the_cursor(self, oldest_first: bool) -> Q:
        """The cursor is the last order of the page before. Its id parts the orders that were placed at one time."""
        if (after := self.cleaned_data["after"]) is None:
            return Q()
        last = Order.objects.filter(id=after, tenant__in=list(self.own)).values_list("created_at", flat=True).first()
        if last is None:
            return Q(id__in=[])
        beyond = "gt" if oldest_first else "lt"
        from_then = Q((f"created_at__{beyond}e", last))
        return from_then & (Q((f"created_at__{beyond}", last)) | Q((f"id__{beyond}", after)))

    def page(self, size: int) -> list[int]:
        """The ids, by the time placed. Every shop's index gives its own first page, and these are merged."""
        if not self.shops:
            return []
        chosen = self.cleaned_data
        oldest_first = chosen["first"] == "oldest"
        past_the_cursor = self._past_the_cursor(oldest_first)
        # Adding nothing hides the column's index. PostgreSQL then sorts the queue's few orders, where it would
        # otherwise walk all of the shop's by date in the hope of soon meeting a page of them.
        scattered = chosen["queue"] and not QUEUES[chosen["queue"]].one_state
        placed = F("created_at") + timedelta() if scattered else F("created_at")
        first, *others = (
            self.orders(shop)
            .filter(past_the_cursor)
            .order_by(*(key.asc() if oldest_first else key.desc() for key in (placed, F("id"))))
            .values_list("created_at", "id")
            for shop in self.shops
        )
        rows = first[:size].union(*(other[:size] for other in others), all=True) if others else first[:size]
        return [id for _, id in sorted(rows, reverse=not oldest_first)[:size]]
