"""Reads and sets what is available at one of the store's locations."""

import uuid
from collections.abc import Collection, Iterator, Mapping

from orders.channels.base import Level, StoreRefused
from orders.channels.shopify.client import Client, Json, check

#: Such as a bundle, whose parts are counted.
_COMPUTED = "NON_MUTABLE_INVENTORY_ITEM"
#: One item that cannot be set, or has changed since it was read, fails the whole call.
_LEFT_OUT = {"CHANGE_FROM_QUANTITY_STALE", "ITEM_NOT_STOCKED_AT_LOCATION", "INVALID_INVENTORY_ITEM", _COMPUTED}


def location_id(client: Client, name: str) -> str:
    locations = list(client.each("Locations"))
    meant = [one for one in locations if not name or one["name"].strip().casefold() == name.strip().casefold()]
    if len(meant) != 1:
        names = ", ".join(one["name"] for one in locations)
        raise StoreRefused(f"Set `location` to the one in Shopify that is to get the stock: {names}.")
    return str(meant[0]["id"])


def read(client: Client, skus: Collection[str], location: str) -> Iterator[Level]:
    """The search also finds SKUs that are only alike, so each result is compared."""
    if not skus:
        return
    place, by_spelling = location_id(client, location), {sku.casefold(): sku for sku in skus}
    escaped = [sku.replace("\\", "\\\\").replace('"', '\\"') for sku in skus]
    for item in client.each("Stock", query=" OR ".join(f'sku:"{sku}"' for sku in escaped), location=place):
        spelled = (item["sku"] or "").strip()
        sku = spelled if spelled in skus else by_spelling.get(spelled.casefold())
        if sku and item["tracked"] and item["inventoryLevel"]:
            yield Level(sku, item["inventoryLevel"]["quantities"][0]["quantity"], f"{item['id']} {place}")


def write(client: Client, levels: Mapping[Level, int]) -> list[Level]:
    """Gives those that Shopify lets nobody set."""
    left, computed = list(levels), []
    while left:
        quantities = [_quantity(level, levels[level]) for level in left]
        # The comparison makes a repeat harmless, so each call has a key of its own.
        input = {"name": "available", "reason": "correction", "quantities": quantities}
        result = client.mutate("SetStock", input=input, key=str(uuid.uuid4()))
        errors = [error for error in result["userErrors"] if error["code"] in _LEFT_OUT]
        codes = {left[int(step)]: one["code"] for one in errors for step in one["field"] or () if step.isdigit()}
        if not codes:
            check(result)
            break
        computed += [level for level, code in codes.items() if code == _COMPUTED]
        left = [level for level in left if level not in codes]
    return computed


def _quantity(level: Level, new: int) -> Json:
    item, place = level.item.split()
    return {
        "inventoryItemId": item,
        "locationId": place,
        "quantity": max(new, 0),
        "changeFromQuantity": level.available,
    }
