"""What the stand-ins share: the HTTP server, idempotency keys, webhooks and faults."""

import json
import random
import re
import secrets
import threading
import time
import urllib.request
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, ClassVar, Literal, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]
#: A 429. A 500 for work that was not done, and for work that was. Either 500 is replayed under its key.
Fault = Literal["throttle", "fail", "fail_after"]

_TICK = 0.1
_MOST_DELIVERIES = 8


@dataclass
class Faults:
    """The chance of each fault, for every call or webhook."""

    throttle: float = 0
    fail: float = 0
    fail_after: float = 0
    drop: float = 0
    duplicate: float = 0
    #: Each webhook is held back by up to this many seconds, which also reorders them.
    delay: float = 0
    #: Each answer is held back by up to this many seconds.
    slow: float = 0
    #: A call with an idempotency key takes this many seconds, during which another with that key gets a 409.
    busy: float = 0
    #: For how many seconds an idempotency key is remembered.
    key_lifetime: float = 86_400
    #: Faults for the next calls that write, before chance has its turn.
    next: list[Fault] = field(default_factory=list)


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: Message
    body: str


class Answer(NamedTuple):
    status: int
    #: JSON, a page, or for a 303 the address.
    body: Json | list[Json] | str
    headers: Mapping[str, str] = {}


#: The connection is closed without a word.
NO_ANSWER = Answer(0, "")


class Refusal(Exception):
    def __init__(self, status: int, message: str, type: str = "invalid_request_error", code: str = "") -> None:
        self.answer = Answer(status, {"error": {"type": type, "code": code or type, "message": message}})


class StandIn(ABC):
    #: A method and a path, and the name of the method that answers. Paths under /v1/ or /v2/ are the API.
    routes: ClassVar[dict[str, str]]

    def __init__(self, api_key: str, webhook_secret: str, webhook_url: str, *, port: int = 0, seed: int = 0) -> None:
        self.api_key, self.webhook_secret, self.webhook_url = api_key, webhook_secret, webhook_url
        self.faults, self.dice = Faults(), random.Random(seed)
        self.injected: Counter[str] = Counter()
        #: Objects by kind and id, as plain JSON.
        self.objects: dict[str, dict[str, Json]] = defaultdict(dict)
        #: Webhooks to send: when, how often it has been tried, and the body.
        self.unsent: list[tuple[float, int, bytes]] = []
        self.keys: dict[str, tuple[float, object, Answer]] = {}
        self._keys_in_use: set[str] = set()
        self.lock, self.stopping = threading.RLock(), threading.Event()
        self._server = _Server(self, port)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def serve(self) -> None:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self) -> Self:
        self.serve()
        return self

    def __exit__(self, *error: object) -> None:
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    @abstractmethod
    def sign(self, body: bytes) -> dict[str, str]: ...

    def tick(self) -> None:
        """Let time pass."""
        self.deliver(self._post)

    def run_by_itself(self, after_tick: Callable[[], object] = lambda: None) -> None:
        def run() -> None:
            while not self.stopping.wait(_TICK):
                self.tick()
                after_tick()

        threading.Thread(target=run, daemon=True).start()

    def add(self, kind: str, prefix: str, **values: Any) -> Json:
        id = f"{prefix}_{secrets.token_hex(12)}"
        self.objects[kind][id] = {"id": id, "object": kind, "created": int(time.time()), **values}
        return self.objects[kind][id]

    def find(self, kind: str, id: str) -> Json:
        if id not in self.objects[kind]:
            raise Refusal(404, f"No such {kind}: '{id}'")
        return self.objects[kind][id]

    def notify(self, event: Json) -> None:
        copies = 0 if self._happens("drop") else 1 + self._happens("duplicate")
        body = json.dumps(event).encode()
        self.unsent += [(time.time() + self.dice.uniform(0, self.faults.delay), 0, body) for _ in range(copies)]

    def deliver(self, post: Callable[[bytes, dict[str, str]], bool]) -> None:
        """Send the webhooks that are due. One that is not accepted is tried again later."""
        with self.lock:
            now = time.time()
            due = sorted((one for one in self.unsent if one[0] <= now), key=lambda one: one[0])
            self.unsent = [one for one in self.unsent if one[0] > now]
        for _, tries, body in due:
            if not post(body, self.sign(body)) and tries < _MOST_DELIVERIES:
                with self.lock:
                    self.unsent.append((time.time() + 2**tries, tries + 1, body))

    def _post(self, body: bytes, headers: dict[str, str], url: str = "") -> bool:
        request = urllib.request.Request(url or self.webhook_url, body, {"Content-Type": "application/json"} | headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30):
                return True
        except OSError:
            return False

    def _happens(self, fault: str) -> bool:
        happens: bool = self.dice.random() < getattr(self.faults, fault)
        self.injected[fault] += happens
        return happens

    def _fault(self, method: str) -> Fault | None:
        if method == "POST" and self.faults.next:
            return self.faults.next.pop(0)
        faults: list[Fault] = ["throttle", "fail", "fail_after"]
        return next((fault for fault in faults if self._happens(fault)), None)

    def handle(self, request: Request) -> Answer:
        """A service that takes no bearer token overrides this."""
        method, path, query, headers, body = request
        is_json = body and headers.get_content_type() == "application/json"
        values = json.loads(body) if is_json else dict(parse_qsl(body or query))
        return self.answer(method, path, values, headers.get("Authorization"), headers.get("Idempotency-Key"))

    def answer(self, method: str, path: str, values: Json, bearer: str | None, key: str | None) -> Answer:
        if not key:
            return self._answer(method, path, values, bearer, None)
        with self.lock:
            if key in self._keys_in_use:
                self.injected["key_in_use"] += 1
                message = "Another request with this idempotency key is in progress."
                return Refusal(409, message, code="idempotency_key_in_use").answer
            self._keys_in_use.add(key)
        try:
            time.sleep(self.faults.busy)
            return self._answer(method, path, values, bearer, key)
        finally:
            self._keys_in_use.remove(key)

    def _answer(self, method: str, path: str, values: Json, bearer: str | None, key: str | None) -> Answer:
        with self.lock:
            if not re.match("/v[12]/", path):
                return self._route(method, path, values)
            if bearer != f"Bearer {self.api_key}":
                return Refusal(401, f"Invalid API key: {bearer}").answer
            if (fault := self._fault(method)) == "throttle":
                return Refusal(429, "Too many requests.", "rate_limit").answer
            if key and key in self.keys and time.time() - self.keys[key][0] < self.faults.key_lifetime:
                _, asked, first = self.keys[key]
                reused = Refusal(400, "The key was used with other parameters.", "idempotency_error")
                return first if asked == (path, values) else reused.answer
            answer = self._route(method, path, values) if fault != "fail" else None
            if fault or answer is None:
                answer = Refusal(500, "Something went wrong.", "api_error").answer
            if key and method == "POST":
                self.keys[key] = time.time(), (path, values), answer
            return answer

    def _route(self, method: str, path: str, values: Json) -> Answer:
        try:
            for pattern, name in self.routes.items():
                if match := re.fullmatch(pattern, f"{method} {path}"):
                    result = getattr(self, name)(*match.groups(), values)
                    return result if isinstance(result, Answer) else Answer(200, json.loads(json.dumps(result)))
            raise Refusal(404, "There is nothing at this address.")
        except KeyError as missing:
            return Refusal(400, f"Missing required param: {missing}.").answer
        except Refusal as refusal:
            return refusal.answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, stand_in: StandIn, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.stand_in = stand_in


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    # As real servers do, it keeps a connection open for the next request.
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self) -> None:
        stand_in, url = self.server.stand_in, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode()
        request = Request(self.command, url.path, url.query, self.headers, sent)
        status, body, headers = NO_ANSWER if stand_in.stopping.is_set() else stand_in.handle(request)
        if status == NO_ANSWER.status:
            self.close_connection = True
            return
        time.sleep(stand_in.dice.uniform(0, stand_in.faults.slow))
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        try:
            self.send_response(status)
            if status == 303:
                self.send_header("Location", str(body))
            kind = "text/html" if isinstance(body, str) else "application/json"
            for name, value in {"Content-Type": kind, **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            self.close_connection = True

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every call would drown the demo's own output."""
