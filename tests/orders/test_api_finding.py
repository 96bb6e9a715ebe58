"""An integrator finds orders by filters, by what has changed, and by their own references."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Event
from urllib.parse import quote

import pytest
from django.db import connection, transaction

from orders import messages as m
from orders.services import search
from tests.actors.cast import sql
from tests.orders.cast import ORDER_BODY, Api, line, paid, place, send, set_stock
from tests.orders.test_api import faulty, problem


def references(api, query):
    """From every page."""
    found, url = [], f"orders/?{query}"
    while url:
        page = api.get(url).json()
        found, url = found + [order["reference"] for order in page["results"]], page["next"]
    return found


def test_each_filter_finds_just_its_orders_in_this_shop(api, shop, other_shop):
    shop.time_zone = "Europe/Berlin"
    shop.save()
    set_stock("MUG", 100)
    late, early = datetime(2026, 3, 1, 22, 59, tzinfo=UTC), datetime(2026, 3, 1, 23, tzinfo=UTC)
    paid(line("MUG"), line("MUG"), reference="a", email="Ann@example.com", customer_id="7", created_at=late)
    b = place(line("MUG-XL"), reference="b", email="joann@example.com", customer_id="77", created_at=early)
    send(b, m.Accept(), m.Hold("Check"))
    c = send(place(line("mug"), reference="c"), m.Hold("Check"))
    send(c, m.Release(c.holds[0].id))
    foreign = paid(line("MUG"), reference="x", email="ann@example.com", customer_id="7", shop=other_shop.slug)
    send(foreign, m.Hold("Check"))
    sql("update orders_order set channel = 'web' where key in ('b', 'x')")
    expected = {
        "channel=web": "b",
        "channel=outlet": "",
        "status=PAID&status=ACCEPTED": "ba",
        "status=PAID,NEW,PAID": "ca",
        "status=PAID&status=NEW&sku=MUG": "ca",
        "email=ann@EXAMPLE.com": "a",
        "customer_id=7": "a",
        "sku=mug": "ca",
        "sku=MUG-XL": "b",
        "hold=any": "b",
        "hold=manual&hold=stock": "b",
        "hold=stock": "",
        "hold=none": "ca",
        "created_before=2026-03-02": "a",
        "created_since=2026-03-02&created_before=2026-03-03": "b",
        "created_since=2026-03-02T00:00:00+01:00": "cb",
        "changed_since=2026-01-01": "cba",
        "reference=%E2%80%8B": "",
    }
    assert {query: "".join(references(api, f"{query}&limit=1")) for query in expected} == expected


def test_a_parameter_that_is_empty_repeated_or_senseless_is_named(api):
    for query in (
        *("reference=", "reference=+", "q=", "status=", "status=PAID,", "status=PAID&status=", "limit=", "colour="),
        *("sku=A&sku=B", "hold=maybe", "email=ann", "created_since=2026-02-30", "changed_since=2026-03-01T10:00:00"),
    ):
        assert faulty(api.get(f"orders/?{query}")) == {query.partition("=")[0]}, query


@pytest.mark.django_db(transaction=True)
class TestPolling:
    def poll(self, api, since):
        page = api.get(f"orders/?changed_since={quote(since)}").json()
        return [order["reference"] for order in page["results"]], page["poll_from"]

    @pytest.mark.parametrize("few", [0, 100])
    def test_a_poll_has_what_has_changed_since_the_last(self, api, monkeypatch, few):
        monkeypatch.setattr(search, "_FEW_ROWS", few)
        changed, _ = place(reference="changed"), place(reference="untouched")
        found, since = self.poll(api, "2026-01-01")
        assert (found, self.poll(api, since)[0]) == (["untouched", "changed"], [])
        send(changed, m.Accept(), m.AddNote("Twice"))
        assert self.poll(api, since)[0] == ["changed"]

    def test_a_change_that_commits_after_a_later_one_was_polled_is_not_missed(self, api):
        slow, written, polled = place(reference="slow"), Event(), Event()
        since = self.poll(api, "2026-01-01")[1]

        def commit_late():
            with transaction.atomic():
                send(slow, m.Accept())
                written.set()
                polled.wait(30)
            connection.close()

        with ThreadPoolExecutor() as pool:
            committed = pool.submit(commit_late)
            written.wait(30)
            place(reference="quick")
            found, since = self.poll(api, since)
            polled.set()
            committed.result()
        assert found == ["quick"]
        assert "slow" in self.poll(api, since)[0]

    def test_a_change_to_a_page_that_has_been_read_comes_with_the_next_poll(self, api):
        _, newest = place(), place(reference="newest")
        first = api.get("orders/?changed_since=2026-01-01&limit=1").json()
        send(newest, m.Accept())
        assert self.poll(api, api.get(first["next"]).json()["poll_from"])[0] == ["newest"]


class TestByReference:
    @pytest.mark.parametrize("reference", ["7", "2027/001", "7/ship", "..", "#1 &?é%2F", "by-reference"])
    def test_any_reference_names_its_order(self, api, other_shop, reference):
        order, named = place(reference=reference), f"?reference={quote(reference, safe='')}"
        assert api.get(f"orders/by-reference/{named}").json()["id"] == order.id
        assert api.post(f"orders/by-reference/pay/{named}", {"amount": 1500}).json()["status"] == "PAID"
        assert len(api.get(f"orders/by-reference/history/{named}").json()["results"]) == 2
        assert problem(Api(other_shop).get(f"orders/by-reference/{named}")) == (404, "NOT_FOUND")

    def test_an_id_is_never_taken_for_a_reference(self, api):
        order = place()
        assert problem(api.get(f"orders/by-reference/?reference={order.id}")) == (404, "NOT_FOUND")
        assert faulty(api.get("orders/by-reference/")) == {"reference"}
        assert faulty(api.post(f"orders/{order.id}/accept/?reference=other")) == {"reference"}

    @pytest.mark.parametrize("headers", [{}, {"idempotency_key": "once"}])
    def test_a_batch_names_orders_that_it_creates_and_others(self, api, headers):
        set_stock("MUG", 10)
        old = place(reference="old")
        commands = [
            {"command": "accept", "order_reference": "1001"},
            {"command": "create", **ORDER_BODY},
            {
                "command": "record_payment",
                "order_reference": "1001",
                "amount": 1500,
                "method": "cash",
                "reference": "r",
            },
            {"command": "ship", "order_reference": "1001"},
            {"command": "accept", "order_reference": "old"},
            {"command": "ship", "order": old.id},
            {"command": "deliver", "order_reference": "old"},
            {"command": "accept"},
            {"command": "accept", "order": old.id, "order_reference": "old"},
            {"command": "create", **ORDER_BODY},
        ]
        results = api.post("orders/batch/", {"commands": commands}, **headers).json()["results"]
        assert [result["status"] for result in results] == [404, 201, 200, 200, 200, 200, 200, 400, 400, 409]
        new = api.get("orders/by-reference/?reference=1001").json()
        assert (new["status"], send(old).status) == ("SHIPPED", "DELIVERED")
        assert [results[at]["id"] for at in (1, 3, 4, 9)] == [new["id"], new["id"], old.id, new["id"]]

    def test_a_duplicate_gives_the_order_that_has_the_reference(self, api):
        first, cancelled = place(reference="A 1"), send(place(), m.Cancel("Left"))
        again = [api.post("orders/", ORDER_BODY | {"reference": "A\xa01"}, idempotency_key="k") for _ in range(2)]
        shipped = send(place(), m.Pay(1500), m.Ship())
        replacing = {"reference": "A 1", "lines": [{"id": shipped.lines[0].id, "quantity": 1}]}
        again += api.command(cancelled, "reorder", {"reference": "A 1"}), api.command(shipped, "replace", replacing)
        for response in again:
            assert (problem(response), response.json()["id"]) == ((409, "DUPLICATE_REFERENCE"), first.id)


def test_a_wrong_state_or_hold_is_told_the_right_ones(api):
    errors = api.get("orders/?status=paid&hold=any,all").json()["errors"]
    assert "PAID" in errors["status"][0] and "stock" in errors["hold"][0]
