"""Reads all of one order, as it was at one moment."""

from collections.abc import Iterator
from decimal import Decimal

from orders.channels.base import StoreUnavailable
from orders.channels.shopify.client import Client, Json, gid


def fetch(client: Client, id: str) -> Json | None:
    """Its connections are lists. It has `agreements` too, if only those can tell of an edit, exchange or tip."""
    order_id, calls = gid("Order", id), client.calls + 1
    if not (order := client.ask("Order", id=order_id)["order"]):
        return None
    client.unfold(order)
    tipped = Decimal(order["totalTipReceivedSet"]["presentmentMoney"]["amount"])
    changed = order["edited"] or order["returnStatus"] != "NO_RETURN"
    order["agreements"] = list(_agreements(client, order_id)) if changed or tipped else []
    if client.calls > calls and client.ask("OrderVersion", id=order_id)["order"] != {"updatedAt": order["updatedAt"]}:
        raise StoreUnavailable("The order changed while it was being read.")
    whole: Json = order
    return whole


def _agreements(client: Client, id: str) -> Iterator[Json]:
    after, sales_after, sales = None, None, []
    while order := client.ask("Agreement", id=id, after=after, salesAfter=sales_after)["order"]:
        page = order["agreements"]
        for agreement in page["nodes"]:
            sales += agreement["sales"]["nodes"]
            more = agreement["sales"]["pageInfo"]
            sales_after = more["endCursor"] if more["hasNextPage"] else None
            if not sales_after:
                yield agreement | {"sales": sales}
                after, sales = page["pageInfo"]["endCursor"], []
        if not (sales_after or page["pageInfo"]["hasNextPage"]):
            return
