"""A shop with a channel to a stand-in store. Webhooks wait until the test delivers them."""

import json

from django.test import Client

from actors.models import OutboxJob
from actors.testing import drain
from orders.channels import desk, polling, stock
from orders.channels.base import store_of
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Channel, ChannelOrder, Order
from orders.services.configuration import configure
from tests.orders.cast import SHOP
from tests.orders.channels.shopify.standin import ShopifyStandIn

STAND_INS = {"woocommerce": WooCommerceStandIn, "shopify": ShopifyStandIn}


def connect(name, values, shop=SHOP):
    configure(shop, "\n".join([f"[channels.{name}]", *(f"{key} = {json.dumps(one)}" for key, one in values.items())]))
    return Channel.objects.get(shop=shop, name=name)


def conflicts(order):
    link = ChannelOrder.objects.get(order=order)
    return [(one.subject, one.ours, one.theirs) for one in link.conflicts if link in desk.conflicts(link.channel)]


def held_for(order):
    return [hold.kind for hold in Order.objects.get(id=order.id).open_holds]


def refunds(order):
    return [(one.amount, one.status, one.provider) for one in Order.objects.get(id=order.id).refunds]


class World:
    def __init__(self, store, clock, name="web", **settings):
        self.store, self.clock, self.name = store, clock, name
        self.channel = connect(name, store.channel_settings() | settings)
        store_of(self.channel).register_webhooks()

    def configure(self, **settings):
        self.channel = connect(self.name, settings)

    def post(self, body, headers):
        answer = Client().post(f"/webhooks/channels/{SHOP}/{self.name}/", body, "application/json", headers=headers)
        return answer.status_code == 200

    def settle(self):
        """Run the jobs, their retries and the webhooks, until there are none."""
        for _ in range(20):
            drain()
            self.store.deliver(self.post)
            if not OutboxJob.objects.exists():
                return
            self.clock.advance(minutes=1)
        raise AssertionError(list(OutboxJob.objects.values_list("name", "error")))

    def lose_webhooks(self):
        self.store.deliver(lambda body, headers: True)

    def poll(self):
        assert polling.poll(self.channel)
        self.settle()

    def send_stock(self):
        stock.send(self.channel)

    def order(self, id):
        return Order.objects.get(in_store__channel=self.channel, in_store__store_id=id)

    def placed(self, payment="card", **lines):
        """By default, three mugs. Gives the store's id and our order."""
        id = self.store.place(lines or {"MUG": (3, 1000)}, payment=payment)
        self.settle()
        return id, self.order(id)
