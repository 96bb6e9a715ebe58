"""Writes parcels. Shopify ships the lines of fulfilment orders, each of which belongs to one location."""

from collections import Counter

from orders.channels.base import Parcel, StoreRefused, Unreadable
from orders.channels.shopify.client import Client, Json, check, gid, id_of
from orders.channels.shopify.slots import Slot, slots_in
from orders.channels.shopify.translating import parcels_in
from orders.channels.snapshot import StoreOrder

#: Shopify takes no longer list in one call.
MOST_IN_A_CALL = 250


def shipments(client: Client, order: StoreOrder) -> Json:
    if not (found := client.ask("Shipments", id=gid("Order", order.id))["order"]):
        raise Unreadable("Shopify no longer shows the order.")
    return client.unfold(found)


def write(client: Client, order: StoreOrder, parcel: Parcel, notify: bool) -> None:
    found = shipments(client, order)
    if parcel.fulfilment or not parcel.units:
        return _set_number(client, found, parcel, notify)
    slots = list(slots_in(found))
    picked, missing = _pick(slots, Counter(parcel.units))
    if missing:
        names = ", ".join(line.sku or line.name for line in order.sale.lines if line.external_id in missing)
        waits = any(slot.left and not slot.open and slot.line in missing for slot in slots)
        cause = "is on hold, scheduled or with a fulfilment service" if waits else "has too few units left to fulfil"
        raise StoreRefused(f"In Shopify, {names or 'a line'} {cause}.")
    if parcel.last:
        # This comes first, since nothing is tried again once the parcel shows.
        _complete(client, order, slots)
    return _fulfil(client, picked, _tracking(parcel.carrier, [parcel.tracking_number]), notify)


def complete(client: Client, order: StoreOrder) -> None:
    _complete(client, order, list(slots_in(shipments(client, order))))


def _complete(client: Client, order: StoreOrder, slots: list[Slot]) -> None:
    """Lines that do not ship would keep the order open. Gift cards stay, since fulfilling one hands out its code."""
    lines = {one.external_id for one in order.sale.lines if not (one.requires_shipping or "gift_card" in one.metadata)}
    _fulfil(client, {slot: slot.left for slot in slots if slot.open and slot.left and slot.line in lines}, {}, False)


def _pick(slots: list[Slot], wanted: Counter[str]) -> tuple[dict[Slot, int], Counter[str]]:
    """A location that can send more of the parcel comes first, so that it is split no more than it must be."""
    slots, can_send = [slot for slot in slots if slot.open], Counter[str | None]()
    for slot in slots:
        can_send[slot.location] += min(slot.left, wanted[slot.line])
    picked = {}
    for slot in sorted(slots, key=lambda slot: -can_send[slot.location]):
        if units := min(slot.left, wanted[slot.line]):
            picked[slot] = units
            wanted[slot.line] -= units
    return picked, +wanted


def _fulfil(client: Client, picked: dict[Slot, int], tracking: Json, notify: bool) -> None:
    """Every line is named, since a fulfilment order with none named is shipped whole."""
    for location in dict.fromkeys(slot.location for slot in picked):
        here = [slot for slot in picked if slot.location == location]
        for start in range(0, len(here), MOST_IN_A_CALL):
            tasks: dict[str, list[Json]] = {}
            for slot in here[start : start + MOST_IN_A_CALL]:
                tasks.setdefault(slot.task, []).append({"id": slot.id, "quantity": picked[slot]})
            lines = [{"fulfillmentOrderId": id, "fulfillmentOrderLineItems": named} for id, named in tasks.items()]
            made = {"lineItemsByFulfillmentOrder": lines, "trackingInfo": tracking or None, "notifyCustomer": notify}
            check(client.mutate("Fulfill", fulfillment=made))
            # It is one parcel to the customer.
            notify = False


def _set_number(client: Client, found: Json, parcel: Parcel, notify: bool) -> None:
    """A fulfilment cannot be empty, so a further box is a further number on the latest one."""
    id, _, box = parcel.fulfilment.partition("-")
    parcels = [one for one in parcels_in(found) if one["requiresShipping"] and id in ("", id_of(one))]
    if not (parcels and parcel.tracking_number):
        raise StoreRefused("Shopify takes a further box only as a tracking number on an earlier fulfilment.")
    known = parcels[-1]["trackingInfo"]
    numbers = [one["number"] for one in known]
    at = int(box or 0) if id else len(numbers)
    numbers[at : at + 1] = [parcel.tracking_number]
    # All of its numbers have one carrier, which is that of the first.
    earlier = known[0]["company"] if known else ""
    carrier = (earlier or parcel.carrier) if at else (parcel.carrier or earlier)
    check(client.mutate("Track", id=parcels[-1]["id"], tracking=_tracking(carrier, numbers), notify=notify))


def _tracking(carrier: str, numbers: list[str]) -> Json:
    numbers = list(dict.fromkeys(filter(None, numbers)))
    given: Json = {"company": carrier, **({"number": numbers[0]} if len(numbers) == 1 else {"numbers": numbers})}
    return {name: value for name, value in given.items() if value}
