"""Etsy's "Order Items" download. It has a row for each line, and the order's amounts on the first with 0 below."""

from collections.abc import Collection
from dataclasses import replace

from orders.files.formats import columns, drafting
from orders.files.formats.drafting import Head
from orders.files.parsing.layout import Holds, Layout
from orders.files.parsing.rows import Row
from orders.messages import NewLine
from orders.rules.importing.past import Import

_ADDRESS = {
    "name": "Name",
    "line1": "Address1",
    "line2": "Address2",
    "city": "City",
    "region": "State",
    "postal_code": "Zipcode",
    "country": "Country",
}
#: A British account has "Delivery" and "Posted" for "Shipping" and "Shipped".
_HEADINGS = {
    "reference": ["Order ID"],
    "created_at": ["Sale Date"],
    "name": ["Buyer"],
    "item": ["Item Name"],
    "unit_price": ["Price"],
    "line_discount": ["InPerson Discount"],
    "line_external_id": ["Transaction ID"],
    "discount": ["Discount Amount"],
    "shipping": ["Order Shipping", "Order Delivery"],
    "shipping_discount": ["Shipping Discount", "Delivery Discount"],
    "tax": ["Order Sales Tax"],
    "payment_method": ["Payment Type"],
    "paid_at": ["Date Paid"],
    "shipped_at": ["Date Shipped", "Date Posted"],
    **{f"shipping_{ours}": [f"Ship {theirs}", f"Delivery {theirs}"] for ours, theirs in _ADDRESS.items()},
}
LAYOUT = Layout(
    {**columns.OWN.fields, "variations": Holds.TEXT, "vat_paid_by_buyer": Holds.MONEY},
    [("reference",), ("quantity",), ("unit_price",)],
    _HEADINGS,
    name="Etsy's order items",
    known_by=["Sale Date", "Item Name", "Item Total"],
    usual_mark=("unit_price", "."),
    usual_dates="mdy",
    constants=columns.OWN.constants,
)


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    order = drafting.as_written(rows, head, known_methods)
    # `Order Shipping` is what the buyer paid after the shipping's discount, which `Discount Amount` leaves out.
    on_lines = head.money("discount") or sum([line.discount for line in order.lines])
    order = replace(
        order,
        lines=[_with_details(line, row, head.currency) for line, row in zip(order.lines, rows, strict=True)],
        shipping=order.shipping + order.shipping_discount,
        discount=on_lines + order.shipping_discount,
        payment_method="card" if order.payment_method == "online_cc" else order.payment_method,
    )
    return drafting.completed(order, head)


def _with_details(line: NewLine, row: Row, currency: str) -> NewLine:
    if variations := row.text("variations"):
        line = replace(line, name=f"{line.name} ({variations})")
    if row.money("vat_paid_by_buyer", currency):
        # Etsy collects this VAT and pays it to the state itself, so it is no part of the shop's sale.
        line = replace(line, metadata={**line.metadata, "vat_collected_by_etsy": str(row.cells["vat_paid_by_buyer"])})
    return line
