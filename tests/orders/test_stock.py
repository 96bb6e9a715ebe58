import random
from collections import Counter
from functools import partial

import pytest
from django.db import connection

from actors import Command, execute
from actors.models import FeedEvent
from actors.testing import drain, race
from orders import messages as m
from orders import refusals as r
from orders.models import Order, Stock
from orders.services import allocation
from orders.services.audit import audit
from tests.orders.cast import SHOP, line, paid, place, send, set_stock, stock


@pytest.fixture
def shop(shop):
    yield shop
    assert list(audit()) == []


def deadlocks():
    with connection.cursor() as cursor:
        return cursor.execute("select deadlocks from pg_stat_database where datname = current_database()").fetchone()


def held(*orders):
    return [bool(send(order).open_holds) for order in orders]


@pytest.mark.parametrize("command", [m.RequestPayment(), m.Accept()])
def test_units_that_wait_for_a_payment_are_not_there_for_the_next_order(shop, command):
    set_stock("MUG", 20)
    send(place(line(quantity=5)), m.RequestPayment())
    with pytest.raises(r.OutOfStock, match=r"MUG \(20 needed, 15 available\)"):
        send(place(line(quantity=20)), command)


def test_all_lines_are_reserved_or_none_and_one_sku_on_two_lines_counts_together(shop):
    set_stock("MUG", 5)
    set_stock("POT", 5)
    with pytest.raises(r.OutOfStock):
        send(place(line("POT"), line("MUG"), line("MUG")), m.Accept())
    assert stock("POT") == stock("MUG") == (5, 0)


def test_an_order_paid_after_the_last_unit_was_sold_is_on_a_visible_hold(shop):
    set_stock("MUG", 3)
    slow, _ = place(), paid()
    send(slow, m.RecordPayment(1500, "transfer", "bank-1"))
    assert (slow.status, stock(), slow.open_holds[0].kind) == ("PAID", (3, 3), "stock")
    with pytest.raises(r.OutOfStock):
        send(slow, m.Release(slow.holds[0].id))


def test_new_stock_releases_held_orders_oldest_first(shop):
    set_stock("MUG", 0)
    orders = [place() for _ in range(3)]
    for order in reversed(orders):
        send(order, m.Pay(1500))
    Stock.ref("MUG", tenant=SHOP).ask(m.AdjustStock(7))
    drain()
    assert (held(*orders), stock()) == ([False, False, True], (7, 6))
    send(orders[0], m.Cancel("Why"))
    drain()
    assert held(orders[2]) == [False]


def test_freed_stock_is_not_offered_to_orders_that_still_lack_something_else(shop, monkeypatch):
    set_stock("MUG", 9)
    set_stock("LID", 0)
    waiting = place(line("MUG"), line("LID"), line("UNTRACKED"))
    send(waiting, m.Pay(waiting.total))
    offered = []
    monkeypatch.setattr(allocation, "execute", lambda commands: offered.extend(commands) or execute(commands))
    send(paid(), m.Cancel("Why"))
    drain()
    assert (offered, held(waiting)) == ([], [True])
    set_stock("LID", 3)
    drain()
    assert held(waiting) == [False]


def test_a_sku_that_becomes_tracked_later_is_not_oversold(shop):
    early, late = paid(), paid()
    set_stock("MUG", 4)
    assert (send(early, m.Ship()).status, stock()) == ("SHIPPED", (1, 0))
    with pytest.raises(r.OutOfStock):
        send(late, m.Ship())


@pytest.mark.parametrize("first", [m.SetStock(4), m.AdjustStock(4)])
def test_paid_orders_reserve_a_sku_that_becomes_tracked_oldest_first(shop, first):
    early, late, _unpaid = paid(), paid(), place()
    Stock.ref("MUG", tenant=SHOP).ask(first)
    drain()
    assert (stock(), held(early, late, paid())) == ((4, 3), [False, True, True])


def test_an_order_that_reserves_late_tells_the_feed_once(shop):
    order = paid()
    Stock.ref("MUG", tenant=SHOP).ask(m.SetStock(4))
    drain()
    send(order, m.Allocate())
    paid(line(quantity=1))
    told = FeedEvent.objects.filter(name="stock.changed").order_by("version").values_list("body", flat=True)
    assert [(one["delta"], one["on_hand"], one["reserved"]) for one in told] == [(4, 4, 0), (0, 4, 3)]


def test_a_sku_that_becomes_tracked_earlier_in_the_batch_is_reserved(shop):
    accept = Command(Order, m.Accept(), tenant=SHOP, id=place().id)
    for outcome in execute([Command(Stock, m.SetStock(5), tenant=SHOP, key="MUG"), accept]):
        outcome.check()
    assert Stock.objects.get().reserved == 3


def test_an_order_whose_creation_is_still_queued_is_paid_and_reserves(shop):
    set_stock("MUG", 5)
    ref = Order.ref("told", tenant=SHOP)
    ref.tell(m.Create(currency="EUR", lines=[line("GIFT", 1, 0), line()]))
    ref.ask(m.Pay(1500))
    assert (Order.objects.get().status, Stock.objects.get().reserved) == ("PAID", 3)


def test_stock_belongs_to_one_shop(shop, other_shop):
    set_stock("MUG", 0, other_shop.slug)
    assert send(place(), m.Accept()).status == "ACCEPTED"


def test_the_stocks_history_names_the_order(shop):
    set_stock("MUG", 5)
    paid(reference="1001")
    newest = Stock.history.first()
    assert (newest.history_command, newest.history_change_reason, newest.reserved) == (
        "pay",
        "orders.Order(acme/1001)",
        3,
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("batch", [1, 10])
def test_200_orders_racing_for_50_units_get_exactly_50_without_a_deadlock(shop, batch):
    skus, dice = ["A", "B", "C", "D"], random.Random(2)
    for sku in ["SCARCE", *skus]:
        set_stock(sku, 50 if sku == "SCARCE" else 1000)
    baskets = [dice.sample(["SCARCE", *dice.sample(skus, 2)], 3) for _ in range(200)]
    orders = [place(*(line(sku, 1) for sku in basket)) for basket in baskets]
    commands = [Command(Order, m.Accept(), tenant=SHOP, id=order.id) for order in orders]
    callers = [partial(execute, commands[at : at + batch], wait=60) for at in range(0, 200, batch)]
    deadlocks_before = deadlocks()
    outcomes = [outcome for part in race(*callers) for outcome in part]
    assert deadlocks() == deadlocks_before
    assert Counter(type(outcome.error) for outcome in outcomes) == {type(None): 50, r.OutOfStock: 150}
    assert stock("SCARCE") == (50, 50)
    assert sum(stock(sku)[1] for sku in skus) == 100
