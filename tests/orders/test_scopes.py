"""A key does what its scopes say, and without `refunds` nothing that it sends pays money back."""

from dataclasses import dataclass
from datetime import timedelta
from io import StringIO

import msgspec
import pytest
from django.core.management import call_command
from django.utils import timezone

from actors import NotPermitted
from orders import messages as m
from orders.api import rights
from orders.models import ApiKey, Order, PaymentAttempt
from orders.scopes import Scope
from orders.services.queries import key_holder
from tests.orders.cast import ORDER_BODY, SHOP, Api, in_state, paid, place, sample, send

ALL_BUT_REFUNDS = [scope for scope in Scope if scope not in (Scope.REFUNDS, Scope.ALL)]


def lacks(response):
    assert (response.status_code, response.json()["code"]) == (403, "FORBIDDEN")
    return response.json()["scope"]


@pytest.fixture
def storefront(shop):
    return Api(shop, scopes=["orders", "payments"])


def test_a_storefront_places_edits_pays_and_cancels_what_is_unpaid(storefront):
    order = storefront.post("orders/", ORDER_BODY).json()
    fewer = {"lines": [{"id": order["lines"][0]["id"], "quantity": 2}]}
    assert storefront.post(f"orders/{order['id']}/edit_lines/", fewer).json()["total"] == 1000
    assert storefront.post(f"orders/{order['id']}/pay/", {"amount": 1000}).json()["status"] == "PAID"
    assert storefront.command(place(), "cancel", {"reason": "Left"}).json()["status"] == "CANCELLED"


def test_it_neither_ships_nor_counts_stock_nor_reaches_a_customers_data(storefront, shop):
    order = paid()
    assert lacks(storefront.command(order, "ship")) == "fulfilment"
    assert lacks(storefront.call("PUT", "stock/MUG/", {"on_hand": 1})) == "stock"
    assert lacks(storefront.post("customers/erase/", {"reference": order.key})) == "customers"
    assert lacks(storefront.get(f"customers/export/?reference={order.key}")) == "customers"
    assert lacks(Api(shop, scopes=["orders"]).command(place(), "charge")) == "payments"


def _part_paid():
    return send(place(), m.RecordPayment(500, "transfer", "deposit"))


def _part_shipped():
    order = paid()
    return send(order, m.Ship(lines=[m.Units(order.lines[0].id, 1)]))


ROUTES = {
    "refund": (paid, lambda order: {"reason": "No", "amount": 1}),
    "credit": (place, lambda order: {"reason": "No", "amount": 1}),
    "cancel": (paid, lambda order: {"reason": "No"}),
    "edit_lines": (paid, lambda order: {"lines": [{"id": order.lines[0].id, "quantity": 1}]}),
    "cancel_remainder": (_part_shipped, lambda order: {"reason": "No"}),
    "receive_return": (lambda: send(place(), m.Accept(), m.Ship()), lambda order: {"refund": True}),
    "record_payment": (place, lambda order: {"amount": 1501, "method": "transfer", "reference": "more"}),
    "request_payment": (_part_paid, lambda order: {"deadline_at": (timezone.now() + timedelta(hours=1)).isoformat()}),
}


@pytest.mark.parametrize("name", ROUTES)
def test_each_route_to_a_refund_needs_the_scope_alone_or_in_a_batch(shop, name):
    arrange, body = ROUTES[name]
    order, narrow = arrange(), Api(shop, scopes=ALL_BUT_REFUNDS)
    before, once = narrow.get(f"orders/{order.id}/").json(), {"idempotency_key": "same"}
    assert lacks(narrow.command(order, name, body(order), **once)) == "refunds"
    batch = {"commands": [{"order": order.id, "command": name} | body(order)]}
    (result,) = narrow.post("orders/batch/", batch).json()["results"]
    assert (result["status"], result["scope"]) == (403, "refunds")
    assert narrow.get(f"orders/{order.id}/").json() == before
    wider = Api(shop, scopes=[*ALL_BUT_REFUNDS, "refunds"])
    assert wider.command(order, name, body(order), **once).status_code == 200


@pytest.mark.parametrize("state", ["PAID", "DELIVERED"])
def test_no_command_at_all_refunds_without_the_scope(shop, state):
    narrow, commands = Api(shop, scopes=ALL_BUT_REFUNDS), []
    for name, message in Order.actor_type.commands.items():
        if rights.scope_of(message) in ALL_BUT_REFUNDS:
            order = in_state(state)
            commands.append({"order": order.id, "command": name} | msgspec.to_builtins(sample(name, order)))
    statuses = {result["status"] for result in narrow.post("orders/batch/", {"commands": commands}).json()["results"]}
    assert {200, 403} <= statuses
    assert not Order.objects.filter(refunded__gt=0).exists()


def test_a_new_command_is_only_for_keys_that_may_do_everything(shop):
    @dataclass(frozen=True)
    class Whisper(m.AddNote):
        pass

    def holder(*scopes):
        return key_holder(Api(shop, scopes=scopes).record.digest)

    assert rights.admit(holder("all"), Whisper("Psst")) is None
    with pytest.raises(NotPermitted):
        rights.admit(holder(*ALL_BUT_REFUNDS, "refunds"), Whisper("Psst"))


def test_the_command_line_gives_every_scope_unless_it_names_some(shop):
    call_command("create_api_key", "--shop", SHOP, stdout=StringIO())
    call_command("create_api_key", "--shop", SHOP, "--scope", "payments", "orders", stdout=StringIO())
    assert [key.scopes for key in ApiKey.objects.order_by("id")] == [["all"], ["orders", "payments"]]


def test_a_refund_cannot_be_left_for_the_warehouse_or_the_bank_to_set_off(storefront, shop):
    handed_over, debited = send(paid(), m.SendToWarehouse()), send(place(), m.RequestPayment())
    account = shop.provider_accounts.create(provider="stripe")
    PaymentAttempt.objects.create(
        order=debited, account=account, kind="charge", amount=1500, state="processing", poll_at=timezone.now()
    )
    assert lacks(storefront.command(handed_over, "recall", {"reason": "No", "cancel": True})) == "refunds"
    for order in handed_over, debited:
        assert lacks(storefront.command(order, "cancel", {"reason": "No"})) == "refunds"


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("cancel", lambda line: {"reason": "No"}, 403),
        ("recall", lambda line: {"reason": "No", "cancel": True}, 403),
        ("edit_lines", lambda line: {"lines": [{"id": line, "quantity": 1}]}, 403),
        ("edit_lines", lambda line: {"add": [{"quantity": 1, "unit_price": 100}]}, 200),
        ("edit_address", lambda line: {"name": "Somebody Else"}, 200),
        ("recall", lambda line: {"reason": "No"}, 200),
    ],
)
def test_nor_by_asking_the_warehouse_first_and_paying_afterwards(storefront, name, body, status):
    order = send(place(), m.Accept(), m.SendToWarehouse())
    assert storefront.command(order, name, body(order.lines[0].id)).json()["handovers"][0]["status"] == "recalled"
    assert storefront.command(order, "pay", {"amount": 1500}).status_code == status
    assert send(order, m.ConfirmRecall()).refunded == 0


def test_replacing_and_exchanging_need_the_scope_that_the_reference_names(storefront):
    paths = storefront.get("schema/?format=json").json()["paths"]
    for name in "replace", "exchange":
        assert lacks(storefront.command(paid(), name)) == "refunds"
        assert paths[f"/api/v1/orders/{{id}}/{name}/"]["post"]["description"].endswith("`refunds`.")
