"""Requests to an address that a shop has typed, so they are limited in where they go and how long they take."""

import os
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from itertools import islice
from typing import Any

import httpx
from django.conf import settings
from django.utils import timezone
from requests_hardened.ip_filter import InvalidIPAddress, filter_host

from actors import Refused, release_connection

#: Seconds for the whole exchange.
TIME_LIMIT = 15
_LONGEST_PAUSE = timedelta(days=1)
_TICK = 0.1

#: For each exchange under way, the function that cuts its connection, and the monotonic time for that.
_deadlines: dict[Callable[[], None], float] = {}
os.register_at_fork(after_in_child=_deadlines.clear)  # A child shares its parent's sockets, and must not cut them.


class PrivateAddress(Refused):
    """The address is in a private network. ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE=1 lets calls go there."""


def send(request: httpx.Request, *, most_bytes: int = 0, private: bool = False) -> httpx.Response:
    """On a connection of its own, and so never twice."""
    with closing(Connection()) as connection:
        return connection.send(request, most_bytes=most_bytes, private=private)


class Connection:
    """For one thread's requests, which follow each other at once and are safe to repeat."""

    def __init__(self) -> None:
        self._transport = httpx.HTTPTransport(verify=_certificates())
        self._origin: tuple[str, bytes] | None = None
        self._address = ""
        self._socket: socket.socket | None = None
        self._keeps_alive = True

    def close(self) -> None:
        self._transport.close()
        self._socket = None

    def send(self, request: httpx.Request, *, most_bytes: int = 0, private: bool = False) -> httpx.Response:
        """Follows no redirect. With `most_bytes` it gives the body, and raises `httpx.ReadError` for a longer one.

        With `private`, the address is one that we chose ourselves, and is not checked.
        """
        release_connection()
        host = request.url.raw_host.decode()
        if (origin := (request.url.scheme, request.url.netloc)) != self._origin:
            # One at a time, so that the time limit cuts the right socket and each name has its certificate checked.
            self.close()
            # It connects to the very address that was checked, or a second lookup could give another.
            self._address, self._origin = host if private else _checked(host, request.url.port), origin
        former = self._socket
        if self._address != host:
            request.url = request.url.copy_with(host=self._address)
        limits, ends = httpx.Timeout(TIME_LIMIT).as_dict(), time.monotonic() + TIME_LIMIT
        request.extensions = {"sni_hostname": host, "timeout": limits, "trace": self._note_socket}
        with self._time_limit(ends) as overdue:
            try:
                response = self._exchange(request)
            except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
                if self._socket is not former or overdue.is_set():
                    raise
                # A server may close a connection just as the next request leaves. That says nothing against it.
                # But it may have taken the request, and would then get each of the next ones twice as well.
                self._keeps_alive = False
                # Connecting and the TLS handshake cannot be cut, so they get only the time that is left.
                limits["connect"] = max(ends - time.monotonic(), 0.001)
                response = self._exchange(request)
            with closing(response):
                if most_bytes:
                    return _whole(request, response, most_bytes)
                # The connection can be used again only once the answer has been read, which is not worth waiting for.
                limits["read"] = 0.002
                with suppress(httpx.TransportError):
                    deque(islice(response.iter_raw(), 5), maxlen=0)
        return response

    def _exchange(self, request: httpx.Request) -> httpx.Response:
        if not self._keeps_alive:
            request.headers["Connection"] = "close"
        return self._transport.handle_request(request)

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            self._socket = details["return_value"].get_extra_info("socket")

    @contextmanager
    def _time_limit(self, ends: float) -> Iterator[threading.Event]:
        """httpx limits each read, which would let a trickling answer go on for ever. This cuts the connection."""

        def cut() -> None:
            overdue.set()
            with suppress(OSError):
                if line := self._socket:  # Read once, since its own thread may be closing the connection.
                    # A TLS socket's own method first drops the encryption, under the thread that is writing.
                    socket.socket.shutdown(line, socket.SHUT_RDWR)

        overdue = threading.Event()
        _start_cutting(os.getpid())
        _deadlines[cut] = ends
        try:
            yield overdue
        except httpx.TimeoutException:
            overdue.set()
        finally:
            del _deadlines[cut]
            if overdue.is_set():
                raise TimeoutError


@cache
def _start_cutting(process: int) -> None:
    """One thread in each process times all exchanges, since a timer for each would slow quick ones by a third."""

    def keep_cutting() -> None:
        while True:
            time.sleep(_TICK)
            # On every tick until the exchange has ended, since it may still be connecting.
            for cut, ends in _deadlines.copy().items():
                if time.monotonic() > ends:
                    cut()

    threading.Thread(target=keep_cutting, name="time-limits", daemon=True).start()


def _checked(host: str, port: int | None) -> str:
    try:
        return (
            host if settings.WEBHOOKS_ALLOW_PRIVATE else filter_host(host, port or 0, allow_loopback=False).strip("[]")
        )
    except InvalidIPAddress:
        raise PrivateAddress from None


def _whole(request: httpx.Request, response: httpx.Response, most_bytes: int) -> httpx.Response:
    body = bytearray()
    # No compression is asked for, so none is undone, and a small answer cannot unpack into a huge one.
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > most_bytes:
            raise httpx.ReadError("The answer is too long.")
    headers = [(name, value) for name, value in response.headers.raw if name.lower() != b"content-encoding"]
    return httpx.Response(response.status_code, headers=headers, content=bytes(body), request=request)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def retry_after(response: httpx.Response) -> timedelta | None:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError, OverflowError):
        pause = timedelta(seconds=int(value)) if value.isdigit() else parsedate_to_datetime(value) - timezone.now()
        return min(max(pause, timedelta(seconds=1)), _LONGEST_PAUSE)
    return None
