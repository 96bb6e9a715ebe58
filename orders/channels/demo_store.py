"""Gives the demo shop a WooCommerce stand-in as its channel `web`. It lives beside the providers' stand-ins."""

import secrets
from datetime import timedelta

from django.utils import timezone

from orders import demo_address
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Channel
from orders.providers.standins import demo

_NAME = "web"
_GOODS = {"POT": "24.00", "TIN": "9.00"}


def start(shop: str) -> None:
    channel = Channel.objects.filter(shop=shop, name=_NAME).first() or Channel(shop_id=shop, name=_NAME)
    key = channel.all_settings.get("consumer_key", "") if channel.id else demo.KEY_PREFIX + secrets.token_hex(16)
    if not key.startswith(demo.KEY_PREFIX):
        return
    store = demo.listening(WooCommerceStandIn, key, channel.webhook_secret, channel.webhook_url, channel.url)
    demo_address.file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    demo_address.file().write_text(store.url)
    channel.kind, channel.url = "woocommerce", store.url
    channel.configure({"consumer_key": key, "consumer_secret": store.consumer_secret})
    channel.save()
    demo.recall(store, "store")
    for hook in store.objects["webhook"].values():
        hook["delivery_url"] = channel.webhook_url  # The demo may now run on another port.
    if not store.objects["order"]:
        _sell(store)
    demo.run(store, "store")


def _sell(store: WooCommerceStandIn) -> None:
    for sku, price in _GOODS.items():
        store.add_product(sku, price, stock=500)
    store.objects["counter"]["post"] = {"last": 7000}
    # These were there before the channel, for "Take in older orders".
    for days in range(12, 0, -1):
        placed = f"{timezone.now() - timedelta(days=days):%Y-%m-%dT%H:%M:%S}"
        store.fulfil(str(store.check_out({"TIN": days % 3 + 1}, date_created_gmt=placed)))
    store.check_out({"POT": 1, "TIN": 2}, percent_off=10)
    store.check_out({"POT": 1}, "cod")
    store.refund(str(store.check_out({"TIN": 3})), units={"TIN": 1})
    # The web server is not up yet, and seven failed deliveries would disable the webhooks. The poll finds these orders.
    store.queued.clear()
