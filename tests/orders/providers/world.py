"""A shop with both stand-ins. Webhooks wait until the test delivers them."""

import json
from contextlib import ExitStack

from django.test import Client

from actors.testing import drain
from orders import messages as m
from orders.models import IncomingMessage
from orders.providers import upkeep
from orders.providers.standins import EasyPostStandIn, StripeStandIn
from orders.providers.watching import Round
from orders.services.configuration import configure
from tests.orders.cast import SHOP, place, send


def post(url, body, headers):
    return Client().post(url, body, "application/json", headers=headers)


def fates(**filters):
    return list(IncomingMessage.objects.filter(**filters).order_by("id").values_list("status", flat=True))


def refunds(order):
    return [(refund.amount, refund.status) for refund in send(order).refunds]


class World(ExitStack):
    def __init__(self, clock, web=""):
        super().__init__()
        self.clock, self.calls = clock, []
        self.stripe = self._connect("stripe", StripeStandIn, web)
        self.easypost = self._connect("easypost", EasyPostStandIn, web)

    def _connect(self, name, kind, web):
        key, secret = f"key_for_{name}", f"secret_for_{name}"
        stand_in = self.enter_context(kind(key, secret, f"{web}/webhooks/{name}/{SHOP}/", seed=5))
        configure(SHOP, f'[{name}]\napi_key = "{key}"\nwebhook_secret = "{secret}"\napi_base = "{stand_in.url}"')
        return stand_in

    def settle(self):
        """Run the jobs and deliver the webhooks, until there are none."""
        drain()
        while unsent := self.stripe.unsent + self.easypost.unsent:
            for stand_in in self.stripe, self.easypost:
                for body in self.intercept(stand_in):
                    assert self.post(stand_in, body).status_code == 200, unsent
            drain()

    def intercept(self, stand_in=None):
        """Take the webhooks that wait, to lose them or to post them in another order."""
        stand_in = stand_in or self.stripe
        bodies, stand_in.unsent = [body for *_, body in stand_in.unsent], []
        return bodies

    def post(self, stand_in, body):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        return post(stand_in.webhook_url, body, stand_in.sign(body))

    def later(self, **time):
        self.clock.advance(**time)
        drain()

    def poll(self):
        assert upkeep.poll(Round(everything=True)).failures == []

    def reconcile(self):
        assert upkeep.reconcile(Round(everything=True)).failures == []

    def all(self, kind, order):
        with self.stripe.lock:
            return [o for o in self.stripe.objects[kind].values() if order.token in o["metadata"].values()]

    def sessions(self, order):
        return self.all("checkout.session", order)

    def waiting(self, *lines, deadline=None, **fields):
        order = send(place(*lines, **fields), m.RequestPayment(deadline))
        drain()
        return order

    def pay(self, order, outcome="paid"):
        """Gives the payment's id."""
        return self.stripe.pay(self.sessions(order)[-1]["id"], outcome)["id"]

    def paid(self, *lines, **fields):
        order = self.waiting(*lines, **fields)
        payment = self.pay(order)
        self.settle()
        return send(order), payment

    def own_checkout(self, amount=1500, currency="eur", **metadata):
        """A payment that the shop took by itself."""
        return self.stripe.settle(self.stripe.new_intent(amount, currency, metadata)["id"])
