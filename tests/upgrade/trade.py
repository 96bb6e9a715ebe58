"""A shop's trade through the entrances that the manual shows, so that it runs on any release."""

import io
import json
from tempfile import NamedTemporaryFile
from zlib import crc32

import msgspec
from django.core.management import call_command
from django.test import Client

from actors.testing import drain
from orders.api import bodies
from orders.models import Order
from orders.services.configuration import configure

STRIPE_KEY, STRIPE_SECRET = "sk_test_upgrade", "whsec_upgrade"
ADDRESS = {"line1": "1 Main St", "city": "Berlin", "postal_code": "10115", "country": "DE"}


def line(sku, quantity, unit_price, **more):
    return {"sku": sku, "name": sku.title(), "quantity": quantity, "unit_price": unit_price, **more}


def units(order, quantity, at=0):
    return [{"id": order["lines"][at]["id"], "quantity": quantity}]


def as_it_was(id, version):
    """What a webhook's snapshot holds."""
    return json.loads(msgspec.json.encode(bodies.Order.of(Order.objects.get(id=id).as_of(version=version))))


def differences(old, new, path=""):
    """Where an answer no longer says what it said. It may have gained fields, and an order may offer new commands."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in differences(old[key], new.get(key, "missing"), f"{path}.{key}")]
    if path.endswith(".actions"):
        return [f"{path}: no {name}" for name in old if name not in new]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for at, item in enumerate(old) for found in differences(item, new[at], f"{path}[{at}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


class Trader:
    """One shop. Orders are the API's JSON, and each command updates the order that it is given."""

    def __init__(self, shop, key, stripe=None):
        self.shop, self.key, self.stripe = shop, key, stripe
        if stripe:
            settings = f'api_key = "{STRIPE_KEY}"\nwebhook_secret = "{STRIPE_SECRET}"\napi_base = "{stripe.url}"'
            configure(shop, f"[stripe]\n{settings}")

    def call(self, method, path, body=None, **headers):
        headers["authorization"] = f"Bearer {self.key}"
        data = "" if body is None else json.dumps(body)
        return Client().generic(method, f"/api/v1/{path}", data, "application/json", headers=headers)

    def ok(self, method, path, body=None):
        response = self.call(method, path, body)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def find(self, reference):
        return self.ok("GET", f"orders/{Order.objects.get(tenant=self.shop, key=reference).id}/")

    def refresh(self, order):
        order.update(self.ok("GET", f"orders/{order['id']}/"))
        return order

    def place(self, reference, *lines, **fields):
        email = f"{crc32(reference.encode())}@example.com"
        customer = {"email": email, "name": "Ada Example", "shipping_address": ADDRESS}
        body = {"reference": reference, "currency": "EUR", "lines": lines, **customer, **fields}
        return self.ok("POST", "orders/", body)

    def do(self, order, command, **body):
        order.update(self.ok("POST", f"orders/{order['id']}/{command}/", body))
        return order

    def transfer(self, order, amount):
        reference = f"bank-{order['id']}-{order['version']}"
        return self.do(order, "record_payment", amount=amount, method="transfer", reference=reference)

    def pay_by_card(self, order):
        """At the shop's own checkout. Gives Stripe's id for the payment."""
        payment = self.stripe.new_intent(order["due"], order["currency"].lower(), {})["id"]
        self.stripe.settle(payment)
        self.do(order, "pay", amount=order["due"], provider="stripe", payment_id=payment)
        return payment

    def hear_from_stripe(self):
        unsent, self.stripe.unsent = self.stripe.unsent, []
        for *_, body in unsent:
            url, headers = self.stripe.webhook_url, self.stripe.sign(body)
            assert Client().post(url, body, "application/json", headers=headers).status_code == 200

    def settle(self):
        """Run the jobs and deliver Stripe's webhooks, until there are none."""
        drain()
        while self.stripe and self.stripe.unsent:
            self.hear_from_stripe()
            drain()

    def run(self, command, *arguments):
        try:
            call_command(command, *arguments, shop=self.shop, stdout=(output := io.StringIO()))
        except SystemExit:
            raise AssertionError(output.getvalue()) from None
        return output.getvalue()

    def load(self, kind, text):
        with NamedTemporaryFile("w", encoding="utf-8", newline="", suffix=".csv") as file:
            file.write(text)
            file.flush()
            return self.run(f"import_{kind}", file.name)
