"""Where effects arrive: a webhook endpoint that checks signatures, and a mail server."""

import email
import hashlib
import json
import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from aiosmtpd.controller import Controller
from standardwebhooks import Webhook, WebhookVerificationError

from trials.rig.processes import LOOPBACK, spare_port
from trials.rig.relay import Threaded

#: The longest that an answer is held back, which is less than a sender waits.
_HOLD_SECONDS = 14


@dataclass
class Delivery:
    shop: str
    position: int
    key: str
    digest: bytes
    signed: bool
    #: The port that it came from, which tells whose it is.
    port: int = 0
    at: float = field(default_factory=time.monotonic)
    accepted: bool = False
    #: While it is held, this takes the status to answer with and the seconds for `Retry-After`.
    answer: "queue.SimpleQueue[tuple[int, int]]" = field(default_factory=queue.SimpleQueue, compare=False)


@dataclass(frozen=True)
class Mail:
    shop: str
    kind: str
    reference: str
    key: str


class Hooks(Threaded):
    def __init__(self) -> None:
        super().__init__(_HookHandler)
        self.secrets: dict[str, str] = {}
        self.deliveries: list[Delivery] = []
        #: So many of the next deliveries are read and then cut off, as if the answer had got lost.
        self.to_drop = 0
        self._held: queue.SimpleQueue[Delivery] | None = None
        self._held_key: dict[str, str] = {}

    @contextmanager
    def holding(self) -> Iterator["queue.SimpleQueue[Delivery]"]:
        """Leaves the next delivery and its repeats unanswered, and hands them to the caller."""
        self._held_key = {}
        self._held = held = queue.SimpleQueue[Delivery]()
        try:
            yield held
        finally:
            self._held = None
            while not held.empty():
                held.get().answer.put((200, 0))

    def decide(self, delivery: Delivery) -> tuple[int, int] | None:
        self.deliveries.append(delivery)
        if (held := self._held) and self._held_key.setdefault("key", delivery.key) == delivery.key:
            held.put(delivery)
            with suppress(queue.Empty):
                return delivery.answer.get(timeout=_HOLD_SECONDS)
            return None
        if self.to_drop > 0:
            self.to_drop -= 1
            return None
        return 200, 0


class _HookHandler(BaseHTTPRequestHandler):
    server: Hooks

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:  # Its sender was killed.
            return
        shop, signed = self.path.strip("/"), True
        try:
            Webhook(self.server.secrets[shop]).verify(body, dict(self.headers))
        except WebhookVerificationError:
            signed = False
        position, key, digest = json.loads(body)["position"], self.headers["webhook-id"], hashlib.sha256(body).digest()
        delivery = Delivery(shop, position, key, digest, signed, self.client_address[1])
        if answer := self.server.decide(delivery):
            status, pause = answer
            delivery.accepted = status == 200
            self.send_response_only(status)
            if pause:
                self.send_header("Retry-After", str(pause))
            self.send_header("Content-Length", "0")
            self.end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()


class Mailbox:
    """Subjects are `SHOP KIND REFERENCE`, as the trial's shops are set up to write them."""

    def __init__(self) -> None:
        self.port = spare_port()
        self.mails: list[Mail] = []
        #: So many of the next mails are taken and then cut off.
        self.to_drop = 0
        self._controller = Controller(self, LOOPBACK, self.port, server_hostname="localhost", ready_timeout=30)

    def __enter__(self) -> Self:
        self._controller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._controller.stop()

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        message = email.message_from_bytes(envelope.content)
        shop, kind, reference = message["Subject"].split()
        self.mails.append(Mail(shop, kind, reference, message["Message-ID"]))
        if self.to_drop > 0:
            self.to_drop -= 1
            server.transport.abort()
        return "250 OK"
