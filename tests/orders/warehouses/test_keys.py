"""A warehouse's key sees and ships only its own work."""

import io
import re

import pytest
from django.core.management import CommandError, call_command

from orders import messages as m
from orders.models import ApiKey, Location, Order
from tests.orders.admin.staff import Staff, values
from tests.orders.cast import SHOP, Api, line, paid, place, send, stock, units
from tests.orders.warehouses.scene import ELSEWHERE, handed, split, states


@pytest.fixture
def depot(two):
    """Its scopes say `all`, which must not widen it."""
    return Api(two, location=Location.objects.get(name="depot"))


def code(response):
    return response.status_code, response.json().get("code")


def test_it_sees_its_own_units_and_no_money(depot):
    order, _others = split(reference="1", note="Ring twice"), [handed(), paid(line("POT"))]
    send(order, m.Ship("DHL", "FROM-HOME", location="home"))
    seen = depot.get(f"orders/{order.id}/").json()
    assert depot.get("orders/").json()["results"] == depot.get("orders/?reference=1").json()["results"] == [seen]
    assert seen.pop("shipping_address")["city"] == "Berlin"
    assert seen == {
        "id": order.id,
        "reference": "1",
        "status": "PAID",
        "version": order.version,
        "handover": "sent",
        "lines": [{"id": order.lines[1].id, "sku": "POT", "name": "Pot", "quantity": 2, "metadata": {}}],
        "shipments": [],
        "name": "Ada Example",
        "shipping_method": "",
        "note": "Ring twice",
        "collect": None,
        "returns": [],
    }


def test_orders_that_were_not_handed_to_it_do_not_exist(depot, other_shop):
    for order in handed(), paid(line("POT")), handed(shop="rival"):
        answers = [depot.get(f"orders/{order.id}/"), depot.get(f"orders/by-reference/?reference={order.key}")]
        answers += [depot.command(order, name) for name in ("ship", "confirm_recall")]
        assert {answer.content for answer in answers} == {depot.get("orders/999999/").content}
        items = [{"order": order.id}, {"order_reference": order.key}]
        batch = depot.post("orders/batch/", {"commands": [item | {"command": "ship"} for item in items]})
        assert [result["status"] for result in batch.json()["results"]] == [404, 404]
        assert not send(order).shipments


def test_every_other_endpoint_and_command_is_closed_to_it(depot):
    order, open_ = split(), set()
    for path, operations in depot.get("schema/?format=json").json()["paths"].items():
        url = "http://testserver" + re.sub(r"\{\w+\}", "POT", path.replace("{id}", str(order.id)))
        for method, operation in operations.items():
            if depot.call(method.upper(), url, {"wrong": 1} if method != "get" else None).status_code != 403:
                open_.add(operation["operationId"])
    assert open_ == {
        *["list_orders", "get_order", "batch", "list_events", "list_stock", "get_stock", "set_stock", "adjust_stock"],
        *["ship", "add_box", "confirm_recall", "correct_tracking", "deliver_parcel", "receive_items"],
    }
    batch = depot.post("orders/batch/", {"commands": [{"order": order.id, "command": "cancel", "reason": "Why"}]})
    assert batch.json()["results"][0]["status"] == 403
    assert code(depot.get("orders/?email=ada@example.com")) == (403, "FORBIDDEN")


def test_it_ships_and_answers_for_its_own_units_alone(depot):
    order = send(split(), m.Cancel("Why"))
    assert code(depot.command(order, "ship", {"location": "home"})) == (403, "FORBIDDEN")
    assert code(depot.command(order, "ship", {"lines": [{"sku": "MUG", "quantity": 1}]})) == (409, "TOO_MANY_UNITS")
    answer = depot.command(order, "confirm_recall", {}).json()
    assert (answer["handover"], answer["shipping_address"]) == ("given_up", None)
    assert code(depot.command(order, "confirm_recall")) == (409, "NO_RECALL")
    assert states(send(order, m.WithdrawRecall())) == ["sent", "given_up"]
    assert code(depot.command(order, "ship")) == (409, "NOT_WITH_WAREHOUSE")
    send(order, m.Ship("DHL", "T1", location="home"))
    for name, body in ("deliver_parcel", {"shipment": order.shipments[0].id}), ("add_box", {"tracking_number": "T2"}):
        assert depot.command(order, name, body).status_code in (400, 409)
    assert [parcel.status for parcel in send(order).shipments] == ["shipped"]


def test_it_reads_and_counts_the_stock_of_its_own_location(depot):
    split()
    assert depot.call("PUT", "stock/MUG/", {"on_hand": 4}).json() == {"on_hand": 4, "reserved": 0}
    assert code(depot.call("PATCH", "stock/MUG/", {"delta": 1, "location": "home"})) == (403, "FORBIDDEN")
    assert (depot.get("stock/MUG/").json(), stock()) == ({"on_hand": 4, "reserved": 0}, (14, 3))
    listed = [(one["sku"], one["on_hand"], one.get("locations")) for one in depot.get("stock/").json()["results"]]
    assert listed == [("MUG", 4, None), ("POT", 10, None)]


def ask_to_return(order, *lines):
    return send(order, m.RequestReturn([m.UnitsToReturn(line.id, 2, "Chipped") for line in lines])).returns[-1]


def test_it_books_in_returned_goods_at_its_own_location(depot):
    order = send(split(reference="1"), m.Ship())
    mug, pot = order.lines
    ask_to_return(order, pot)
    (awaited,) = depot.get("orders/by-reference/?reference=1").json()["returns"]
    assert awaited["lines"] == [{"id": pot.id, "sku": "POT", "name": "Pot", "quantity": 2}]

    def receive(**body):
        return depot.command(order, "receive_items", {"return_id": awaited["id"], **body})

    refused = receive(lines=[{"id": mug.id, "quantity": 1}])
    assert (refused.status_code, "mug" in refused.text.lower()) == (400, False)
    assert code(receive(lines=[{"id": pot.id, "quantity": 1}], location="home")) == (403, "FORBIDDEN")
    assert receive(lines=[{"id": pot.id, "quantity": 2, "damaged": 1}]).json()["returns"] == []
    assert (depot.get("stock/POT/").json()["on_hand"], stock("POT"), send(order).refunded) == (9, (9, 0), 0)


def test_it_has_no_part_in_the_returns_of_an_order_of_which_it_sent_nothing(depot):
    order = send(split(), m.Ship(location="home"))
    one = ask_to_return(order, order.lines[0])
    assert depot.get(f"orders/{order.id}/").json()["returns"] == []
    body = {"return_id": one.id, "lines": [{"id": order.lines[0].id, "quantity": 1}]}
    refused = depot.command(order, "receive_items", body)
    assert (code(refused), stock()) == ((409, "NOT_WITH_WAREHOUSE"), (7, 0))


def test_the_loop_of_the_manual(depot):
    first, second, _ = split(), handed(line("POT")), handed()
    send(second, m.EditAddress(ELSEWHERE))
    feed = depot.get("events/").json()["results"]
    assert [(event["type"], event["order"]) for event in feed] == [
        ("order.sent_to_warehouse", first.id),
        ("order.sent_to_warehouse", second.id),
        ("order.recall_requested", second.id),
    ]
    assert feed[0]["data"]["lines"] == [{"id": first.lines[1].id, "sku": "POT", "quantity": 2}]
    work = {order["handover"]: order for order in depot.get("orders/").json()["results"]}
    assert depot.post(f"orders/{work['recalled']['id']}/confirm_recall/", {}).status_code == 200
    body = {"carrier": "DHL", "tracking_number": "A", "further_boxes": ["B"], "lines": [{"sku": "POT", "quantity": 2}]}
    answers = [depot.command(first, "ship", body, idempotency_key="k").json() for _ in range(2)]
    assert answers[0] == answers[1] and [box["tracking_number"] for box in answers[0]["shipments"]] == ["A", "B"]
    assert depot.get("orders/").json()["results"] == []
    assert send(second).customer.shipping_address == ELSEWHERE


def test_it_is_never_given_the_answer_that_was_stored_for_the_shop(depot, api):
    order = split()
    assert "total" in api.command(order, "ship", {"location": "depot"}, idempotency_key="k").json()
    assert "total" not in depot.command(order, "ship", {}, idempotency_key="k").json()


def test_only_one_warehouse_collects_cash_on_delivery(depot, two):
    order = send(place(line(), line("POT", 1), payment_method="cash_on_delivery"), m.Accept(), m.SendToWarehouse())
    home = Api(two, location=Location.objects.get(name="home"))
    amounts = [key.get(f"orders/{order.id}/").json()["collect"] for key in (home, depot)]
    assert amounts == [{"amount": 2000, "currency": "EUR"}, None]


class TestCashOnDelivery:
    """Three mugs for EUR 15.00 come from home, and two pots for EUR 10.00 from the depot."""

    @pytest.fixture
    def order(self, two):
        return send(place(line(), line("POT", 2), payment_method="cash_on_delivery"), m.Accept())

    @pytest.fixture
    def asked(self, order, depot, two):
        keys = Api(two, location=Location.objects.get(name="home")), depot
        return lambda: [(key.get(f"orders/{order.id}/").json()["collect"] or {}).get("amount") for key in keys]

    def one_mug(self, order):
        return m.Ship(lines=[m.Packed(sku="MUG", quantity=1)], location="home")

    def test_only_the_first_parcel_collects(self, order, asked):
        send(order, m.SendToWarehouse(), self.one_mug(order))
        assert asked() == [None, None]
        send(order, m.Recall("Why"), m.ConfirmRecall("home"), m.WithdrawRecall())
        assert asked() == [None, None]

    def test_a_later_one_collects_what_the_first_did_not_bring(self, order, asked):
        send(order, m.SendToWarehouse(), self.one_mug(order), m.RecordPayment(500, "cash", "remitted"))
        assert asked() == [2000, None]

    def test_a_later_one_collects_if_the_first_was_refused(self, order, asked):
        send(order, m.SendToWarehouse(), self.one_mug(order))
        send(order, m.ReceiveReturn(shipment=order.shipments[0].id))
        assert asked() == [2000, None]

    def test_it_is_collected_once_although_the_other_warehouse_ships_during_an_edit(self, order, asked):
        send(order, m.SendToWarehouse(), m.EditLines([m.NewQuantity(order.lines[0].id, 2)]), m.ConfirmRecall())
        assert asked() == [None, None]
        send(order, m.Ship(location="depot"), m.SendToWarehouse())
        assert asked() == [2000, None]

    def test_the_other_warehouse_collects_if_the_first_has_nothing_left_to_send(self, order, asked):
        send(order, m.SendToWarehouse(), m.EditLines([m.NewQuantity(order.lines[0].id, 0)]), m.ConfirmRecall())
        assert asked() == [None, 1000]

    def test_no_warehouse_collects_after_a_parcel_of_the_shops_own(self, order, asked):
        send(order, self.one_mug(order), m.SendToWarehouse())
        assert asked() == [None, None]

    def test_the_shops_own_parcel_does_not_relieve_the_warehouse_that_was_to_collect(self, order, depot):
        send(order, m.SendToWarehouse("depot"), m.Ship(location="home"))
        assert depot.get(f"orders/{order.id}/").json()["collect"]["amount"] == 2500


def test_a_key_that_may_not_refund_cannot_ask_a_warehouse_for_what_would(shop):
    order, storefront = handed(), Api(shop, scopes=["orders"])
    for name, body in [
        ("cancel", {"reason": "Why"}),
        ("recall", {"reason": "Why", "cancel": True}),
        ("edit_lines", {"lines": [{"id": order.lines[0].id, "quantity": 1}]}),
    ]:
        assert code(storefront.command(order, name, body)) == (403, "FORBIDDEN")
    assert states(send(order, m.Refund("Why", lines=units(order, 1)))) == ["recalled"]
    assert Api(shop, scopes=["fulfilment"]).command(order, "confirm_recall").json()["refunded"] == 500


def test_the_shops_key_sees_what_waits(api):
    order = handed()
    (handover,) = api.command(order, "cancel", {"reason": "Twice"}).json()["handovers"]
    assert (handover["status"], handover["waiting"], handover["reason"]) == ("recalled", "cancel", "Twice")
    assert (handover["lines"], Order.objects.get().status) == ([{"id": order.lines[0].id, "quantity": 3}], "PAID")


def test_it_is_made_on_the_command_line_or_in_the_back_office(two):
    call_command("create_api_key", "--shop", SHOP, "--location", "depot", stdout=io.StringIO())
    with pytest.raises(CommandError, match="no location"):
        call_command("create_api_key", "--shop", SHOP, "--location", "attic")
    manager, url = Staff("manager", two), "/admin/orders/apikey/add/"
    manager.post(url, values(manager.get(url)) | {"shop": SHOP, "location": Location.objects.get(name="depot").id})
    assert [(key.location.name, key.scopes) for key in ApiKey.objects.all()] == [("depot", ["fulfilment", "stock"])] * 2
