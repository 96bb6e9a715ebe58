"""One pass that brings an order into line with a read of its store. The order and its link are locked."""

from collections.abc import Collection

from actors import Command, Refused, execute
from orders.channels.seen import Seen
from orders.channels.snapshot import StoreOrder
from orders.messages import OrderMessage
from orders.models import ChannelOrder, Hold, Line, Order, Refund
from orders.models.channels import Conflict, sender_for
from orders.models.reordering import Reordering
from orders.rules import holds
from orders.services import queries


def send(link: ChannelOrder, message: OrderMessage, reason: str = "", to: int | None = None) -> None:
    """In the store's name, to its order unless another is named."""
    channel = link.channel
    about = {"tenant": channel.shop_id, "id": to or link.order_id, "by": sender_for(channel.name), "reason": reason}
    execute([Command(Order, message, **about)])[0].check()  # type: ignore[arg-type]


def order_of(link: ChannelOrder) -> Order:
    assert link.order_id
    return queries.orders_by_id(link.channel.shop_id, [link.order_id])[0]


def _locked_successors(order: Order) -> list[Order]:
    """The orders that have replaced it or its goods, and theirs in turn, oldest first."""
    if not any(one.status == Refund.Status.CARRIED for one in order.refunds):
        return []
    found: set[str] = set()
    newest = {order.key}
    while newest:
        links = Reordering.objects.filter(tenant=order.tenant, original__in=newest)
        newest = set(links.values_list("successor", flat=True)) - found
        found |= newest
    rows = Order.objects.select_for_update(no_key=True).filter(tenant=order.tenant, key__in=found).order_by("id")
    return queries.orders_by_id(order.tenant, list(rows.values_list("id", flat=True)))


def lines_by_store_id(order: Order) -> dict[str, Line]:
    """Where the store has put another product on a line, the newer of ours counts."""
    return {line.external_id: line for line in order.lines if line.external_id}


class Mirror:
    def __init__(self, link: ChannelOrder, theirs: StoreOrder, *, past: bool = False) -> None:
        self.link, self.theirs, self.past = link, theirs, past
        self.seen, self.order = Seen.of(link), order_of(link)
        #: They are locked now, since a message may lock stock that a command of theirs would then wait for.
        self.successors = _locked_successors(self.order)
        self.chosen_by, self.seen.chosen_by = self.seen.chosen_by, ""
        held = holds.open_of(self.order, Hold.Kind.CONFLICT)
        #: The keys of the conflicts that still stand. Each is tried again, since its obstacle may have gone.
        self.unresolved: Collection[str] = {conflict.key for conflict in link.conflicts} if held else ()
        self.conflicts: list[Conflict] = []
        #: Why the last message was refused.
        self.refusal: Refused | None = None

    def send(self, message: OrderMessage, reason: str = "", to: int | None = None) -> None:
        send(self.link, message, f"{self.chosen_by} chose the store's side." if self.chosen_by else reason, to)
        self.order = order_of(self.link)
        self.successors = _locked_successors(self.order)

    def attempt(self, message: OrderMessage, reason: str = "") -> bool:
        """Whether the order took it."""
        try:
            self.send(message, reason)
        except Refused as refusal:
            if refusal.retryable:
                raise
            self.refusal = refusal
            return False
        return True

    def is_forced(self, *keys: str) -> bool:
        """Staff have chosen the store's side, and these conflicts were among those that they saw."""
        return bool(self.chosen_by) and all(key in self.unresolved for key in keys)

    def is_open(self, key: str) -> bool:
        """For something that has gone from the store: whether that is news, or staff have yet to deal with it."""
        known = key in self.seen.missed
        self.seen.missed.add(key)
        return not known or key in self.unresolved

    def conflict(self, key: str, subject: str, *, ours: str, theirs: str) -> None:
        self.conflicts.append(Conflict(subject, ours, theirs, key))
