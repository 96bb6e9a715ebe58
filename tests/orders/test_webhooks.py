import json
import re
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from standardwebhooks import Webhook, WebhookVerificationError

from actors.models import DeadLetter, OutboxJob, PendingEvent
from actors.testing import drain
from orders import messages as m
from orders.models import WebhookAttempt, WebhookEndpoint
from orders.services.configuration import configure
from orders.webhooks import delivery, queueing, transport
from tests.actors.celery import running_worker
from tests.orders.cast import SHOP, paid, place, send, set_stock


class Receiver(ThreadingHTTPServer):
    """Answers with the (status, headers) in `script`, and then with 204."""

    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.script, self.requests, self.trickles = [], [], False
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def payloads(self):
        return [json.loads(body) for _, body in self.requests]

    @property
    def types(self):
        return [payload["type"].removeprefix("order.") for payload in self.payloads]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        status, headers = self.server.script.pop(0) if self.server.script else (204, {})
        self.send_response(status)
        while self.server.trickles and not self.server.closing.wait(0.05):
            self.send_header("X-Wait", "1")
            self.flush_headers()
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def subscribe(shop, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    receivers = []

    def start(**fields):
        receivers.append(receiver := Receiver())
        receiver.handle_error = lambda *args: None
        receiver.endpoint = WebhookEndpoint.objects.create(**{"shop": shop, "url": receiver.url} | fields)
        return receiver

    yield start
    for receiver in receivers:
        receiver.closing.set()
        receiver.shutdown()
        receiver.server_close()


def webhooks(*arguments):
    call_command("webhooks", *arguments, "--shop", SHOP)


def test_the_published_vector_is_signed_alike(monkeypatch):
    """The test vector of the Standard Webhooks project (MIT)."""
    monkeypatch.setattr(delivery.timezone, "now", lambda: datetime.fromtimestamp(1614265330, UTC))
    endpoint = WebhookEndpoint(secret="whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    headers = delivery.headers(endpoint, "msg_p5jXN8AQM9LWM0D4loKWxJek", b'{"test": 2432232314}')
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_webhook_goes_out_after_its_order_has_moved_between_locations(subscribe):
    receiver = subscribe()
    configure(SHOP, "[locations.home]\n[locations.depot]")
    send(paid(), m.MoveReservation("depot"), m.MoveReservation("home"), m.SendToWarehouse(), m.Ship())
    drain()
    snapshots = {payload["version"]: payload["snapshot"] for payload in receiver.payloads}
    assert [snapshots[version]["status"] for version in range(6)] == ["NEW", *["PAID"] * 4, "SHIPPED"]


def test_each_webhook_is_signed_and_carries_the_data_of_its_own_version(subscribe):
    receiver = subscribe()
    send(paid(), m.Ship())
    drain()
    payloads = [Webhook(receiver.endpoint.secret).verify(body, headers) for headers, body in receiver.requests]
    assert [(p["version"], p["snapshot"]["status"], p["snapshot"]["lines"][0]["shipped"]) for p in payloads] == [
        (0, "NEW", 0),
        (1, "PAID", 0),
        (2, "SHIPPED", 3),
    ]


def test_an_endpoint_gets_its_own_shops_chosen_events_from_when_it_was_added(subscribe, other_shop):
    paid()
    chooser, rival = subscribe(event_types=["order.paid"]), subscribe(shop=other_shop)
    paid()
    drain()
    assert (chooser.types, rival.types) == (["paid"], [])


def test_stock_changes_go_only_to_an_endpoint_that_names_them(subscribe):
    everything, erp = subscribe(), subscribe(event_types=["stock.changed", "order.shipped"])
    set_stock("MUG", 5)
    drain()
    order = send(paid(), m.Ship())
    drain()
    for receiver in everything, erp:
        queueing.replay(receiver.endpoint, 1, 1)
    drain()
    assert everything.types == ["created", "paid", "shipped"]
    stock = [one for one in erp.payloads if one["type"] == "stock.changed"]
    assert [(one["order"], one["data"]["on_hand"], "snapshot" in one) for one in stock] == [
        (None, on_hand, False) for on_hand in (5, 2, 5)
    ]
    assert list(WebhookAttempt.objects.filter(order=order, endpoint=erp.endpoint).values_list("event_type")) == [
        ("order.shipped",)
    ]


def test_a_failure_holds_back_only_that_orders_later_events_and_is_retried_under_the_same_id(subscribe, clock):
    receiver = subscribe()
    receiver.script = [(302, {"Location": receiver.url})]
    first = paid()
    drain()
    second = paid()
    drain()
    clock.advance(seconds=7)
    drain()
    assert [(p["order"], p["version"]) for p in receiver.payloads] == [
        *((first.id, 0), (second.id, 0), (second.id, 1), (first.id, 0), (first.id, 1))
    ]
    assert receiver.requests[0][0]["webhook-id"] == receiver.requests[3][0]["webhook-id"]
    log = WebhookAttempt.objects.filter(order=first).order_by("id").values_list("number", "status_code")
    assert list(log) == [(1, 302), (2, 204), (1, 204)]


def test_retries_go_on_for_days_and_end_in_a_dead_letter_that_can_be_replayed(subscribe, clock):
    receiver = subscribe()
    receiver.script = [(500, {})] * 10
    place()
    while drain() or not DeadLetter.objects.exists():
        clock.advance(hours=1)
    assert (len(receiver.requests), timedelta(days=2) < clock.ahead < timedelta(days=5)) == (10, True)
    DeadLetter.objects.get().replay()
    drain()
    assert WebhookAttempt.objects.latest("id").error == ""


def test_retry_after_is_obeyed(subscribe, clock):
    receiver = subscribe()
    receiver.script = [(429, {"Retry-After": "600"})]
    place()
    for seconds, requests in (0, 1), (590, 1), (20, 2):
        clock.advance(seconds=seconds)
        drain()
        assert len(receiver.requests) == requests


def test_gone_disables_the_endpoint_and_what_it_missed_can_be_replayed(subscribe):
    receiver = subscribe()
    receiver.script = [(410, {})]
    order = place()
    drain()
    send(order, m.Pay(1500))
    drain()
    assert (receiver.types, WebhookEndpoint.objects.get().enabled) == (["created"], False)
    webhooks("enable", receiver.url)
    webhooks("replay", receiver.url, "--after", "0")
    drain()
    assert receiver.types == ["created", "created", "paid"]
    assert receiver.requests[0][0]["webhook-id"] == receiver.requests[1][0]["webhook-id"]


def test_an_event_from_before_tokens_keeps_the_id_that_it_went_out_with(subscribe):
    receiver = subscribe()
    order = place()
    PendingEvent.objects.update(token=None)
    send(order, m.Pay(1500))
    drain()
    webhooks("replay", receiver.url, "--after", "0")
    drain()
    old, new, *replayed = (headers["webhook-id"] for headers, _ in receiver.requests)
    assert old == f"evt_{receiver.payloads[0]['id']}" and re.fullmatch("evt_[0-9a-f]{32}", new)
    assert replayed == [old, new]


def test_after_a_rotation_both_secrets_sign_for_a_day_and_neither_is_stored_in_clear(subscribe, capsys):
    receiver = subscribe()
    webhooks("rotate", receiver.url)
    old, new = receiver.endpoint.secret, capsys.readouterr().out.strip()
    for hours_ago in 23, 25:
        WebhookEndpoint.objects.update(rotated_at=datetime.now(UTC) - timedelta(hours=hours_ago))
        place()
        drain()
    (during, early), (after, late) = receiver.requests
    assert Webhook(old).verify(early, during) == Webhook(new).verify(early, during) != Webhook(new).verify(late, after)
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(late, after)
    assert "whsec_" not in str(connection.cursor().execute("select * from orders_webhookendpoint").fetchall())


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_unless_the_operator_allows_it(subscribe, settings, host):
    receiver = subscribe()
    WebhookEndpoint.objects.update(url=receiver.url.replace("127.0.0.1", host))
    settings.WEBHOOKS_ALLOW_PRIVATE = False
    place()
    drain()
    assert (receiver.requests, "private network" in DeadLetter.objects.get().error) == ([], True)


def test_an_answer_that_trickles_is_cut_off(subscribe, monkeypatch):
    monkeypatch.setattr(transport, "TIME_LIMIT", 0.3)
    subscribe().trickles = True
    place()
    drain()
    assert (WebhookAttempt.objects.get().error, OutboxJob.objects.get().attempts) == ("TimeoutError", 1)


@pytest.mark.django_db(transaction=True)
def test_endpoints_that_hang_delay_no_other(subscribe):
    hanging = [subscribe() for _ in range(8)]
    for receiver in hanging:
        receiver.trickles = True
    with running_worker(), ExitStack() as ending:
        for receiver in hanging:
            ending.callback(receiver.closing.set)
        for _ in range(8):
            place()
        time.sleep(2.5)  # Long enough for the hanging endpoints to take every thread that they can get.
        healthy, patience = subscribe(), time.monotonic() + transport.TIME_LIMIT / 2
        paid()
        while len(healthy.requests) < 2 and time.monotonic() < patience:
            time.sleep(0.05)
        assert healthy.types == ["created", "paid"]


def test_the_command_adds_lists_and_removes_and_names_what_is_wrong(shop, capsys):
    url = "https://hooks.example.com/orders"
    webhooks("add", url, "--event", "order.paid")
    assert capsys.readouterr().out == WebhookEndpoint.objects.get().secret + "\n"
    webhooks("list")
    assert capsys.readouterr().out == f"{url}  enabled  order.paid\n"
    faults = {
        "has an endpoint": [url],
        "valid URL": ["ftp://example.com"],
        "password": ["https://a:b@example.com/"],
        "no event type paid": [f"{url}/2", "--event", "paid"],
    }
    for cause, arguments in faults.items():
        with pytest.raises(CommandError, match=cause):
            webhooks("add", *arguments)
    webhooks("remove", url)
    assert not WebhookEndpoint.objects.exists()


def test_old_attempts_are_pruned(subscribe):
    subscribe()
    paid()
    drain()
    WebhookAttempt.objects.filter(event_type="order.created").update(at=datetime.now(UTC) - timedelta(days=31))
    assert (delivery.prune_attempts(), WebhookAttempt.objects.get().event_type) == (1, "order.paid")
