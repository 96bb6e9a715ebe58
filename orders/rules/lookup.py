"""Finds the child rows that a command names."""

from collections.abc import Callable
from operator import attrgetter
from typing import TypeVar

from django.db.models import Model

from actors import ChildList
from orders.messages import Units
from orders.models.parts import Line
from orders.models.record import OrderRecord as Order
from orders.refusals import TooManyUnits, invalid

C = TypeVar("C", bound=Model)

Picked = list[tuple[Line, int]]


def find(children: ChildList[C], id: int, field: str) -> C:
    if (child := children.get(id)) is None:
        raise invalid(field, f"This order has none with id {id}.")
    return child


def pick(order: Order, units: list[Units] | None, limit: str | Callable[[Line], int], verb: str) -> Picked:
    """The lines and units that a command names, or else all that `limit` allows, which may name an attribute."""
    most = attrgetter(limit) if isinstance(limit, str) else limit
    if units is None:
        return [(line, left) for line in order.lines if (left := most(line))]
    counts: dict[int, int] = {}
    for wanted in units:
        if wanted.quantity < 1:
            raise invalid("lines", "A quantity must be at least 1.")
        counts[wanted.id] = counts.get(wanted.id, 0) + wanted.quantity
    picked = [(find(order.lines, id, "lines"), count) for id, count in counts.items()]
    for line, count in picked:
        if count > (left := most(line)):
            raise TooManyUnits(f"Only {left} of {line} can be {verb}, not {count}.", line=line.id)
    return picked
