import json
from pathlib import Path

import pytest

from orders.channels.base import store_of
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Shop
from orders.models.channels import Channel
from tests.orders.cast import SHOP


def sample(name):
    """Captured from WooCommerce 10.9.1."""
    return json.loads((Path(__file__).parent / "samples" / f"{name}.json").read_text())


@pytest.fixture
def shop(transactional_db):
    """Commits are real, since a store is never called in a transaction."""
    return Shop.objects.create(slug=SHOP, name="Acme", sender="orders@acme.example")


@pytest.fixture
def woo():
    """It has the products of the samples, under the same ids."""
    with WooCommerceStandIn("ck_test", "sample-secret", "") as store:
        store.objects["counter"]["post"] = {"last": 9}
        store.add_product("MUG", "9.99", stock=50)
        store.add_product("BOOK", "14.95", stock=50, rates=[2])
        store.add_product("VASE", "24.90", stock=50)
        store.add_product("EBOOK", "7.99", rates=[2], virtual=True)
        store.objects["counter"].update(post={"last": 1000}, item={"last": 1000})
        yield store


@pytest.fixture
def channel(shop, woo, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    made = Channel(shop=shop, name="web", kind="woocommerce", url=woo.url, webhook_secret=woo.webhook_secret)
    made.configure({"consumer_key": woo.api_key, "consumer_secret": woo.consumer_secret})
    made.save()
    return made


@pytest.fixture
def store(channel):
    return store_of(channel)
