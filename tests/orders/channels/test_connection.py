"""Reads share a connection, and a store may close it at any moment."""

import multiprocessing
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from orders.channels.base import StoreUnavailable, connected
from orders.webhooks import transport
from tests.orders.channels.world import connect

SLOW = 0.2


class Handler(BaseHTTPRequestHandler):
    """It takes a call to /drop, and closes the connection with no answer. It never ends its answer to /trickle."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.calls.append((self.path, self.client_address[1]))
        if self.path == "/drop":
            time.sleep(SLOW)
            self.close_connection = True
            return
        self.send_response(200)
        while self.path == "/trickle":
            self.send_header("X-Wait", "1")
            self.flush_headers()
            time.sleep(0.05)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_POST = do_PUT = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *args: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def store(committed_shop, server):
    """It has made one read."""
    channel = connect("web", {"kind": "shopify", "url": server.url, "access_token": "token", "client_secret": "secret"})
    with connected(channel) as store:
        store.http("GET", server.url)
        yield store


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_a_write_has_a_connection_of_its_own_and_is_sent_once(store, server, method):
    with pytest.raises(StoreUnavailable):
        store.http(method, f"{server.url}/drop")
    (_, read_on), (_, written_on) = server.calls
    assert read_on != written_on


def test_a_read_is_repeated_once_and_connects_within_the_time_that_is_left(store, server, monkeypatch):
    limits, create = [], socket.create_connection

    def noting(address, timeout, **more):
        limits.append(timeout)
        return create(address, timeout, **more)

    monkeypatch.setattr(socket, "create_connection", noting)
    with pytest.raises(StoreUnavailable):
        store.http("GET", f"{server.url}/drop")
    assert [path for path, _ in server.calls] == ["/", "/drop", "/drop"]
    assert [limit <= transport.TIME_LIMIT - SLOW for limit in limits] == [True]


def test_a_read_on_a_kept_connection_is_cut_off_and_not_repeated(store, server, monkeypatch):
    monkeypatch.setattr(transport, "TIME_LIMIT", 0.5)
    with pytest.raises(StoreUnavailable, match="Timeout"):
        store.http("GET", f"{server.url}/trickle")
    assert server.calls[1:] == [("/trickle", server.calls[0][1])]


def cut_off(server):
    with pytest.raises(TimeoutError):
        transport.send(httpx.Request("GET", f"{server.url}/trickle"), private=True)


def test_a_read_that_has_ended_is_not_cut_off_with_a_later_one(store, server, monkeypatch):
    monkeypatch.setattr(transport, "TIME_LIMIT", 1)
    store.http("GET", server.url)
    cut_off(server)
    store.http("GET", server.url)
    assert len({port for path, port in server.calls if path == "/"}) == 1


def test_a_forked_process_has_the_time_limit_too(store, server, monkeypatch):
    monkeypatch.setattr(transport, "TIME_LIMIT", 0.3)
    child = multiprocessing.get_context("fork").Process(target=cut_off, args=[server])
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_a_kept_connection_spares_another_address_no_check(store, server, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = False
    for _ in range(2):
        with pytest.raises(StoreUnavailable, match="private network"):
            store.http("GET", server.url.replace("127.0.0.1", "localhost"))
    assert len(server.calls) == 1
