import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from actors.audit import engine_checks
from actors.testing import drain
from orders import messages as m
from orders.services.audit import CHECKS
from tests.orders.admin.test_desk import DAMAGES
from tests.orders.auditing import faults
from tests.orders.cast import in_state, line, paid, send, set_stock, units


def of(key):
    return f"order_id = (select id from orders_order where key = '{key}')"


def forced(key, changes):
    return f"update orders_order set {changes}, version = version + 1, forced_version = version + 1 where key = '{key}'"


def entry(key, kind, amount, tax=0):
    return f"""insert into orders_entry (order_id, number, version, kind, amount, tax, shipping, method, at, tenant,
                                         currency, country)
               select id, 99, 9, '{kind}', {amount}, {tax}, false, '', now(), tenant, currency, country
               from orders_order where key = '{key}'"""


CORRUPTIONS = [
    ("delete from orders_historicalorder where key = 'part' and version = 1", "part: its history does not have every"),
    ("update orders_order set currency = 'USD' where key = 'part'", "part: it differs from its history"),
    ("update orders_historicalorder set status = 'ACCEPTED' where key = 'part' and version = 0", "part: a version in"),
    ("delete from orders_order where key = 'cancelled'", "cancelled: it has a history, and no row"),
    ("delete from actors_feedevent where position = 2", "3: a position is missing"),
    (f"update orders_line set unit_price = 1 where {of('part')}", "part: its total is not"),
    (entry("part", "write_off", -1), "part: its figures are not the sums"),
    (f"update orders_line set credited_tax = 1 where {of('part')}", "part: its journal does not have what a line"),
    (f"update orders_line set refunded = 1 where {of('part')}", "part: a line's credit is not the value"),
    ("update orders_order set goodwill = 99 where key = 'part'", "part: its price is not what the customer keeps"),
    (entry("part", "credit", 0, tax=-1), "part: more has been credited at a tax rate"),
    (f"update orders_payment set amount = 1501 where {of('part')}", "part: `paid` is not"),
    (f"update orders_refund set amount = 99 where {of('part')}", "part: `refunded` is not"),
    (f"update orders_refund set payment = 1 where {of('part')}", "part: a payment has been refunded by more"),
    ("update orders_order set balance = -200 where key = 'part'", "part: it keeps money that is not due"),
    (f"delete from orders_shipment where {of('part')}", "part: a line's shipped units"),
    (forced("part", "status = 'SHIPPED'"), "part: its state does not fit its lines"),
    (forced("part", "status = 'DELIVERED'"), "part: it has finished with a parcel still"),
    ("update orders_order set balance = 1 where key = 'cancelled'", "cancelled: it is cancelled, and still"),
    ("update orders_return set status = 'approved'", "replaced: a return's status does not fit"),
    ("update orders_return set lines = jsonb_set(lines, '{0,awaited}', '5')", "replaced: its open returns have more"),
    ("delete from orders_reordering", "replaced: the money that it has carried over"),
    ("delete from actors_timer", "waiting: it has a deadline that nothing"),
    (f"delete from orders_customer where {of('part')}", "part: it does not have exactly one customer"),
    ("update orders_stock set reserved = 1", "MUG: `reserved` is not"),
    ("update orders_stock set awaited = 1", "MUG: `awaited` is not"),
    ("""update orders_stock set counts = '{"0": [8, 5]}'""", "MUG: its figures are not the sums of its locations"),
    ("""update orders_stock set counts = '{"0": [7, 4], "1": [2, 1]}'""", "MUG: a location's `reserved` is not"),
    ("""update orders_stock set counts = '{"0": [7, 5], "1": [2, 0]}'""", "MUG: it has units at a location that is"),
    ("update orders_stock set on_hand = 4, short = 1", "MUG: more is reserved than is there"),
    (f"update orders_line set awaited = 1 where {of('cancelled')}", "cancelled: it waits for units that it"),
    ("update orders_handover set units = json_build_object(id, 9)", "handed: a warehouse has units that are not"),
    ("update orders_handover set command = 'cancel'", "handed: a request waits for no warehouse"),
    ("update orders_order set channel = 'web' where key = 'part'", "part: it is not tied to one order of its"),
    ("update orders_order set channel = 'web' where key = 'waiting'", "waiting: its store asks for the payment"),
    (f"update orders_refund set provider = 'store' where {of('part')}", "part: it has a refund for a store, and no"),
]


@pytest.fixture
def orders(shop):
    set_stock("MUG", 10)
    order = paid(reference="part")
    send(order, m.Ship(lines=units(order, 1)), m.Refund("Late", 100))
    order = send(paid(line("POT"), reference="replaced"), m.Ship())
    send(order, m.Replace(lines=units(order, 1)), m.RequestReturn([m.UnitsToReturn(order.lines[0].id, 1, "Why")]))
    send(paid(line("POT"), reference="handed"), m.SendToWarehouse())
    in_state("CANCELLED", reference="cancelled")
    in_state("AWAITING_PAYMENT", reference="waiting")
    drain()


@pytest.mark.parametrize(("corruption", "finding"), CORRUPTIONS)
def test_audit_names_the_row_that_was_corrupted(orders, corruption, finding):
    assert faults() == []
    connection.cursor().execute(corruption)
    assert [found for found in faults() if f"acme/{finding}" in found]


def test_every_check_is_seen_to_fail():
    starts = tuple(finding.partition(": ")[2] for _, finding in CORRUPTIONS)
    starts += tuple(finding.partition(": ")[2] for _, finding in DAMAGES)
    assert [check.fault for check in (*engine_checks(), *CHECKS) if not check.fault.startswith(starts)] == []


def test_the_command_fails_only_when_something_is_broken(orders, capsys):
    call_command("audit")
    connection.cursor().execute("update orders_stock set reserved = 1")
    with pytest.raises(CommandError, match="2 faults found"):
        call_command("audit")
    assert "orders.Stock acme/MUG" in capsys.readouterr().out
