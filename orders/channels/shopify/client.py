"""Calls to the Admin API: tokens, the budget of points, errors and paging."""

import json
import re
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from importlib import resources
from typing import Any

import httpx
from django.conf import settings

from orders.channels.base import Store, StoreRefused, StoreUnavailable, Throttled

Json = dict[str, Any]

VERSION = "2026-07"
#: An app may be denied these for its plan or its scopes. They are then null, and the rest of the answer stands.
_OPTIONAL_FIELDS = {"email", "phone", "shippingAddress", "billingAddress", "customer", "paymentTerms"}
#: Seconds that one piece of work may spend waiting for points, which must fit into its job's lease.
_PATIENCE = 40
#: A token is renewed this many seconds before it ends.
_TOKEN_MARGIN = 300
_STATUSES = {
    401: "Shopify does not accept the app's token. Has the app been uninstalled?",
    402: "The Shopify store is frozen until its bill is paid.",
    403: "Shopify forbids the app to use this store.",
    404: "There is no Shopify store at this address. Give the one that ends in myshopify.com.",
    423: "The Shopify store is locked.",
}


@cache
def definitions() -> dict[str, str]:
    """The operations and fragments of `operations.graphql` by name."""
    text = resources.files(__package__).joinpath("operations.graphql").read_text()
    parts = re.split(r"^(?=query|mutation|fragment)", re.sub(r"(?m)^#.*", "", text), flags=re.MULTILINE)[1:]
    return {re.split(r"\W+", part)[1] + "Fragment" * part.startswith("fragment"): part.strip() for part in parts}


@cache
def document(operation: str) -> str:
    """With just the fragments that it uses, since GraphQL refuses a document with any other."""
    needed = [operation]
    for name in needed:
        spread = dict.fromkeys(f"{one}Fragment" for one in re.findall(r"\.\.\.(\w+)", definitions()[name]))
        needed += [one for one in spread if one not in needed]
    return "\n".join(definitions()[name] for name in needed)


def gid(type: str, id: str) -> str:
    return f"gid://shopify/{type}/{id}"


def id_of(node: Json) -> str:
    """The number in a global id, which is what webhooks, links and export files have."""
    return str(node["id"]).rpartition("/")[2]


def origin(address: str) -> str:
    """Where the API is. People also paste the address of a page in the store's admin."""
    url = httpx.URL(address)
    if url.host == "admin.shopify.com" and (store := re.match(r"/store/([\w-]+)", url.path)):
        return f"https://{store[1]}.myshopify.com"
    return f"{url.scheme if settings.WEBHOOKS_ALLOW_PRIVATE else 'https'}://{url.netloc.decode()}"


def check(result: Json) -> Json:
    """A mutation that Shopify refuses still answers 200, with `userErrors`."""
    if errors := result["userErrors"]:
        raise StoreRefused("Shopify refused: " + "; ".join(error["message"] for error in errors))
    return result


class Client:
    """For one piece of work."""

    def __init__(self, store: Store) -> None:
        self.store, self.origin = store, origin(store.channel.url)
        #: How many calls have been answered, and whether Shopify withheld a field of the last.
        self.calls, self.withheld = 0, False
        self._waited = 0.0

    def ask(self, operation: str, **variables: Any) -> Json:
        while True:
            try:
                return self._ask(operation, variables)
            except Throttled as pause:
                # Work that has begun waits here. If it began anew, an order that costs more than the whole budget
                # would never be read.
                self._waited += (seconds := pause.delay.total_seconds())
                if not self.calls or self._waited > _PATIENCE:
                    raise
                time.sleep(seconds)

    def mutate(self, operation: str, **variables: Any) -> Json:
        results: list[Json] = list(self.ask(operation, **variables).values())
        return results[0]

    def each(self, operation: str, **variables: Any) -> Iterator[Json]:
        """All nodes of a query that has one connection."""
        after = None
        while True:
            (page,) = self.ask(operation, **variables, after=after).values()
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def unfold(self, owner: Json) -> Json:
        """Replace each connection, at any depth, by the list of all its nodes."""
        for field, value in owner.items():
            if isinstance(value, dict) and "pageInfo" in value:
                value = owner[field] = self._rest(owner["id"], field, value)
            for child in value if isinstance(value, list) else ():
                if isinstance(child, dict):
                    self.unfold(child)
        return owner

    def _rest(self, id: str, field: str, page: Json) -> list[Json]:
        nodes, operation = list(page["nodes"]), f"More{id.split('/')[-2]}{field[0].upper()}{field[1:]}"
        while page["pageInfo"]["hasNextPage"]:
            if not (owner := self.ask(operation, id=id, after=page["pageInfo"]["endCursor"])["owner"]):
                raise StoreUnavailable("The order changed while it was being read.")
            page = owner[field]
            nodes += page["nodes"]
        return nodes

    def _ask(self, operation: str, variables: Json) -> Json:
        request = {"query": document(operation), "variables": variables}
        response = self._post(request, self._token())
        if response.status_code == 401 and not self.store.settings.access_token:
            response = self._post(request, self._new_token())
        answer = _json(response)
        errors = [error for error in answer.get("errors", []) if not _is_withheld(error)]
        wait = _wait_for_points(answer)
        if any(error.get("extensions", {}).get("code") == "THROTTLED" for error in errors):
            raise self.store.pause(wait or timedelta(seconds=1))
        if wait:
            self.store.pause(wait)
        if errors or not answer.get("data"):
            raise StoreUnavailable("Shopify answered: " + "; ".join(dict.fromkeys(one["message"] for one in errors)))
        self.calls, self.withheld = self.calls + 1, bool(answer.get("errors"))
        data: Json = answer["data"]
        return data

    def _post(self, request: Json, token: str) -> httpx.Response:
        url = f"{self.origin}/admin/api/{VERSION}/graphql.json"
        only_reads, headers = request["query"].startswith("query"), {"X-Shopify-Access-Token": token}
        return self.store.http("POST", url, only_reads=only_reads, json=request, headers=headers)

    def _token(self) -> str:
        if self.store.settings.access_token:
            return str(self.store.settings.access_token)
        kept = json.loads(self.store.channel.memory or "{}")
        # A token is one store's secret, so it is not sent on when the channel gets another address.
        fresh = kept.get("origin") == self.origin and kept["ends"] > time.time() + _TOKEN_MARGIN
        return str(kept["token"]) if fresh else self._new_token()

    def _new_token(self) -> str:
        keys = {"client_id": self.store.settings.client_id, "client_secret": self.store.settings.client_secret}
        url = f"{self.origin}/admin/oauth/access_token"
        response = self.store.http("POST", url, data={"grant_type": "client_credentials", **keys})
        if response.status_code in (400, 401):
            raise StoreUnavailable(
                "Shopify gave no token for this client id and secret. The app must be installed in the store, and "
                "belong to the same organisation."
            )
        if "access_token" not in (granted := _json(response)):
            raise StoreUnavailable(_STATUSES[404])
        token = str(granted["access_token"])
        ends = time.time() + granted["expires_in"]
        self.store.remember(json.dumps({"token": token, "ends": ends, "origin": self.origin}))
        return token


def _json(response: httpx.Response) -> Json:
    if (status := 404 if response.is_redirect else response.status_code) != 200:
        raise StoreUnavailable(_STATUSES.get(status, f"Shopify answered with status {status}."))
    try:
        answer = response.json()
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        raise StoreUnavailable(_STATUSES[404])
    return answer


def _is_withheld(error: Json) -> bool:
    """Any other failure of such a field may pass, so its null must not be taken for an empty address."""
    denied = error.get("extensions", {}).get("code", "ACCESS_DENIED") == "ACCESS_DENIED"
    return denied and not _OPTIONAL_FIELDS.isdisjoint(error.get("path") or ())


def _wait_for_points(answer: Json) -> timedelta:
    """Until the budget has room for another call like this one."""
    if not (cost := answer.get("extensions", {}).get("cost")):
        return timedelta()
    status = cost["throttleStatus"]
    return timedelta(seconds=max(cost["requestedQueryCost"] - status["currentlyAvailable"], 0) / status["restoreRate"])
