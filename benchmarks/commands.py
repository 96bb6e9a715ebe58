"""Order commands, from Python."""

import time
from datetime import timedelta

from django.utils import timezone

from actors.workers import mailbox
from benchmarks import shop
from benchmarks.harness import case, rate, require
from benchmarks.shop import TOTAL
from orders.messages import Pay, RequestPayment
from orders.models import Order


def _one_by_one(ids: list[int]) -> float:
    keys = Order.objects.filter(id__in=ids).values_list("key", flat=True)
    refs = [Order.ref(key, tenant=shop.SHOP) for key in keys]
    speed = rate(len(ids), lambda: [ref.ask(Pay(TOTAL)) for ref in refs])
    require(shop.count(ids, "PAID"), len(ids), "the number paid")
    return speed


def _in_batches(ids: list[int]) -> float:
    speed = rate(len(ids), lambda: shop.send(ids, Pay(TOTAL)))
    require(shop.count(ids, "PAID"), len(ids), "the number paid")
    return speed


@case(("baseline", 3))
def command() -> float:
    return _one_by_one(shop.new_orders(1000))


@case(("baseline", 3, "command"))
def command_tracked() -> float:
    return _one_by_one(shop.new_orders(1000, prefix="TRACKED"))


@case(("baseline", 7))
def bulk() -> float:
    return _in_batches(shop.new_orders(3000))


@case(("baseline", 6, "bulk"))
def bulk_tracked() -> float:
    return _in_batches(shop.new_orders(3000, prefix="TRACKED"))


@case(("baseline", 5))
def deadlines() -> float:
    ids = shop.new_orders(3000)
    deadline = timezone.now() + timedelta(seconds=3)
    shop.send(ids, RequestPayment(deadline))
    # In a shop the reminders are long gone by the deadline.
    time.sleep((deadline - timezone.now()).total_seconds() - 0.7)
    while deadline - timezone.now() > timedelta(seconds=0.1):
        mailbox.fire_timers()
    time.sleep(0.1)
    speed = rate(len(ids), lambda: list(iter(mailbox.fire_timers, 0)))
    require(shop.count(ids, "CANCELLED"), len(ids), "the number cancelled")
    return speed
