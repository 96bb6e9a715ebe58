"""Handovers as a file has them. It names lines and parcels by their numbers, from 1, in place of their ids."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from actors import CHILD_IDS, Invalid, sender_id
from orders.models.handover import WITH_WAREHOUSE, Handover
from orders.models.location import locations_of
from orders.models.record import OrderRecord as Order
from orders.rules import handovers, recalls
from orders.rules.importing.past import PastHandover
from orders.rules.stock import places
from orders.status import TO_SHIP

_AS_THEY_ARE = {field.name for field in fields(PastHandover)} - {"location", "asked_by_staff"}


def _renumbered(source: Handover | PastHandover, number: Callable[[int], int]) -> dict[str, Any]:
    def within(value: Any, name: str = "") -> Any:
        if isinstance(value, dict) and name != "metadata":
            return {key: within(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(within, value))
        return number(value) if name in ("id", "payment", "refund") and isinstance(value, int) else value

    return {name: getattr(source, name) for name in _AS_THEY_ARE} | {
        "units": {number(line): units for line, units in source.units.items()},
        "parcels": tuple(map(number, source.parcels)),
        "asked_for": within(source.asked_for),
    }


def of(order: Order) -> list[PastHandover]:
    return [
        PastHandover(
            **_renumbered(one, lambda id: id % CHILD_IDS),
            location=locations_of(order.tenant).by_number[one.location].name,
            asked_by_staff=one.asker_id is not None,
        )
        for one in order.handovers
    ]


def restore(order: Order, past: list[PastHandover]) -> None:
    for was in past:
        location = locations_of(order.tenant).named(was.location, "handovers", closed_too=True)
        values = _renumbered(was, lambda number: order.id * CHILD_IDS + number)
        values |= {"status": was.status.value, "location": location.number, "location_name": location.name}
        # Who they were means nothing here, so a refund is as much the loader's as one that the file has waiting.
        handover = order.handovers.add(Handover(**values, asker_id=sender_id() or ("" if was.asked_by_staff else None)))
        if not (all(map(order.lines.get, handover.units)) and all(map(order.shipments.get, handover.parcels))):
            raise Invalid("A handover names a line or a parcel that the order does not have.")
        if handover.command not in ("", recalls.PLAIN) and not recalls.in_words(handover.command):
            raise Invalid(f"A handover waits with {handover.command}, which is no command that can wait.")
        if handover.status in WITH_WAREHOUSE and not (handover.units and order.status in TO_SHIP):
            raise Invalid(f"The order is {order.status}, and a warehouse has a handover that it cannot ship.")
        for line, _ in handovers.lines_of(order, handover.units if handover.status in WITH_WAREHOUSE else {}):
            places.assign(line, location.number)
        if handover.status == recalls.RECALLED:
            handover.recalled_at = handover.recalled_at or handover.sent_at
    if past and handovers.overdrawn(order):
        raise Invalid("Its warehouses have more units than are left to ship.")
    asked = [handover.status for handover in order.handovers if handover.command]
    if asked and recalls.RECALLED not in asked:
        raise Invalid("A request waits for a warehouse, and none has been asked.")
