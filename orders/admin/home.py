"""The home page: the work that waits, orders by day, and time spent in each state."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django.db.models import Case, Count, Min, QuerySet, Sum, When
from django.db.models.functions import Coalesce, TruncDate
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from actors.admin.retries import retrying
from actors.models import DeadLetter
from orders.admin.access import locations_to_choose, shops_of, user_of
from orders.admin.orders.work_queues import QUEUES, Queue
from orders.admin.settings.checklist import left_to_set_up
from orders.channels import desk
from orders.models import Channel, Order, Shop, Status, UnmatchedPayment
from orders.models.figures import OrdersPlaced, TimeInState

DAYS = 30
MOST_COUNTED = 10_000


@dataclass(frozen=True)
class Tile:
    label: str
    url: str
    alarming: bool
    count: int
    oldest: datetime | None
    #: There are more than were counted.
    is_more: bool = False


def figures(request: HttpRequest) -> dict[str, Any]:
    if not user_of(request).has_perm("orders.view_order") or not (own := shops_of(request)):
        return {}
    chosen = own.get(request.GET.get("shop", ""))
    shops, narrowed = ([chosen], {"shop": chosen.slug}) if chosen else (list(own.values()), {})
    tenants = [shop.slug for shop in shops]
    channels = list(Channel.objects.filter(shop__in=tenants).order_by("shop", "name"))
    return {
        "chosen": chosen,
        "checklists": left_to_set_up(request, tenants),
        "tiles": _tiles(request, tenants, narrowed) + _store_tiles(channels, narrowed),
        "failing_channels": [channel for channel in channels if channel.enabled and channel.error],
        "retrying": retrying().filter(tenant__in=tenants).count(),
        "days": _days(shops, narrowed),
        "stays": _stays(tenants),
        "period": DAYS,
    }


def _list(**filters: object) -> str:
    return f"{reverse('admin:orders_order_changelist')}?{urlencode(filters)}"


def _tile(label: str, url: str, rows: QuerySet[Any], since: Any, *, alarming: bool) -> Tile:
    return Tile(label, url, alarming, **rows.aggregate(count=Count("*"), oldest=Min(since)))


def _queue_tile(queue: Queue, url: str, tenants: list[str]) -> Tile:
    waiting = Order.objects.filter(queue.condition(), tenant__in=tenants)
    # An import can leave any number of orders in one state. An index has each shop's oldest.
    if queue.one_state and waiting.order_by()[MOST_COUNTED:].exists():
        oldest = [waiting.filter(tenant=tenant).aggregate(at=Min("created_at"))["at"] for tenant in tenants]
        return Tile(queue.label, url, queue.alarming, MOST_COUNTED, min(filter(None, oldest)), is_more=True)
    return _tile(queue.label, url, waiting, queue.since, alarming=queue.alarming)


def _tiles(request: HttpRequest, tenants: list[str], narrowed: dict[str, str]) -> list[Tile]:
    orders = Order.objects.filter(tenant__in=tenants)
    tiles = [
        _queue_tile(queue, _list(queue=name, first="oldest", **narrowed), tenants) for name, queue in QUEUES.items()
    ]
    tiles = [tile for tile, queue in zip(tiles, QUEUES.values(), strict=True) if tile.count or not queue.seldom]
    to_ship = QUEUES["to_ship"]
    for location in (one for one in locations_to_choose(request) if one.shop_id in tenants):
        label = f"{to_ship.label} from {location}" + f" ({shops_of(request)[location.shop_id]})" * (len(tenants) > 1)
        url = _list(queue="to_ship", first="oldest", shop=location.shop_id, location=location.name)
        there = orders.filter(to_ship.condition(), to_ship.at(location), tenant=location.shop_id)
        tiles.append(_tile(label, url, there, to_ship.since, alarming=False))
    unmatched = UnmatchedPayment.objects.filter(shop__in=tenants, status=UnmatchedPayment.Status.OPEN)
    dead = DeadLetter.objects.filter(tenant__in=tenants)
    for label, rows in ("Unmatched payments", unmatched), ("Failed deliveries", dead):
        app, model = rows.model._meta.app_label, rows.model._meta.model_name
        allowed = user_of(request).has_perm(f"{app}.view_{model}")
        url = reverse(f"admin:{app}_{model}_changelist") if allowed else ""
        tiles.append(_tile(label, url, rows, "created_at", alarming=True))
    return tiles


def _store_tiles(channels: list[Channel], narrowed: dict[str, str]) -> list[Tile]:
    queues = {
        "Store orders with a problem": (desk.problems, narrowed),
        "Conflicts with a store": (desk.conflicts, narrowed | {"conflicts": ""}),
    }
    return [
        _tile(
            label,
            reverse("admin:orders_channel_waiting", query=query),
            of(*channels),
            Coalesce("updated_at", "read_at"),
            alarming=True,
        )
        for label, (of, query) in (queues.items() if channels else ())
    ]


def _days(shops: list[Shop], narrowed: dict[str, str]) -> list[dict[str, Any]]:
    """Each shop's orders count towards the day that it was there."""
    by_zone: dict[ZoneInfo, list[str]] = defaultdict(list)
    for shop in shops:
        by_zone[shop.zone].append(shop.slug)
    local_day = Case(*(When(tenant__in=slugs, then=TruncDate("quarter", tzinfo=z)) for z, slugs in by_zone.items()))
    recent = OrdersPlaced.objects.filter(
        tenant__in=[shop.slug for shop in shops], quarter__gte=timezone.now() - timedelta(days=DAYS + 1)
    )
    counts = dict(recent.annotate(day=local_day).values_list("day").annotate(Sum("orders")))
    today = max(timezone.localdate(timezone=zone) for zone in by_zone)
    days = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    most = max(counts.get(day, 0) for day in days)
    return [
        {
            "day": day,
            "count": (count := counts.get(day, 0)),
            "percent": count and round(100 * count / most),
            "url": _list(since=day, until=day, **narrowed),
        }
        for day in days
    ]


def _stays(tenants: list[str]) -> list[tuple[Status, int, timedelta]]:
    recent = TimeInState.objects.filter(tenant__in=tenants, day__gte=timezone.now().date() - timedelta(days=DAYS))
    sums = {state: rest for state, *rest in recent.values_list("state").annotate(Sum("orders"), Sum("seconds"))}
    return [(s, sums[s][0], timedelta(seconds=sums[s][1] / sums[s][0])) for s in Status if s in sums]
