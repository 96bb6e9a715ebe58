"""How the timeline and the announcements tell what passes between an order and its warehouses."""

from collections.abc import Iterator
from typing import Any

from orders.admin.wording import counted
from orders.models import Order
from orders.models.location import locations_of
from orders.rules.recalls import CANCELLING, GIVEN_UP, RECALLED, SENT, in_words


def names(order: Order) -> dict[int, str]:
    """By the location's number."""
    locations = locations_of(order.tenant).all if order.handovers else []
    return {one.number: str(one) if len(locations) > 1 else "the warehouse" for one in locations}


def deeds(handovers: list[tuple[Any, Any]], names: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Each as a verb and the rest, from the rows before and after a version."""
    waiting = ""
    for old, new in handovers:
        warehouse, units = names[new.location], counted(sum(new.units.values()), "unit")
        if old is None:
            yield "hand", f"{units} to {warehouse}"
            continue
        if old.status == new.status == RECALLED and new.parcels != old.parcels:
            yield "ask", f"{warehouse} again to give the other {units} back"
        elif new.overtaken and not old.overtaken:
            yield "end", f"the recall from {warehouse}, which shipped first"
        elif (old.status, new.status) == (RECALLED, SENT):
            yield "tell", f"{warehouse} to ship after all"
        elif old.status != new.status == RECALLED:
            yield "ask", f"{warehouse} to give {units} back"
        elif old.status != new.status == GIVEN_UP:
            yield "record", f"that {warehouse} gave {units} back"
        if new.command != old.command:
            waiting = waiting or in_words(new.command)
            if in_words(old.command) and new.status != GIVEN_UP and not (new.overtaken and old.command in CANCELLING):
                yield "drop", in_words(old.command)
    if waiting:
        yield "leave", f"{waiting} to wait for the answer, with no money moved"
