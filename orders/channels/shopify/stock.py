"""Reads and sets what is available at one of the store's locations."""

import uuid
from collections.abc import Collection, Iterator, Mapping

from orders.channels.base import Level, StoreRefused
from orders.channels.shopify.client import Client, check

#: One item that has changed since it was read fails the whole call. So does a bundle, whose parts are counted.
_LEFT_OUT = {
    "CHANGE_FROM_QUANTITY_STALE",
    "ITEM_NOT_STOCKED_AT_LOCATION",
    "INVALID_INVENTORY_ITEM",
    "NON_MUTABLE_INVENTORY_ITEM",
}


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


def write(client: Client, levels: Mapping[Level, int]) -> None:
    quantities = [
        {"inventoryItemId": item, "locationId": place, "quantity": max(new, 0), "changeFromQuantity": level.available}
        for level, new in levels.items()
        for item, place in [level.item.split()]
    ]
    while quantities:
        # The comparison makes a repeat harmless, so each call has a key of its own.
        input = {"name": "available", "reason": "correction", "quantities": quantities}
        result = client.mutate("SetStock", input=input, key=str(uuid.uuid4()))
        fields = [error["field"] or () for error in result["userErrors"] if error["code"] in _LEFT_OUT]
        if not (changed := {int(step) for field in fields for step in field if step.isdigit()}):
            check(result)
            return
        quantities = [one for at, one in enumerate(quantities) if at not in changed]
