"""Calls a server from 16 threads, each on a connection that it keeps."""

import statistics
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPResponse
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from benchmarks.sizes import CALLERS

T, R = TypeVar("T"), TypeVar("R")


class Client(threading.local):
    def __init__(self, url: str, headers: Mapping[str, str], seconds: list[float]) -> None:
        """It adds how long each call took to `seconds`."""
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.headers, self.seconds = {"Content-Type": "application/json", **headers}, seconds
        self.response: HTTPResponse

    def __call__(self, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
        sent = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        started = time.perf_counter()
        self.connection.request("GET" if body is None else "POST", path, sent, {**self.headers, **(headers or {})})
        self.response = self.connection.getresponse()
        answer = self.response.read()
        self.seconds.append(time.perf_counter() - started)
        if self.response.status >= 300:
            raise SystemExit(f"{path} answered {self.response.status}: {answer.decode()}")
        return msgspec.json.decode(answer) if answer.startswith(b"{") else answer


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(CALLERS) as pool:
        return list(pool.map(work, items))


def p99_ms(seconds: Iterable[float]) -> float:
    return 1000 * statistics.quantiles(seconds, n=100, method="inclusive")[-1]
