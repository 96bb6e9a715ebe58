"""Our own server, as `up` runs it by default."""

import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property

from benchmarks import shop, wrk
from benchmarks.client import Client
from benchmarks.harness import running
from orders.models import ApiKey, Shop
from trials.rig.processes import spare_port


@dataclass
class Server:
    url: str
    pid: int
    headers: dict[str, str]
    #: How long each of `call`'s calls took.
    seconds: list[float] = field(default_factory=list)

    @cached_property
    def call(self) -> Client:
        return Client(self.url, self.headers, self.seconds)

    def repeat(self, seconds: int, method: str, path: str, ids: list[int], body: str = "") -> tuple[int, float]:
        return wrk.repeat(self.url, self.headers, seconds, method, f"/api/v1/{path}", ids, body)

    def read(self, path: str, ids: list[int]) -> float:
        return [self.repeat(seconds, "GET", path, ids) for seconds in wrk.RUNS][-1][1]


@contextmanager
def serving(*options: str, **settings: str) -> Iterator[Server]:
    url, key = f"http://127.0.0.1:{(port := spare_port())}", ApiKey.issue(Shop.objects.get(slug=shop.SHOP))[1]
    with running("manage.py", "up", "--port", str(port), *options, **settings) as process:
        for _ in range(300):
            with suppress(OSError), urllib.request.urlopen(f"{url}/healthz"):
                break
            time.sleep(0.1)
        yield Server(url, process.pid, {"Authorization": f"Bearer {key}"})
