"""The shop that the order benchmarks work on. Its orders are made through the write path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

from django.db import connection

from actors import Command, Message, execute, feed
from benchmarks.harness import running
from orders.messages import Address, Create, NewLine, SetStock
from orders.models import Order, Shop, Stock

SHOP = "bench"
TOTAL = 1500
BATCH = 200
ADDRESS = Address(line1="1 Main St", city="Berlin", postal_code="10115", country="DE")


def send(ids: Sequence[int], message: Message) -> None:
    for start in range(0, len(ids), BATCH):
        for outcome in execute([Command(Order, message, tenant=SHOP, id=id) for id in ids[start : start + BATCH]]):
            outcome.check()


def new_orders(count: int, *, prefix: str = "SKU", skus: int = 1000, lines: int = 3, tenant: str = SHOP) -> list[int]:
    def create(number: int) -> Command:
        reference = uuid4().hex
        items = [
            NewLine(sku=f"{prefix}-{(number + k) % skus}", name="Item", quantity=1, unit_price=500)
            for k in range(lines)
        ]
        email, name = f"{reference[-10:]}@example.com", f"Customer {number}"
        order = Create(currency="EUR", lines=items, email=email, name=name, shipping_address=ADDRESS)
        return Command(Order, order, tenant=tenant, key=reference)

    batches = ([create(n) for n in range(start, min(start + 500, count))] for start in range(0, count, 500))
    ids = [outcome.check().id or 0 for batch in batches for outcome in execute(batch)]
    feed.sequence_feed()
    return ids


def stock_up(orders: int, progress: Callable[[str], None]) -> None:
    Shop.objects.get_or_create(slug=SHOP, defaults={"name": "Bench"})
    execute([Command(Stock, SetStock(10**9), tenant=SHOP, key=f"TRACKED-{n}") for n in range(1000)])
    if (missing := orders - Order.objects.count()) > 0:
        progress(f"Storing {missing:,} orders")
        new_orders(missing)
        connection.cursor().execute("vacuum analyze")


@contextmanager
def sequencing() -> Iterator[None]:
    """The only duty that runs beside the order benchmarks, as the baseline has no worker at all."""
    with running("-m", "benchmarks.worker", "actors.feed"):
        yield


def count(ids: Sequence[int], status: str) -> int:
    """How many of these orders are in the state, with a history row to show for it."""
    return int(Order.history.filter(id__range=(min(ids), max(ids)), status=status).count())
