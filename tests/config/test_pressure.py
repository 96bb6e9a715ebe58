"""The real server with slow clients, too many requests, and no database."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.config.installation import wait_for
from tests.config.site import answer
from tests.orders.cast import ORDER_BODY

ENVIRONMENT = {
    "ORDERKEEP_WEB_THREADS": "2",
    "ORDERKEEP_QUEUE_SECONDS": "2",
    "ORDERKEEP_RATE_LIMIT": "20",
    "ORDERKEEP_FAILED_KEY_RATE_LIMIT": "5",
}
GET = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def first_refusal(send):
    return next(response for response in map(send, range(1000)) if response.status == 429)


def test_slow_clients_hold_up_nobody_and_are_served(site):
    body = json.dumps(ORDER_BODY).encode()
    head = f"POST /api/v1/orders/ HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {site.key}\r\n".encode()
    beginnings = [
        b"",
        b"GET /static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js HTTP/1.1\r\nHost: a\r\n\r\n" * 5,
        GET.replace(b"Host", b"Connection: close\r\nHost"),  # And then it does not hang up.
        head + b"Transfer-Encoding: chunked\r\n\r\n5\r\n{",
        head,
        head + b"Content-Length: %d\r\n\r\n" % len(body) + body[:9],
    ]
    with ExitStack() as stack:
        clients = [stack.enter_context(site.connect()) for _ in range(60)]
        for client, beginning in zip(clients, beginnings * 10, strict=True):
            client.sendall(beginning)
        assert site.place().status == 201
        clients[-1].sendall(body[9:])
        assert answer(clients[-1]).status == 201


def test_requests_that_share_a_connection_or_a_packet_are_each_answered(site):
    with site.connect() as client, client.makefile("rb") as stream:
        client.sendall(GET * 2 + GET[:10])
        time.sleep(0.2)
        client.sendall(GET[10:] + GET.replace(b"Host", b"Connection: close\r\nHost"))
        assert stream.read().count(b"HTTP/1.1 200 OK") == 4


def test_a_client_that_asks_before_it_sends_is_told_to_go_on(site):
    with site.connect() as client:
        client.sendall(b"POST /healthz HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(b"{}")
        assert answer(client).status == 200


def test_a_key_over_its_rate_waits_and_another_key_does_not(site):
    greedy = {"Authorization": f"Bearer {site.new_key()}"}
    refusal = first_refusal(lambda _: site.call("orders/", headers=greedy))
    assert (refusal.json["code"], refusal.getheader("Retry-After")) == ("RATE_LIMITED", "1")
    assert site.call("orders/").status == 200
    time.sleep(1)
    assert site.call("orders/", headers=greedy).status == 200


def test_failed_keys_are_limited_by_address_and_a_good_key_there_still_works(site):
    def guess(number, address="192.0.2.1"):
        return site.call("orders/", headers={"Authorization": f"Bearer guess{number}", "X-Forwarded-For": address})

    assert first_refusal(guess).getheader("Retry-After") == "1"
    assert site.call("orders/", headers={"X-Forwarded-For": "192.0.2.1"}).status == 200
    assert guess("", "192.0.2.2").status == 401


def test_when_every_turn_is_taken_requests_are_refused_and_not_run(site):
    with ThreadPoolExecutor(2) as pool, site.sql() as database:
        database.execute("lock table orders_apikey")
        stuck = [pool.submit(site.call, "orders/") for _ in range(2)]
        wait_for(lambda: database.execute("select count(*) from pg_locks where not granted").fetchone() == (2,))
        refusals = [site.place(reference="shed"), site.call("/webhooks/stripe/acme/", {}), site.call("/admin/")]
        assert site.call("/livez").status == 200
        database.rollback()
    assert any("being refused" in line["message"] for line in site.log_lines())
    assert all(refusal.getheader("X-Request-ID") for refusal in refusals)
    assert [(r.status, r.getheader("Retry-After")) for r in refusals] == [(503, "2")] * 3
    assert refusals[0].json["code"] == "UNAVAILABLE"
    assert "<title>Not available just now" in refusals[2].text
    assert [call.result().status for call in stuck] == [200, 200]
    assert site.call("orders/?reference=shed").json["results"] == []


def test_without_its_database_every_entrance_says_to_come_back_and_then_recovers(site):
    login = site.log_in(site.password)
    session = {"Cookie": "; ".join(cookie.split(";")[0] for cookie in login.headers.get_all("Set-Cookie"))}

    def visit():
        pages = [site.call(path, headers=session) for path in ("/admin/", "/healthz", "/readyz", "orders/")]
        return [*pages, site.place(), site.log_in("wrong"), site.call("/webhooks/stripe/acme/", {})]

    site.database.stop()
    for response in [*visit(), *visit()]:
        assert (response.status, bool(response.getheader("Retry-After"))) == (503, True), response.text
    assert site.call("/livez").status == 200
    site.database.start()
    assert [response.status for response in visit()] == [200, 200, 200, 200, 201, 200, 400]

    site.database.stop()  # This time no request notices, so the threads keep dead connections.
    site.database.start()
    assert [response.status for response in visit()] == [200, 200, 200, 200, 201, 200, 400]
