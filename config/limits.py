"""Limits on the size and rate of requests, and whose request it is. None of them asks the database."""

import time
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings

from config.refusals import Refusal

#: A flood of made-up keys or addresses must not fill the memory.
_MOST_SENDERS = 50_000


class RateLimit:
    """Allows each sender `per_second` requests a second, and that many at once after a quiet second.

    It keeps one number a sender: when its allowance will be whole again. Threads that race on that number
    let a request too many through, which is cheaper than a lock.
    """

    def __init__(self, per_second: int) -> None:
        self.per_second = per_second
        self._whole_at: dict[int, float] = {}

    def allows(self, sender: str, *, counted: bool = True) -> bool:
        now, name = time.monotonic(), hash(sender)
        owed = max(self._whole_at.get(name, now) - now, 0) + 1 / self.per_second
        if counted and owed <= 1:
            if len(self._whole_at) >= _MOST_SENDERS:
                self._whole_at.clear()
            self._whole_at[name] = now + owed
        return owed <= 1


def largest_body(path: str, content_type: str) -> int:
    uploads = path.startswith("/admin/") and path != "/admin/login/" and content_type.startswith("multipart/")
    return int(settings.LARGEST_UPLOAD if uploads else settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def too_large(most: int) -> Refusal:
    return Refusal(413, f"The request is too large. Its body can have at most {most:,} bytes.")


def client_address(environ: Mapping[str, Any]) -> str | None:
    """The nearest hop that is not one of our proxies. What lies beyond it is the client's own claim."""
    client: IPv4Address | IPv6Address | None = None
    for hop in [environ.get("REMOTE_ADDR", ""), *reversed(environ.get("HTTP_X_FORWARDED_FOR", "").split(","))]:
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
