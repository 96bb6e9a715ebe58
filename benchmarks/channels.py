"""A channel to the WooCommerce stand-in, on one thread. The stand-in's own time counts too."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from json import dumps

from django.test import override_settings

from actors import Command, Job, testing
from actors.workers import outbox
from benchmarks import scaling
from benchmarks.harness import rate, require
from benchmarks.scaling import own_shop, sized
from orders.channels import desk, polling, stock
from orders.channels.queueing import PollStore, ReadFromStore
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.jobs import WriteToStore
from orders.messages import SetStock, Ship
from orders.models import Channel, Order, Stock
from orders.services.configuration import configure

_NAME = "web"


@contextmanager
def _store() -> Iterator[WooCommerceStandIn]:
    with WooCommerceStandIn("key", "secret", "") as store, override_settings(WEBHOOKS_ALLOW_PRIVATE=True):
        yield store


@contextmanager
def _connected(store: WooCommerceStandIn) -> Iterator[Channel]:
    """It is turned off afterwards, or the workers of later cases would poll a store that has gone."""
    settings = [f"{name} = {dumps(value)}" for name, value in store.channel_settings().items()]
    channel = Channel.objects.get(shop=own_shop("\n".join([f"[channels.{_NAME}]", *settings])))
    try:
        yield channel
    finally:
        configure(channel.shop_id, f"[channels.{_NAME}]\nenabled = false")


def _sell(store: WooCommerceStandIn, orders: int) -> list[str]:
    return [store.place({f"ITEM-{(n + k) % 20}": (1 + k, 995) for k in range(1 + n % 3)}) for n in range(orders)]


def _work_off(channel: Channel, *jobs: Job) -> None:
    for job in jobs:
        outbox.drain_lane(channel.shop_id, job.destination)


def _take_in(channel: Channel) -> None:
    polling.poll(channel)
    _work_off(channel, ReadFromStore(_NAME, ""))


def _taken(channel: Channel) -> list[int]:
    return list(Order.objects.filter(tenant=channel.shop_id, channel=_NAME).values_list("id", flat=True))


@sized(5)
def channel_orders_in(orders: int) -> float:
    with _store() as store, _connected(store) as channel:
        _sell(store, orders)
        speed = rate(orders, lambda: _take_in(channel))
        require(len(_taken(channel)), orders, "the number taken in")
    return speed


@sized(5)
def channel_older_orders(orders: int) -> float:
    with _store() as store:
        _sell(store, orders)
        with _connected(store) as channel:
            # The store dates its orders to the second.
            Channel.objects.filter(id=channel.id).update(connected_at=channel.connected_at + timedelta(seconds=1))
            desk.take_older(channel, channel.connected_at - timedelta(days=1), orders)
            speed = rate(orders, lambda: _work_off(channel, PollStore(_NAME), ReadFromStore(_NAME, "", older=True)))
            require(len(_taken(channel)), orders, "the number taken in")
    return speed


@sized(3)
def channel_parcels_out(orders: int) -> float:
    with _store() as store, _connected(store) as channel:
        sold = _sell(store, orders)
        _take_in(channel)
        testing.drain(jobs=False)
        scaling.run(Command(Order, Ship("DHL", f"T{id}"), tenant=channel.shop_id, id=id) for id in _taken(channel))
        speed = rate(orders, lambda: (testing.drain(jobs=False), _work_off(channel, WriteToStore(_NAME))))
        require(sum(store.standing(id).fulfilled for id in sold), orders, "the number fulfilled")
    return speed


@sized(50)
def channel_stock(skus: int) -> float:
    names = [f"PART-{n}" for n in range(skus)]
    with _store() as store, _connected(store) as channel:
        for sku in names:
            store.set_stock(sku, 1)
        scaling.run(Command(Stock, SetStock(7), tenant=channel.shop_id, key=sku) for sku in names)
        speed = rate(skus, lambda: stock.send(channel))
        require({store.stock_of(sku) for sku in names}, {7}, "the store's counts")
    return speed
