"""Whole orders, from create to delivered over HTTP, under `up`: with workers, projections and two mails each."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from django.db import connection

from actors import testing
from actors.models import Letter, OutboxJob, PendingEvent, Timer
from benchmarks import shop, wrk
from benchmarks.harness import case, require
from orders.models import Order, SentMail

_SCRIPT = """
local steps = {NEW = {"pay", '{"amount": %(total)d}'}, PAID = {"ship", "{}"}, SHIPPED = {"deliver", "{}"}}
local ready, made = {}, 0
function delay() return %(pause)d end
function request()
  made = made + 1
  return table.remove(ready) or wrk.format("POST", "/api/v1/orders/", headers, (([[%(order)s]]):gsub("{}", made)))
end
function response(status, _, body)
  local step = steps[body:match('"status":"(%%u+)"')]
  if step then
    local path = "/api/v1/orders/" .. body:match('"id":(%%d+)') .. "/" .. step[1] .. "/"
    table.insert(ready, wrk.format("POST", path, headers, step[2]))
  end
end
"""
_SOAK_MINUTES = 10


def _backlog() -> int:
    return OutboxJob.objects.count() + PendingEvent.objects.count()


def _queue_bytes() -> int:
    """On disk, with indexes and the rows that wait for a vacuum."""
    tables = [model._meta.db_table for model in (OutboxJob, PendingEvent, Letter, Timer)]
    with connection.cursor() as cursor:
        cursor.execute("select sum(pg_total_relation_size(name)) from unnest(%s::text[]) name", [tables])
        return int(cursor.fetchone()[0])


def _start_afresh() -> int:
    """Drops what other cases left, and gives the newest order's id."""
    OutboxJob.objects.all().delete()
    testing.drain()
    return shop.new_orders(1)[0]


def _load(url: str, seconds: int, pause: float = 0) -> None:
    wrk.load(url, seconds, _SCRIPT % {"total": shop.TOTAL, "order": wrk.new_order(), "pause": 1000 * pause})


def _delivered(after: int) -> int:
    while _backlog():
        time.sleep(0.1)
    delivered = Order.objects.filter(id__gt=after, status="DELIVERED")
    require(SentMail.objects.filter(order__in=delivered).count(), 2 * delivered.count(), "the mails sent")
    return delivered.count()


@case()
def whole_orders() -> float:
    """The clock runs until the last mail has left, so this rate can be kept up."""
    before = _start_afresh()
    with wrk.server() as (url, _):
        _load(url, 2)
        before += _delivered(before) + wrk.CONNECTIONS
        started = time.perf_counter()
        _load(url, 10)
        return _delivered(before) / (time.perf_counter() - started)


@case(runs=1)
def soak() -> float:
    """Ten minutes at four fifths of that rate. It reports the backlog, the queues and the memory each minute."""
    pause = wrk.CONNECTIONS / (4 * 0.8 * whole_orders())
    before = _start_afresh()
    with wrk.server() as (url, pid), ThreadPoolExecutor() as pool:
        loading = pool.submit(_load, url, 60 * _SOAK_MINUTES, pause)
        for minute in range(1, _SOAK_MINUTES + 1):
            time.sleep(59.9)
            memory = sum(child.memory_full_info().pss for child in psutil.Process(pid).children(recursive=True))
            sizes = f"{_queue_bytes() / 2**20:.1f} MB of queue tables, and {memory / 2**20:.0f} MB of memory"
            print(f"Minute {minute}: a backlog of {_backlog():,}, {sizes}", file=sys.stderr)
        loading.result()
        return _delivered(before) / (60 * _SOAK_MINUTES)
