"""An order's returns, and the orders that it is linked with, for its page."""

from typing import Any, NamedTuple

from orders.models import Order
from orders.models.reordering import links_of
from orders.status import CANCELLED


class Link(NamedTuple):
    how: str
    id: int
    key: str


def orders(order: Order) -> list[Link]:
    """The one that this was placed for, and those that were placed for it."""
    pairs = links_of(order.tenant, [order.key])
    keys = {key for pair in pairs for key in pair} - {order.key}
    others = Order.objects.filter(tenant=order.tenant, key__in=keys).order_by("id").values_list("id", "key", "status")
    found = []
    for id, key, status in others:
        if (order.key, key) in pairs:
            found.append(Link("Ordered again as" if order.status == CANCELLED else "Goods replaced by", id, key))
        else:
            found.append(Link("A reorder of" if status == CANCELLED else "Replaces goods of", id, key))
    return found


def returns(order: Order, links: list[Link]) -> list[tuple[Any, ...]]:
    """Each with its lines and its replacements. An imported order may name one that the shop does not have."""
    ids = {link.key: link.id for link in links}
    return [
        (
            one,
            [(str(order.lines.get(line.id)), line) for line in one.lines],
            [(key, ids.get(key)) for key in one.replacements],
        )
        for one in order.returns
    ]
