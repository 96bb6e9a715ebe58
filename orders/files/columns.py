"""The columns of Orderkeep's own order file, in the order in which they are exported."""

from dataclasses import fields

from orders.files.layout import Holds, Layout
from orders.messages import Address

#: The column of each part of the address.
ADDRESS = {part.name: f"shipping_{part.name}" for part in fields(Address)}
#: JSON lists, which hold what the figures beside them sum up.
ENTRIES = ("payments", "refunds", "parcels", "holds")

#: Repeated on each row of an export, so that a spreadsheet can filter by them.
HEAD = {
    "reference": Holds.IDENTIFIER,
    "status": Holds.TEXT,
    "created_at": Holds.TIME,
    "email": Holds.TEXT,
    "name": Holds.TEXT,
    "currency": Holds.TEXT,
}
LINE = {
    "sku": Holds.IDENTIFIER,
    "item": Holds.TEXT,
    "quantity": Holds.COUNT,
    "unit_price": Holds.MONEY,
    "requires_shipping": Holds.TEXT,
}
#: The column of each attribute of a line.
LINE_MONEY = {"tax": "line_tax", "discount": "line_discount", "credited": "line_credited"}
LINE_UNITS = {name: f"quantity_{name}" for name in ("shipped", "cancelled", "returned", "lost", "refunded")}
LINE_PAST = {
    **dict.fromkeys(LINE_MONEY.values(), Holds.MONEY),
    **dict.fromkeys(LINE_UNITS.values(), Holds.COUNT),
    "line_parcels": Holds.TEXT,
}
ORDER_MONEY = ("shipping", "tax", "discount", "total", "paid", "refunded", "credited", "written_off")
#: On an order's first row only, so that a column can be summed.
ONCE = {
    **dict.fromkeys(ORDER_MONEY, Holds.MONEY),
    **dict.fromkeys(["shipping_credited", "payment_method", *ADDRESS.values(), "erased", *ENTRIES], Holds.TEXT),
}
#: Simpler than the lists, for files from elsewhere.
SHORTHAND = {
    "paid_at": Holds.TIME,
    "payment_reference": Holds.IDENTIFIER,
    "carrier": Holds.TEXT,
    "tracking_number": Holds.IDENTIFIER,
    "shipped_at": Holds.TIME,
}

EXPORTED = HEAD | LINE | LINE_PAST | ONCE
REQUIRED = [("reference",), ("quantity",), ("unit_price",)]
OWN = Layout(EXPORTED | SHORTHAND, REQUIRED, {}, usual_mark=("line_credited", "."))
