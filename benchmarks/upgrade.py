"""Migrating a database that release 0.1.0 has filled, in orders a second. It needs the repository's history."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.harness import ROOT, Case, cases, database, rate, require

RELEASE = "eb8f253"
#: For that release's own code. Most orders are delivered, and one in ten is partly refunded.
_TRADE = """
from benchmarks import shop
from orders.messages import Deliver, Pay, Refund, Ship
shop.stock_up(0, print)
ids = shop.new_orders({orders}, prefix="TRACKED")
for some, message in (ids, Pay(shop.TOTAL)), (ids[50:], Ship()), (ids[100:], Deliver()), (ids[::10], Refund("Late", 1)):
    shop.send(some, message)
"""


def _manage(code: Path, url: str, *arguments: str) -> None:
    env = os.environ | {"DATABASE_URL": url, "ORDERKEEP_EXTRA_APPS": "", "PYTHONPATH": str(code)}
    subprocess.run([sys.executable, "manage.py", *arguments, "--verbosity=0"], cwd=code, env=env, check=True)


@contextmanager
def released(orders: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, database(os.environ["DATABASE_URL"], "bench_upgrade") as url:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        _manage(Path(folder), url, "migrate")
        _manage(Path(folder), url, "shell", "--command", _TRADE.format(orders=orders))
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("vacuum analyze")
        yield url


def _upgrade(orders: int) -> float:
    with released(orders) as url:
        speed = rate(orders, lambda: _manage(ROOT, url, "migrate"))
        with psycopg.connect(url) as connection:
            journals = connection.execute("select count(distinct order_id) from orders_entry").fetchall()
    require(journals, [(orders,)], "the number of journals")
    return speed


for _name, _orders in ("upgrade_small", 500), ("upgrade_large", 5000):
    cases[_name] = Case(_name, partial(_upgrade, _orders), runs=1)
