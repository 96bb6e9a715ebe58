"""The schema says what each event holds, and a reader of events can follow an order by them."""

import json
from inspect import isclass

import jsonschema_rs
import pytest
from django.test import Client

from actors import Event
from actors.models import FeedEvent
from orders import events
from orders import messages as m
from orders.models import Order
from orders.webhooks.delivery import payload
from tests.orders.cast import in_state, paid, place, send, set_stock, units


@pytest.fixture
def schema(db):
    return Client().get("/api/v1/schema/?format=json").json()


def validator(schema, part):
    return jsonschema_rs.validator_for(part | {"components": schema["components"]})


def feed(api, *types):
    return [(e["type"], e["data"]) for e in api.get("events/").json()["results"] if e["type"] in types]


def test_every_event_class_is_in_the_schema_with_its_fields(schema):
    ours = {one.stored_name for one in vars(events).values() if isclass(one) and one in Event.__subclasses__()}
    assert {name for name in ours if name.startswith("order.")} <= set(schema["webhooks"])
    assert schema["components"]["schemas"]["OrderPaidData"]["properties"] == {"amount": {"type": "integer"}}


def test_real_events_and_webhooks_fit_the_schema_and_a_wrong_body_does_not(api, schema):
    set_stock("MUG", 9)
    send(in_state("RETURNED"), m.Refund("Goodwill", 100))
    send(in_state("AWAITING_PAYMENT"), m.Hold("Check"), m.Cancel("Left"))
    entries = api.get("events/").json()["results"]
    event = validator(schema, {"$ref": "#/components/schemas/Event"})
    for entry in entries:
        event.validate(entry)
    assert not event.is_valid(entries[0] | {"data": {}})
    assert event.is_valid(entries[0] | {"type": "loyalty.earned", "order": None, "data": {}})
    for stored in FeedEvent.objects.filter(name__in=["order.paid", "order.return_received", "stock.changed"]):
        body = schema["webhooks"][stored.name]["post"]["requestBody"]["content"]["application/json"]["schema"]
        order = Order.objects.get(id=stored.actor_id) if stored.name.startswith("order.") else None
        validator(schema, body).validate(json.loads(payload(stored, order)))


def test_a_reader_can_tell_whether_shipped_brings_a_new_parcel(api):
    for last in m.CancelRemainder("Sold out"), m.Ship("DHL", "SECOND"):
        order = paid()
        send(order, m.Ship("DHL", "FIRST", units(order, 1)), last)
    told = feed(api, "order.parcel_sent", "order.shipped")
    assert [(type, data["tracking_number"], data.get("new_parcel")) for type, data in told] == [
        ("order.parcel_sent", "FIRST", None),
        ("order.shipped", "FIRST", False),
        ("order.parcel_sent", "FIRST", None),
        ("order.shipped", "SECOND", True),
    ]


def test_a_field_and_an_event_show_why_a_credit_has_lowered_what_is_due(api):
    order = api.command(send(place(), m.Accept(), m.Ship()), "credit", {"reason": "Scratched", "amount": 400}).json()
    assert (order["total"], order["credited"], order["due"]) == (1500, 400, 1100)
    assert feed(api, "order.credited") == [("order.credited", {"amount": 400, "tax": 0, "due": 1100})]
