"""A client as docs/api.md asks for one: a key on every write, and the same request again until there is an answer."""

import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import httpx

from trials.rig.processes import LOOPBACK, TrialError
from trials.rig.stack import Stack

#: Seconds after which a request that has had no answer ends the trial.
PATIENCE = 180
#: With a defence broken, an order can be so damaged that it fails every command. The checker must still get its turn.
_MOST_FAILURES = 3


@dataclass(frozen=True)
class Request:
    shop: str
    method: str
    path: str
    body: dict[str, Any] | None = None
    key: str = field(default_factory=lambda: uuid4().hex)


@dataclass(frozen=True)
class Done:
    """A command that was acknowledged. `order` is 0 for a change of stock."""

    shop: str
    order: int
    version: int
    command: str
    fields: dict[str, Any]


@dataclass
class Notes:
    """All that the clients were told. The checker holds it against the database and the receivers."""

    done: list[Done] = field(default_factory=list)
    #: The codes of refused commands.
    refused: list[str] = field(default_factory=list)
    #: Why a request had to be sent again.
    retried: list[str] = field(default_factory=list)
    #: A request's key, its first answer, and the answer to its repeat.
    repeats: list[tuple[str, bytes, bytes]] = field(default_factory=list)
    #: Requests whose first answer was lost, and that got the stored one.
    recovered: list[str] = field(default_factory=list)
    #: Answers that no fault excuses, such as a 500.
    wrong_answers: list[str] = field(default_factory=list)
    feeds: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def reasons_for_retries(self) -> str:
        return ", ".join(f"{reason} {count:,}" for reason, count in Counter(self.retried).most_common())


class Client:
    def __init__(self, stack: Stack, notes: Notes, seed: str) -> None:
        self.stack, self.notes, self.random = stack, notes, random.Random(seed)
        self._http = httpx.Client(trust_env=False, verify=False)  # Plain HTTP, so loading certificates is a waste.
        self._kept: list[tuple[Request, bytes]] = []

    def close(self) -> None:
        self._http.close()

    def read(self, shop: str, path: str) -> Any:
        return self._insist(Request(shop, "GET", path)).raise_for_status().json()

    def write(self, request: Request) -> tuple[int, Any, int]:
        """The status, the body and the ETag's version. Some requests are repeated at once, and some at the end."""
        # Hanging up before the answer makes the retry race with the first try.
        response = self._insist(request, timeout=0.002 if self.random.random() < 0.05 else 20)
        if "Idempotent-Replayed" in response.headers:
            self.notes.recovered.append(request.key)
        if (luck := self.random.random()) < 0.05:
            self._repeat(request, _whole(response))
        elif luck < 0.1:
            self._kept.append((request, _whole(response)))
        return response.status_code, json.loads(response.content), int(response.headers.get("ETag", "0").strip('"'))

    def repeat_kept(self) -> None:
        while self._kept:
            self._repeat(*self._kept.pop())

    def attempt(self, request: Request, port: int, timeout: float = 20) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self.stack.keys[request.shop]}", "Idempotency-Key": request.key}
        url, limits = f"http://{LOOPBACK}:{port}/api/v1/{request.path}", httpx.Timeout(20, read=timeout)
        return self._http.request(request.method, url, json=request.body, headers=headers, timeout=limits)

    def _repeat(self, request: Request, first: bytes) -> None:
        self.notes.repeats.append((request.key, first, _whole(self._insist(request))))

    def _insist(self, request: Request, timeout: float = 20) -> httpx.Response:
        deadline, failures = time.monotonic() + PATIENCE, 0
        while time.monotonic() < deadline:
            try:
                response = self.attempt(request, random.choice(self.stack.webs).port, timeout)
            except httpx.TransportError as error:
                reason = type(error).__name__
            else:
                if response.status_code < 500 and "Retry-After" not in response.headers:
                    return response
                reason = str(response.status_code)
                if "Retry-After" not in response.headers:
                    self.notes.wrong_answers.append(f"{request.method} {request.path} answered {reason}")
                    if (failures := failures + 1) == _MOST_FAILURES:
                        return response
            self.notes.retried.append(reason)
            time.sleep(0.1 if timeout > 1 else 0)
            timeout = 20
        raise TrialError(f"{request.method} {request.path} had no answer for {PATIENCE} seconds.")


def _whole(response: httpx.Response) -> bytes:
    return b"%d %b" % (response.status_code, response.content)
