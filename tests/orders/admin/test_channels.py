"""A shop connects a store in the back office, and staff settle what the two sides disagree on."""

import re
from datetime import timedelta
from threading import Event

import pytest
from django.utils import timezone

from actors.testing import drain
from orders import demo_address
from orders import messages as m
from orders.channels import demo_store, polling, reading
from orders.channels.base import StoreUnavailable, store_of
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Channel, ChannelOrder, Order, SettingChange, StoreCall
from orders.providers import errands
from tests.config.installation import wait_for
from tests.orders.admin.staff import Staff, text, values
from tests.orders.cast import SHOP, send, units

pytestmark = pytest.mark.django_db(transaction=True)
CHANNELS = "/admin/orders/channel/"
ADD = f"{CHANNELS}add/?kind=woocommerce"


@pytest.fixture
def woo(settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    with WooCommerceStandIn("ck_pasted", "unused", "") as store:
        yield store


def keys(woo):
    return {"url": woo.url, "consumer_key": woo.api_key, "consumer_secret": woo.consumer_secret}


@pytest.fixture
def channel(shop, woo):
    made = Channel(shop=shop, name="web", kind="woocommerce", url=woo.url)
    made.configure({"consumer_key": woo.api_key, "consumer_secret": woo.consumer_secret})
    made.save()
    return made


def page_of(channel):
    return f"{CHANNELS}{channel.id}/change/"


def answered():
    wait_for(lambda: not StoreCall.objects.filter(worked=None).exists())


def save(client, url, /, **typed):
    response = client.post(url, values(client.get(url)) | typed)
    answered()
    return client.get(response["Location"]) if "Location" in response else response


def press(client, channel, purpose):
    client.post(f"{CHANNELS}{channel.id}/call/", {"purpose": purpose})
    answered()
    return text(client.get(page_of(channel)))


def hidden(response, form_id):
    form = re.search(rf'<form [^>]*id="{form_id}".*?</form>', response.text, re.S)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def test_a_shop_pastes_its_keys_and_sees_its_orders(manager, woo):
    assert "Connect WooCommerce" in text(manager.get("/admin/"))
    assert "kind=woocommerce" in manager.get(f"{CHANNELS}add/?shop={SHOP}").text
    page = save(manager, ADD, name="web", **keys(woo))
    assert "the keys may read and write" in text(page)
    channel = Channel.objects.get()
    for shown in page.text, str([*SettingChange.objects.values()]), str(Channel.objects.values().get()):
        assert not [secret for secret in (woo.api_key, woo.consumer_secret, channel.webhook_secret) if secret in shown]
    id = woo.place({"MUG": (2, 500)})
    polling.poll(channel)
    drain()
    order = Order.objects.get()
    assert manager.listed(channel="web") == [order.key]
    assert f"{woo.url}/wp-admin/post.php?post={id}" in manager.order(order).text
    assert "Connected" in text(manager.get(CHANNELS))
    assert manager.post(f"{CHANNELS}{channel.id}/delete/", {"post": "yes"}).status_code == 403


def test_a_mistake_in_the_form_is_named(manager, woo, channel):
    page = text(save(manager, ADD, name="second", url=f"{woo.url}/", consumer_key="ck_other"))
    assert "would come in twice" in page
    assert (page.count("This field is required"), "missing required field" in page) == (1, False)
    shopify = {"name": "second", "url": "https://acme.myshopify.com", "client_id": "only"}
    assert "Give client_id and client_secret" in text(save(manager, f"{CHANNELS}add/?kind=shopify", **shopify))


def test_keys_stay_until_they_are_replaced_and_never_follow_a_new_address(manager, woo, channel):
    save(manager, page_of(channel), sync_stock="on")
    assert (Channel.objects.get().sync_stock, Channel.objects.get().all_settings) == (True, channel.all_settings)
    with WooCommerceStandIn("ck_elsewhere", "unused", "") as elsewhere:
        assert "Paste it again" in text(save(manager, page_of(channel), url=elsewhere.url))
    assert Channel.objects.get().url == woo.url
    assert 'notice answer bad"' in save(manager, page_of(channel), consumer_secret="cs_mistyped").text
    assert Channel.objects.get().all_settings == {"consumer_key": woo.api_key, "consumer_secret": "cs_mistyped"}
    assert Channel.objects.get().webhook_secret == channel.webhook_secret


def test_keys_can_be_pasted_again_after_the_secret_key_was_lost(shop, woo, channel, settings):
    settings.SECRET_KEY = "another" * 8
    manager = Staff("manager", shop)
    assert "Paste them again" in press(manager, channel, "test")
    assert "may read and write" in text(save(manager, page_of(channel), **keys(woo)))
    assert Channel.objects.get().webhook_secret


def test_webhooks_are_registered_once_and_turned_on_again(manager, woo, channel):
    assert "Added order.created." in press(manager, channel, "register")
    hooks = woo.objects["webhook"]
    hooks["1"]["status"], count = "disabled", len(hooks)
    assert "on again" in press(manager, channel, "register")
    assert [hook["status"] for hook in hooks.values()] == ["active"] * count


def test_a_slow_store_keeps_no_request_and_its_answer_is_shown_when_it_comes(manager, woo, channel, monkeypatch):
    monkeypatch.setattr(errands, "PATIENCE", 0.01)
    handle, awake = woo.handle, Event()
    woo.handle = lambda request: awake.wait(30) and handle(request)
    for _ in range(2):
        page = manager.post(f"{CHANNELS}{channel.id}/call/", {"purpose": "test"}, follow=True)
        assert "Waiting for the store" in text(page)
    awake.set()
    answered()
    assert "may read and write" in text(manager.get(page_of(channel)))
    assert sum(call.startswith("POST") for call in woo.calls) == 1


def test_older_orders_come_only_after_their_count_is_confirmed(manager, woo, channel):
    woo.add_product("MUG", "5.00")
    for days in 3, 4, 40:
        woo.check_out({"MUG": 1}, date_created_gmt=f"{timezone.now() - timedelta(days=days):%Y-%m-%dT%H:%M:%S}")
    url, today = f"{CHANNELS}{channel.id}/older/", timezone.localdate()

    def count(days):
        manager.post(url, {"since": today - timedelta(days=days)})
        answered()
        return manager.get(url)

    assert "taken in already" in text(manager.post(url, {"since": today + timedelta(days=2)}))
    stale, preview = count(50), count(10)
    assert "2 orders since" in text(preview)
    assert "nothing was started" in text(manager.post(url, hidden(stale, "preview"), follow=True))
    assert "0 of 2" in text(manager.post(url, hidden(preview, "preview"), follow=True))
    polling.poll(Channel.objects.get())
    drain()
    assert (Order.objects.count(), "have been read" in text(manager.get(url))) == (2, True)


class TestConflicts:
    @pytest.fixture
    def order(self, woo, channel):
        id = woo.place({"MUG": (3, 500)})
        reading.read(channel, id)
        order = Order.objects.get()
        send(order, m.Ship("DHL", "T1", units(order, 2)))
        woo.edit(id, "MUG", 1)
        reading.read(channel, id)
        return send(order)

    def resolve(self, client, form, choice):
        link = ChannelOrder.objects.get()
        return client.post(f"{CHANNELS}waiting/{link.id}/", form | {"choice": choice}, follow=True)

    def test_both_sides_are_shown_and_support_settles_it(self, shop, other_shop, order):
        support, (conflict,) = Staff("support", shop), order.in_store.conflicts
        tiles = {tile.label: tile for tile in support.get("/admin/").context["tiles"]}
        assert tiles["Conflicts with a store"].count == 1
        for page in support.get(tiles["Conflicts with a store"].url), support.order(order):
            assert conflict.ours in text(page) and conflict.theirs in text(page)
        form = hidden(support.order(order), "conflict")
        assert "Ask someone with the role" in text(Staff("warehouse", shop).order(order))
        assert self.resolve(Staff("warehouse", shop), form, "keep_ours").status_code == 403
        assert self.resolve(Staff("manager", other_shop), form, "keep_ours").status_code == 404
        assert "has changed since" in text(self.resolve(support, form | {"seal": "old"}, "keep_ours"))
        assert send(order).open_holds
        assert 'id="conflict"' not in self.resolve(support, form, "keep_ours").text
        assert not send(order).open_holds

    def test_following_the_store_changes_the_order_and_lifts_the_hold(self, shop, woo, channel):
        id, support = woo.place({"MUG": (3, 500)}, payment="cod"), Staff("support", shop)
        reading.read(channel, id)
        order = Order.objects.get()
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 2)]))
        woo.edit(id, "MUG", 1)
        reading.read(channel, id)
        assert "chose to follow" in text(self.resolve(support, hidden(support.order(order), "conflict"), "take_theirs"))
        drain()
        assert (send(order).lines[0].quantity, order.open_holds) == (1, [])


def test_an_order_that_could_not_be_read_in_waits_with_its_cause(shop, woo, channel):
    woo.add_product("MUG", "5.00")
    id = woo.check_out({"MUG": 1}, currency="XYZ")
    reading.read(channel, str(id))
    link, support = ChannelOrder.objects.get(), Staff("support", shop)
    assert link.problem and link.problem in text(support.get(f"{CHANNELS}waiting/"))
    woo.order(id)["currency"] = "EUR"
    support.post(f"{CHANNELS}waiting/{link.id}/", {"choice": "read_again"})
    drain()
    assert (Order.objects.count(), "Nothing is waiting" in text(support.get(f"{CHANNELS}waiting/"))) == (1, True)


def test_the_demo_may_call_its_own_store_and_no_other_private_address(shop, settings, tmp_path, monkeypatch, channel):
    settings.WEBHOOKS_ALLOW_PRIVATE, settings.DEMO, settings.DATA_DIR = False, True, tmp_path
    Channel.objects.update(name="other")
    started = []
    monkeypatch.setattr(demo_store.demo, "run", lambda store, name: started.append(store))
    demo_store.start(SHOP)
    with started[0] as store:
        assert store.queued == {}, "Nothing listens yet, and failed deliveries would disable the webhooks."
        polling.poll(Channel.objects.get(name="web"))
        drain()
        assert (Order.objects.filter(channel="web").count(), demo_address.file().read_text()) == (3, store.url)
        with pytest.raises(StoreUnavailable, match="private"):
            store_of(channel).test()
