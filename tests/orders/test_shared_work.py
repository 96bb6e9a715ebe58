"""Work that is done for many orders at once must give what it would give for each by itself."""

from contextlib import closing
from http.server import BaseHTTPRequestHandler

import httpx
import pytest

from actors import Command, execute
from actors.models import DeadLetter, OutboxJob
from actors.storage import pipeline
from actors.testing import drain
from orders import messages as m
from orders.models import Order, SentMail, WebhookAttempt
from orders.refusals import PaymentTaken
from orders.webhooks import transport
from tests.orders.cast import SHOP, paid, place, send
from tests.orders.test_mail import smtp  # noqa: F401
from tests.orders.test_webhooks import subscribe  # noqa: F401


def test_a_batch_of_a_providers_payments_takes_a_few_round_trips_and_books_each_id_once(shop, monkeypatch):
    orders, trips, send_calls = [place() for _ in range(100)], [], pipeline._send
    payments = [m.Pay(order.due, "stripe", f"pi_{min(at, 98)}") for at, order in enumerate(orders)]
    monkeypatch.setattr(pipeline, "_send", lambda *call: (trips.append(call[1]), send_calls(*call)))
    outcomes = execute([Command(Order, pay, tenant=SHOP, id=o.id) for o, pay in zip(orders, payments, strict=True)])
    assert [type(outcome.error) for outcome in outcomes] == [type(None)] * 99 + [PaymentTaken]
    assert sum(any(statement.name.startswith("lock") for statement, _ in calls) for calls in trips) == 2


class KeepsConnections(BaseHTTPRequestHandler):
    """It hangs up, without warning or answer, on the fourth request of a connection."""

    protocol_version, taken = "HTTP/1.1", 0

    def do_POST(self):
        body, self.taken = self.rfile.read(int(self.headers["Content-Length"])), self.taken + 1
        if self.taken == 4:
            self.close_connection = True
            return
        self.server.requests.append((self.client_address, body))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


def test_webhooks_share_a_connection_and_each_shows_its_own_order_as_it_stood(subscribe):  # noqa: F811
    receiver = subscribe()
    receiver.RequestHandlerClass = KeepsConnections
    orders = [paid(name=f"First {number}") for number in range(8)]
    for order in orders:
        send(order, m.EditAddress(name="Second"))
        send(order, m.Ship())
    drain()
    for number, order in enumerate(orders):
        snapshots = [event["snapshot"] for event in receiver.payloads if event["order"] == order.id]
        assert [(one["status"], one["name"], len(one["payments"]), len(one["shipments"])) for one in snapshots] == [
            ("NEW", f"First {number}", 0, 0),
            ("PAID", f"First {number}", 1, 0),
            ("PAID", "Second", 1, 0),
            ("SHIPPED", "Second", 1, 1),
        ]
    assert len({address for address, _ in receiver.requests}) < 32
    assert list(WebhookAttempt.objects.values_list("status_code", "number")) == [(200, 1)] * 32


@pytest.mark.parametrize("code", [421, 554])
def test_a_mail_servers_limit_for_one_connection_costs_no_mail(shop, smtp, code):  # noqa: F811
    smtp.refuse_after = 2, code
    for _ in range(12):
        paid()
    drain()
    assert (len(smtp.received), SentMail.objects.count()) == (12, 12)
    assert (OutboxJob.objects.count(), DeadLetter.objects.count()) == (0, 0)
    assert smtp.most_on_a_connection == 3


def test_a_limit_that_is_named_only_after_the_content_costs_no_mail(shop, smtp):  # noqa: F811
    smtp.most_contents = 2
    for _ in range(12):
        paid()
    drain()
    assert (len(smtp.received), smtp.most_on_a_connection, DeadLetter.objects.count()) == (12, 3, 0)


class Miscounts(BaseHTTPRequestHandler):
    """Its Content-Length counts characters and not bytes, so each answer spoils the next on its connection."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nGrüße".encode())


class AnswersOnlyTheFirst(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
        if len(self.server.requests) == 1:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")


def test_an_endpoint_that_spoils_a_shared_connection_gets_one_repeat_and_not_one_of_each(subscribe):  # noqa: F811
    receiver = subscribe()
    receiver.RequestHandlerClass = Miscounts
    with closing(transport.Connection()) as connection:
        for body in b"1", b"2", b"3", b"4":
            assert connection.send(httpx.Request("POST", receiver.url, content=body)).is_success
    assert receiver.requests == [b"1", b"2", b"2", b"3", b"4"]


def test_a_request_that_fails_on_a_new_connection_is_not_repeated_at_once(subscribe):  # noqa: F811
    receiver = subscribe()
    receiver.RequestHandlerClass = AnswersOnlyTheFirst
    with closing(transport.Connection()) as connection:
        connection.send(httpx.Request("POST", receiver.url, content=b"1"))
        with pytest.raises(httpx.RemoteProtocolError):
            connection.send(httpx.Request("POST", receiver.url, content=b"2"))
    assert receiver.requests == [b"1", b"2"]
