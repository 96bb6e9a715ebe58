"""Vendure, through its admin API, with a server process for each core and its worker.

It stores only the orders that are timed, and sends no mail.
"""

import json
import os
import secrets
import shutil
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from psycopg.conninfo import conninfo_to_dict

from benchmarks import wrk
from benchmarks.client import Client, side_by_side
from benchmarks.harness import ROOT, rate, require
from benchmarks.sizes import SKUS
from trials.rig.processes import spare_port

_SOURCE, _INSTALLED = Path(__file__).with_name("vendure"), ROOT / "build" / "vendure"
_ORDERS = 150
#: What our own answers hold, as far as Vendure has it.
_ORDER = """id code state currencyCode totalWithTax shippingWithTax createdAt updatedAt
    customer { emailAddress firstName lastName } shippingAddress { streetLine1 city postalCode countryCode }
    lines { id quantity unitPrice lineTax linePriceWithTax productVariant { sku name } }
    payments { id amount state method transactionId refunds { id total state } }
    fulfillments { id state method trackingCode lines { orderLineId quantity } }"""


def _install() -> None:
    pins, stamp = (_SOURCE / "package-lock.json").read_text(), _INSTALLED / "installed"
    shutil.copytree(_SOURCE, _INSTALLED, dirs_exist_ok=True)
    if not stamp.exists() or stamp.read_text() != pins:
        print(f"Installing Vendure into {_INSTALLED}", file=sys.stderr)
        subprocess.run(["npm", "ci", "--silent", "--ignore-scripts", "--no-audit"], cwd=_INSTALLED, check=True)
        stamp.write_text(pins)


@contextmanager
def _serving(database: str, password: str) -> Iterator[str]:
    given, port = conninfo_to_dict(database), spare_port()
    names = {"host": "host", "port": "port", "user": "username", "password": "password", "dbname": "database"}
    environment = os.environ | {"PORT": str(port), "PASSWORD": password, "NODE_ENV": "production"}
    environment["DATABASE"] = json.dumps({theirs: given[ours] for ours, theirs in names.items() if ours in given})
    environment["VENDURE_DISABLE_TELEMETRY"] = "true"
    options: dict[str, Any] = {"cwd": _INSTALLED, "env": environment}
    subprocess.run(["node", "shop.js", "setup"], check=True, stdout=sys.stderr, **options)
    with ExitStack() as stack:
        for role, output in ("worker", sys.stderr), ("server", subprocess.PIPE):
            process = subprocess.Popen(["node", "shop.js", role], stdout=output, start_new_session=True, **options)
            stack.enter_context(process)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        require(process.stdout and process.stdout.readline(), b"ready\n", "what Vendure printed")
        yield f"http://127.0.0.1:{port}"


class _Shop:
    def __init__(self, url: str, password: str) -> None:
        self.url, self.client, self.headers = url, Client(url, {}, []), {}
        self.change(f'login(username: "bench", password: "{password}") {{ __typename }}')
        self.headers = self._session()
        self.variants = [self._variant(f"TRACKED-{number}") for number in range(SKUS)]

    def _session(self) -> dict[str, str]:
        """The one that this thread's last call began."""
        return {"Authorization": f"Bearer {self.client.response.headers['vendure-auth-token']}"}

    def ask(self, query: str, customer: dict[str, str] | None = None) -> Any:
        path, headers = ("/admin-api", self.headers) if customer is None else ("/shop-api", customer)
        answer = self.client(path, {"query": query}, headers)
        require(answer.get("errors"), None, "the list of Vendure's errors")
        return list(answer["data"].values())[-1]

    def change(self, mutation: str, customer: dict[str, str] | None = None) -> Any:
        return self.ask(f"mutation {{ {mutation} }}", customer)

    def _variant(self, sku: str) -> str:
        named = f'languageCode: en, name: "{sku}"'
        text = f'{{ {named}, slug: "{sku}", description: "" }}'
        product = self.change(f"createProduct(input: {{ translations: [{text}] }}) {{ id }}")["id"]
        stocked = f'sku: "{sku}", price: 500, trackInventory: TRUE, stockOnHand: 1000000, translations: [{{ {named} }}]'
        made = self.change(f"createProductVariants(input: [{{ productId: {product}, {stocked} }}]) {{ id }}")
        return str(made[0]["id"])

    def check_out(self, number: int) -> Any:
        variants = [self.variants[(number + k) % SKUS] for k in range(3)]
        items = ", ".join(f"{{ productVariantId: {variant}, quantity: 1 }}" for variant in variants)
        self.change(f"addItemsToOrder(inputs: [{items}]) {{ __typename }}", customer={})
        customer = f'emailAddress: "{secrets.token_hex(6)}@example.com", firstName: "A", lastName: "B"'
        address = 'streetLine1: "1 Main St", city: "Berlin", postalCode: "10115", countryCode: "DE"'
        steps = f"""setCustomerForOrder(input: {{ {customer} }}) {{ __typename }}
            setOrderShippingAddress(input: {{ {address} }}) {{ __typename }}
            setOrderShippingMethod(shippingMethodId: [1]) {{ __typename }}
            transitionOrderToState(state: "ArrangingPayment") {{ ... on Order {{ id lines {{ id }} }} }}"""
        return self.change(steps, self._session())

    def pay(self, order: Any) -> None:
        payment = f'orderId: {order["id"]}, method: "card", transactionId: "T{order["id"]}", metadata: {{}}'
        paid = self.change(f"addManualPaymentToOrder(input: {{ {payment} }}) {{ ... on Order {{ state }} }}")
        require(paid, {"state": "PaymentSettled"}, "the order")

    def ship(self, order: Any) -> None:
        lines = ", ".join(f"{{ orderLineId: {line['id']}, quantity: 1 }}" for line in order["lines"])
        label = f'{{ name: "method", value: "DHL" }}, {{ name: "trackingCode", value: "T{order["id"]}" }}'
        parcel = f'lines: [{lines}], handler: {{ code: "manual-fulfillment", arguments: [{label}] }}'
        id = self.change(f"addFulfillmentToOrder(input: {{ {parcel} }}) {{ ... on Fulfillment {{ id }} }}")
        sending = f'transitionFulfillmentToState(id: {id["id"]}, state: "Shipped") {{ ... on Fulfillment {{ state }} }}'
        require(self.change(sending), {"state": "Shipped"}, "the parcel")

    def read(self, query: str, ids: list[int]) -> float:
        """GraphQL refuses with a 200, so one answer is checked first."""
        self.client.connection.close()  # Node.js drops one that has been idle for five seconds.
        require(bool(self.ask(query.replace("{}", str(ids[0])))), True, "that the read finds something")
        body = json.dumps({"query": query})
        runs = [wrk.repeat(self.url, self.headers, seconds, "POST", "/admin-api", ids, body) for seconds in wrk.RUNS]
        return runs[-1][1]

    def rates(self) -> dict[str, float]:
        orders = side_by_side(self.check_out, range(_ORDERS))
        ids = sorted(int(order["id"]) for order in orders)
        newest = "{ take: 50, sort: { id: DESC } }"
        return {
            "pay": rate(_ORDERS, lambda: side_by_side(self.pay, orders)),
            "ship": rate(_ORDERS, lambda: side_by_side(self.ship, orders)),
            "get": self.read(f"{{ order(id: {{}}) {{ {_ORDER} }} }}", ids),
            "list": self.read(f"{{ orders(options: {newest}) {{ items {{ {_ORDER} }} }} }}", ids),
        }


@cache
def _runs(database: str, repeat: int) -> list[dict[str, float]]:
    """Each case leaves the orders for the next, so all are measured at once."""
    _install()
    with _serving(database, password := secrets.token_hex()) as url:
        shop = _Shop(url, password)
        return [shop.rates() for _ in range(repeat)]


def measure(url: str, name: str, orders: int, repeat: int) -> float | None:
    if not shutil.which("node") or int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 22:
        print("Vendure is left out: it needs Node.js 22 or newer on PATH.", file=sys.stderr)
        return None
    return statistics.median(run[name] for run in _runs(url, repeat))
