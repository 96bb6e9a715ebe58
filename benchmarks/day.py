"""A shop's day, through HTTP: whole orders from its own checkout and from a store, with all that follows from them."""

import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from uuid import uuid4

import psutil
from django.db import connection
from django.test import override_settings

from actors.models import Letter, OutboxJob, PendingEvent, Timer
from benchmarks import shop
from benchmarks.client import p99_ms, side_by_side
from benchmarks.harness import case, require
from benchmarks.server import Server
from benchmarks.sizes import SKUS
from benchmarks.working import lasting_rate, working
from orders.channels.woocommerce.standin import WooCommerceStandIn
from orders.events import Delivered
from orders.models import Channel, Order, ProviderAccount, SentMail, WebhookAttempt, WebhookEndpoint
from orders.providers.standins.stripe import StripeStandIn
from orders.services.configuration import configure

_WARMING, _ORDERS, _SOAK_MINUTES = 100, 1000, 10
_STORE_HOOKS = f"/webhooks/channels/{shop.SHOP}/store/"
#: The best seller is in about half of all orders.
_POPULARITY = [1 / rank for rank in range(1, SKUS + 1)]


def _basket(number: int) -> list[dict[str, Any]]:
    dice, lines = random.Random(number), []
    for sku in set(dice.choices(range(SKUS), _POPULARITY, k=dice.randint(1, 5))):
        quantity, price, rate = dice.randint(1, 3), 499 + 150 * sku, 19 if sku % 3 else 7
        line = {"sku": f"TRACKED-{sku}", "name": f"Item {sku}", "quantity": quantity, "unit_price": price}
        lines.append(line | {"tax": round(quantity * price * rate / 100), "tax_rate": str(rate)})
    return lines


class _Day:
    def __init__(self, server: Server, stripe: StripeStandIn, store: WooCommerceStandIn) -> None:
        self.server, self.stripe, self.store = server, stripe, store
        self.ids: list[int] = []

    def live(self, number: int) -> None:
        """One order, from its checkout to its delivery. One in five is the store's, and one in twenty gets a refund."""
        call = self.server.call
        id = self._check_out(number) if number % 5 else self._buy_in_store(number)
        path = f"/api/v1/orders/{id}/"
        require(call(path)["status"], "PAID", "the order")
        call(f"{path}ship/", {"carrier": "DHL", "tracking_number": f"T{id}"})
        call(f"{path}deliver/", {})
        if number % 20 == 1:
            call(f"{path}refund/", {"amount": 100, "reason": "Scratched"})
        self.ids.append(id)

    def _check_out(self, number: int) -> int:
        customer = {"email": f"c{number}@example.com", "name": f"Customer {number}", "shipping_address": shop.ADDRESS}
        shipping = {"shipping": 490, "shipping_tax": 93, "shipping_tax_rate": "19"}
        new = {"reference": uuid4().hex[:12], "currency": "EUR", "lines": _basket(number), **customer, **shipping}
        order = self.server.call("/api/v1/orders/", new)
        with self.stripe.lock:
            self.stripe.settle(self.stripe.new_intent(order["due"], "eur", order["payment_metadata"])["id"])
            unsent, self.stripe.unsent = self.stripe.unsent, []
        for _, _, body in unsent:
            self.server.call(f"/webhooks/stripe/{shop.SHOP}/", body, self.stripe.sign(body))
        return int(order["id"])

    def _buy_in_store(self, number: int) -> int:
        call = self.server.call
        reference = self.store.place({line["sku"]: (line["quantity"], line["unit_price"]) for line in _basket(number)})
        self.store.deliver(lambda body, headers: call(_STORE_HOOKS, body, headers) is not None)
        time.sleep(0.2)
        while not (found := call(f"/api/v1/orders/?reference={reference}")["results"]):
            time.sleep(0.2)
        return int(found[0]["id"])

    def check(self, endpoint: WebhookEndpoint) -> None:
        orders = Order.objects.filter(id__in=self.ids)
        require(orders.filter(status="DELIVERED", balance=0).count(), len(self.ids), "the orders delivered")
        refunded = orders.filter(refunded__gt=0).count()
        require(len(self.stripe.objects["refund"]), refunded, "the refunds at the provider")
        own = orders.filter(channel="").count()
        require(SentMail.objects.filter(order__in=orders).count(), 2 * own + refunded, "the mails sent")
        sent = [id for id in self.store.objects["order"] if self.store.standing(id).fulfilled]
        require(len(sent), len(self.ids) - own, "the orders completed in the store")
        told = WebhookAttempt.objects.filter(endpoint=endpoint, status_code=204, event_type=Delivered.stored_name)
        require(told.count(), len(self.ids), "the deliveries that the endpoint heard of")


@contextmanager
def _day() -> Iterator[_Day]:
    with ExitStack() as stack:
        server, hooks = stack.enter_context(working())
        stripe = stack.enter_context(StripeStandIn("sk_test_bench", "whsec_bench", ""))
        store = stack.enter_context(WooCommerceStandIn("ck_bench", "benchsecret", server.url + _STORE_HOOKS))
        # So that its numbers are not those of an earlier run's store.
        store.objects["counter"]["post"] = {"last": 100_000 * Order.objects.latest("id").id}
        keys = {"api_key": stripe.api_key, "webhook_secret": stripe.webhook_secret, "api_base": stripe.url}
        stack.callback(ProviderAccount.objects.create(shop_id=shop.SHOP, provider="stripe", **keys).delete)
        stack.callback((endpoint := WebhookEndpoint.objects.create(shop_id=shop.SHOP, url=hooks)).delete)
        settings = "".join(f'{name} = "{value}"\n' for name, value in store.channel_settings().items())
        with override_settings(WEBHOOKS_ALLOW_PRIVATE=True):
            configure(shop.SHOP, f"[channels.store]\n{settings}")
        stack.callback(Channel.objects.filter(shop=shop.SHOP).delete)
        side_by_side((day := _Day(server, stripe, store)).live, range(_WARMING))
        server.seconds.clear()
        yield day
        day.check(endpoint)


def _processes(server: Server) -> list[psutil.Process]:
    return [up := psutil.Process(server.pid), *up.children(recursive=True)]


def _cpu_seconds(server: Server) -> float:
    """Ours and PostgreSQL's, if that is on this machine. It leaves out the callers and the stand-ins."""
    database = [process for process in psutil.process_iter(["name"]) if process.info["name"] == "postgres"]
    seconds = 0.0
    for process in {*_processes(server), *database}:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])  # With that of its children that have ended.
    return seconds


def _megabytes(server: Server) -> float:
    return float(sum(process.memory_full_info().pss for process in _processes(server))) / 2**20


@case(least=0)
def day() -> dict[str, float]:
    with _day() as day:
        before = _cpu_seconds(day.server)
        speed = lasting_rate(_ORDERS, lambda: side_by_side(day.live, range(_ORDERS)))
        return {
            "orders a second": speed,
            "ms for a call, at the 99th percentile": p99_ms(day.server.seconds),
            "ms of CPU for an order": 1000 * (_cpu_seconds(day.server) - before) / _ORDERS,
            "MB of memory": _megabytes(day.server),
        }


def _queue_megabytes() -> float:
    """On disk, with indexes and the rows that wait for a vacuum."""
    tables = [model._meta.db_table for model in (OutboxJob, PendingEvent, Letter, Timer)]
    with connection.cursor() as cursor:
        cursor.execute("select sum(pg_total_relation_size(name)) from unnest(%s::text[]) name", [tables])
        return float(cursor.fetchone()[0]) / 2**20


@case(runs=1)
def soak() -> float:
    """Ten minutes at four fifths of the day's rate. It reports the backlog, the queues and the memory each minute."""
    pace = 0.8 * day()["orders a second"]
    count = int(60 * _SOAK_MINUTES * pace)
    with _day() as shops_day, ThreadPoolExecutor() as pool:
        started = time.monotonic()

        def live_on_time(number: int) -> None:
            time.sleep(max(started + number / pace - time.monotonic(), 0))
            shops_day.live(number)

        def report() -> None:
            for minute in range(1, _SOAK_MINUTES + 1):
                time.sleep(max(started + 60 * minute - 1 - time.monotonic(), 0))
                backlog = OutboxJob.objects.count() + PendingEvent.objects.count()
                sizes = f"{_queue_megabytes():.1f} MB of queue tables, {_megabytes(shops_day.server):.0f} MB of memory"
                print(f"Minute {minute}: a backlog of {backlog:,}, {sizes}", file=sys.stderr)

        reporting = pool.submit(report)
        speed = lasting_rate(count, lambda: side_by_side(live_on_time, range(count)))
        reporting.result()
        return speed
