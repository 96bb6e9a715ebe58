"""Holds. Any open one blocks shipping."""

from actors import Effects, now
from orders import events
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order

SYSTEM = "system"
#: The `reference` of a conflict's hold while the store has sent a parcel that is not booked here.
SHIPPED_THERE = "shipped"


def open_of(order: Order, kind: str) -> list[Hold]:
    return list(order.holds.where(_kind_while_open, str(kind))) if Order.holds.peek(order) else []


def _kind_while_open(hold: Hold) -> str | None:
    return None if hold.released_at else str(hold.kind)


def place(order: Order, kind: str, reason: str, owner: str = SYSTEM) -> Effects:
    """Staff, disputes and rules can place any number of holds. Of any other kind, one is enough."""
    if kind not in (Hold.Kind.MANUAL, Hold.Kind.DISPUTE, Hold.Kind.RULE) and open_of(order, kind):
        return []
    hold = order.holds.add(Hold(kind=str(kind), reason=reason, owner=owner, placed_at=now()))
    return [events.Held(hold.id, hold.kind)]


def release(hold: Hold) -> Effects:
    hold.released_at = now()
    return [events.Released(hold.id, hold.kind)]


def release_all(order: Order, kind: str | None = None) -> Effects:
    return [effect for hold in (open_of(order, kind) if kind else order.open_holds) for effect in release(hold)]
