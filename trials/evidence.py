"""What a run leaves behind, as plain values. It is read with plain SQL, and with none of the product's code."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from trials.cards import Staged
from trials.client import Client, Notes
from trials.load import Load
from trials.rig.receivers import Delivery, Mail
from trials.rig.shops import CARD_SHOP


class Version(NamedTuple):
    version: int
    command: str
    source: str
    status: str
    by: str
    reason: str
    at: datetime


class Order(NamedTuple):
    status: str
    version: int
    paid: int
    refunded: int
    #: The sums of its payments' and refunds' rows.
    payments: int
    refunds: int


@dataclass
class Evidence:
    notes: Notes
    orders: dict[int, Order]
    history: dict[int, list[Version]]
    #: Units on hand, by shop and SKU.
    stock: dict[tuple[str, str], int]
    #: Each shop's event ids, by position.
    events: dict[str, list[int]]
    #: The references of the orders whose deadline came again after it had fired.
    fired_again: list[str]
    deliveries: list[Delivery]
    mails: list[Mail]
    dead_letters: list[str]
    backlog: dict[str, int]
    audit: list[str]
    #: The card shop's orders and webhooks are in none of the above.
    staged: Staged
    card_orders: dict[int, Order]
    card_deliveries: list[Delivery]
    #: The references of every shop's payments.
    payments: set[str]


def gather(load: Load, staged: Staged) -> Evidence:
    """Lets the work drain first."""
    stack, query = load.stack, load.stack.postgres.query
    backlog = stack.drain()
    with closing(Client(stack, load.notes, "feed")) as client:
        while load.read_feeds(client):
            pass
    orders = query(
        """select tenant, id, status, version, paid, refunded, coalesce(p.sum, 0), coalesce(r.sum, 0) from orders_order
           left join (select order_id as id, sum(amount)::bigint from orders_payment group by 1) p using (id)
           left join (select order_id as id, sum(amount)::bigint from orders_refund group by 1) r using (id)"""
    )
    history = defaultdict(list)
    for id, *version in query(
        """select id, version, history_command, history_from, status, history_by,
                  coalesce(history_change_reason, ''), history_date
           from orders_historicalorder where tenant <> %s order by id, version""",
        CARD_SHOP,
    ):
        history[id].append(Version(*version))
    late_timers = query("select tenant, key from actors_ignored where name = 'payment_timeout'")
    audit = stack.manage("audit")
    return Evidence(
        notes=load.notes,
        orders={id: Order(*rest) for shop, id, *rest in orders if shop != CARD_SHOP},
        history=dict(history),
        stock={(shop, sku): units for shop, sku, units in query("select tenant, key, on_hand from orders_stock")},
        events=dict(query("select tenant, array_agg(event_id order by position) from actors_feedevent group by 1")),
        fired_again=[key for shop, key in late_timers if shop != CARD_SHOP],
        deliveries=[one for one in stack.hooks.deliveries if one.shop != CARD_SHOP],
        mails=list(stack.mailbox.mails),
        dead_letters=[text for (text,) in query("select concat_ws(' ', name, key, error) from actors_deadletter")],
        backlog=backlog,
        audit=(audit.stdout + audit.stderr).splitlines() if audit.returncode else [],
        staged=staged,
        card_orders={id: Order(*rest) for shop, id, *rest in orders if shop == CARD_SHOP},
        card_deliveries=[one for one in stack.hooks.deliveries if one.shop == CARD_SHOP],
        payments={reference for (reference,) in query("select reference from orders_payment")},
    )
