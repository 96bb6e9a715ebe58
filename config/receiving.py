"""Reads a whole request from a client, within limits of time and size, before the application sees any of it."""

import re
import socket
import time
from tempfile import SpooledTemporaryFile
from typing import Any

from gunicorn.http.errors import NoMoreData
from gunicorn.http.parser import RequestParser
from gunicorn.http.unreader import SocketUnreader

from config import limits
from config.refusals import Refusal

#: Seconds that a client may stay silent, or fall behind `_SLOWEST` bytes a second.
PATIENCE, _SLOWEST = 15, 1000
#: A larger body waits on disk, so that memory does not grow with the number of clients.
_IN_MEMORY = 64 * 1024

_length = re.compile(rb"\ncontent-length:[ \t]*(\d{1,9})[ \t]*\r").search


def is_whole(data: bytes) -> bool:
    """Whether these bytes certainly hold a request with all of its body. The parser has the last word on the rest."""
    if (end := data.find(b"\r\n\r\n") + 4) < 4:
        return False
    head = data[:end].lower()
    if b"\ntransfer-encoding" in head:
        return False
    if found := _length(head):
        return len(data) >= end + int(found[1])
    return b"\ncontent-length" not in head


class _Impatient(SocketUnreader):  # type: ignore[misc]
    deadline = 0.0

    def chunk(self, size_hint: int | None = None) -> bytes:
        try:
            self.sock.settimeout(max(self.deadline - time.monotonic(), 0.001))
            data: bytes = super().chunk(min(size_hint or 0, _IN_MEMORY))
        except TimeoutError:
            raise Refusal(408, "The request arrived too slowly.") from None
        self.deadline = min(self.deadline + len(data) / _SLOWEST, time.monotonic() + PATIENCE)
        return data


class Receiver(RequestParser):  # type: ignore[misc]
    """gunicorn's parser, able to take in a request on one thread and hand it out on another."""

    def __init__(self, cfg: Any, sock: socket.socket, client: Any) -> None:
        super().__init__(cfg, sock, client)
        self.unreader = _Impatient(sock)
        self._received: Any = None

    def receive(self) -> bool:
        """Wait for the next request. If that fails, `next` raises the cause."""
        self.unreader.deadline = time.monotonic() + PATIENCE
        request = None
        try:
            self._received = request = super().__next__()
            request.body = self._body(request)
        except Exception as error:
            if request and isinstance(error, NoMoreData):
                error = Refusal(400, "The body ends before its last chunk.")
            vars(error)["request"] = request  # For the refusal's id and log line.
            self._received = error
        return not isinstance(self._received, Exception)

    def __next__(self) -> Any:
        received, self._received = self._received, None
        if isinstance(received, Exception):
            raise received
        return received or super().__next__()

    def _body(self, request: Any) -> SpooledTemporaryFile[bytes]:
        headers = dict(request.headers)
        most = limits.largest_body(request.path, headers.get("CONTENT-TYPE", ""))
        if (announced := int(headers.get("CONTENT-LENGTH", 0))) > most:
            raise limits.too_large(most)
        if request._expected_100_continue:
            request._expected_100_continue = False
            self.unreader.sock.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  It goes with the request.
        while piece := request.body.read(_IN_MEMORY):
            body.write(piece)
            if body.tell() > most:
                raise limits.too_large(most)
        if body.tell() < announced:  # Django would act on the part that came, and no body at all means "everything".
            raise Refusal(400, "The body is shorter than its Content-Length.")
        body.seek(0)
        return body
