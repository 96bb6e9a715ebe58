"""The columns of Orderkeep's own order file, in the order in which they are exported."""

from dataclasses import replace

from orders.files.formats import details, states
from orders.files.parsing.doubts import CURRENCY, TRIAL, Doubts, Hint, is_amount, one_of
from orders.files.parsing.layout import Holds, Layout

#: JSON lists, which hold what the figures beside them sum up.
ENTRIES = ("payments", "refunds", "parcels", "holds", "returns", "handovers")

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
    "line_tax": Holds.MONEY,
    "line_tax_rate": Holds.RATE,
    "line_discount": Holds.MONEY,
    "line_external_id": Holds.IDENTIFIER,
    "line_metadata": Holds.TEXT,
}
#: The column of each attribute of a line.
LINE_CREDITS = {name: f"line_{name}" for name in ("credited", "credited_tax", "waived")}
LINE_UNITS = {name: f"quantity_{name}" for name in ("shipped", "cancelled", "returned", "lost", "refunded")}
LINE_PAST = {
    **dict.fromkeys(LINE_CREDITS.values(), Holds.MONEY),
    **dict.fromkeys(LINE_UNITS.values(), Holds.COUNT),
    **dict.fromkeys(["line_parcels", "line_ordered", "line_journal"], Holds.TEXT),
}
PRICES = ("shipping", "shipping_tax", "shipping_discount", "tax", "discount", "total")
FIGURES = ("paid", "refunded", "credited", "written_off", "goodwill", "advanced")
#: On an order's first row only, so that a column can be summed.
ONCE = {
    **dict.fromkeys(PRICES + FIGURES, Holds.MONEY),
    "shipping_tax_rate": Holds.RATE,
    **dict.fromkeys(["prices_include_tax", "shipping_credited", "payment_method", "country"], Holds.TEXT),
    **{column: holds for column, holds in details.COLUMNS.items() if column not in HEAD},
    **dict.fromkeys(["erased", *ENTRIES, "journal"], Holds.TEXT),
}
#: Simpler than the lists, for files from elsewhere.
SHORTHAND = {
    "paid_at": Holds.TIME,
    "payment_reference": Holds.IDENTIFIER,
    "carrier": Holds.TEXT,
    "tracking_number": Holds.IDENTIFIER,
    "shipped_at": Holds.TIME,
    "refunded_at": Holds.TIME,
    "cancelled_at": Holds.TIME,
}

#: For files that have amounts for each row, in place of a unit's price or the order's shipping.
PER_LINE = {"line_total": Holds.MONEY, "line_shipping": Holds.MONEY}

EXPORTED = HEAD | LINE | LINE_PAST | ONCE
REQUIRED = [("reference",), ("quantity",), ("unit_price", "line_total")]
#: These belong to nothing but a line, so a file need not say so.
_HEADINGS = {f"line_{name}": [f"line_{name}", name] for name in ("tax_rate", "external_id")}
_SUM_OF = r"^(?:order |total )?(?:{})(?: amount| total| cost| costs| fee| charge| price| value)?$"
#: A `total` that is read is checked, which shows any amount that has been missed.
_HINTS = [
    CURRENCY,
    TRIAL,
    Hint("status", r"^fulfill?(?:ment|ed)$", one_of({"fulfilled", "shipped", "delivered", "yes", "true"})),
    Hint("refunded", r"\brefund(?:s|ed)? (?:amount|total)|(?:amount|total) refund", is_amount),
    Hint("", r"^discount (?:rate|percent\w*|pct)$", is_amount, ["total", "discount", "line_discount", "line_total"]),
    Hint("discount", _SUM_OF.format("discounts?|coupon|rabatt"), is_amount, ["total", "line_discount", "line_total"]),
    Hint("shipping", _SUM_OF.format("shipping|postage|freight|versandkosten"), is_amount, ["total", "line_shipping"]),
    Hint("tax", _SUM_OF.format("tax|taxes|sales tax|vat|gst"), is_amount, ["total", "line_tax", "line_tax_rate"]),
]
OWN = Layout(
    EXPORTED | SHORTHAND | PER_LINE | {"shop": Holds.IDENTIFIER},
    REQUIRED,
    _HEADINGS | {"status": ["status", "order status"]},
    doubts=Doubts("status", marks={"returned", "unpaid", "creditnote"}, harmless={"new", "ok", "active"}, hints=_HINTS),
    constants={"status": states.WORDS},
)
EXPORT = replace(OWN, name="an Orderkeep export", known_by=["line_credited"], usual_mark=("line_credited", "."))
