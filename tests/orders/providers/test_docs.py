"""The manual's examples work, and its tables are those of the code and of the SDK."""

import hmac
import json
import re
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import stripe

from actors.testing import drain
from orders import messages as m
from orders import provider_registry
from orders.models import ProviderAccount
from orders.providers import easypost, stripe_events, stripe_objects
from orders.services.configuration import configure
from tests.orders.cast import SHOP, paid, send
from tests.orders.providers.world import fates, post
from tests.orders.test_docs import DOCS, blocks


def test_the_settings_load(shop):
    configure(SHOP, blocks("providers.md", "toml")[0])
    assert ProviderAccount.objects.count() == 2


def test_the_example_provider_delivers_an_order(shop, monkeypatch):
    provider, registration = blocks("providers-writing.md", "python")
    monkeypatch.setitem(sys.modules, "couriers.pigeon", module := module_from_spec(ModuleSpec("couriers.pigeon", None)))
    monkeypatch.setitem(provider_registry.TRACKING_PROVIDERS, "pigeon", "")
    exec(provider + registration, vars(module))
    configure(SHOP, blocks("providers-writing.md", "toml")[0])
    order = send(paid(), m.Ship("Pigeon", "P1"))
    drain()
    body = json.dumps({"parcel": "P1", "state": "landed"}).encode()
    good = hmac.new(b"a long random text", body, "sha256").hexdigest()
    answers = [post("/webhooks/pigeon/acme/", body, {"X-Signature": signature}) for signature in ("bad", good, good)]
    assert [answer.status_code for answer in answers] == [400, 200, 200]
    assert (send(order).status, fates()) == ("DELIVERED", ["applied"])


def test_the_manual_lists_every_event_and_status():
    listed = set(re.findall(r"`([a-z_.]+)`", (DOCS / "providers.md").read_text()))
    tables = stripe_events.EVENTS, stripe_events.IGNORED_EVENTS, stripe_objects.REFUNDS, stripe_objects.DISPUTES
    assert {name for table in (*tables, easypost.STATUSES) for name in table} <= listed


def test_the_tables_have_the_names_that_stripes_sdk_has():
    def declared(model, field):
        return set(re.findall(r"'([a-z_.]+)'", str(model.__annotations__[field])))

    assert set(stripe_objects.DISPUTES) == declared(stripe.Dispute, "status")
    assert set(stripe_objects.INTENTS) == declared(stripe.PaymentIntent, "status")
    assert {*stripe_events.EVENTS, *stripe_events.IGNORED_EVENTS} <= declared(stripe.Event, "type")
