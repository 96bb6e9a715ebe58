"""The orders and callers that the tests share."""

from dataclasses import replace
from random import Random
from uuid import uuid4

from django.test import Client

from actors import Append
from actors.models import FeedEvent
from actors.testing import drain
from orders import facts, messages
from orders.models import ApiKey, Order, Stock
from tests.orders.inventing import invent

SHOP = "acme"
ADDRESS = messages.Address(line1="1 Main St", city="Berlin", postal_code="10115", country="DE")
ORDER_BODY = {
    "reference": "1001",
    "currency": "EUR",
    "lines": [{"sku": "MUG", "name": "Mug", "quantity": 3, "unit_price": 500}],
}


def line(sku="MUG", quantity=3, unit_price=500, **more):
    return messages.NewLine(sku=sku, name=sku.title(), quantity=quantity, unit_price=unit_price, **more)


def place(*lines, reference=None, shop=SHOP, **fields):
    """By default, three mugs for EUR 15.00."""
    reference = reference or uuid4().hex[:12]
    defaults = {"currency": "EUR", "email": "ada@example.com", "name": "Ada Example", "shipping_address": ADDRESS}
    Order.ref(reference, tenant=shop).ask(messages.Create(lines=list(lines) or [line()], **defaults | fields))
    return Order.objects.get(tenant=shop, key=reference)


def send(order, *commands):
    """Refreshes the order, and gives it back."""
    for command in commands:
        order.self_ref.ask(command)
    order.refresh_from_db()
    return order


def handle(order, message, *shelf):
    """Run a handler and the step that follows it, with no database. Gives the effects other than journal entries."""
    handler = next(iter(Order.actor_type.handlers[type(message)].values()))
    return [effect for effect in order.around_handler(handler.call, message, *shelf) if not isinstance(effect, Append)]


def paid(*lines, **fields):
    order = place(*lines, **fields)
    return send(order, messages.Pay(order.total))


def whole(**fields):
    """A book at 7% and two lamps at 19% with EUR 20.00 off, and the shipping: EUR 214.10 in all."""
    lines = (
        line("BOOK", 1, 10000, tax=700, tax_rate="7"),
        line("LAMP", 2, 5000, discount=2000, tax=1520, tax_rate="19.0"),
    )
    return place(*lines, **{"shipping": 1000, "shipping_tax": 190, "shipping_tax_rate": "19"} | fields)


def refunded_elsewhere(order, amount):
    """Pays it by card, and has a refund made in the provider's dashboard."""
    card = "stripe", [f"pi_{order.id}"]
    payment = facts.PaymentConfirmed(*card, order.total, order.currency)
    return send(order, payment, facts.RefundReported(*card, amount, "succeeded", f"re_{order.id}"))


def units(order, quantity, at=0):
    return [messages.Units(order.lines[at].id, quantity)]


def in_state(state, **fields):
    pay, ship, deliver = messages.Pay(1500), messages.Ship("DHL", uuid4().hex), messages.Deliver()
    way = {
        "NEW": [],
        "AWAITING_PAYMENT": [messages.RequestPayment()],
        "ACCEPTED": [messages.Accept()],
        "PAID": [pay],
        "SHIPPED": [pay, ship],
        "DELIVERED": [pay, ship, deliver],
        "CANCELLED": [messages.Cancel("Changed their mind")],
        "RETURNED": [pay, ship, deliver, messages.ReceiveReturn()],
    }
    return send(place(**fields), *way[state])


def sample(name, order):
    """A well-formed message of this name. Those listed need values that their declaration cannot suggest."""
    first = order.lines[0].id  # Each kind of child counts from the same number.
    parcel = [first, order.shipments[0].tracking_number if order.shipments else "T1"]
    arguments = {
        "pay": [1500],
        "record_payment": [1500, "transfer", "bank-1"],
        "carry_in": [1500, "bank-1", "", "Carried"],
        "refund": ["Why", 100],
        "credit": ["Why", 100],
        "explain_refund": [first, "goodwill"],
        "reorder": [f"{order.key}-2"],
        "take_over": ["Replaces", [], 1500, 0],
        "edit_lines": [[messages.NewQuantity(first, 2)]],
        "payment_confirmed": ["stripe", [f"pi_{order.id}"], 1500, "EUR"],
        "refund_reported": ["stripe", [f"pi_{order.id}"], 100, "succeeded", "re_1"],
        "dispute_reported": ["stripe", [f"pi_{order.id}"], 1500, "open", "dp_1"],
        "parcel_scanned": [*parcel, "in_transit"],
        "parcel_troubled": [*parcel, "failed"],
        "parcel_delivered": parcel,
    }
    message = Order.actor_type.messages[name]
    if issubclass(message, messages.Replacing):
        return replace(invent(message, order, Random(0)), lines=units(order, 1))
    return message(*arguments[name]) if name in arguments else invent(message, order, Random(0))


def set_stock(sku, on_hand, shop=SHOP):
    Stock.ref(sku, tenant=shop).ask(messages.SetStock(on_hand))


def stock(sku="MUG", shop=SHOP):
    """Units on hand, and reserved."""
    return Stock.objects.values_list("on_hand", "reserved").get(tenant=shop, key=sku)


def events_of(order):
    drain(jobs=False)
    feed = FeedEvent.objects.filter(actor="orders.Order", actor_id=order.id).order_by("position")
    return [name.removeprefix("order.") for name in feed.values_list("name", flat=True)]


class Api:
    """Calls /api/v1/ with one key. Keyword arguments are headers."""

    def __init__(self, shop, **key_options):
        self.record, self.key = ApiKey.issue(shop, **key_options)

    def call(self, method, path, body=None, **headers):
        client = Client(headers={"authorization": f"Bearer {self.key}"})
        url = path if path.startswith("http") else f"/api/v1/{path}"
        data = body if isinstance(body, bytes) else client._encode_json(body, "application/json") or ""
        return client.generic(method, url, data, "application/json", headers=headers)

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.call("POST", path, body, **headers)

    def command(self, order, name, body=None, **headers):
        return self.post(f"orders/{order.id}/{name}/", body, **headers)
