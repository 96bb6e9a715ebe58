"""The migration that fills the journals can be stopped at any time, and nothing slips past it."""

from importlib import import_module

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection

from actors import Command, execute
from orders import messages
from orders.models import Order
from orders.services.audit import audit
from tests.orders.cast import send
from tests.upgrade.conftest import connected_to, new_database

pytestmark = pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
filling = import_module("orders.migrations.0004_fill_journal")


def rows(query):
    with connection.cursor() as cursor:
        return cursor.execute(query).fetchall()


@pytest.fixture
def stopped_halfway(old_database):
    """The database fails in the middle of a batch, after its entries have been written."""
    with new_database(old_database) as name, connected_to(name), connection.cursor() as cursor:
        call_command("migrate", "orders", "0003", verbosity=0)
        cursor.execute("alter table orders_order add constraint outage check (token = '' or key <> 'life-15-1')")
        with pytest.raises(DatabaseError, match="outage"):
            call_command("migrate", verbosity=0)
        cursor.execute("alter table orders_order drop constraint outage")
        yield


def test_it_goes_on_where_it_stopped(stopped_halfway, upgraded_database):
    done = rows("select id, token from orders_order where token <> '' order by id")
    assert 0 < len(done) < Order.objects.count()
    call_command("migrate", run_syncdb=True, verbosity=0)
    assert rows(f"select id, token from orders_order order by id limit {len(done)}") == done
    assert list(audit()) == []
    entries = rows(journals := "select * from orders_entry order by order_id, number")
    with connected_to(upgraded_database):
        assert rows(journals) == entries


def test_neither_release_can_change_an_order_meanwhile(release, stopped_halfway):
    columns = ", ".join(release["tables"]["orders_historicalorder"][0].keys() - {"history_id", "version"})
    as_it_wrote = f"""insert into orders_historicalorder (version, {columns})
                      select version + 1000, {columns} from orders_historicalorder limit 1"""
    with pytest.raises(DatabaseError, match="not-null"):
        rows(as_it_wrote)
    versions = rows("select sum(version) from orders_order")
    for key in "taxed", "receipts":
        with pytest.raises(DatabaseError):
            execute([Command(Order, messages.AddNote("Called"), tenant="acme", key=key)])[0].check()
    assert rows("select sum(version) from orders_order") == versions


def test_a_batch_is_bounded_however_large_its_orders_are(stopped_halfway, monkeypatch):
    monkeypatch.setattr(filling, "BATCH_ROWS", 30)
    sizes = dict(rows("select id, count(*) from orders_historicalorder where token = '' group by id"))
    with connection.cursor() as cursor:
        batches = list(filling.batches(cursor))
    assert [id for ids in batches for id in ids] == sorted(sizes)
    assert max(sum(sizes[id] for id in ids[:-1]) for ids in batches) < 30


def test_a_discount_that_an_import_left_beyond_the_shipping_or_a_line_keeps_the_price(old_database):
    with new_database(old_database) as name, connected_to(name), connection.cursor() as cursor:
        for table in "orders_order", "orders_historicalorder":
            cursor.execute(f"update {table} set discount = 600, total = 1900 where key = 'imported-waiting'")
            cursor.execute(
                f"update {table} set shipping = 2000, discount = 11000, total = 1000 where key = 'letter-dead'"
            )
        cursor.execute(
            "update orders_line set discount = 11000 from orders_order o where o.id = order_id and key = 'letter-dead'"
        )
        call_command("migrate", run_syncdb=True, verbosity=0)
        for key, price in ("imported-waiting", 1900), ("letter-dead", 1000):
            order = Order.objects.get(key=key)
            assert (order.due, list(audit())) == (price, [])
            send(order, messages.Pay(price), messages.Ship(), messages.ReceiveReturn(refund=True))
            assert (order.due, order.owed, list(audit())) == (0, 0, [])
            assert order.kept == {"imported-waiting": 0, "letter-dead": 1000}[key]


def test_a_method_has_one_spelling_in_the_journal_however_it_was_typed(old_database):
    with new_database(old_database) as name, connected_to(name):
        of_order = "order_id = (select id from orders_order where key = 'goodwill')"
        rows(f"update orders_payment set method = 'Pay  Pal' where {of_order} returning id")
        call_command("migrate", run_syncdb=True, verbosity=0)
        send(Order.objects.get(key="goodwill"), messages.Refund("Late", amount=100))
        entries = rows(f"select kind, method from orders_entry where {of_order} and method > '' order by number")
        assert entries == [("payment", "pay_pal"), ("refund", "pay_pal"), ("refund", "pay_pal")]
