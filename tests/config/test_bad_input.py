"""Odd requests to the real server, whose parser and limits Django's test client never meets."""

import json
import resource
from itertools import repeat

import psutil
import pytest

from tests.config.site import answer
from tests.orders.cast import ORDER_BODY

MB = 1024 * 1024


def order_with(field, value):
    """The value is JSON text, since much of it is nothing that `json` would write."""
    return json.dumps({**ORDER_BODY, field: "@"}).replace('"@"', value).encode(errors="surrogatepass")


def lines_with(quantity=1, unit_price=1):
    return order_with("lines", f'[{{"sku": "A", "name": "A", "quantity": {quantity}, "unit_price": {unit_price}}}]')


def assert_problem(response, status, code):
    assert (response.status, response.getheader("Content-Type")) == (status, "application/problem+json"), response.text
    assert response.json["code"] == code


REFUSED_ORDERS = {
    "NUL": (order_with("name", r'"a\u0000b"'), "name"),
    "raw NUL": (order_with("name", '"a\0b"'), None),
    "NUL in a field's name": (rb'{"a\u0000": 1}', None),
    "escaped surrogate": (order_with("name", r'"\ud800"'), None),
    "encoded surrogate": (order_with("name", '"\ud800"'), None),
    "surrogate in a field's name": (rb'{"\udc00": 1}', None),
    "beyond 64 bits": (lines_with(unit_price=2**64), "lines[0].unit_price"),
    "a total beyond 64 bits": (lines_with(10**6, 2**62), None),
    "100,000 digits": (lines_with(quantity="9" * 100_000), "lines[0].quantity"),
    "beyond a float": (order_with("shipping", "1e999"), "shipping"),
    "NaN": (order_with("shipping", "NaN"), None),
    "deep arrays": (order_with("lines", "[" * 200_000 + "]" * 200_000), None),
    "deep objects": (order_with("shipping_address", '{"a":' * 200_000 + "1" + "}" * 200_000), None),
    "UTF-16": (json.dumps(ORDER_BODY).encode("utf-16"), "body"),
}


@pytest.mark.parametrize("case", REFUSED_ORDERS)
def test_a_bad_value_is_refused_and_named(site, case):
    body, field = REFUSED_ORDERS[case]
    assert_problem(response := site.call("orders/", body), 400, "INVALID")
    assert field is None or field in response.json["errors"]


@pytest.mark.parametrize(
    "path",
    [
        *(f"orders/?{query}" for query in ["q=%00", "reference=%00", "status=%00", "%00=1", f"before={'9' * 40}"]),
        *["stock/%00/", "stock/%ED%A0%80/", f"orders/{'9' * 40}/", f"events/?after={2**63}", "%00"],
    ],
)
def test_a_bad_address_is_refused(site, path):
    response = site.call(path)
    assert (response.status, response.json["code"]) in [(400, "INVALID"), (404, "NOT_FOUND")]


@pytest.mark.parametrize("time", ["2999-01-01T12:00:00", "2999-01-01", "9999-12-31T23:59:59-23:00"])
def test_a_time_with_no_zone_or_past_the_calendar_is_refused(site, time):
    response = site.call(f"orders/{site.place().json['id']}/request_payment/", {"deadline_at": time})
    assert_problem(response, 400, "INVALID")
    assert "deadline_at" in response.text


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-01:00"])
def test_a_time_that_no_calendar_could_show_is_refused_and_a_far_zone_is_not(site, time):
    path, payment = f"orders/{site.place().json['id']}/record_payment/", {"amount": 1, "method": "x", "reference": "r"}
    assert "received_at" in site.call(path, payment | {"received_at": time}).json["errors"]
    assert site.call(path, payment | {"received_at": "2026-01-01T00:00:00+16:00"}).status == 200
    assert site.call("orders/").json["results"][0]["payments"][0]["received_at"] == "2025-12-31T08:00:00Z"


@pytest.mark.parametrize("kind", ["application/json; charset=hex", "a/b; x*=bad''%41"])
@pytest.mark.parametrize("path", ["/admin/login/?a=1", "orders/?limit=1"])
def test_an_odd_content_type_does_no_harm(site, kind, path):
    assert site.call(path, headers={"Content-Type": kind}).status == 200


def test_a_condition_that_cannot_be_checked_is_not_ignored(site):
    assert_problem(site.call("orders/batch/", {"commands": []}, {"If-Match": '"3"'}), 400, "INVALID")


def test_a_chunked_body_is_read_whole(site):
    order = site.place().json
    assert site.call(f"orders/{order['id']}/accept/", iter([b"{", b"}"])).status == 200
    one_unit = json.dumps({"lines": [{"id": order["lines"][0]["id"], "quantity": 1}]}).encode()
    shipped = site.call(f"orders/{order['id']}/ship/", (bytes([byte]) for byte in one_unit))
    assert shipped.json["lines"][0]["shipped"] == 1


@pytest.mark.parametrize(
    ("rest", "status", "code"),
    [
        (b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400, "INVALID"),
        (b"Transfer-Encoding: chunked\r\nContent-Length: 2\r\n\r\n{}", 400, "INVALID"),
        (b"Content-Length: 99999999999\r\nExpect: 100-continue\r\n\r\n", 413, "TOO_LARGE"),
    ],
    ids=["chunk", "two lengths", "announced body"],
)
def test_malformed_or_oversized_http_gets_a_problem_document(site, rest, status, code):
    with site.connect() as client:
        client.sendall(b"POST /api/v1/orders/ HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert_problem(answer(client), status, code)


@pytest.mark.parametrize(
    ("rest", "status"),
    [(b"Content-Length: -1", 400), (b"Idempotency-Key: a\0b", 400), (b"Cookie: " + b"x" * 200_000, 431)],
    ids=["negative length", "NUL", "long header"],
)
def test_the_server_itself_refuses_what_is_not_http(site, rest, status):
    with site.connect() as client:
        client.sendall(b"POST /api/v1/orders/ HTTP/1.1\r\nHost: localhost\r\n" + rest + b"\r\n\r\n")
        assert answer(client).status == status


@pytest.mark.parametrize("chunks", [[], [b" "], [b"{}", b"{"], [b"username=admin"]])
def test_a_chunked_body_that_does_not_show_its_end_is_refused(site, chunks):
    order = site.place().json["id"]
    assert_problem(site.call(f"orders/{order}/accept/", iter(chunks)), 400, "INVALID")
    assert "Content-Length" in site.call("/admin/login/", iter(chunks)).text
    assert site.call(f"orders/{order}/").json["status"] == "NEW"


@pytest.mark.parametrize(
    "rest",
    [
        *(f"Content-Length: 50\r\n\r\n{sent}" for sent in ["", "{", "{}"]),
        *(f"Transfer-Encoding: chunked\r\n\r\n{sent}" for sent in ["", "2\r\n", "2\r\n{", "1\r\n{\r\n", "zz\r\n"]),
    ],
)
def test_a_body_that_is_cut_short_does_nothing(site, rest):
    order = site.place().json["id"]
    with site.connect() as client:
        head = f"POST /api/v1/orders/{order}/accept/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.key}"
        client.sendall(f"{head}\r\nX-Request-ID: cut-short\r\n{rest}".encode())
        client.shutdown(1)
        assert_problem(response := answer(client), 400, "INVALID")
    assert response.getheader("X-Request-ID") == "cut-short"
    assert site.call(f"orders/{order}/").json["status"] == "NEW"


def test_whatever_is_past_a_limit_is_refused_under_a_memory_cap(site):
    [worker] = psutil.Process(site.web.pid).children()
    worker.rlimit(resource.RLIMIT_DATA, (worker.memory_info().data + 150 * MB, resource.RLIM_INFINITY))
    zeros = "[" + "0," * (4 * MB) + "0]"
    for path, body, statuses in [
        ("orders/", b" " * (40 * MB), [413]),
        ("orders/", repeat(b" " * MB, 200), [413]),
        ("orders/", order_with("lines", zeros), [400, 413]),
        ("orders/", "{" + ",".join(f'"{n}":0' for n in range(900_000)) + "}", [400, 413]),
        ("orders/", "{" + ",".join(f'"{n}":0' for n in range(400_000)) + "}", [400]),
        ("orders/batch/", f'{{"commands": {zeros}}}', [413]),
        ("orders/batch/", {"commands": [{"order": 1, "command": "accept"}] * 1001}, [413]),
    ]:
        assert site.call(path, body).status in statuses, site.output
    assert site.place().status == 201
    assert worker.is_running()
