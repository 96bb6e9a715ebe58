"""A shop to look around in. Its orders go through the same commands as any other."""

import random
from collections.abc import Callable
from dataclasses import replace

from django.conf import settings
from django.db import transaction

from actors import Command, Message, execute
from orders import facts, money
from orders import messages as m
from orders.channels import demo_store
from orders.models import ApiKey, Order, PaymentMethod, Shop, Stock
from orders.providers.standins import demo as stand_ins
from orders.services.configuration import configure
from orders.values import Method

SLUG = "demo"

_REDUCED, _STANDARD = 7, 19
#: Name, price with tax, and tax rate.
_GOODS = {
    "MUG": ("Mug", 500, _STANDARD),
    "POT": ("Teapot", 2400, _STANDARD),
    "TEA": ("Green tea, 100 g", 750, _REDUCED),
    "TIN": ("Tea tin", 900, _STANDARD),
}
_LOCATIONS = '[locations.home]\nlabel = "Tea shop"\n[locations.depot]\nlabel = "North depot"'
#: No location has both of these, so an order for the two is split.
_STOCKED_AT = {"MUG": ["home"], "POT": ["depot"]}
_SHIPPING = 490
_CITIES = [("Berlin", "10115", "DE"), ("Wien", "1010", "AT"), ("Lyon", "69001", "FR"), ("Utrecht", "3511", "NL")]

#: The stand-in for EasyPost never delivers these, so the orders stay in their states.
_IN_TRANSIT = "EZ200000"

Step = Callable[[Order], Message]


def _pay(order: Order) -> Message:
    return m.Pay(order.due)


def _ship(order: Order) -> Message:
    return m.Ship("DHL", f"{_IN_TRANSIT}{order.key}")


def _ship_one(order: Order) -> Message:
    return m.Ship("DHL", f"{_IN_TRANSIT}{order.key}A", [m.Packed(id=order.lines[0].id, quantity=1)])


def _pay_by_paypal(order: Order) -> Message:
    return m.Pay(order.due, "paypal", f"PAY-{order.key}")


def _refund_at_paypal(order: Order) -> Message:
    return facts.RefundReported(
        "paypal", [f"PAY-{order.key}"], order.lines[0].value_of(1), "succeeded", f"REF-{order.key}"
    )


def _ask_for_return(order: Order) -> Message:
    return m.RequestReturn(
        [m.UnitsToReturn(order.lines[-1].id, 1, "Not as pictured")], "exchange", "A tea tin, please."
    )


def _book_in(order: Order) -> Message:
    return m.ReceiveItems(order.returns[0].id, [m.ArrivedUnits(order.lines[-1].id, 1)])


def _exchange(order: Order) -> Message:
    return m.Exchange(return_id=order.returns[0].id, items=[_new_line("TIN", random.Random(order.key))])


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
    ("invoice", [_just(m.Accept()), _ship, _just(m.Credit("The box arrived dented.", 300))]),
    ("card", [*_DELIVERED, _ask_for_return]),
    ("transfer", [*_DELIVERED, _ask_for_return, _book_in, _exchange]),
    ("card", [_pay, _just(m.SendToWarehouse()), _just(m.Cancel("The customer ordered twice."))]),
    ("paypal", [_pay_by_paypal, _refund_at_paypal]),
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
    PaymentMethod.objects.create(shop=shop, method="paypal")
    configure(SLUG, _LOCATIONS)
    for sku in _GOODS:
        for location in _STOCKED_AT.get(sku, ["home", "depot"]):
            _send(Stock, sku, m.SetStock(250, location))
    dice = random.Random(1)
    # From 9001, so that the references in the README's examples stay free.
    for number, (method, steps) in enumerate(_STORIES * 3, 9001):
        _send(Order, str(number), _new_order(number, method, dice))
        for step in steps:
            _send(Order, str(number), step(Order.objects.get(tenant=SLUG, key=str(number))))
    shop.hold_rules.create(reason="A large order. Check it before it ships.", total_above=50_000)
    return ApiKey.issue(shop, name="demo")[1]


def start_stand_ins() -> None:
    stand_ins.start(SLUG, settings.PUBLIC_URL)
    demo_store.start(SLUG)


def _send(model: type[Order | Stock], key: str, message: Message) -> None:
    execute([Command(model, message, tenant=SLUG, key=key, by="demo")])[0].check()


def _new_order(number: int, method: Method, dice: random.Random) -> m.Create:
    city, postal_code, country = dice.choice(_CITIES)
    address = m.Address(line1=f"{number % 100} Example Street", city=city, postal_code=postal_code, country=country)
    skus = ["TEA", *dice.sample(["MUG", "POT", "TIN"], dice.randint(1, 2))]
    is_business = method == "invoice"
    return m.Create(
        currency="EUR",
        email=f"customer{number}@example.com",
        name=f"Customer {number}",
        customer_id=f"C-{number + 10_000}",
        shipping_address=address,
        billing_address=replace(address, company=f"Tea Room {number}") if is_business else None,
        vat_id=f"{country}00000{number}" if is_business else "",
        note=dice.choice(["", "", "Please leave it with the neighbours."]),
        metadata={"source": dice.choice(["newsletter", "search"])},
        lines=[_new_line(sku, dice) for sku in skus],
        prices_include_tax=True,
        shipping=_SHIPPING,
        shipping_tax=_tax_in(_SHIPPING, _STANDARD),
        shipping_tax_rate=str(_STANDARD),
        shipping_method="DHL parcel",
        payment_method=method,
    )


def _new_line(sku: str, dice: random.Random) -> m.NewLine:
    name, price, rate = _GOODS[sku]
    quantity = dice.randint(1, 3)
    discount = dice.choice([0, 0, quantity * price // 10])
    tax = _tax_in(quantity * price - discount, rate)
    return m.NewLine(
        sku=sku, name=name, quantity=quantity, unit_price=price, discount=discount, tax=tax, tax_rate=str(rate)
    )


def _tax_in(price: int, rate: int) -> int:
    return money.share(price, rate, 100 + rate)
