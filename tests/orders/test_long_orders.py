"""Ten times the payments, holds or parcels on one order take about ten times the work."""

from functools import partial

import pytest

from actors import Command, execute
from orders import messages as m
from orders.models import Order, Shop
from tests.orders.admin.staff import ORDERS, Staff
from tests.orders.cast import SHOP, line, paid, place, send, units
from tests.orders.costs import lines_run
from tests.orders.files.desk import exported, load

FEW, MANY = 20, 200


def run_all(order, messages):
    for outcome in execute([Command(Order, message, tenant=order.tenant, id=order.id) for message in messages]):
        outcome.check()


def payments(count, shop=SHOP):
    return place(line(quantity=count), shop=shop), [m.RecordPayment(500, "transfer", f"t{n}") for n in range(count)]


def excess_payments(count, shop=SHOP):
    return paid(shop=shop), [m.RecordPayment(500, "transfer", f"t{n}") for n in range(count)]


def holds(count, shop=SHOP):
    return paid(shop=shop), [m.Hold(f"Reason {n}") for n in range(count)]


def parcels(count, shop=SHOP):
    order = paid(line(quantity=count), shop=shop)
    return order, [m.Ship("DHL", f"T{n}", units(order, 1)) for n in range(count)]


def filled(kind, count, shop=SHOP):
    order, messages = kind(count, shop)
    run_all(order, messages)
    return send(order)


def assert_linear(prepare):
    """`prepare` gives the work for a number of rows. Its first run fills the caches."""
    prepare(2)()
    few, many = (lines_run(prepare(count)) for count in (FEW, MANY))
    assert many < 1.15 * few * MANY / FEW


@pytest.mark.parametrize("kind", [payments, excess_payments, holds, parcels])
def test_adding_them_in_one_batch(shop, kind):
    assert_linear(lambda count: partial(run_all, *kind(count)))


@pytest.mark.parametrize(
    ("kind", "messages"),
    [
        (payments, [m.Cancel("Unwanted")]),
        (payments, [m.Cancel("Unwanted"), m.Reorder("again")]),
        (payments, [m.Ship(), m.ReceiveReturn(refund=True)]),
        (holds, [m.Cancel("Unwanted")]),
        (parcels, [m.Deliver()]),
        (parcels, [m.ReceiveReturn(refund=True), m.Erase()]),
    ],
)
def test_one_command_about_all_of_them(shop, kind, messages):
    def prepare(count):
        own = Shop.objects.create(slug=f"shop-{count}", name="A shop")
        return partial(run_all, filled(kind, count, own.slug), messages)

    assert_linear(prepare)


@pytest.mark.parametrize("kind", [excess_payments, holds, parcels])
def test_the_page_the_forms_and_the_api(shop, api, kind):
    staff = Staff("manager", shop)

    def read(order):
        page_with_form = staff.get(f"{ORDERS}{order.id}/do/refund/")
        assert page_with_form.status_code == api.get(f"orders/{order.id}/").status_code == 200

    assert_linear(lambda count: partial(read, filled(kind, count)))


@pytest.mark.parametrize(
    ("kind", "then"),
    [(payments, [m.Cancel("Unwanted")]), (excess_payments, []), (holds, []), (parcels, [])],
)
def test_export_and_import(shop, kind, then):
    def carry_over(old, new):
        assert [result.verdict for result in load("orders", exported(old), shop=new)] == ["done"]

    def prepare(count):
        old, new = (Shop.objects.create(slug=f"{age}-{count}", name="A shop").slug for age in ("old", "new"))
        run_all(filled(kind, count, old), then)
        return partial(carry_over, old, new)

    assert_linear(prepare)
