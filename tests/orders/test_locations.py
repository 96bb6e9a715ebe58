"""Stock at several locations, counts that fall short, and whose turn it is."""

import random
from collections import Counter
from functools import partial

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from actors import Command, Invalid, execute
from actors.models import OutboxJob
from actors.storage import pipeline
from actors.testing import drain, race
from orders import messages as m
from orders import refusals as r
from orders.models import Location, Order, Stock
from orders.models.location import locations_of
from orders.rules.stock import places, sourcing
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.orders.cast import SHOP, Api, events_of, line, paid, place, send, set_stock, stock, units
from tests.orders.test_stock import deadlocks, held

THREE = "[locations.home]\n[locations.depot]\nlabel = 'North Depot'\n[locations.store]"


@pytest.fixture
def shop(shop):
    yield shop
    assert list(audit()) == []


@pytest.fixture
def three(shop):
    configure(SHOP, THREE)
    return shop


def count(sku="MUG", **on_hand):
    for location, number in on_hand.items():
        Stock.ref(sku, tenant=SHOP).ask(m.SetStock(number, location))


def levels(sku="MUG"):
    counts = Stock.objects.get(tenant=SHOP, key=sku).by_location(locations_of(SHOP))
    return {location.name: tuple(each) for location, each in counts if any(each)}


def where(order):
    """Units to ship, by location and SKU."""
    names = locations_of(SHOP).by_number
    found = places.of_order(send(order)).items()
    return {names[at].name: {line.sku: number for line, number in picked} for at, picked in found}


def mugs(number):
    return paid(line(quantity=number))


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ({"A": 2}, {"A": {0: 2}}),
        ({"A": 3}, {"A": {1: 3}}),
        ({"A": 1, "B": 1}, {"A": {1: 1}, "B": {1: 1}}),
        ({"A": 1, "B": 1, "C": 1}, {"A": {1: 1}, "B": {1: 1}, "C": {2: 1}}),
        ({"A": 6}, {"A": {0: 2, 1: 4}}),
        ({"A": 6, "B": 1}, {"A": {1: 5, 0: 1}, "B": {1: 1}}),
    ],
)
def test_an_order_leaves_in_as_few_parcels_as_can_be_and_else_in_the_shops_order(wanted, chosen):
    free = {"A": {0: 2, 1: 5}, "B": {1: 1}, "C": {2: 9}}
    assert sourcing.choose(wanted, free, [0, 1, 2]) == chosen


class TestReserving:
    def test_the_location_that_has_everything_gets_the_order_with_its_untracked_lines(self, three):
        count("MUG", home=9, store=3)
        count("POT", depot=9, store=1)
        order = paid(line("CARD", 1), line("MUG", 3), line("POT", 1))
        assert where(order) == {"store": {"CARD": 1, "MUG": 3, "POT": 1}}
        assert where(paid(line("CARD", 1))) == {"home": {"CARD": 1}}
        send(order, m.Ship())
        assert (levels("MUG"), levels("POT")) == ({"home": (9, 0)}, {"depot": (9, 0)})

    def test_a_split_order_ships_from_the_first_and_gives_back_at_the_last(self, three):
        count(home=2, depot=2, store=2)
        order = mugs(5)
        assert where(order) == {"home": {"MUG": 2}, "depot": {"MUG": 2}, "store": {"MUG": 1}}
        send(order, m.Ship(lines=units(order, 1)), m.Refund("Too many", lines=units(order, 2)))
        assert levels() == {"home": (1, 1), "depot": (2, 1), "store": (2, 0)}

    def test_more_units_come_from_where_the_order_is_already(self, three):
        count(home=2, depot=9)
        order = send(place(), m.Accept())
        send(order, m.EditLines([m.NewQuantity(order.lines[0].id, 4)]))
        assert where(order) == {"depot": {"MUG": 4}}

    def test_staff_move_some_units_or_all_as_far_as_they_are_there(self, three):
        count(home=5, depot=2, store=3)
        order = paid(line(), line("CARD", 2))
        with pytest.raises(r.OutOfStock, match=r"MUG at North Depot \(3 needed, 2 available\)"):
            send(order, m.MoveReservation("depot"))
        send(order, m.MoveReservation("DEPOT", units(order, 1)))
        assert where(order) == {"home": {"MUG": 2, "CARD": 2}, "depot": {"MUG": 1}}
        send(order, m.MoveReservation("store", source="home"))
        assert where(order) == {"store": {"MUG": 2, "CARD": 2}, "depot": {"MUG": 1}}
        with pytest.raises(r.NothingToShip):
            send(order, m.MoveReservation("store", source="home"))
        with pytest.raises(r.TooManyUnits, match="move together"):
            send(order, m.MoveReservation("home", units(order, 1, at=1)))
        assert events_of(order).count("reservation_moved") == 2

    def test_a_transfer_of_reserved_units_takes_their_reservations_along(self, three):
        count(home=3)
        order, transfer = paid(), Stock.ref("MUG", tenant=SHOP).ask
        with pytest.raises(r.OutOfStock, match="Only 3 of MUG"):
            transfer(m.TransferStock("home", "depot", 4))
        transfer(m.TransferStock("home", "north depot", 3))
        with pytest.raises(r.OutOfStock):
            send(place(line(quantity=1)), m.Accept())
        drain()
        assert (where(order), levels(), order.holds) == ({"depot": {"MUG": 3}}, {"depot": (3, 3)}, [])


def test_a_shop_with_one_location_reads_none_to_reserve_ship_or_cancel(shop, monkeypatch):
    configure(SHOP, "[locations.home]")
    set_stock("MUG", 9)
    orders = [place(line(), line("CARD")) for _ in range(2)]
    statements, send_calls = [], pipeline._send
    monkeypatch.setattr(
        pipeline, "_send", lambda *a: (statements.extend(call[0].name for call in a[1]), send_calls(*a))
    )
    with CaptureQueriesContext(connection) as queries:
        for order, last in zip(orders, [m.Ship(), m.Cancel("Why")], strict=True):
            order.self_ref.ask(m.Pay(order.total))
            order.self_ref.ask(last)
    assert [query["sql"] for query in queries if "orders_" in query["sql"]] == []
    assert not [name for name in statements if "locations" in name]
    count(home=5)
    assert [name for name in statements if "locations" in name]


class TestShortCounts:
    def test_the_newest_orders_go_on_hold_and_come_back_with_the_units(self, shop):
        set_stock("MUG", 9)
        orders = [paid(), send(place(), m.RequestPayment()), send(place(), m.Accept())]
        set_stock("MUG", 4)
        assert stock() == (4, 9)
        drain()
        assert (held(*orders), stock()) == ([False, True, True], (4, 3))
        set_stock("MUG", 6)
        drain()
        assert (held(*orders), stock()) == ([False, False, True], (6, 6))

    def test_until_the_worker_has_run_only_those_that_keep_their_units_can_ship(self, shop):
        set_stock("MUG", 6)
        old, new = paid(line(quantity=2), line(quantity=1)), paid()
        set_stock("MUG", 4)
        with pytest.raises(r.OutOfStock, match="A count has found too few"):
            send(new, m.Ship())
        with pytest.raises(r.OutOfStock, match="1 needed, 0 available"):
            send(place(line(quantity=1)), m.Accept())
        assert (send(old, m.Ship()).status, stock()) == ("SHIPPED", (1, 3))

    def test_a_small_order_is_left_alone_if_a_larger_one_has_to_wait_anyway(self, shop):
        set_stock("MUG", 7)
        orders = [mugs(1), mugs(5), mugs(1)]
        set_stock("MUG", 4)
        drain()
        assert [len(send(order).holds) for order in orders] == [0, 1, 0]

    def test_an_order_that_goes_on_hold_keeps_nothing_else_from_others(self, shop):
        set_stock("MUG", 3)
        set_stock("POT", 3)
        both, pots = paid(line(), line("POT")), paid(line("POT"))
        set_stock("MUG", 0)
        drain()
        assert held(both, pots) == [True, False]

    def test_another_locations_units_go_to_the_older_order(self, three):
        count(home=5, depot=3)
        old, new = mugs(3), mugs(2)
        count(home=0)
        drain()
        assert (where(old), old.holds, held(new)) == ({"depot": {"MUG": 3}}, [], [True])

    def test_an_order_at_another_location_is_not_touched(self, three):
        count(home=3, depot=3)
        old, new = paid(), paid()
        count(home=1)
        drain()
        assert (held(old, new), levels()) == ([True, False], {"home": (1, 0), "depot": (3, 3)})

    def test_an_order_that_a_warehouse_has_in_hand_gives_way_last(self, shop):
        set_stock("MUG", 6)
        old, packing = paid(), send(paid(), m.SendToWarehouse())
        set_stock("MUG", 3)
        drain()
        assert (held(old, packing), packing.handovers[0].status) == ([True, False], "sent")

    @pytest.mark.parametrize(("answer", "left"), [(m.Ship(), (0, 0)), (m.ConfirmRecall(), (1, 0))])
    def test_a_warehouse_that_lacks_units_is_asked_and_the_rest_stay_reserved_meanwhile(self, shop, answer, left):
        set_stock("MUG", 3)
        set_stock("POT", 3)
        order = send(paid(line(), line("POT")), m.SendToWarehouse())
        set_stock("MUG", 1)
        drain()
        assert (held(order), order.handovers[0].status) == ([True], "recalled")
        assert (stock(), stock("POT")) == ((1, 0), (3, 3))
        send(order, answer)
        assert (stock(), order.status) == (left, "SHIPPED" if answer == m.Ship() else "PAID")

    def test_an_order_that_moved_after_a_count_leaves_once_if_its_warehouse_ships_after_all(self, three):
        count(home=3, depot=3)
        order = send(paid(), m.SendToWarehouse())
        count(home=0)
        drain()
        assert (levels(), send(order).handovers[0].status) == ({"depot": (3, 3)}, "recalled")
        assert (send(order, m.Ship(location="home")).status, levels()) == ("SHIPPED", {"depot": (3, 0)})

    def test_postgresql_refuses_a_reservation_beyond_what_a_count_left(self, shop):
        set_stock("MUG", 3)
        with pytest.raises(IntegrityError), transaction.atomic():
            connection.cursor().execute("update orders_stock set reserved = 4")


class TestTurns:
    @pytest.mark.parametrize("freed_by", ["count", "cancel", "return"])
    def test_no_new_order_gets_ahead_of_one_that_waits_before_the_worker_has_run(self, shop, freed_by):
        set_stock("MUG", 3)
        first, waiting = paid(), paid()
        if freed_by == "count":
            set_stock("MUG", 6)
        else:
            send(first, *[m.Cancel("Why")] if freed_by == "cancel" else [m.Ship(), m.ReceiveReturn(restock=True)])
        with pytest.raises(r.OutOfStock, match="1 needed, 0 available"):
            send(place(line(quantity=1)), m.RequestPayment())
        late = paid()
        with pytest.raises(r.OutOfStock):
            send(late, m.Release(late.holds[0].id))
        drain()
        assert held(waiting, late) == [False, True]

    def test_nor_within_one_batch(self, shop):
        set_stock("MUG", 0)
        first, second, third = (place(line(quantity=number)) for number in (3, 2, 2))
        to_orders = [(first, m.Pay(1500)), (second, m.Accept()), (third, m.Accept())]
        commands = [Command(Order, message, tenant=SHOP, id=order.id) for order, message in to_orders]
        commands.insert(1, Command(Stock, m.SetStock(5), tenant=SHOP, key="MUG"))
        assert [type(outcome.error) for outcome in execute(commands)] == [type(None)] * 3 + [r.OutOfStock]

    def test_an_order_that_cannot_be_filled_freezes_nothing(self, shop):
        set_stock("MUG", 0)
        set_stock("LID", 0)
        large, lidded = mugs(100), paid(line(), line("LID"))
        set_stock("MUG", 6)
        assert held(large, lidded, paid()) == [True, True, False]
        set_stock("LID", 3)
        assert held(paid()) == [True], "The last mugs are now due to the order that only lacked lids."

    def test_units_pass_on_if_the_order_whose_turn_it_was_is_cancelled(self, shop):
        set_stock("MUG", 0)
        first, second = paid(), paid()
        set_stock("MUG", 3)
        OutboxJob.objects.all().delete()
        send(first, m.Cancel("Why"))
        drain()
        assert held(second) == [False]

    def test_a_cancellation_queues_no_job_while_nobody_waits(self, shop):
        set_stock("MUG", 3)
        send(paid(), m.Cancel("Why"))
        assert not OutboxJob.objects.filter(name="allocate_stock").exists()


class TestSettingUp:
    def test_the_first_location_has_what_the_shop_had_however_they_are_ordered_later(self, shop):
        set_stock("MUG", 5)
        order = paid()
        configure(SHOP, "[locations.Home]\n[locations.depot]")
        configure(SHOP, "[locations.depot]\n[locations.home]")
        configure(SHOP, "[locations.home]\nlabel = 'Head office'")
        set_stock("MUG", 4)
        assert (where(order), levels()) == ({"home": {"MUG": 3}}, {"depot": (4, 0), "home": (5, 3)})
        assert where(mugs(2)) == {"depot": {"MUG": 2}}

    def test_a_location_closes_only_when_it_is_empty_and_then_takes_nothing(self, three):
        count(depot=1)
        order = send(paid(line("CARD")), m.MoveReservation("depot"))
        closing = partial(configure, SHOP, "[locations.depot]\nclosed = true")
        with pytest.raises(ValueError, match=r"locations\.depot\.closed: It still has stock, such as of MUG"):
            closing()
        count(depot=0)
        with pytest.raises(ValueError, match=order.key):
            closing()
        send(order, m.Ship())
        closing()
        with pytest.raises(Invalid, match="depot is closed"):
            count(depot=1)

    @pytest.mark.parametrize(
        ("toml", "said"),
        [
            ("[locations.a]\n[locations.A]", "differ only in case"),
            ("[locations.'a b']", "locations.a b.name: It must be letters"),
            ("[locations.a]\nclosed = true", "needs one open location"),
            ("[locations.a]\n[locations.b]\nlabel = 'A'", "locations.b.label: The location a is called that"),
        ],
    )
    def test_a_bad_file_changes_nothing(self, shop, toml, said):
        with pytest.raises(ValueError, match=said):
            configure(SHOP, toml)
        assert not Location.objects.exists()


class TestApi:
    def test_stock_is_set_moved_and_read_by_location(self, three):
        api = Api(three)
        api.call("PUT", "stock/MUG/", {"on_hand": 2})
        api.call("PATCH", "stock/MUG/", {"delta": 5, "location": "Depot"})
        order = paid()
        api.post("stock-transfers/", {"sku": "mug", "source": "home", "to": "store", "quantity": 1})
        assert api.command(order, "move_reservation", {"to": "home"}).status_code == 409
        each = {"home": (1, 0), "depot": (5, 3), "store": (1, 0)}
        each = {name: {"on_hand": there, "reserved": reserved} for name, (there, reserved) in each.items()}
        assert api.get("stock/MUG/").json() == {"on_hand": 7, "reserved": 3, "locations": each}
        assert api.get(f"orders/{order.id}/reservations/").json()["results"] == [
            {"line": order.lines[0].id, "sku": "MUG", "location": "depot", "quantity": 3, "reserved": 3}
        ]
        assert [one["name"] for one in api.get("locations/").json()["results"]] == list(each)
        unknown = api.call("PUT", "stock/NEW/", {"on_hand": 1, "location": "attic"})
        assert unknown.json()["errors"] == {
            "location": ["The shop has no location 'attic'. It has home, depot, store."]
        }
        assert api.get("stock/NEW/").status_code == 404

    def test_every_sku_is_listed_once_and_one_location_is_not_mentioned(self, api, other_shop):
        configure(SHOP, "[locations.home]")
        set_stock("THEIRS", 1, other_shop.slug)
        for sku in (skus := ["A&B", "A+B C", "MUG", "a/b", "Ö"]):
            set_stock(sku, 1)
        listed, url = [], "stock/?limit=2"
        while url:
            page = api.get(url).json()
            listed, url = listed + page["results"], page["next"]
        assert listed == [{"sku": sku, "on_hand": 1, "reserved": 0, "version": 1} for sku in skus]
        assert "move_reservation" not in api.get(f"orders/{paid().id}/").json()["actions"]

    def test_the_feed_has_every_change_of_the_units_on_hand(self, three):
        count(depot=5)
        count(depot=5)
        send(paid(), m.Ship(), m.ReceiveReturn(restock=True))
        feed = [event for event in Api(three).get("events/").json()["results"] if event["type"] == "stock.changed"]
        assert [(event["order"], event["data"]["delta"], event["data"]["on_hand"]) for event in feed] == [
            (None, 5, 5),
            (None, -3, 2),
            (None, 3, 5),
        ]
        assert [level["on_hand"] for level in feed[-1]["data"]["locations"].values()] == [3, 2, 0]


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_200_orders_racing_over_three_locations_never_oversell_or_deadlock(three):
    skus, names, dice = ["A", "B", "C", "D"], ["home", "depot", "store"], random.Random(3)
    count("SCARCE", home=21, depot=20, store=19)
    for sku in skus:
        count(sku, home=7, depot=200, store=9)
    baskets = [
        [line(sku, 2 if sku == "SCARCE" else 1) for sku in ["SCARCE", *dice.sample(skus, 2)]] for _ in range(200)
    ]
    news = [m.Create(currency="EUR", lines=dice.sample(basket, 3)) for basket in baskets]
    ids = [
        one.check().id for one in execute([Command(Order, new, tenant=SHOP, key=str(n)) for n, new in enumerate(news)])
    ]
    accepts = [Command(Order, m.Accept(), tenant=SHOP, id=id) for id in ids]
    transfers = [m.TransferStock(*dice.sample(names, 2), 2) for _ in range(24)]
    transfers = [Command(Stock, one, tenant=SHOP, key=dice.choice(["SCARCE", *skus])) for one in transfers]
    callers = [accepts[at : at + 10] for at in range(0, 160, 10)] + [[one] for one in accepts[160:] + transfers]
    dice.shuffle(callers)
    deadlocks_before = deadlocks()
    outcomes = dict(zip(map(tuple, callers), race(*(partial(execute, each, wait=60) for each in callers)), strict=True))
    errors = {
        command: outcome.error for part in outcomes for command, outcome in zip(part, outcomes[part], strict=True)
    }
    assert deadlocks() == deadlocks_before
    assert Counter(type(errors[command]) for command in accepts) == {type(None): 30, r.OutOfStock: 170}
    assert {type(errors[command]) for command in transfers} <= {type(None), r.OutOfStock}
    drain()
    assert list(audit()) == []
    ships = [Command(Order, m.Ship(), tenant=SHOP, id=one.id) for one in accepts if errors[one] is None]
    for part in race(*(partial(execute, ships[at::6], wait=60) for at in range(6))):
        assert [outcome.error for outcome in part] == [None] * 5
    assert (levels("SCARCE"), sum(stock(sku)[0] for sku in skus)) == ({}, 4 * 216 - 60)
