"""The manual's examples work."""

import hmac
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

from django.utils import timezone

from actors.testing import drain
from orders import channel_registry
from orders import messages as m
from orders.channels import polling
from orders.channels.base import store_of
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Channel, Order
from orders.providers.standins.server import StandIn
from orders.services.configuration import configure
from tests.orders.cast import SHOP, send
from tests.orders.channels.world import refunds
from tests.orders.test_docs import blocks


class Stall(StandIn):
    routes = {
        "GET /v1/orders": "listed",
        r"GET /v1/orders/(\w+)": "one",
        r"POST /v1/orders/(\w+)/parcels": "ship",
        r"POST /v1/orders/(\w+)/cancel": "cancel",
        "PUT /v1/webhook": "subscribe",
    }

    def sell(self):
        now, item = timezone.now().isoformat(), {"id": "1", "sku": "MUG", "n": 2, "cents": 500}
        return self.add("order", "o", items=[item], cents=1000, placed=now, changed=now, cancelled=False, parcels=[])

    def sign(self, body):
        return {"X-Signature": hmac.new(self.webhook_secret.encode(), body, "sha256").hexdigest()}

    def listed(self, values):
        return list(self.objects["order"].values())

    def one(self, id, values):
        return self.find("order", id)

    def ship(self, id, values):
        return self.find("order", id)["parcels"].append(values) or {}

    def cancel(self, id, values):
        return self.find("order", id).update(cancelled=True) or {}

    def subscribe(self, values):
        self.webhook_url, self.webhook_secret = values["url"], values["secret"]
        return {}


def test_the_settings_load(shop):
    configure(SHOP, blocks("channels.md", "toml")[0])
    assert Channel.objects.get().kind == "woocommerce"


def test_the_readme_connects_a_store(committed_shop):
    with WooCommerceStandIn("ck_...", "", "") as store:
        toml = blocks("../README.md", "toml")[0].replace("https://shop.example", store.url)
        configure(SHOP, toml.replace("cs_...", store.consumer_secret))
        store.place({"MUG": (3, 1000)})
        polling.poll(Channel.objects.get())
        drain()
    assert list(Order.objects.values_list("channel", "status")) == [("web", "PAID")]


def test_the_example_kind_takes_orders_in_and_writes_back(committed_shop, monkeypatch, client):
    kind, registration = blocks("channels-writing.md", "python")
    monkeypatch.setitem(sys.modules, "stalls.stall", module := module_from_spec(ModuleSpec("stalls.stall", None)))
    monkeypatch.setitem(channel_registry.KINDS, "stall", "")
    exec(kind + registration, vars(module))
    with Stall("a long random text", "", "") as stall:
        configure(SHOP, blocks("channels-writing.md", "toml")[0].replace("https://stall.example", stall.url))
        store_of(channel := Channel.objects.get()).register_webhooks()
        told, missed = stall.sell(), stall.sell()
        stall.notify(told["id"])
        stall.deliver(lambda body, signed: client.post(stall.webhook_url, body, "application/json", headers=signed))
        drain()
        shipped = send(Order.objects.get(), m.Ship("DHL", "T1"))
        polling.poll(channel)
        drain()
        cancelled = send(Order.objects.get(key=missed["id"]), m.Cancel("Unwanted"))
        drain()
    assert ([one["number"] for one in told["parcels"]], send(shipped).open_holds) == (["T1"], [])
    assert (missed["cancelled"], refunds(cancelled)) == (True, [(1000, "requested", "")])
