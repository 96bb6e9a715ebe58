"""gunicorn's threaded worker, changed so that its few application threads never wait for a client's request.

Those threads each hold a database connection. A request that has come in one piece goes straight to them.
Whatever waits on the network (the rest of a request, a static file, a refusal, a close) gets a cheap thread
of its own. A request that finds no application thread in time is refused.
"""

import selectors
import socket
import struct
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from django.conf import settings
from gunicorn import util
from gunicorn.http import errors
from gunicorn.workers.gthread import ThreadWorker

from actors.threads import Threads
from actors.tracing import caused_by
from config import request_log
from config.receiving import PATIENCE, Receiver, is_whole
from config.refusals import Refusal

_SEND_TIMEOUT = struct.pack("ll", PATIENCE, 0)
#: These need no database. A process whose threads are all waiting for one is still alive.
_ASIDE = f"GET {settings.STATIC_URL}".encode(), b"GET /livez "


class Worker(ThreadWorker):  # type: ignore[misc]
    def init_process(self) -> None:
        self._network = Threads("web-network", most=self.worker_connections)
        #: Requests given to the application's threads, oldest first, each with the time that it may wait until.
        self._queued: deque[tuple[float, Future[bool], Any]] = deque()
        self._overloaded_until = 0.0
        super().init_process()

    def enqueue_req(self, conn: Any) -> None:
        """A connection is new, or has something to read."""
        if conn.parser is None:
            self._adopt(conn)
        data = conn.parser.unreader.take_buffered()
        if not data:
            try:
                data = conn.sock.recv(65536, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return self._await_data(conn)
            except OSError:
                pass
        if not data:
            self.nr_conns -= 1
            return util.close(conn.sock)  # type: ignore[no-any-return]
        conn.parser.unreader.unread(data)
        if data.startswith(_ASIDE):
            return self._network.submit(partial(self._serve_aside, conn, receive=True))
        return self._admit(conn) if is_whole(data) else self._network.submit(partial(self._receive, conn))

    def _adopt(self, conn: Any) -> None:
        conn.parser, conn.close = Receiver(self.cfg, conn.sock, conn.client), partial(_close, self._network, conn.sock)
        conn.initialized, conn.overloaded = True, False
        with suppress(OSError):
            conn.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, _SEND_TIMEOUT)

    def _await_data(self, conn: Any) -> None:
        conn.timeout = time.monotonic() + PATIENCE
        self.pending_conns.append(conn)
        self.poller.register(conn.sock, selectors.EVENT_READ, partial(self.on_pending_socket_readable, conn))

    def _receive(self, conn: Any) -> None:
        if conn.parser.receive():
            self.method_queue.defer(self._admit, conn)
        else:
            self._serve_aside(conn)

    def _serve_aside(self, conn: Any, receive: bool = False) -> None:
        done: Future[bool] = Future()
        if receive:
            conn.parser.receive()
        done.set_result(self.handle(conn))
        self.method_queue.defer(self.finish_request, conn, done)

    def _admit(self, conn: Any) -> None:
        now = time.monotonic()
        if now < self._overloaded_until and any(_waits(future) for _, future, _ in self._queued):
            return self._turn_away(conn)
        future = self.tpool.submit(self.handle, conn)
        self._queued.append((now + settings.LONGEST_QUEUE_WAIT, future, conn))
        future.add_done_callback(partial(self._answered, conn))
        return None

    def _answered(self, conn: Any, future: Future[bool]) -> None:
        if not future.cancelled():
            self.method_queue.defer(self.finish_request, conn, future)

    def _turn_away(self, conn: Any) -> None:
        conn.overloaded = True
        self._network.submit(partial(self._serve_aside, conn))

    def murder_pending(self) -> None:
        """The main loop calls this at least once a second."""
        now = time.monotonic()
        while self._queued:
            deadline, future, conn = self._queued[0]
            if deadline > now and _waits(future):
                break
            self._queued.popleft()
            if future.cancel():
                if now > self._overloaded_until:
                    request_log.logger.warning("No thread came free in time, so requests are being refused with 503")
                self._overloaded_until = now + 1
                self._turn_away(conn)
        if not self.alive:
            for conn in self.pending_conns:
                conn.timeout = min(conn.timeout, now + 0.5)
        super().murder_pending()

    def handle_request(self, req: Any, conn: Any) -> bool:
        if conn.overloaded:
            raise Refusal(503, "The server is overloaded, and has not run this request. Try again in a moment.", wait=2)
        return bool(super().handle_request(req, conn))

    def handle_error(self, req: Any, client: socket.socket, addr: Any, exc: BaseException) -> None:
        """gunicorn would answer in HTML, and log the client's address and the query string."""
        if isinstance(exc, Refusal):
            refusal = exc
        elif isinstance(exc, errors.LimitRequestLine | errors.LimitRequestHeaders):
            status = 414 if isinstance(exc, errors.LimitRequestLine) else 431
            refusal = Refusal(status, "The request's address or headers are too long.")
        elif isinstance(exc, errors.ParseException) and not isinstance(exc, errors.InvalidResponseHeader):
            refusal = Refusal(400, f"The request is not valid HTTP ({type(exc).__name__}).")
        else:
            self.log.error("A request failed", exc_info=exc)
            refusal = Refusal(500, "Something went wrong on our side.")
        request = req or getattr(exc, "request", None)
        path, identity = getattr(request, "path", ""), dict(getattr(request, "headers", ())).get("X-REQUEST-ID")
        response = refusal.response(path)
        response["Connection"], response["X-Request-ID"] = "close", request_log.identify(identity)
        with caused_by(response["X-Request-ID"]):
            request_log.write(getattr(request, "method", "-"), path, status=response.status_code)
        with suppress(OSError):
            client.sendall(f"HTTP/1.1 {response.status_code} {response.reason_phrase}\r\n".encode() + bytes(response))


def _waits(future: Future[bool]) -> bool:
    return not (future.running() or future.done())


def _close(threads: Threads, sock: socket.socket, graceful: bool = False) -> None:
    """gunicorn lingers on its main thread, where one client that does not hang up would stop all the others."""
    if graceful:
        # A client that is still sending a refused body reads the answer only if we take the rest.
        threads.submit(partial(util.close_graceful, sock, timeout=5, max_drain=settings.LARGEST_UPLOAD))
    else:
        util.close(sock)
