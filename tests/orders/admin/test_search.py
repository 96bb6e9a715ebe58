"""Search finds what a caller says, and the list runs by the time placed."""

from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orders import messages as m
from orders.admin.orders import listing
from orders.models import Customer, Order
from orders.services import search
from tests.actors.cast import sql
from tests.orders.admin.staff import ORDERS
from tests.orders.cast import SHOP, paid, place, send

SAID = {
    "brien": ["o'brien", "O\u2019Brien", "obrien", "O\xb4Brien, Sean"],
    "lukasz": ["lukasz", "ŁUKASZ"],
    "yildiz": ["YILDIZ", "y\u0131ld\u0131z", "ismail"],
    "muller": ["muller", "Mueller", "müller"],
    "schroeder": ["Schröder"],
    "gift": ["grete olsen", "søren", "soeren", "hammer gmbh", "olsen 80331", "sw1a1aa", "SW1A 1AA"],
    "phone": ["+49 30 1234567", "030/1234567", "0049301234567", "123 45 67", "+1 415 555 0132", "4155550132"],
    "parcel": ["1Z999AA10123456784", "1z 999 aa1 01 2345 6784", "456784", "6784"],
    "ann": ["ann@example.com", "ANN@example.com"],
    "joann": ["joann@example.com", "joann@example.c"],
    "longer": ["ann@example.com.au"],
    None: ["nn@example.com", "784", "+49 30 7654321", ",", "2345678"],
}


def found(text):
    return list(search.matching(Order.objects.filter(tenant=SHOP), [SHOP], text).values_list("key", flat=True))


@pytest.fixture
def callers(shop, other_shop):
    names = {"brien": "Seán O\u2019Brien", "lukasz": "Łukasz", "yildiz": "İsmail Y\u0131ld\u0131z"}
    for reference, name in (names | {"muller": "Müller", "schroeder": "Schroeder"}).items():
        place(reference=f"{reference}", name=name)
    for reference, email in (
        ("ann", "ann@example.com"),
        ("joann", "joann@example.com"),
        ("longer", "ann@example.com.au"),
    ):
        place(reference=reference, email=email)
    gift = m.Address(name="Grete Olsen", postal_code="80331")
    payer = m.Address(name="Søren", company="Hammer GmbH", postal_code="SW1A 1AA")
    place(reference="gift", shipping_address=gift, billing_address=payer)
    phones = {"shipping_address": "+49 (0)30 123 45 67", "billing_address": "(415) 555-0132"}
    place(reference="phone", **{which: m.Address(phone=phone) for which, phone in phones.items()})
    for slug in SHOP, other_shop.slug:
        send(paid(reference="parcel", shop=slug), m.Ship("UPS", "1Z999AA1 0123456784"))


def wanted():
    return {text: [key] if key else [] for key, texts in SAID.items() for text in texts}


def test_each_thing_that_a_caller_says_finds_their_order_and_no_other(callers):
    assert {text: found(text) for text in wanted()} == wanted()


def test_the_migration_makes_earlier_orders_as_findable_as_new_ones(callers):
    written = list(Customer.objects.order_by("id").values_list("search"))
    sql("update orders_customer set search = lower(email)")
    import_module("orders.migrations.0011_search_text").rewrite(None, SimpleNamespace(connection=connection))
    assert list(Customer.objects.order_by("id").values_list("search")) == written


def test_many_matches_by_name_do_not_hide_one_by_its_parcel(shop, monkeypatch):
    monkeypatch.setattr(search, "_FEW", 1)
    place(reference="a", name="Club 6784"), place(reference="b", name="Club 6784")
    send(paid(reference="c"), m.Ship("UPS", "1Z6784"))
    assert sorted(found("6784")) == ["a", "b", "c"]


@pytest.mark.parametrize("filters", [{}, {"status__exact": "NEW"}, {"queue": "new"}, {"q": "ada"}])
def test_pages_run_by_the_time_placed_whatever_the_ids(manager, monkeypatch, filters):
    monkeypatch.setattr(listing, "PAGE", 2)
    for reference, day in ("e", 9), ("b", 2), ("c", 2), ("d", 2), ("a", 1):
        place(reference=reference, created_at=datetime(2024, 3, day, tzinfo=UTC))
    for first, expected in ("oldest", "abcde"), ("", "edcba"):
        seen, asked = "", filters | {"first": first}
        while asked.get("after", 0) is not None:
            page = manager.get(ORDERS, asked).context
            seen += "".join(row["order"].key for row in page["rows"])
            asked["after"] = page["more"]
        assert seen == expected


@pytest.mark.parametrize(
    ("filters", "column", "index"),
    [
        ({}, "created_at", "orders_order_by_date"),
        ({"queue": "new", "first": "oldest"}, "created_at", "orders_order_by_status_date"),
        ({"q": "6784"}, "LIKE '4876", "orders_shipment_ending"),
    ],
)
def test_the_list_reads_an_index_that_is_in_its_order(manager, filters, column, index):
    sql("truncate orders_order, orders_shipment cascade")  # Or the statistics that other tests leave would decide.
    send(paid(), m.Ship("UPS", "1Z6784"))
    with CaptureQueriesContext(connection) as queries:
        manager.get(ORDERS, filters)
    query = next(one["sql"] for one in queries if column in one["sql"] and "LIMIT" in one["sql"])
    # With so few rows any plan is cheap, so those that would grow with the shop are ruled out.
    sql("set local enable_seqscan = off"), sql("set local enable_sort = off")
    with connection.cursor() as cursor:
        plan = "\n".join(line for (line,) in cursor.execute(f"explain {query}"))
    assert index in plan, plan
