"""One shop must not stop another. A real worker runs beside services that take a call and never answer it."""

import socket
from contextlib import closing

import pytest
from django.db import connection

from actors.models import OutboxJob
from config.celery import app
from orders import facts
from orders import messages as m
from orders.channels import queueing
from orders.models import ChannelOrder, ProviderAccount, SentMail, WebhookAttempt, WebhookEndpoint
from orders.services.configuration import configure
from tests.actors.processes import Processes
from tests.config.installation import wait_for
from tests.orders.cast import SHOP, paid, place, send
from tests.orders.channels.shopify.standin import ShopifyStandIn
from tests.orders.channels.world import connect


class Silent:
    def __init__(self):
        self.listener, self.calls = socket.create_server(("127.0.0.1", 0), backlog=500), []
        self.listener.setblocking(False)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"

    def has_calls(self, count):
        while True:
            try:
                self.calls.append(self.listener.accept()[0])
            except BlockingIOError:
                return len(self.calls) >= count

    def close(self):
        for one in self.listener, *self.calls:
            one.close()


@pytest.fixture
def silent():
    with closing(Silent()) as service:
        yield service


@pytest.fixture
def worker(world, silent, tmp_path):
    """Its calls never time out, so a test ends only if the other shop's work goes past them."""
    patience = "from orders.providers import base; from orders.webhooks import transport\n"
    patience += "base.TIMEOUT = transport.TIME_LIMIT = 1000\n"
    code = f"from config import celery\nfrom config.runtime import roles\n{patience}roles.run('worker')"
    with closing(Processes(tmp_path)) as processes:
        yield lambda: processes.start(
            "-c", code, DJANGO_SETTINGS_MODULE="tests.settings", ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE="1"
        )


def stuck_shop(slug, silent):
    configure(slug, f'[stripe]\napi_key = "sk_test_stuck"\napi_base = "{silent.url}"')
    return slug


def test_a_refund_goes_out_beside_thirty_at_a_provider_that_hangs(world, silent, worker):
    order, _ = world.paid()
    stuck = stuck_shop("stuck", silent)
    for number in range(30):
        send(place(shop=stuck), facts.PaymentConfirmed("stripe", [f"pi_{number}"], 1500, "EUR"), m.Refund("Late", 100))
    worker()
    wait_for(lambda: silent.has_calls(4))
    send(order, m.Refund("Late", 100))
    wait_for(lambda: send(order).refunds[0].status == "succeeded")


def test_mail_leaves_beside_fifty_webhook_endpoints_that_hang_and_hold_no_connection(world, silent, worker):
    stuck = stuck_shop("stuck", silent)
    for number in range(50):
        WebhookEndpoint.objects.create(shop_id=stuck, url=f"{silent.url}/{number}")
    place(shop=stuck)
    worker()
    wait_for(lambda: silent.has_calls(32))
    orders = [paid().id, paid(shop=stuck).id]
    wait_for(lambda: SentMail.objects.filter(order__in=orders).count() == 2)
    assert (WebhookAttempt.objects.count(), OutboxJob.objects.exclude(leased_until=None).count() >= 32) == (0, True)
    sessions = "select count(*) from pg_stat_activity where datname = current_database()"
    wait_for(lambda: connection.cursor().execute(sessions).fetchone()[0] < 32)


def test_a_lost_webhook_is_made_up_for_while_the_provider_of_forty_five_shops_hangs(world, silent, worker):
    for number in range(45):
        stuck_shop(f"a-stuck-{number}", silent)
    order = place()
    world.own_checkout(**order.payment_metadata)
    ProviderAccount.objects.update(reconciled_at=order.created_at.replace(year=order.created_at.year - 1))
    healthy = ProviderAccount.objects.filter(shop=SHOP, provider="stripe")
    key = healthy.get().api_key
    healthy.update(api_key="")
    app.conf.task_always_eager = False
    worker()
    app.send_task("orders.reconcile_providers")
    wait_for(lambda: silent.has_calls(45))
    healthy.update(api_key=key)
    for _ in range(3):
        app.send_task("orders.reconcile_providers")
    wait_for(lambda: send(order).status == "PAID")
    assert not silent.has_calls(46)


def test_an_order_comes_in_and_its_parcel_goes_out_beside_a_store_that_hangs(world, silent, worker, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    keys = {"kind": "shopify", "url": silent.url, "access_token": "token", "client_secret": "secret"}
    hanging = connect("web", keys, "stuck")
    for older in False, True:
        queueing.read(hanging, map(str, range(100 * older, 100 * older + 60)), older=older)
    queueing.once(hanging, queueing.PollStore("web"))
    worker()
    wait_for(lambda: silent.has_calls(3))
    with ShopifyStandIn("key", "secret", "") as store:
        store.set_stock("MUG", 20)
        channel = connect("web", store.channel_settings())
        queueing.read(channel, [id := store.place({"MUG": (3, 1000)})])
        links = ChannelOrder.objects.filter(channel=channel).exclude(order=None)
        wait_for(links.exists)
        send(links.get().order, m.Ship("DHL", "T1"))
        wait_for(lambda: store.standing(id).tracking_numbers == ["T1"])
