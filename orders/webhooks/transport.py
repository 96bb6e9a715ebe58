"""One request to an address that a shop has typed, so it is limited in where it goes and how long it takes."""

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
    """The address is in a private network. ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE=1 lets calls go there."""


def post(url: str, headers: dict[str, str], body: bytes) -> httpx.Response:
    """Reads no answer beyond its headers."""
    return send(httpx.Request("POST", url, headers=headers, content=body))


def send(request: httpx.Request, *, most_bytes: int = 0) -> httpx.Response:
    """Follows no redirect. With `most_bytes` it reads the answer, and raises `httpx.ReadError` for a longer one."""
    release_connection()
    target = request.url
    request.extensions["sni_hostname"] = host = target.raw_host.decode()
    if not settings.WEBHOOKS_ALLOW_PRIVATE:
        try:
            # It connects to the very address that was checked, or a second lookup could give another.
            request.url = target.copy_with(host=filter_host(host, target.port or 0, allow_loopback=False).strip("[]"))
        except InvalidIPAddress:
            raise PrivateAddress from None
    return asyncio.run(asyncio.wait_for(_exchange(request, most_bytes), TIME_LIMIT))


async def _exchange(request: httpx.Request, most_bytes: int) -> httpx.Response:
    async with httpx.AsyncHTTPTransport(verify=_certificates()) as transport:
        response, body = await transport.handle_async_request(request), bytearray()
        if most_bytes:
            # No compression is asked for, so none is undone, and a small answer cannot unpack into a huge one.
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > most_bytes:
                    raise httpx.ReadError("The answer is too long.")
        await response.aclose()
    headers = [(name, value) for name, value in response.headers.raw if name.lower() != b"content-encoding"]
    return httpx.Response(response.status_code, headers=headers, content=bytes(body), request=request)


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
