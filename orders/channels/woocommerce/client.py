"""Calls a WordPress site, however it is set up and whatever its plugins print around the answer."""

import base64
import json
import re
import secrets
from collections.abc import Iterator
from itertools import count, product
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import msgspec
from oauthlib import oauth1

from orders.channels.base import Store, StoreRefused, StoreUnavailable, Unreadable
from orders.channels.woocommerce.payloads import Problem, Product
from orders.channels.woocommerce.wording import plain

T = TypeVar("T")
Method = Literal["GET", "POST", "PUT"]

#: The most that WooCommerce lists or changes in one call.
PAGE = 100
_JSON_START = re.compile(r'(\[\s*)?\{\s*"|\[\]')
# A null then takes the field's default. Plugins and older versions send it where others send "".
_DECODER = json.JSONDecoder(object_hook=lambda found: {key: one for key, one in found.items() if one is not None})


class Rejected(StoreUnavailable):
    """An error in WordPress's own form. A caller that knows the code may know that nothing was done."""

    def __init__(self, status: int, problem: Problem) -> None:
        self.code, self.said = str(problem.code), plain(problem.message)
        hint = " Check the keys, and that they may read and write." if status in (401, 403) else ""
        super().__init__(f"WooCommerce answered {status}: {self.said}{hint}")


class Way(NamedTuple):
    """How a site's API is reached."""

    #: Without pretty permalinks, a site has no /wp-json/.
    pretty: bool
    #: Basic authentication needs HTTPS, and a web server that passes the header on to PHP.
    basic: bool

    def __str__(self) -> str:
        return f"{'pretty' if self.pretty else 'plain'} {'basic' if self.basic else 'oauth'}"


class Answer(NamedTuple):
    response: httpx.Response
    #: None if it has no JSON.
    body: Any

    @property
    def is_error(self) -> bool:
        return isinstance(self.body, dict) and {"code", "message"} <= self.body.keys()

    @property
    def status(self) -> int:
        """Once a plugin has printed something, PHP can no longer change the status from 200."""
        data = self.body.get("data") if self.is_error and self.response.is_success else None
        stated = data.get("status") if isinstance(data, dict) else data
        return stated if isinstance(stated, int) else self.response.status_code

    @property
    def got_in(self) -> bool:
        return self.body is not None and self.status != 401


class Client:
    """For one piece of work."""

    def __init__(self, store: Store) -> None:
        self._store, self._site = store, str(httpx.URL(store.channel.url)).rstrip("/")
        is_secure = self._site.startswith("https:")
        ways = [Way(*both) for both in product([True, False], [True, False] if is_secure else [False])]
        #: The one that worked last comes first.
        self._ways = sorted(ways, key=lambda way: str(way) != store.channel.memory)
        # A read comes before and after each write, and need not ask again how the store and its products are set up.
        self.lacks_fulfillments = False
        self.products: dict[int, Product] = {}

    def get(self, kind: type[T], route: str, **query: object) -> T:
        return _read(self._look(route, query), kind)

    def each(self, kind: type[T], route: str, **query: object) -> Iterator[T]:
        for page in count(1):
            found = _read(self._look(route, query | {"per_page": PAGE, "page": page}), list[kind])  # type: ignore[valid-type]
            yield from found
            if len(found) < PAGE:
                return

    def total(self, route: str, **query: object) -> int:
        answer = self._look(route, query | {"per_page": 1, "_fields": "id"})
        _read(answer, list)
        if not (total := answer.response.headers.get("X-WP-Total", "")).isdecimal():
            return sum(1 for _ in self.each(dict, route, _fields="id", **query))
        return int(total)

    def write(self, kind: type[T], method: Method, route: str, body: object, **query: object) -> T:
        """It is sent once, by the way that the last read has found."""
        answer = self._send(self._ways[0], method, route, query, body)
        try:
            return _read(answer, kind)
        except Unreadable as error:
            raise StoreUnavailable(str(error)) from None
        except Rejected as error:
            if answer.status == 400:
                raise StoreRefused(str(error)) from None
            raise

    def _look(self, route: str, query: dict[str, object]) -> Answer:
        answer = self._send(self._ways[0], "GET", route, query)
        if answer.got_in or answer.response.is_server_error:
            return answer
        for way in self._ways[1:]:
            other = self._send(way, "GET", route, query)
            if other.got_in:
                self._ways.sort(key=lambda one: one != way)
                self._store.remember(str(way))
                return other
            if answer.body is None and other.body is not None:
                answer = other
        return answer

    def _send(self, way: Way, method: Method, route: str, query: dict[str, object], body: object = None) -> Answer:
        key, secret = self._store.settings.consumer_key.strip(), self._store.settings.consumer_secret.strip()
        headers = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "Orderkeep"}
        address = f"{self._site}/wp-json/wc/v3/{route}"
        if not way.pretty:
            # WooCommerce accepts its keys only if the address has "wp-json/wc/" somewhere, with bare slashes.
            address, query = f"{self._site}/index.php", {"rest_route": f"/wc/v3/{route}", "api": "wp-json/wc/", **query}
        if way.basic:
            headers["Authorization"] = "Basic " + base64.b64encode(f"{key}:{secret}".encode()).decode()
            # Page caches also keep API answers, and a stale list of refunds would have one made twice.
            query = {**query, "_": secrets.token_hex(8)}
        else:
            signer = oauth1.Client(key, secret, signature_method="HMAC-SHA256", signature_type="QUERY")
            query = dict(parse_qsl(urlsplit(signer.sign(f"{address}?{urlencode(query)}", method)[0]).query))
        response = self._store.http(method, f"{address}?{urlencode(query, safe='/')}", headers=headers, json=body)
        return Answer(response, None if response.is_redirect else json_in(response))


def json_in(response: httpx.Response) -> Any:
    """The JSON amid PHP's warnings and a cache's comments. A web page has none, although its scripts may."""
    text, found, at = response.content.decode(errors="replace").rstrip(), [], 0
    while start := _JSON_START.search(text, at):
        try:
            value, at = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            # It may be cut off, and then a part of it must not pass for the whole.
            return None
        if at == len(text):
            return value
        found.append((at - start.start(), value))
    is_json = "json" in response.headers.get("Content-Type", "")
    return max(found, key=lambda one: one[0])[1] if found and is_json else None


def _read(answer: Answer, kind: type[T]) -> T:
    response = answer.response
    if response.is_redirect:
        target = re.split(r"/wp-json|/index\.php|\?", response.headers.get("Location", ""))[0]
        raise StoreUnavailable(f"The store redirects to {target[:200]}. If that is its address, enter it here.")
    if answer.is_error:
        raise Rejected(answer.status, Problem(str(answer.body["code"]), str(answer.body["message"])))
    if answer.body is None or not response.is_success:
        raise StoreUnavailable(
            f"The store answered {response.status_code} with a page in place of WooCommerce's API. "
            "Check its address, and any maintenance mode or firewall."
        )
    try:
        return msgspec.convert(answer.body, kind, strict=False)
    except msgspec.ValidationError as error:
        raise Unreadable(f"WooCommerce's answer is not in the form that it documents: {error}") from None
