"""Where the units that are still to send stand, by an order's fulfilment orders."""

from collections.abc import Iterator
from dataclasses import dataclass

from orders.channels.shopify.client import Json, id_of


@dataclass(frozen=True)
class Slot:
    """A line's place in a fulfilment order."""

    id: str
    line: str
    left: int
    task: str
    location: str | None
    #: The app may fulfil it. It may not while it is held or scheduled, or is a fulfilment service's.
    open: bool
    held: bool
    #: Of the whole line.
    refundable: int
    #: The customer fetches it, so it needs no address.
    picked_up: bool


def slots_in(found: Json) -> Iterator[Slot]:
    for task in found["fulfillmentOrders"]:
        place, ended = (task["assignedLocation"]["location"] or {}).get("id"), task["status"] in ("CLOSED", "CANCELLED")
        open = {"action": "CREATE_FULFILLMENT"} in task["supportedActions"]
        held = task["status"] == "ON_HOLD"
        picked_up = (task["deliveryMethod"] or {}).get("methodType") in ("PICK_UP", "RETAIL")
        for one in task["lineItems"]:
            line, left = one["lineItem"], 0 if ended else one["remainingQuantity"]
            yield Slot(
                one["id"], id_of(line), left, task["id"], place, open, held, line["refundableQuantity"], picked_up
            )
