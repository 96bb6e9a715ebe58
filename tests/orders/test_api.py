import json

import msgspec
import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from examples.roster import Book, Roster
from orders import messages as m
from orders.models import ApiKey, Order
from tests.orders.cast import ORDER_BODY, Api, in_state, paid, place, sample, send


def problem(response):
    assert response["Content-Type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


def faulty(response):
    assert problem(response) == (400, "INVALID")
    return set(response.json()["errors"])


class TestCreating:
    def test_an_order_goes_from_creation_to_delivery_with_its_history_and_events(self, api):
        body = ORDER_BODY | {"email": "a@example.com", "shipping": 490, "tax": 285, "discount": 75}
        created = api.post("orders/", body)
        order = created.json()
        assert (created.status_code, created["ETag"], created["Location"]) == (
            201,
            '"0"',
            f"/api/v1/orders/{order['id']}/",
        )
        assert (order["status"], order["total"], order["paid"], order["holds"]) == ("NEW", 2200, 0, [])
        url = f"orders/{order['id']}/"
        steps = {"request_payment": {}, "pay": {"amount": 2200}, "ship": {"tracking_number": "T1"}, "deliver": None}
        for name, body in steps.items():
            assert name in order["actions"]
            order = api.post(f"{url}{name}/", body).json()
        assert (order["status"], order["version"], api.get(url)["ETag"]) == ("DELIVERED", 4, '"4"')
        assert api.get(url).json() == order
        history = api.get(f"{url}history/").json()["results"]
        assert [(row["version"], row["command"], row["from"], row["to"]) for row in history] == [
            (0, "create", None, "NEW"),
            (1, "request_payment", "NEW", "AWAITING_PAYMENT"),
            (2, "pay", "AWAITING_PAYMENT", "PAID"),
            (3, "ship", "PAID", "SHIPPED"),
            (4, "deliver", "SHIPPED", "DELIVERED"),
        ]
        assert {row["by"] for row in history} == {f"API key {api.record.prefix}"}
        feed = api.get("events/?after=2&limit=2").json()["results"]
        assert [(e["position"], e["type"], e["order"], e["version"]) for e in feed] == [
            (3, "order.paid", order["id"], 2),
            (4, "order.shipped", order["id"], 3),
        ]

    def test_a_reference_is_taken_once_in_each_shop(self, api, other_shop):
        assert (
            api.post("orders/", ORDER_BODY).status_code
            == Api(other_shop).post("orders/", ORDER_BODY).status_code
            == 201
        )
        assert problem(api.post("orders/", ORDER_BODY)) == (409, "DUPLICATE_REFERENCE")

    def test_every_faulty_field_is_named(self, api):
        lines = [{"quantity": 0, "unit_price": 1.5}, {"quantity": 1, "unit_price": 1, "colour": "red"}, 7]
        body = {
            "currency": "EURO",
            "lines": lines,
            "email": "nobody",
            "status": "PAID",
            "shipping_address": {"zip": ""},
        }
        assert faulty(api.post("orders/", body)) == {
            *("reference", "currency", "email", "status", "shipping_address.zip"),
            *("lines[0].quantity", "lines[0].unit_price", "lines[1].colour", "lines[2]"),
        }

    @pytest.mark.parametrize(
        ("field", "value"),
        [
            ("currency", "ZZZ"),
            ("lines", []),
            ("lines", [{"quantity": 10**9, "unit_price": 10**15}]),
            ("discount", 1501),
            ("tax", 10**30),
            ("tax", True),
            ("name", "a\0b"),
            ("reference", "1001\n"),
            ("reference", " "),
            ("email", "a@example.com\nBcc: b@example.com"),
            ("payment_method", "barter"),
        ],
    )
    def test_a_senseless_value_is_refused_and_nothing_is_stored(self, api, field, value):
        assert faulty(api.post("orders/", ORDER_BODY | {field: value})) == {field}
        assert not Order.objects.exists()

    @pytest.mark.parametrize(
        "body",
        [b"{", b"[]", b"\xff\xfe", b'{"name": "\\ud800"}', b'{"name": "\xff"}', b'{"lines": ' + b"[" * 100_000 + b"}"],
    )
    def test_a_body_that_is_not_proper_json_gets_a_400(self, api, body):
        assert problem(api.post("orders/", body)) == (400, "INVALID")

    @pytest.mark.parametrize(
        ("field", "value", "said"),
        [
            ("email", "nobody", "one e-mail address"),
            ("email", "a@" + "b" * 300, "254"),
            ("email", 7, "got int"),
            ("metadata", {"a\nb": 1}, "each one line"),
        ],
    )
    def test_a_refusal_says_what_the_field_must_be(self, api, field, value, said):
        assert said in api.post("orders/", ORDER_BODY | {field: value}).json()["errors"][field][0]

    def test_an_oversized_body_gets_a_413(self, api, settings):
        assert problem(api.post("orders/", b" " * (settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1))) == (413, "TOO_LARGE")

    def test_an_order_of_5000_lines_goes_all_the_way(self, api):
        lines = [{"sku": f"S{n}", "quantity": 2, "unit_price": 7} for n in range(5000)]
        order = api.post("orders/", ORDER_BODY | {"lines": lines, "discount": 1}).json()
        halves = [{"id": line["id"], "quantity": 1} for line in order["lines"]]
        for name, body in (
            ("pay", {"amount": 69_999}),
            ("ship", {"lines": halves}),
            ("ship", {}),
            ("receive_return", {"refund": True}),
        ):
            order = api.post(f"orders/{order['id']}/{name}/", body).json()
        assert (order["status"], order["refunded"]) == ("RETURNED", 69_999)


def test_another_actors_event_keeps_its_place_in_the_feed_and_names_no_order(api):
    Roster.ref("maths", tenant=api.record.shop_id, initial={"capacity": 5}).ask(Book("ada"))
    order = place()
    assert [event["order"] for event in api.get("events/").json()["results"]] == [None, order.id]


class TestCommands:
    def test_a_refusal_has_its_code_and_changes_nothing(self, api):
        order = place()
        assert problem(api.command(order, "ship")) == (409, "ILLEGAL_TRANSITION")
        assert problem(short := api.command(order, "pay", {"amount": 1})) == (409, "PARTIAL_PAYMENT")
        assert (short.json()["due"], send(order).version) == (1500, 0)

    def test_a_time_needs_its_zone(self, api):
        assert faulty(api.command(place(), "request_payment", {"deadline_at": "2999-01-01T00:00:00"})) == {
            "deadline_at"
        }

    @pytest.mark.parametrize("name", ["payment_timeout", "erase", "create", "carry_in"])
    def test_internal_messages_have_no_endpoint(self, api, name):
        assert problem(api.command(place(), name)) == (404, "NOT_FOUND")

    def test_of_two_edits_from_one_version_the_second_gets_a_conflict(self, api):
        order = place()
        assert api.command(order, "edit_address", {"name": "First"}, if_match='"0"')["ETag"] == '"1"'
        assert problem(api.command(order, "edit_address", {"name": "Second"}, if_match='"0"')) == (412, "STALE_VERSION")
        assert problem(api.command(order, "edit_address", {"name": "Second", "version": 0})) == (
            409,
            "CONCURRENT_UPDATE",
        )
        assert faulty(api.command(order, "accept", if_match="yesterday")) == {"If-Match"}
        assert send(order).customer.name == "First"

    def test_a_double_click_on_a_small_refund_refunds_once_and_gets_the_first_answer(self, api):
        order, body = paid(), {"reason": "Late", "amount": 100}
        first = api.command(order, "refund", body, idempotency_key="click", if_match='"1"')
        send(order, m.Ship())
        again = api.command(order, "refund", body, idempotency_key="click", if_match='"1"')
        assert (again.status_code, again.content, again["ETag"]) == (200, first.content, first["ETag"])
        assert (again["Idempotent-Replayed"], send(order).refunded) == ("true", 100)

    def test_a_repeated_creation_and_a_repeated_refusal_get_their_first_answers(self, api):
        first, again = (api.post("orders/", ORDER_BODY, idempotency_key="new") for _ in range(2))
        assert (again.status_code, again.content, again["Location"]) == (201, first.content, first["Location"])
        order = Order.objects.get()
        refusal = api.command(order, "ship", idempotency_key="early")
        send(order, m.Pay(1500))
        assert api.command(order, "ship", idempotency_key="early").content == refusal.content

    def test_a_key_is_for_one_request_within_one_shop(self, api, other_shop):
        order = place()
        api.command(order, "hold", {"reason": "A"}, idempotency_key="k")
        for target, body in (order, {"reason": "B"}), (place(), {"reason": "A"}):
            assert problem(api.command(target, "hold", body, idempotency_key="k")) == (422, "IDEMPOTENCY_KEY_REUSED")
        assert Api(other_shop).post("orders/", ORDER_BODY, idempotency_key="k").status_code == 201

    def test_stock_is_set_adjusted_and_read(self, api):
        assert problem(api.get("stock/A/B 1/")) == (404, "NOT_FOUND")
        assert api.call("PUT", "stock/A/B 1/", {"on_hand": 5}).json() == {"on_hand": 5, "reserved": 0}
        for _ in range(2):
            api.call("PATCH", "stock/A/B 1/", {"delta": -2}, idempotency_key="count")
        assert api.get("stock/A/B 1/").json() == {"on_hand": 3, "reserved": 0}
        assert problem(api.call("PATCH", "stock/A/B 1/", {"delta": -4})) == (409, "STOCK_RESERVED")


class TestBatch:
    def test_each_command_has_its_own_result_in_the_order_given(self, api, other_shop):
        order, foreign = place(), place(shop=other_shop.slug)
        commands = [
            {"order": order.id, "command": "ship"},
            {"order": order.id, "command": "pay", "amount": 1500},
            {"order": order.id, "command": "ship", "version": 0},
            {"order": order.id, "command": "ship"},
            {"order": order.id, "command": "deliver"},
            {"order": foreign.id, "command": "accept"},
            {"order": order.id, "command": "erase"},
            {"order": order.id, "command": "pay"},
            "pay",
            {"command": "create", **ORDER_BODY},
        ]
        results = api.post("orders/batch/", {"commands": commands}).json()["results"]
        assert results[1] == {"status": 200, "version": 1}
        assert [result.get("code") or result["version"] for result in results] == [
            *("ILLEGAL_TRANSITION", 1, "CONCURRENT_UPDATE", 2, 3),
            *("NOT_FOUND", "INVALID", "INVALID", "INVALID", 0),
        ]
        assert (send(order).status, send(foreign).status) == ("DELIVERED", "NEW")
        assert results[-1]["id"] == Order.objects.get(key="1001").id

    def test_a_repeat_gets_the_first_results(self, api):
        batch = {"commands": [{"order": paid().id, "command": "refund", "reason": "Late", "amount": 100}]}
        first = api.post("orders/batch/", batch, idempotency_key="b")
        assert (
            api.post("orders/batch/", json.dumps(batch, indent=2).encode(), idempotency_key="b").content
            == first.content
        )
        assert problem(api.post("orders/batch/", {"commands": []}, idempotency_key="b")) == (
            422,
            "IDEMPOTENCY_KEY_REUSED",
        )
        assert Order.objects.get().refunded == 100

    def test_more_than_1000_commands_are_refused(self, api):
        note = {"order": place().id, "command": "add_note", "text": "Hello"}
        assert problem(api.post("orders/batch/", {"commands": [note] * 1001})) == (413, "TOO_LARGE")
        assert api.post("orders/batch/", {"commands": [note] * 1000}).json()["results"][-1]["version"] == 1000


class TestListing:
    def references(self, api, query):
        return [order["reference"] for order in api.get(f"orders/?{query}").json()["results"]]

    def test_pages_of_50_run_from_newest_to_oldest(self, api, other_shop):
        ids = [place().id for _ in range(52)]
        place(shop=other_shop.slug)
        first = api.get("orders/").json()
        place()
        second = api.get(first["next"]).json()
        assert [order["id"] for order in first["results"] + second["results"]] == ids[::-1]
        assert (len(first["results"]), second["next"]) == (50, None)

    def test_filters_and_search(self, api, other_shop):
        place(reference="#1001", name="Zoë Müller", email="zoe@example.org")
        send(paid(reference="1002", name="Иван Петров"), m.Ship("DHL", "Jd0001"))
        send(place(reference="1003"), m.Pay(1500, "", "pi_42"))
        place(reference="1001", name="Zoë Müller", shop=other_shop.slug)
        found = {
            "status=SHIPPED": ["1002"],
            "reference=1003&status=PAID": ["1003"],
            "q=1001": ["#1001"],
            "q=MULLER+zoe": ["#1001"],
            "q=петров": ["1002"],
            "q=JD0001": ["1002"],
            "q=pi_42": ["1003"],
            "q=example.com": ["1003", "1002"],
            "q=%25": [],
        }
        assert {query: self.references(api, query) for query in found} == found

    @pytest.mark.parametrize(
        "query", ["status=paid", "stauts=PAID", "q=%00", "before=x", f"before={10**25}", "limit=0"]
    )
    def test_a_faulty_filter_is_refused(self, api, query):
        assert faulty(api.get(f"orders/?{query}")) == {query.partition("=")[0]}


def routes():
    """Every operation in the schema, so that a new endpoint is tested without being listed."""
    schema = Client().get("/api/v1/schema/?format=json").json()
    return [
        (method.upper(), path.removeprefix("/api/v1/"))
        for path, methods in schema["paths"].items()
        for method in methods
    ]


class TestAccess:
    def test_no_route_serves_a_missing_unknown_or_revoked_key(self, api, settings):
        settings.FAILED_KEY_RATE_LIMIT = 10_000
        ApiKey.objects.update(revoked_at=timezone.now())
        order = place()
        for method, path in routes():
            path = path.format(id=order.id, sku="MUG")
            for response in (
                Client().generic(method, f"/api/v1/{path}"),
                api.call(method, path),
                api.call(method, path, authorization="Bearer é"),
            ):
                assert (problem(response), response["WWW-Authenticate"]) == ((401, "UNAUTHENTICATED"), "Bearer")

    def test_a_read_only_key_reads_and_never_writes(self, shop):
        reader, order = Api(shop, read_only=True), place()
        for method, path in routes():
            query = "?email=ada@example.com" if path.startswith("customers/") else ""
            status = reader.call(method, path.format(id=order.id, sku="MUG") + query).status_code
            # Whoever has the link to the customer's page can ask for a return.
            assert status in ((200, 404) if method == "GET" and "customer_page" not in path else (403,))

    def test_another_shops_key_sees_and_changes_nothing(self, shop, other_shop):
        rival, order = Api(other_shop), in_state("PAID")
        for name in Order.actor_type.commands:
            body = msgspec.json.encode(sample(name, order))
            assert problem(rival.command(order, name, body)) == (404, "NOT_FOUND")
        for path in f"orders/{order.id}/", f"orders/{order.id}/history/":
            assert problem(rival.get(path)) == (404, "NOT_FOUND")
        for path in "orders/", f"orders/?q={order.key}", "orders/?q=ada", "events/":
            assert rival.get(path).json()["results"] == []
        assert rival.post("customers/erase/", {"email": "ada@example.com"}).json() == {"orders": 0}
        assert send(order).version == 1

    def test_a_key_is_printed_alone_and_stored_hashed(self, shop, capsys):
        call_command("create_api_key", "--shop", shop.slug)
        (key,) = capsys.readouterr().out.split()
        assert key not in str(ApiKey.objects.values().get())
        assert Client().get("/api/v1/orders/", headers={"authorization": f"Bearer {key}"}).status_code == 200

    def test_wrong_addresses_and_methods_get_problem_documents(self, api):
        assert problem(api.post("orders")) == problem(api.get(f"orders/{10**30}/")) == (404, "NOT_FOUND")
        assert problem(refusal := api.call("DELETE", "orders/1/")) == (405, "METHOD_NOT_ALLOWED")
        assert "GET" in refusal["Allow"]


def test_the_schema_is_valid_and_has_every_command(db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert {("POST", f"orders/{{id}}/{name}/") for name in Order.actor_type.commands} < set(routes())


def test_the_docs_page_loads_nothing_from_elsewhere(db):
    page = Client().get("/api/v1/docs/").text
    assert "/static/drf_spectacular_sidecar/" in page
    assert "//" not in "".join(part.split('"')[0] for marker in ('src="', 'href="') for part in page.split(marker)[1:])


def test_enums_of_one_name_keep_their_own_values_in_the_schema(db):
    schemas = Client().get("/api/v1/schema/?format=json").json()["components"]["schemas"]
    assert "sale" in schemas["Entry"]["properties"]["kind"]["enum"]
    assert "dispute" in schemas["Hold"]["properties"]["kind"]["enum"]
    assert "PAID" in schemas["Order"]["properties"]["status"]["enum"]
