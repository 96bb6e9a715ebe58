"""A shop to look around in. Its orders go through the same commands as any other."""

import random
from collections.abc import Callable

from django.conf import settings
from django.db import transaction

from actors import Command, Message, execute
from orders import messages as m
from orders.models import ApiKey, Order, PaymentMethod, Shop, Stock
from orders.providers.standins import demo as stand_ins
from orders.values import Method

SLUG = "demo"

_GOODS = {"MUG": ("Mug", 500), "POT": ("Teapot", 2400), "TEA": ("Green tea, 100 g", 750), "TIN": ("Tea tin", 900)}
_CITIES = [("Berlin", "10115", "DE"), ("Wien", "1010", "AT"), ("Lyon", "69001", "FR"), ("Utrecht", "3511", "NL")]

#: The stand-in for EasyPost never delivers these, so the orders stay in their states.
_IN_TRANSIT = "EZ200000"

Step = Callable[[Order], Message]


def _pay(order: Order) -> Message:
    return m.Pay(order.due)


def _ship(order: Order) -> Message:
    return m.Ship("DHL", f"{_IN_TRANSIT}{order.key}")


def _ship_one(order: Order) -> Message:
    return m.Ship("DHL", f"{_IN_TRANSIT}{order.key}A", [m.Units(order.lines[0].id, 1)])


def _just(message: Message) -> Step:
    return lambda order: message


_DELIVERED: list[Step] = [_pay, _ship, _just(m.Deliver())]
_STORIES: list[tuple[Method, list[Step]]] = [
    ("card", _DELIVERED),
    ("transfer", [_just(m.RequestPayment()), *_DELIVERED]),
    ("card", [*_DELIVERED, _just(m.ReceiveReturn(restock=True, refund=True))]),
    ("card", [_pay, _just(m.Cancel("The customer changed their mind."))]),
    ("cash_on_delivery", [_just(m.Accept()), _ship]),
    ("card", [_pay, _ship]),
    ("card", [_pay, _ship_one]),
    ("card", [_pay, _just(m.Hold("The address looks incomplete.")), _just(m.AddNote("Asked the customer by e-mail."))]),
    ("card", [_pay]),
    ("invoice", [_just(m.Accept())]),
    ("transfer", [_just(m.RequestPayment())]),
    ("card", [_just(m.RequestPayment())]),
    ("card", []),
]


@transaction.atomic
def seed() -> str | None:
    """Gives an API key, unless the shop was there already."""
    shop, created = Shop.objects.get_or_create(
        slug=SLUG, defaults={"name": "Demo Tea Shop", "time_zone": "Europe/Berlin"}
    )
    if settings.DEMO:
        stand_ins.connect(shop)
    if not created:
        return None
    PaymentMethod.objects.create(shop=shop, method="transfer", instructions="This is a demo, so send no money.")
    for sku in _GOODS:
        _send(Stock, sku, m.SetStock(500))
    dice = random.Random(1)
    # From 9001, so that the references in the README's examples stay free.
    for number, (method, steps) in enumerate(_STORIES * 3, 9001):
        _send(Order, str(number), _new_order(number, method, dice))
        for step in steps:
            _send(Order, str(number), step(Order.objects.get(tenant=SLUG, key=str(number))))
    return ApiKey.issue(shop, name="demo")[1]


def start_stand_ins() -> None:
    stand_ins.start(SLUG, settings.PUBLIC_URL)


def _send(model: type[Order | Stock], key: str, message: Message) -> None:
    execute([Command(model, message, tenant=SLUG, key=key, by="demo")])[0].check()


def _new_order(number: int, method: Method, dice: random.Random) -> m.Create:
    city, postal_code, country = dice.choice(_CITIES)
    goods = dice.sample(sorted(_GOODS.items()), dice.randint(2, 3))
    return m.Create(
        currency="EUR",
        email=f"customer{number}@example.com",
        name=f"Customer {number}",
        shipping_address=m.Address(
            line1=f"{number % 100} Example Street", city=city, postal_code=postal_code, country=country
        ),
        lines=[
            m.NewLine(sku=sku, name=name, quantity=dice.randint(1, 3), unit_price=price) for sku, (name, price) in goods
        ],
        shipping=490,
        payment_method=method,
    )
