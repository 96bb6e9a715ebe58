"""Limits on the rate of requests, counted in each process's memory."""

import time
from collections import Counter
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle


@lru_cache(maxsize=1)
def _counts(second: int) -> Counter[str]:
    """Only the present second is kept, so a flood of made-up senders cannot fill the memory."""
    return Counter()


@lru_cache(maxsize=1)
def _counts_of_minute(minute: int) -> Counter[str]:
    return Counter()


class PerSecond(BaseThrottle):
    """DRF's own throttles rewrite a list of all recent requests each time, which is too slow at these rates."""

    def counts(self) -> Counter[str]:
        return _counts(int(time.monotonic()))

    def count(self, sender: str) -> int:
        counts = self.counts()
        counts[sender] += 1  # Threads that race let a request too many through, which is cheaper than a lock.
        return counts[sender]

    def wait(self) -> float:
        return 1


class PerMinute(PerSecond):
    def counts(self) -> Counter[str]:
        return _counts_of_minute(int(time.monotonic()) // 60)

    def wait(self) -> float:
        return 60 - int(time.monotonic()) % 60


class KeyRate(PerSecond):
    def allow_request(self, request: Request, view: object) -> bool:
        return self.count(f"key:{getattr(request.auth, 'prefix', '')}") <= int(settings.RATE_LIMIT)


class FailedKeyRate(PerSecond):
    """Asked only once a key has failed, so that a good key is never refused for what others at its address send."""

    def allow_request(self, request: Request, view: object) -> bool:
        senders = f"address:{client_address(request)}", f"failed:{hash(request.META.get('HTTP_AUTHORIZATION'))}"
        with_key = "HTTP_AUTHORIZATION" in request.META
        return max(map(self.count, senders if with_key else senders[:1])) <= int(settings.FAILED_KEY_RATE_LIMIT)


def client_address(request: HttpRequest) -> str | None:
    """The nearest hop that is not one of our proxies. What lies beyond it is the client's own claim."""
    client: IPv4Address | IPv6Address | None = None
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    for hop in [request.META.get("REMOTE_ADDR", ""), *reversed(forwarded)]:
        try:
            client = ip_address(hop.strip())
        except ValueError:
            break
        client = getattr(client, "ipv4_mapped", None) or client
        if not any(client in network for network in settings.TRUSTED_PROXIES):
            break
    if isinstance(client, IPv6Address):  # One subscriber has a whole /64 to choose from.
        client = ip_network((int(client), 64), strict=False).network_address if int(client) >> 64 else client
    return str(client) if client else None
