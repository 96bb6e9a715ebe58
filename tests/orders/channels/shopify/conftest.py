from functools import partial

import pytest

from orders.channels.base import store_of
from orders.channels.shopify.client import VERSION
from orders.models.channels import Channel
from tests.orders.channels.shopify import schema
from tests.orders.channels.shopify.standin import ShopifyStandIn


@pytest.fixture
def shopify(settings):
    settings.WEBHOOKS_ALLOW_PRIVATE, settings.PUBLIC_URL = True, "https://orders.acme.example"
    exchanges = []
    with ShopifyStandIn() as stand_in:
        stand_in.witness = lambda *exchange: exchanges.append(exchange)
        yield stand_in
    for exchange in exchanges if schema.PACKAGE else ():
        schema.check_exchange(VERSION, *exchange)


@pytest.fixture
def merchant(shopify):
    return shopify.shop


@pytest.fixture
def channel(shop, shopify):
    channel = Channel(shop=shop, name="web", kind="shopify", url=shopify.url)
    channel.configure({"client_id": shopify.client_id, "client_secret": shopify.webhook_secret})
    channel.full_clean()
    channel.save()
    return channel


@pytest.fixture
def store(channel, monkeypatch):
    """Call it for a connector, as each job makes one of its own. Alone it locks nothing, so its tests can roll back."""
    monkeypatch.setattr("orders.channels.base.in_transaction", lambda: False)
    return partial(store_of, channel)


@pytest.fixture
def read(store):
    return lambda order: store().read(str(order.id))
