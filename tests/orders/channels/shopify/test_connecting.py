import json
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError

from orders.channels.base import BadSignature, StoreRefused, StoreUnavailable, Throttled
from orders.channels.shopify.client import origin
from orders.channels.shopify.store import TOPICS
from tests.orders.channels.shopify.standin import Item


@pytest.fixture
def placed(merchant):
    return merchant.place(Item("MUG", 3, 1000))


def test_a_token_is_kept_for_its_day_and_then_renewed(shopify, merchant, channel, read, placed):
    read(placed), read(placed)
    assert len(shopify.tokens) == 1
    merchant.skew = timedelta(hours=24)
    assert (read(placed).number, len(shopify.tokens)) == ("#1001", 2)
    channel.memory = json.dumps(json.loads(channel.memory) | {"ends": 0})
    assert (read(placed).number, len(shopify.tokens)) == ("#1001", 3)


def test_a_permanent_token_needs_no_other(shopify, channel, read, placed):
    channel.configure({"client_id": "", "access_token": f" {shopify.api_key}\n"})
    assert (read(placed).number, shopify.tokens) == ("#1001", {})
    shopify.uninstall()
    with pytest.raises(StoreUnavailable, match="uninstalled"):
        read(placed)


def test_wrong_keys_are_named_and_not_shown(channel, store):
    channel.configure({"client_secret": "shpss_wrong"})
    with pytest.raises(StoreUnavailable, match="client id and secret") as raised:
        store().test()
    assert "shpss" not in str(raised.value)
    for wrong in {"client_secret": ""}, {"client_secret": "shpss_…"}:
        channel.configure(wrong)
        with pytest.raises(ValidationError, match="client_secret"):
            channel.full_clean()


@pytest.mark.parametrize(
    "address",
    [
        "http://acme.myshopify.com",
        "https://acme.myshopify.com/admin/orders",
        "https://admin.shopify.com/store/acme/orders/1",
    ],
)
def test_any_address_of_the_stores_admin_leads_to_its_api_over_tls(address):
    assert origin(address) == "https://acme.myshopify.com"


def test_the_test_names_what_the_app_lacks(shopify, channel, store, placed):
    assert store().test().startswith("Acme Goods. Shopify shows orders older than 60 days only")
    shopify.scopes = shopify.scopes - {"write_inventory"} | {"read_all_orders"}
    assert store().test() == "Acme Goods."
    shopify.shares_customers = False
    with pytest.raises(StoreRefused, match="withholds"):
        store().test()
    channel.sync_stock = True
    with pytest.raises(StoreRefused, match="scopes: write_inventory"):
        store().test()


def test_an_order_that_is_denied_is_not_taken_for_deleted(shopify, read, placed):
    shopify.scopes.remove("write_orders")
    with pytest.raises(StoreUnavailable, match="Access denied for order"):
        read(placed)


@pytest.mark.parametrize(("fault", "error"), [("throttle", Throttled), ("fail", StoreUnavailable)])
@pytest.mark.parametrize("in_body", [True, False])
def test_a_fault_counts_the_same_in_the_body_as_in_the_status(shopify, channel, read, placed, fault, error, in_body):
    setattr(shopify.faults, fault, 1)
    shopify.faults_in_body = in_body
    with pytest.raises(error):
        read(placed)
    channel.refresh_from_db()
    assert bool(channel.paused_until) == (fault == "throttle")


def test_calls_pause_before_the_budget_runs_out(shopify, read, placed):
    shopify.budget, shopify.restore_rate = 600, 1
    with pytest.raises(Throttled):
        for _ in range(50):
            read(placed)
    assert (len(shopify.calls) > 1, shopify.injected["throttled"]) == (True, 0)


def test_an_order_that_costs_more_than_the_whole_budget_is_still_read(shopify, merchant, read):
    shopify.budget, shopify.restore_rate = 1000, 3000
    assert len(read(merchant.place(*[Item(f"S{n}", 1, 100, ("19",)) for n in range(250)])).sale.lines) == 250


def test_every_kind_of_webhook_names_its_order_and_must_be_signed(shopify, merchant, store):
    assert len(store().register_webhooks()) == len(TOPICS)
    placed = merchant.place(Item("MUG", 3, 1000))
    merchant.edit(placed, {"MUG": 2})
    merchant.cancel(placed)
    merchant.delete(placed)
    shopify.uninstall()
    named = {}

    def receive(body, headers):
        for wrong in {}, headers | {"X-Shopify-Hmac-Sha256": "ü"}, headers | shopify.sign(b"{}"):
            with pytest.raises(BadSignature):
                store().prompted(body, wrong)
        named[headers["X-Shopify-Topic"].upper().replace("/", "_")] = store().prompted(body, headers)
        return True

    shopify.deliver(receive)
    assert named == {topic: [str(placed.id)] for topic in TOPICS} | {"APP_UNINSTALLED": []}
    for body in b"[", b"[]", b"{}", b'{"id": "1 OR 2"}':
        with pytest.raises(ValueError):
            store().prompted(body, shopify.sign(body) | {"X-Shopify-Topic": "orders/updated"})


def test_a_subscription_that_shopify_has_removed_is_made_again(shopify, merchant, store):
    store().register_webhooks()
    merchant.place(Item("MUG", 3, 1000))
    while shopify.unsent:
        shopify.unsent = [(0, tries, body) for _, tries, body in shopify.unsent]
        shopify.deliver(lambda body, headers: False)
    assert (store().register_webhooks(), store().register_webhooks()) == (["Added orders/create."], [])
