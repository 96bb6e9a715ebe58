"""A job costs what it holds, however long the shop's queue or its past."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from actors import Command, execute
from actors.models import DeadLetter, OutboxJob
from actors.storage import pipeline
from actors.testing import drain
from actors.write import batch
from orders import messages as m
from orders.channels import queueing
from orders.facts import PaymentConfirmed
from orders.models import Channel, Hold, Location, Order, Stock
from orders.month_end import figures
from orders.month_end.period import Period
from orders.refusals import OutOfStock
from orders.rules.stock import turns
from orders.services import allocation
from tests.actors.cast import sql
from tests.orders.cast import SHOP, Api, line, paid, place, send, set_stock, stock
from tests.orders.costs import rows_read
from tests.orders.warehouses.scene import handed, open_two_locations

pytestmark = pytest.mark.usefixtures("shop")


def pay_for(baskets):
    steps = [
        Command(Order, step, tenant=SHOP, key=key)
        for key, skus in ((uuid4().hex, skus) for skus in baskets)
        for step in (m.Create(currency="EUR", lines=[line(sku, 1) for sku in skus]), m.Pay(500 * len(skus)))
    ]
    for outcome in execute(steps):
        outcome.check()
    OutboxJob.objects.exclude(name="allocate_stock").delete()


def count(skus, units):
    execute([Command(Stock, m.SetStock(units), tenant=SHOP, key=sku) for sku in skus])


def waiting():
    return Hold.objects.filter(released_at=None).count()


@pytest.fixture
def passes(monkeypatch):
    made, to_serve = [], turns.to_serve
    monkeypatch.setattr(turns, "to_serve", lambda *which: made.append(which) or to_serve(*which))
    return made


def test_counts_of_many_skus_share_one_pass_over_the_queue(passes):
    count(skus := [f"S{number}" for number in range(12)], 1)
    pay_for([sku] for sku in skus * 2)
    count(skus[:6], 2)
    count(skus[6:], 0)
    drain()
    assert (len(passes), waiting(), [stock(sku) for sku in skus]) == (1, 12, [(2, 2)] * 6 + [(0, 0)] * 6)


def test_orders_that_give_way_share_one_pass_over_the_queue(passes):
    count(["MUG", "LID"], 12)
    pay_for([["MUG", "LID"]] * 12)
    set_stock("MUG", 1)
    drain()
    assert (len(passes), waiting(), stock("LID")) == (2, 11, (12, 1))


def test_a_pass_that_fails_leaves_the_other_jobs(monkeypatch):
    count(["MUG", "LID"], 0)
    pay_for([["MUG"], ["LID"]])
    count(["MUG", "LID"], 1)
    monkeypatch.setattr(allocation, "execute", lambda commands: 1 / 0)
    drain()
    assert turns.allocations(SHOP).count() == 2


def test_a_queue_that_has_grown_suddenly_is_read_once():
    count(skus := ["MUG", "LID"], 0)
    pay_for([["A", "B", "C"]] * 200)
    sql("analyze orders_line, orders_order")
    pay_for([skus] * 40)
    count(skus, 40)
    newcomer, found = place(), []

    def look():
        found.extend([len(list(turns.to_serve(SHOP))), turns.promised(newcomer, waits=False)["MUG"]])

    assert rows_read("orders_line", look) < 1500
    assert found == [40, 40]


def test_a_queue_that_cannot_be_served_is_not_read_for_each_new_order(passes):
    set_stock("MUG", 3)
    set_stock("LID", 0)
    pay_for([["MUG", "LID"]] * 3)
    assert (paid().open_holds, passes) == ([], [])


def test_nobody_slips_in_behind_a_count_in_the_same_batch():
    set_stock("MUG", 0)
    paid()
    accept = Command(Order, m.Accept(), tenant=SHOP, id=place().id)
    assert isinstance(execute([Command(Stock, m.SetStock(3), tenant=SHOP, key="MUG"), accept])[1].error, OutOfStock)


def test_nobody_slips_in_while_the_allocation_is_parked(monkeypatch):
    set_stock("MUG", 0)
    paid()
    set_stock("MUG", 3)
    monkeypatch.setattr(allocation.AllocateStock, "max_attempts", 1)
    monkeypatch.setattr(allocation, "execute", lambda commands: 1 / 0)
    drain()
    assert DeadLetter.objects.get().name == "allocate_stock"
    with pytest.raises(OutOfStock):
        send(place(), m.Accept())


def test_month_end_does_not_read_the_settled_past(shop, clock):
    pay_for([["A", "B", "C", "D"]] * 400)
    place()
    clock.advance(days=3)
    sql("analyze orders_entry")
    period, found = Period(shop, timezone.localdate() + timedelta(days=2)), {}
    assert rows_read("orders_entry", lambda: found.update(figures.summary(period))) < 100
    assert [(figure.name, sum.amount) for figure, sum in found.items()] == [("opening_balance", 1500), ("due", 1500)]


def test_queueing_for_a_store_does_not_read_its_backlog(shop):
    channel, order = Channel(shop=shop, name="web"), place()
    queueing.read(channel, map(str, range(2000)))

    def queue_twice():
        for _ in range(2):
            queueing.read(channel, ["7", "new"])
            queueing.write(channel, order)

    assert rows_read("actors_outboxjob", queue_twice) < 100
    assert (queueing.reads(channel).count(), OutboxJob.objects.filter(name="write_to_store").count()) == (2001, 1)


def test_a_warehouses_feed_does_not_read_the_earlier_handovers(shop):
    open_two_locations()
    order, home = handed(), Api(shop, location=Location.objects.get(name="home"))
    sql("""insert into orders_handover select (json_populate_record(h, json_build_object('id', h.id + n))).*
           from orders_handover h, generate_series(1, 1000) n""")
    sql("analyze orders_handover")
    events = []
    assert rows_read("orders_handover", lambda: events.extend(home.get("events/").json()["results"])) < 20
    assert [event["order"] for event in events] == [order.id]


def test_a_hundred_payments_of_a_provider_for_tracked_goods_take_six_round_trips(monkeypatch):
    count(skus := ["MUG", "LID", "POT"], 100)
    orders = [place(*(line(sku, 1) for sku in skus)) for _ in range(100)]
    trips, send_calls = [], pipeline._send
    monkeypatch.setattr(pipeline, "_send", lambda *what: trips.append(what) or send_calls(*what))
    monkeypatch.setattr(batch, "TURN", 60)
    paying = [(order.id, PaymentConfirmed("stripe", [f"pi_{order.id}"], 1500, "EUR")) for order in orders]
    execute([Command(Order, fact, tenant=SHOP, id=id) for id, fact in paying])
    assert (len(trips), Order.objects.filter(status="PAID").count()) == (6, 100)
