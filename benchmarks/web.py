"""The API under wrk, on 16 connections, served by `up --only web` with its default settings."""

import re
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from benchmarks import shop
from benchmarks.harness import case, free_port, require, running
from orders.models import ApiKey, Order, Shop

_SCRIPT = """
local headers = {["Authorization"] = "Bearer %(key)s", ["Content-Type"] = "application/json"}
local sent = 0
function request()
  sent = sent + 1
  local id = tostring(%(first)d + sent %% %(count)d)
  return wrk.format("%(method)s", (("%(path)s"):gsub("{}", id)), headers, (([[%(body)s]]):gsub("{}", sent)))
end
"""


@contextmanager
def server() -> Iterator[str]:
    port = free_port()
    with running("manage.py", "up", "--only", "web", "--port", str(port)):
        for _ in range(300):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz"):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


def _wrk(url: str, seconds: int, **request: object) -> tuple[int, float]:
    """How many requests were answered, and how many a second."""
    if not shutil.which("wrk"):
        raise SystemExit("The HTTP benchmarks need wrk. Install it, or name other cases.")
    key = ApiKey.issue(Shop.objects.get(slug=shop.SHOP))[1]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "requests.lua")
        script.write_text(_SCRIPT % {"key": key, "first": 0, "count": 1, "body": "", **request})
        arguments = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", str(script), url]
        report = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    require(re.findall("Non-2xx.*|Socket errors.*", report), [], "the list of failures")
    return int(re.findall(r"(\d+) requests in", report)[0]), float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])


@case("baseline", 3)
def http_pay() -> float:
    with server() as url:
        for seconds in 2, 3:  # The first run warms the workers.
            ids = shop.new_orders(4000 * seconds)
            request = {"path": "/api/v1/orders/{}/pay/", "body": f'{{"amount": {shop.TOTAL}}}'}
            answered, speed = _wrk(url, seconds, method="POST", first=ids[0], count=len(ids), **request)
    require(shop.count(ids, "PAID") >= answered, True, "that every answer stands for a paid order")
    return speed


@case("baseline", 3)
def http_create() -> float:
    lines = [{"sku": f"SKU-{k}", "name": "Item", "quantity": 1, "unit_price": 500} for k in range(3)]
    order = {
        "currency": "EUR",
        "email": "a@example.com",
        "name": "A B",
        "shipping_address": shop.ADDRESS,
        "lines": lines,
    }
    with server() as url:
        for seconds in 2, 3:
            before = Order.objects.count()
            body = msgspec.json.encode({"reference": f"{uuid4().hex[:8]}-{{}}", **order}).decode()
            answered, speed = _wrk(url, seconds, method="POST", path="/api/v1/orders/", body=body)
    require(Order.objects.count() - before >= answered, True, "that every answer stands for a new order")
    return speed


def _read(path: str) -> float:
    ids = shop.new_orders(10_000)
    with server() as url:
        return [_wrk(url, seconds, method="GET", path=path, first=ids[0], count=len(ids)) for seconds in (2, 3)][-1][1]


@case("baseline", 4)
def http_get() -> float:
    return _read("/api/v1/orders/{}/")


@case("baseline", 3)
def http_list() -> float:
    return _read("/api/v1/orders/")
