"""Load on our own server from wrk, on 16 connections."""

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
from benchmarks.harness import require, running
from orders.models import ApiKey, Shop
from trials.rig.processes import spare_port

CONNECTIONS = 16


@contextmanager
def server(*options: str) -> Iterator[tuple[str, int]]:
    """`up` with its default settings. Gives its address and its process id."""
    url = f"http://127.0.0.1:{(port := spare_port())}"
    with running("manage.py", "up", "--port", str(port), *options) as process:
        for _ in range(300):
            with suppress(OSError), urllib.request.urlopen(f"{url}/healthz"):
                break
            time.sleep(0.1)
        yield url, process.pid


def new_order() -> str:
    """The JSON of an order of three lines, with `{}` in its reference for the script to number."""
    lines = [{"sku": f"SKU-{k}", "name": "Item", "quantity": 1, "unit_price": 500} for k in range(3)]
    customer = {"email": "a@example.com", "name": "A B", "shipping_address": shop.ADDRESS}
    return msgspec.json.encode(
        {"reference": f"{uuid4().hex[:8]}-{{}}", "currency": "EUR", "lines": lines, **customer}
    ).decode()


def load(url: str, seconds: int, script: str) -> tuple[int, float]:
    """How many requests were answered, and how many a second. The Lua script can use `headers`."""
    if not shutil.which("wrk"):
        raise SystemExit("The HTTP benchmarks need wrk. Install it, or name other cases.")
    key = ApiKey.issue(Shop.objects.get(slug=shop.SHOP))[1]
    headers = f'local headers = {{["Authorization"] = "Bearer {key}", ["Content-Type"] = "application/json"}}\n'
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "requests.lua")).write_text(headers + script)
        arguments = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", "-s", str(path), url]
        report = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    require(re.findall("Non-2xx.*|Socket errors.*", report), [], "the list of failures")
    return int(re.findall(r"(\d+) requests in", report)[0]), float(re.findall(r"Requests/sec:\s+([\d.]+)", report)[0])
