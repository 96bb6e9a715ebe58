import pytest
from django.db import IntegrityError, connection, transaction

from actors import Command, DirectWrite, execute
from orders import messages as m
from orders.models import Entry, Order
from tests.orders.cast import SHOP, Api
from tests.orders.money.till import BOOK, LAMP, SHIPPING, item


def test_it_tells_why_each_figure_is_what_it_is(sell):
    sale = sell(BOOK, LAMP | {"tax_rate": "19.00"}, **SHIPPING).pay().do("ship").take_back()
    sale.do("fail_refund", refund=sale["refunds"][0]["id"], reason="Account closed")
    book, lamp = (line["id"] for line in sale["lines"])
    assert sale.entries("kind", "amount", "tax", "tax_rate", "line", "shipping", "cause", "version") == [
        ("sale", 10700, 700, "7", book, False, None, 0),
        ("sale", 11900, 1900, "19", lamp, False, None, 0),
        ("sale", 1190, 190, "19", None, True, None, 0),
        ("payment", -23790, 0, None, None, False, None, 1),
        ("credit", -10700, -700, "7", book, False, None, 3),
        ("refund", 10700, 0, None, None, False, 5, 3),
        ("refund", -10700, 0, None, None, False, 6, 4),
    ]
    assert sale.figures("total", "credited", "paid", "refunded", "owed") == (23790, 10700, 23790, 0, 10700)


def test_a_sale_and_a_payment_are_dated_when_they_happened(sell):
    placed, received = "2026-03-01T10:00:00Z", "2026-03-04T00:00:00Z"
    sale = sell(BOOK, created_at=placed)
    sale.do("record_payment", amount=10700, method="transfer", reference="1", received_at=received)
    assert sale.do("credit", reason="Late", amount=1).entries("at")[:3] == [
        (placed,),
        (received,),
        (sale["updated_at"],),
    ]


def test_another_shop_cannot_read_it(sell, other_shop):
    assert Api(other_shop).get(f"orders/{sell(BOOK).id}/journal/").status_code == 404


def test_nothing_changes_or_deletes_an_entry(sell):
    sell(BOOK)
    for write in Entry.objects.get().save, Entry.objects.all().delete:
        with pytest.raises(DirectWrite):
            write()
    for statement in "update orders_entry set amount = 1", "delete from orders_entry":
        with pytest.raises(IntegrityError, match="never changed"), transaction.atomic():
            connection.cursor().execute(statement)


def test_a_refused_command_in_a_batch_leaves_no_entry_and_no_gap(sell):
    sale = sell(item(1000, 2))
    every_unit = m.Credit("Refused after it has entered the credit", lines=[m.Units(sale["lines"][0]["id"], 2)])
    commands = [m.Credit("First", 100), every_unit, m.Credit("Second", 200)]
    outcomes = execute([Command(Order, command, tenant=SHOP, id=sale.id) for command in commands])
    assert [outcome.error is None for outcome in outcomes] == [True, False, True]
    assert sale.entries("number", "amount", "version") == [(1, 2000, 0), (2, -100, 1), (3, -200, 2)]


def test_a_command_reads_no_entry(sell):
    def reads():
        counts = "select seq_scan + idx_scan from pg_stat_xact_user_tables where relname = 'orders_entry'"
        return connection.cursor().execute(counts).fetchone()

    sale, before = sell(BOOK, LAMP), reads()
    sale.pay().do("ship").do("credit", reason="Late", amount=100).take_back()
    assert reads() == before
    assert sale.journal
    assert reads() > before
