"""One POST to an address that a shop has typed, so it is limited in where it goes and how long it takes."""

import asyncio
import ssl
from contextlib import suppress
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cache

import httpx
from django.conf import settings
from django.utils import timezone
from requests_hardened.ip_filter import InvalidIPAddress, filter_host

from actors import Refused, release_connection

#: Seconds for the whole exchange. A timeout on each read would let a trickling answer go on for ever.
TIME_LIMIT = 15
_LONGEST_PAUSE = timedelta(days=1)


class PrivateAddress(Refused):
    """The address is in a private network. ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE=1 lets webhooks go there."""


def post(url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
    """Follows no redirect, and reads no answer beyond its headers."""
    release_connection()
    target = httpx.URL(url)
    host = target.raw_host.decode()
    headers = {**headers, "Host": target.netloc.decode()}
    if not settings.WEBHOOKS_ALLOW_PRIVATE:
        try:
            # It connects to the very address that was checked, or a second lookup could give another.
            target = target.copy_with(host=filter_host(host, target.port or 0, allow_loopback=False).strip("[]"))
        except InvalidIPAddress:
            raise PrivateAddress from None
    request = httpx.Request("POST", target, headers=headers, content=body, extensions={"sni_hostname": host})
    return asyncio.run(asyncio.wait_for(_send(request), TIME_LIMIT))


async def _send(request: httpx.Request) -> httpx.Response:
    async with httpx.AsyncHTTPTransport(verify=_certificates()) as transport:
        response = await transport.handle_async_request(request)
        await response.aclose()
        return response


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def retry_after(response: httpx.Response) -> timedelta | None:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError, OverflowError):
        pause = timedelta(seconds=int(value)) if value.isdigit() else parsedate_to_datetime(value) - timezone.now()
        return min(max(pause, timedelta(seconds=1)), _LONGEST_PAUSE)
    return None
