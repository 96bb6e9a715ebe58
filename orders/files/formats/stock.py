"""What stock files look like, and what a row of one says."""

from dataclasses import replace

from orders.files.parsing.doubts import UNDONE, Doubts, Hint, one_of
from orders.files.parsing.layout import WAREHOUSE_HEADINGS, Holds, Layout, simplified
from orders.files.parsing.rows import Row
from orders.files.results import RowError
from orders.messages import AdjustStock, SetStock
from orders.values import MOST_UNITS

#: A list of movements may give what left without a sign.
_OUTGOING = Hint("", "", one_of({"out", "outbound", "outgoing", "stockout", "issue", "issued", "decrease", "abgang"}))
PLAIN = Layout(
    {
        **dict.fromkeys(["sku", "reference"], Holds.IDENTIFIER),
        **dict.fromkeys(["on_hand", "delta"], Holds.COUNT),
        **dict.fromkeys(["status", "location"], Holds.TEXT),
    },
    [("sku",), ("on_hand", "delta")],
    {
        "sku": ["sku", "variant sku", "stock code", "item code", "product code", "article number"],
        "on_hand": ["on hand", "quantity on hand", "count", "counted", "stock", "in stock", "quantity", "qty"],
        "delta": ["delta", "change", "adjustment", "received"],
        "reference": ["reference", "delivery note"],
        "status": ["status", "stock status"],
        "location": [*WAREHOUSE_HEADINGS, "location", "location name", "site"],
    },
    doubts=Doubts(
        "status", harmless={"ok", "active", "received", "instock", "outofstock", "taxable"}, hints=[_OUTGOING]
    ),
)
#: It has a row for each variant at each location. People fill in `On hand (new)` to change a count.
INVENTORY = Layout(
    {"sku": Holds.IDENTIFIER, "on_hand": Holds.COUNT, "counted": Holds.COUNT, "location": Holds.TEXT},
    [("sku",), ("on_hand",)],
    {"on_hand": ["On hand (current)", "On hand"], "counted": ["On hand (new)"]},
    name="Shopify's inventory",
    known_by=["Handle", "SKU", "HS Code"],
)
PRODUCTS = replace(
    INVENTORY,
    fields={"sku": Holds.IDENTIFIER, "on_hand": Holds.COUNT, "tracker": Holds.TEXT},
    headings={"sku": ["Variant SKU"], "on_hand": ["Variant Inventory Qty"], "tracker": ["Variant Inventory Tracker"]},
    name="Shopify's products",
    known_by=["Handle", "Variant SKU", "Variant Inventory Qty"],
)
#: The shorter form of the inventory ends in a column for each location, under that location's name.
_LOCATIONS = [f"location_{number}" for number in range(1, 1001)]
BY_LOCATION = replace(
    INVENTORY,
    fields={"sku": Holds.IDENTIFIER, **dict.fromkeys(_LOCATIONS, Holds.COUNT)},
    required=[("sku",), ("location_1",)],
    known_by=["Handle", "SKU", "COO"],
    following={"COO": _LOCATIONS},
)
LAYOUTS = (
    *(replace(INVENTORY, known_by=["Handle", "SKU", own]) for own in ("On hand (current)", "On hand", "Location")),
    BY_LOCATION,
    INVENTORY,
    PRODUCTS,
    PLAIN,
)


def from_shopify(row: Row) -> bool:
    return row.table.layout is not PLAIN


def by_location(row: Row) -> list[tuple[str, Row]]:
    """The row under what it calls its location, or a row of its own for each location that it has a count for."""
    if row.table.layout is not BY_LOCATION:
        return [(str(row.cells.get("location", "")), row)]
    shared = {field: cell for field, cell in row.cells.items() if not field.startswith("location_")}
    return [
        (row.table.heading(field), replace(row, cells=shared | {field: row.cells[field]})) for field in _counts(row)
    ]


def why_nothing(row: Row) -> str:
    """Empty for a row that has a count or a change."""
    cells = row.cells
    if from_shopify(row):
        if "sku" not in cells:
            return "It has no SKU."
        if "tracker" in row.table.columns and "tracker" not in cells:
            return "Shopify does not track it."
        return "" if _counts(row) else "It is not stocked there."
    if simplified(cells.get("status", "")) in UNDONE:
        return f"Its status is {cells['status']}."
    return "It has no count and no change." if cells.keys().isdisjoint(["on_hand", "delta"]) else ""


def _counts(row: Row) -> list[str]:
    """The fields of one of Shopify's rows that add up to its count."""
    own = ["counted"] if "counted" in row.cells else [f for f in row.cells if f.startswith(("on_hand", "location_"))]
    return [field for field in own if simplified(row.cells[field]) != "notstocked"]


def count_in(row: Row) -> int | None:
    if not from_shopify(row):
        return row.count("on_hand")
    # Shopify goes on selling below zero if it is told to.
    return sum([row.count(field, -MOST_UNITS) or 0 for field in _counts(row)])


def message_in(row: Row) -> SetStock | AdjustStock | None:
    row.check("sku")
    on_hand, delta = count_in(row), row.count("delta", -MOST_UNITS)
    if on_hand is not None and delta is not None:
        fix = row.table.options.named("map", "on_hand=")
        raise RowError(row.number, f"It has both a count and a change. Leave one out, as with {fix}.")
    return SetStock(max(on_hand, 0)) if on_hand is not None else AdjustStock(delta) if delta else None
