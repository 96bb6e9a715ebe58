import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from msgspec import inspect

from actors.models import DeadLetter
from actors.testing import drain
from orders import details
from orders import messages as m
from orders.models import Entry, Order, UnmatchedPayment
from orders.services.audit import audit
from orders.services.configuration import configure
from orders.services.erasure import erase_customer
from orders.validation import reader, unwrap, validated
from tests.orders.cast import ORDER_BODY, SHOP, paid, place, send

SECRET = re.compile("zebulon", re.IGNORECASE)


def marked(hint):
    """A value of that type with the secret in each of its parts, so that a new detail is covered unasked."""
    kind = unwrap(inspect.type_info(hint))[0]
    if isinstance(kind, inspect.DataclassType):
        return {field.name: "Zebulon" for field in kind.fields}
    return {"zebulon": "Zebulon"} if isinstance(kind, inspect.DictType) else "Zebulon@example.com"


CUSTOMER = {name: marked(reader(details.Details).declared[name][0]) for name in details.PERSONAL}
LINES = [ORDER_BODY["lines"][0] | {"tax": 285, "tax_rate": "19", "metadata": {"engraving": "For Zebulon"}}]
THEIR_ORDER = ORDER_BODY | CUSTOMER | {"lines": LINES, "prices_include_tax": True, "shipping_method": "Express"}
THEIR_MESSAGE = {name: value for name, value in THEIR_ORDER.items() if name != "reference"}


def places_that_know():
    """Reads every table, so that a new one cannot be forgotten."""
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return {
            table for table in tables if SECRET.search(str(cursor.execute(f"select t::text from {table} t").fetchall()))
        }


def park(key, name, body):
    envelope = {"actor": "orders.Order", "tenant": SHOP, "key": key, "name": name, "body": body}
    failure = {"error": "ValueError: Zebulon", "attempts": 5, "resend": {"sender": ""}, "created_at": timezone.now()}
    return DeadLetter.objects.create(**envelope, **failure)


def test_erasing_leaves_no_trace_of_the_customer_and_all_of_the_money(api, mail_folder):
    configure(SHOP, '[mail.paid]\nbody = "{{ note }} {{ billing_address }}"')
    order = Order.objects.get(id=api.post("orders/", THEIR_ORDER, idempotency_key="new").json()["id"])
    api.command(order, "hold", {"reason": "Call Zebulon"}, idempotency_key="hold")
    moved = m.Address(line1="2 Zebulon Way", country="AT")
    send(order, m.Pay(1500), m.EditAddress(moved, billing_address=moved), m.AddNote("Zebulon called"))
    send(order, m.Credit("Zebulon haggled", 100))
    drain()
    order.self_ref.tell(m.Release(1))
    order.self_ref.tell(m.WriteOff("For Zebulon"))
    order.self_ref.tell(validated(m.Create, THEIR_MESSAGE))
    send(order, m.Cancel("Zebulon asked"), m.Reorder("1001-2"))
    park(order.key, "create", THEIR_MESSAGE)
    report = {"provider": "stripe", "kind": "paid", "status": "applied", "report": {}, "payload": json.dumps(CUSTOMER)}
    order.shop.incoming_messages.create(order=order, **report)
    order.self_ref.tell(m.AddNote("Zebulon is waiting"))
    journal = list(Entry.objects.order_by("order", "number").values())
    assert len(places_that_know()) >= 10
    assert SECRET.search(next(mail_folder.iterdir()).read_text())

    assert api.post("customers/erase/", {"email": "zebulon@EXAMPLE.com"}).json() == {"orders": 2}
    assert places_that_know() == set()
    drain()

    assert (places_that_know(), list(mail_folder.iterdir()), list(audit())) == (set(), [], [])
    assert (send(order).status, order.paid, order.refunded) == ("CANCELLED", 1500, 1500)
    assert list(Entry.objects.order_by("order", "number").values()) == journal
    first = order.as_of(version=0)
    assert (first.customer.name, first.lines[0].metadata, first.customer.shipping_method) == ("", {}, "Express")
    assert api.get("orders/?q=zebulon").json()["results"] == []
    retry = api.post("orders/", THEIR_ORDER, idempotency_key="new")
    assert (retry.status_code, retry.json()["email"], Order.objects.count()) == (201, "", 2)


def test_messages_that_have_reached_no_order_of_theirs_forget_the_customer_too(shop):
    other, theirs = place(reference="taken"), validated(m.Create, THEIR_MESSAGE)
    other.self_ref.tell(theirs)
    drain()
    Order.ref("queued", tenant=SHOP).tell(theirs)
    parked = park("parked", "create", THEIR_MESSAGE), park("taken", "edit_address", {"email": CUSTOMER["email"]})
    assert places_that_know() == {"actors_ignored", "actors_letter", "actors_deadletter"}

    erase_customer(SHOP, "zebulon@example.com")

    assert places_that_know() == set()
    for letter in parked:
        DeadLetter.objects.get(id=letter.id).replay()
    drain()
    assert dict(Order.objects.values_list("key", "total")) == {"taken": 1500, "queued": 1500, "parked": 1500}
    assert send(other).customer.email == "ada@example.com"


@pytest.mark.parametrize(
    ("written", "code"),
    [("de", "DE"), ("Österreich", "AT"), ("USA", "US"), ("日本", "JP"), ("", ""), ("c/o Zebulon, Germany", "ZZ")],
)
def test_only_a_countrys_code_reaches_the_journal_which_cannot_be_erased(shop, written, code):
    place(shipping_address=m.Address(country=written))
    assert Entry.objects.get().country == code


def test_an_unmatched_payment_forgets_its_payer_and_keeps_its_money(shop):
    place(email="z@example.com", name="Zebulon Example", billing_address=m.Address(name="Zed Example"))
    for row, payer in enumerate(["EXAMPLE, ZEBULON", "Ada Example", "Zed Example"]):
        UnmatchedPayment.objects.create(
            shop=shop, digest=row, row=row, amount=5, payer=payer, received_at=timezone.now()
        )
    erase_customer(SHOP, "z@example.com")
    assert list(UnmatchedPayment.objects.order_by("row").values_list("payer", "amount")) == [
        ("", 5),
        ("Ada Example", 5),
        ("", 5),
    ]


def test_other_customers_and_other_shops_keep_their_details(shop, other_shop):
    kept = (
        place(email="not-zebulon@example.com"),
        place(email="zebulon@example.com", shop=other_shop.slug),
        place(email=""),
    )
    place(email="zebulon@example.com")
    assert (erase_customer(SHOP, "zebulon@example.com"), erase_customer(SHOP, " ")) == (1, 0)
    assert [send(order).version for order in kept] == [0, 0, 0]


def test_an_order_that_was_readdressed_forgets_its_former_customer_only(shop):
    order = send(place(email="zebulon@example.com", name="Zebulon"), m.EditAddress(name="Ada", email="ada@example.com"))
    erase_customer(SHOP, "zebulon@example.com")
    assert (places_that_know(), send(order).customer.email) == (set(), "ada@example.com")


def test_an_order_that_has_yet_to_ship_is_held_when_its_address_goes(shop, capsys):
    order = paid(email="", reference="#1001")
    call_command("erase_customer", "--shop", SHOP, "--reference", "1001")
    assert ([hold.kind for hold in send(order).open_holds], order.customer.shipping_address) == (["erased"], None)
    with pytest.raises(CommandError, match="no such order"):
        call_command("erase_customer", "--shop", SHOP, "--reference", "1002")
