"""A manager connects a store, takes in its older orders and settles a conflict."""

from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from actors.testing import drain
from orders import messages as m
from orders.channels import polling
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.models import Channel, Order
from tests.orders.cast import send


def catch_up():
    polling.poll(Channel.objects.get())
    drain()


def test_from_pasting_the_keys_to_settling_a_conflict(page, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    with WooCommerceStandIn("ck_pasted", "unused", "") as store:
        store.add_product("MUG", "5.00")
        last_week = timezone.now() - timedelta(days=7)
        store.check_out({"MUG": 1}, date_created_gmt=f"{last_week:%Y-%m-%dT%H:%M:%S}")

        page.get_by_role("link", name="Bring in orders").click()
        page.get_by_role("link", name="WooCommerce").click()
        typed = {"Name": "web", "Address": store.url, "Consumer key": store.api_key}
        for label, value in (typed | {"Consumer secret": store.consumer_secret}).items():
            page.get_by_label(label, exact=True).fill(value)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("the keys may read and write")).to_be_visible()
        page.get_by_role("button", name="Register the webhooks").click()
        expect(page.get_by_text("Added order.created.")).to_be_visible()

        page.get_by_role("link", name="Take in older orders").click()
        page.get_by_label("Placed on or after").fill(f"{last_week - timedelta(days=2):%Y-%m-%d}")
        page.get_by_role("button", name="Count them").click()
        page.get_by_role("button", name="Take them in").click()
        expect(page.get_by_text("0 of 1")).to_be_visible()
        id = store.place({"MUG": (3, 500)}, payment="cod")
        catch_up()
        expect(page.get_by_text("have been read")).to_be_visible()

        order = Order.objects.get(in_store__store_id=id)
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 2)]))
        store.edit(id, "MUG", 1)
        catch_up()
        page.get_by_role("link", name="Home").click()
        page.get_by_role("link", name="Conflicts with a store").click()
        page.get_by_role("link", name=order.key).click()
        page.get_by_role("button", name="Follow the store").click()
        expect(page.get_by_text("chose to follow the store")).to_be_visible()
        drain()
        expect(page.locator("#conflict")).to_have_count(0)
        assert send(order).lines[0].quantity == 1
