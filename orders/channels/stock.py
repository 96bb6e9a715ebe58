"""Sets a store's stock to what can still be sold.

The store takes units off as it sells them, and we only once we have read the order. So its level is read first, then
its orders are caught up on, and the new level is written only if the old one still stands.
"""

import time
from collections import Counter
from collections.abc import Collection
from datetime import timedelta

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from actors import Attempt
from orders.channels import polling, queueing
from orders.channels.base import store_of
from orders.channels.queueing import WriteStock
from orders.models import Channel, ChannelOrder, ChannelStock, Line, Stock
from orders.status import AWAITING_PAYMENT, TO_SHIP

#: Somebody may have changed a count in the store, of which we hear nothing.
_CHECK_AGAIN_AFTER = timedelta(days=1)
#: With more reads than this waiting, the workers catch up first.
_MOST_READS = 25


def unchecked(channel: Channel) -> QuerySet[Stock]:
    agreed = ChannelStock.objects.filter(channel=channel, sku=OuterRef("key"), version=OuterRef("version"))
    recently = agreed.filter(checked_at__gt=timezone.now() - _CHECK_AGAIN_AFTER)
    return Stock.objects.filter(~Exists(recently), tenant=channel.shop_id)


def send(channel: Channel, seconds: float = float("inf")) -> None:
    """One pass over the SKUs that have changed. Any that the store does not show as written is left for the next."""
    store, until = store_of(channel), time.monotonic() + seconds
    skus = list(unchecked(channel).order_by("-updated_at").values_list("key", flat=True)[:10_000])
    while skus and time.monotonic() < until:
        batch, skus = skus[: store.stock_batch], skus[store.stock_batch :]
        levels, wanted = store.read_stock(batch), _to_sell(channel, batch)
        if any(level.available != wanted[level.sku][0] for level in levels):
            caught_up = _caught_up(channel)
            wanted = _to_sell(channel, batch)
            wrong = {one: units for one in levels if (units := wanted[one.sku][0]) != one.available}
            # Orders that we have not read can only make it fewer still.
            if new := {one: units for one, units in wrong.items() if caught_up or units < one.available}:
                computed = store.write_stock(new) or ()
                written = store.read_stock({level.sku for level in new})
                levels = [one for one in (*(wrong.keys() - new.keys()), *written) if one not in computed]
        differ = {level.sku for level in levels if level.available != wanted[level.sku][0]}
        agreed = [
            ChannelStock(channel=channel, sku=sku, version=version, checked_at=timezone.now())
            for sku, (_, version) in sorted(wanted.items())
            if sku not in differ
        ]
        ChannelStock.objects.bulk_create(
            agreed, update_conflicts=True, unique_fields=["channel", "sku"], update_fields=["version", "checked_at"]
        )


def _caught_up(channel: Channel) -> bool:
    if not polling.poll(channel, seconds=15):
        return False
    if queueing.reads(channel).count() > _MOST_READS:
        return False
    return polling.read_now(channel)


def _to_sell(channel: Channel, skus: Collection[str]) -> dict[str, tuple[int, int]]:
    """The units and the stock's version, by SKU. Orders that could reserve nothing have been sold all the same."""
    lines = Line.objects.filter(
        order__tenant=channel.shop_id,
        order__status__in=[AWAITING_PAYMENT, *TO_SHIP],
        sku=OuterRef("key"),
        requires_shipping=True,
    )
    sold = lines.values("sku").annotate(units=Sum(F("quantity") - F("shipped") - F("cancelled"))).values("units")
    stocks = Stock.objects.filter(tenant=channel.shop_id, key__in=skus)
    rows = stocks.values_list("key", "on_hand", Coalesce(Subquery(sold), 0), "version")
    apart: Counter[str] = Counter()
    # This store may be yet to take its unpaid orders off, and an abandoned one has sold nothing for any store.
    unpaid = ChannelOrder.objects.filter(order__status=AWAITING_PAYMENT, order__tenant=channel.shop_id)
    waiting = unpaid.filter(Q(channel=channel) | Q(seen__has_key="abandoned"))
    # What any store sold and we could not take in is gone.
    not_taken_in = ChannelOrder.objects.filter(channel__shop=channel.shop_id, problem__gt="", order=None)
    for links in waiting, not_taken_in:
        for units in links.filter(seen__has_key="uncounted").values_list("seen__uncounted", flat=True):
            apart.update(units)
    return {sku: (max(on_hand - units + apart[sku], 0), version) for sku, on_hand, units, version in rows}


@WriteStock.runner
def _send(job: WriteStock, attempt: Attempt) -> None:
    if (channel := polling.channel_of(job, attempt)) and channel.enabled and channel.sync_stock:
        send(channel, seconds=20)
