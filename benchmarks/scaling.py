"""What the cases of single features share. A rate should be no lower in `_large` than in `_small`."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from random import Random
from typing import Any, TypeVar
from uuid import uuid4

from django.contrib.auth.models import Group, User
from django.test import Client

from actors import Command, Message, execute, feed
from benchmarks import shop
from benchmarks.harness import Case, cases, rate, require
from orders.messages import Create, NewLine
from orders.models import ApiKey, Order, Shop
from orders.services.configuration import configure

F = TypeVar("F", bound=Callable[[int], float])

ORDERS = "/admin/orders/order/"
#: How often a page is fetched, so that one slow answer does not decide.
TIMES = 5
_NAMES = "Okafor", "Lindqvist", "Müller", "Rossi", "Tanaka", "Novak", "Dubois", "Haddad", "Kowalski", "Silva", "Ng"


def sized(small: int) -> Callable[[F], F]:
    def register(measure: F) -> F:
        for suffix, size in ("small", small), ("large", 10 * small):
            name = f"{measure.__name__}_{suffix}"
            cases[name] = Case(name, partial(measure, size))
        return measure

    return register


def own_shop(settings: str = "") -> str:
    """For a case that needs other settings than `bench` has, or that would count its orders too."""
    slug = Shop.objects.create(slug=uuid4().hex, name="Own").slug
    configure(slug, settings)
    return slug


def run(commands: Iterable[Command]) -> list[int]:
    ids, rest = [], iter(commands)
    while batch := list(islice(rest, shop.BATCH)):
        ids += [outcome.check().id or 0 for outcome in execute(batch)]
    feed.sequence_feed()
    return ids


def basket(number: int, skus: Sequence[str] = (), **fields: Any) -> Create:
    """One of each SKU, or else one to four lines. Prices, tax rates and names vary."""
    chance, lines = Random(number), []
    for sku in skus or [f"ITEM-{n}" for n in chance.sample(range(500), chance.randint(1, 4))]:
        price, tax_rate = chance.randint(200, 9000), chance.choice([7, 19])
        tax = price * tax_rate // 100
        lines.append(NewLine(sku=sku, name="Item", quantity=1, unit_price=price, tax=tax, tax_rate=str(tax_rate)))
    who = {"email": f"{uuid4().hex[:12]}@example.com", "name": " ".join(chance.sample(_NAMES, 2))}
    return Create(currency="EUR", lines=lines, shipping_address=shop.ADDRESS, **who | fields)


def place(tenant: str, baskets: Iterable[Create]) -> list[int]:
    return run(Command(Order, one, tenant=tenant, key=f"WEB-{uuid4().int % 10**12:012}") for one in baskets)


def send(tenant: str, ids: Sequence[int], *messages: Message) -> None:
    for message in messages:
        run(Command(Order, message, tenant=tenant, id=id) for id in ids)


def manager(tenant: str) -> Client:
    user = User.objects.create(username=uuid4().hex, is_staff=True)
    user.groups.add(Group.objects.get(name="manager"))
    user.shops.add(tenant)
    client = visitor()
    client.force_login(user)
    return client


def visitor(**headers: str) -> Client:
    return Client(headers={"host": "localhost", **headers})


def fetch(client: Client, url: str) -> str:
    answer = client.get(url)
    require(answer.status_code, 200, f"the status of {url}")
    return answer.getvalue().decode()


def page_rate(client: Client, url: str, shows: str) -> float:
    require(shows in fetch(client, url), True, f"that {url} shows {shows!r}")
    return rate(TIMES, lambda: [fetch(client, url) for _ in range(TIMES)])


class Api:
    def __init__(self, tenant: str, **options: Any) -> None:
        key = ApiKey.issue(Shop.objects.get(slug=tenant), **options)[1]
        self.client = visitor(authorization=f"Bearer {key}")

    def get(self, path: str) -> Any:
        return json.loads(fetch(self.client, f"/api/v1/{path}"))

    def every(self, path: str) -> list[Any]:
        """The results of all pages."""
        page = self.get(path)
        results = list(page["results"])
        while page["next"]:
            results += (page := json.loads(fetch(self.client, page["next"])))["results"]
        return results

    def call(self, method: str, path: str, body: object) -> Any:
        answer = self.client.generic(method, f"/api/v1/{path}", json.dumps(body), "application/json")
        require(answer.status_code < 300 or answer.text, True, f"the success of {path}")
        return answer.json()

    def batch(self, commands: Sequence[object]) -> None:
        for start in range(0, len(commands), shop.BATCH):
            self.call("POST", "orders/batch/", {"commands": commands[start : start + shop.BATCH]})
