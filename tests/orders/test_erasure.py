import re

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from actors.testing import drain
from orders import messages as m
from orders.audit import audit
from orders.erasure import erase_customer
from orders.models import Order, UnmatchedPayment
from tests.orders.cast import ORDER_BODY, SHOP, paid, place, send

SECRET = re.compile("zebulon", re.IGNORECASE)
CUSTOMER = {"email": "Zebulon@example.com", "name": "Zebulon Example", "shipping_address": {"line1": "1 Zebulon Way"}}


def places_that_know():
    """Reads every table, so that a new one cannot be forgotten."""
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return {
            table for table in tables if SECRET.search(str(cursor.execute(f"select t::text from {table} t").fetchall()))
        }


def test_erasing_leaves_no_trace_of_the_customer_and_all_of_the_money(api, mail_folder):
    order = Order.objects.get(id=api.post("orders/", ORDER_BODY | CUSTOMER, idempotency_key="new").json()["id"])
    api.command(order, "hold", {"reason": "Call Zebulon"}, idempotency_key="hold")
    send(order, m.Pay(1500), m.EditAddress(m.Address(line1="2 Zebulon Way")), m.AddNote("Zebulon called"))
    drain()
    order.self_ref.tell(m.Release(1))
    order.self_ref.tell(m.WriteOff("For Zebulon"))
    send(order, m.Cancel("Zebulon asked"))
    assert len(places_that_know()) >= 6
    assert SECRET.search(next(mail_folder.iterdir()).read_text())

    assert api.post("customers/erase/", {"email": "zebulon@EXAMPLE.com"}).json() == {"orders": 1}
    drain()

    assert (places_that_know(), list(mail_folder.iterdir()), list(audit())) == (set(), [], [])
    assert (send(order).status, order.paid, order.refunded) == ("CANCELLED", 1500, 1500)
    assert order.as_of(version=0).customer.name == ""
    assert api.get("orders/?q=zebulon").json()["results"] == []
    retry = api.post("orders/", ORDER_BODY | CUSTOMER, idempotency_key="new")
    assert (retry.status_code, retry.json()["email"], Order.objects.count()) == (201, "", 1)


def test_an_unmatched_payment_forgets_its_payer_and_keeps_its_money(shop):
    place(email="z@example.com", name="Zebulon Example")
    for row, payer in enumerate(["EXAMPLE, ZEBULON", "Ada Example"]):
        UnmatchedPayment.objects.create(
            shop=shop, digest=row, row=row, amount=5, payer=payer, received_at=timezone.now()
        )
    erase_customer(SHOP, "z@example.com")
    assert list(UnmatchedPayment.objects.order_by("row").values_list("payer", "amount")) == [
        ("", 5),
        ("Ada Example", 5),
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
