"""Holds. Any open one blocks shipping."""

from actors import Effects, now
from orders import events
from orders.models.parts import Hold
from orders.models.record import OrderRecord as Order

SYSTEM = "system"


def place(order: Order, kind: str, reason: str, owner: str = SYSTEM) -> Effects:
    """Staff and disputes can place any number of holds. Of any other kind, one is enough."""
    if kind not in (Hold.Kind.MANUAL, Hold.Kind.DISPUTE) and any(hold.kind == kind for hold in order.open_holds):
        return []
    hold = order.holds.add(Hold(kind=str(kind), reason=reason, owner=owner, placed_at=now()))
    return [events.Held(hold.id, hold.kind)]


def release(hold: Hold) -> Effects:
    hold.released_at = now()
    return [events.Released(hold.id, hold.kind)]


def release_all(order: Order, kind: str | None = None) -> Effects:
    return [effect for hold in order.open_holds if kind in (None, hold.kind) for effect in release(hold)]
