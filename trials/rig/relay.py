"""A stretch of network that can be cut, so that a COMMIT arrives and its answer does not."""

import socket
import socketserver
import threading
from contextlib import suppress
from typing import Any, Self

from trials.rig.processes import LOOPBACK, spare_port


class Threaded(socketserver.ThreadingTCPServer):
    """Serves in the background while it is entered."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, handler: Any) -> None:
        self.port = spare_port()
        super().__init__((LOOPBACK, self.port), handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Relay(Threaded):
    def __init__(self, to_port: int) -> None:
        super().__init__(socketserver.BaseRequestHandler)
        self._to = LOOPBACK, to_port
        self._open: set[socket.socket] = set()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), socket.create_connection(self._to) as far:
            self._open.add(request)
            (back := threading.Thread(target=_pump, args=(far, request), daemon=True)).start()
            _pump(request, far)
            back.join()
        self._open.discard(request)

    def cut(self) -> None:
        for end in self._open.copy():
            _hang_up(end)


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 18):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
