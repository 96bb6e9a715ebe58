"""WooCommerce has no order export of its own. These are the files of the two plugins that most shops use.

Their amounts are without tax, whatever the shop shows, and often not rounded.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from orders.details import Address
from orders.files.formats import columns, methods, states
from orders.files.formats.drafting import Head, line_costing, with_total
from orders.files.parsing import numbers
from orders.files.parsing.layout import Holds, Layout
from orders.files.parsing.rows import NAME, SHORT, Row
from orders.files.results import RowError
from orders.messages import NewLine
from orders.rules.importing.past import Import
from orders.status import Status

_WHOSE = ("billing", "shipping")
_CELLS = [f"line_item_{number}" for number in range(1, 1001)]
_FIELDS = {
    **columns.OWN.fields,
    **dict.fromkeys([f"{whose}_{part}_name" for whose in _WHOSE for part in ("first", "last")], Holds.TEXT),
    **dict.fromkeys(["fee_total", "fee_tax_total", "item_subtotal", "item_total", "item_total_tax"], Holds.MONEY),
    **dict.fromkeys(["refund_items", "tax_items", *_CELLS], Holds.TEXT),
}
_ADDRESS = {"line1": "address_1", "line2": "address_2", "region": "state", "postal_code": "postcode"}
#: It has either a cell for each line, or a row.
WEBTOFFEE = Layout(
    _FIELDS,
    [("reference",), ("status",), ("total",), ("line_item_1", "item_total")],
    {
        "reference": ["order_number", "order_id"],
        "created_at": ["order_date"],
        "email": ["billing_email", "customer_email"],
        "currency": ["order_currency"],
        "sku": ["item_sku"],
        "item": ["item_name"],
        "quantity": ["item_quantity"],
        "shipping": ["shipping_total"],
        "shipping_tax": ["shipping_tax_total"],
        "tax": ["tax_total"],
        "total": ["order_total"],
        "note": ["customer_note"],
        "paid_at": ["paid_date"],
        "payment_reference": ["transaction_id"],
        "shipped_at": ["completed_date"],
        **{f"{whose}_{ours}": [f"{whose}_{theirs}"] for whose in _WHOSE for ours, theirs in _ADDRESS.items()},
    },
    name="a WooCommerce export (WebToffee)",
    known_by=["order_total", "shipping_total", "order_date", "order_currency"],
    usual_mark=("total", "."),
    constants=columns.OWN.constants,
)
_LABELS = {
    **{part: [part] for part in ("first_name", "last_name", "company", "city", "phone")},
    "line1": ["Address 1&2", "Address 1"],
    "line2": ["Address 2"],
    "region": ["State Code", "State Name"],
    "postal_code": ["Postcode"],
    "country": ["Country Code", "Country Name"],
}
ADVANCED = Layout(
    _FIELDS,
    [("reference",), ("status",), ("total",), ("quantity",), ("unit_price", "item_total")],
    {
        "reference": ["Order Number", "Order ID"],
        "status": ["Order Status"],
        "created_at": ["Order Date"],
        "email": ["Email (Billing)"],
        "item": ["Item Name", "Name"],
        "quantity": ["Quantity", "Quantity (- Refund)"],
        "unit_price": ["Item Cost"],
        "item_subtotal": ["Order Line Subtotal"],
        "item_total": ["Order Line (w/o tax)"],
        "item_total_tax": ["Order Line Tax"],
        "shipping": ["Order Shipping Amount"],
        "shipping_tax": ["Order Shipping Tax Amount"],
        "tax": ["Order Total Tax Amount"],
        "total": ["Order Total Amount"],
        "refunded": ["Order Refund Amount"],
        "note": ["Customer Note"],
        "payment_method": ["Payment Method", "Payment Method Title"],
        "shipping_method": ["Shipping Method Title"],
        "paid_at": ["Paid Date"],
        "payment_reference": ["Transaction ID"],
        "shipped_at": ["Completed Date"],
        **{
            f"{whose}_{ours}": [f"{label} ({whose})" for label in labels]
            for whose in _WHOSE
            for ours, labels in _LABELS.items()
        },
    },
    name="a WooCommerce export (Advanced Order Export)",
    known_by=["Order Status", "Order Total Amount"],
    constants=columns.OWN.constants,
)

#: A product's name may have a bar too, so only one before a key ends a value.
_NEXT_KEY = re.compile(r"\|(?=[\w -]+:)")
_REFUND = re.compile(r"(?:^|;)amount:-?([\d.]+)")
_RATE = re.compile(r"rate_percent:([\d.]+)")


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    currency = head.currency
    for field in "status", "total":
        head[field].check(field)
    if len(rows) > 1 and "line_item_1" in rows[1].cells:
        raise RowError(rows[1].number, f"Row {rows[0].number} has this order too.")

    def amount(field: str) -> int:
        return _amount(head[field], field, currency) or 0

    lines = [line for row in rows for line in _lines(row, currency)]
    if (fee := amount("fee_total")) > 0:
        tax = max(amount("fee_tax_total"), 0)
        lines.append(NewLine(name="Fees", quantity=1, unit_price=fee, tax=tax, requires_shipping=False))
    refunded = amount("refunded") or head["refund_items"].read("refund_items", _refunded, currency)
    order = Import(
        **_with_names(head.described(), head),
        lines=lines,
        shipping=amount("shipping"),
        shipping_tax=_amount(head["shipping_tax"], "shipping_tax", currency),
        tax=amount("tax"),
        discount=sum([line.discount for line in lines]),
        payment_method=methods.of_gateway(head.text("payment_method") or "card", known_methods),
        refunded=refunded or None,
    )
    order = with_total(_with_taxes(order, str(head["tax_items"].cells.get("tax_items", ""))), total := amount("total"))
    if states.word_in(head["status"]) in ("completed", "refunded"):
        order = replace(order, parcels=head.parcel())
    order = states.stated(order, head["status"])
    # WooCommerce dates the payment of cash on delivery before there is any.
    was_paid = refunded or (order.paid_at and order.payment_method != "cash_on_delivery")
    return replace(order, paid=total) if was_paid and order.status in (Status.NEW, Status.CANCELLED) else order


def _amount(row: Row, field: str, currency: str) -> int | None:
    return row.read(field, numbers.rounded_money, currency, row.notation.decimal)


def _refunded(cell: str, currency: str) -> int:
    if not (amounts := _REFUND.findall(cell)):
        raise ValueError("It names no amount.")
    return sum([numbers.rounded_money(amount, currency, ".") for amount in amounts])


def _lines(row: Row, currency: str) -> Iterator[NewLine]:
    if _CELLS[-1] in row.cells:
        raise row.wrong(_CELLS[-1], "The order has too many lines for this form. Export a row for each line.")
    if "line_item_1" in row.table.columns:
        cells = [field for field in row.cells if field.startswith("line_item_")]
        yield from filter(None, (row.read(field, _line_in_cell, currency) for field in cells))
        return
    row.check("quantity", "item_total" if "item_total" in row.table.columns else "unit_price")
    # A quantity may be what refunds have left of it. Their part of the total then becomes "Other charges".
    if quantity := row.count("quantity"):
        charged = _amount(row, "item_total", currency)
        if charged is None:
            charged = quantity * (_amount(row, "unit_price", currency) or 0)
        listed, tax = (_amount(row, field, currency) for field in ("item_subtotal", "item_total_tax"))
        yield _line(row.text("item"), row.text("sku", SHORT), quantity, listed, charged, tax)


def _line_in_cell(cell: str, currency: str) -> NewLine | None:
    """Such as name:Mug|product_id:7|sku:MUG|quantity:2|total:9.00|sub_total:10.00|tax:1.71"""
    parts = {key: value for key, _, value in (part.partition(":") for part in reversed(_NEXT_KEY.split(cell)))}
    if not (parts.get("quantity") and parts.get("total")):
        raise ValueError("It has no quantity or no total.")
    listed, charged, tax = (
        numbers.rounded_money(parts.get(key) or "0", currency, ".") for key in ("sub_total", "total", "tax")
    )
    if not (quantity := numbers.whole_number(parts["quantity"], ".")):
        return None
    if quantity < 0:
        raise ValueError("Its quantity is negative.")
    return _line(NAME(parts.get("name", "")), SHORT(parts.get("sku", "")), quantity, listed, charged, tax)


def _line(name: str, sku: str, quantity: int, listed: int | None, charged: int, tax: int | None) -> NewLine:
    """`listed` is before coupons and `charged` after them. A line below zero is left to the order's discount."""
    listed = max(listed or 0, charged := max(charged, 0))
    line = NewLine(name=name, sku=sku, quantity=quantity, unit_price=0, discount=listed - charged, tax=tax)
    return line_costing(line, listed)


def _with_taxes(order: Import, tax_items: str) -> Import:
    if not order.tax:
        order = replace(order, tax=sum([line.tax or 0 for line in order.lines]) + (order.shipping_tax or 0))
    # Each was rounded on its own, so together they can be a cent more than the order's tax.
    if sum([line.tax or 0 for line in order.lines]) + (order.shipping_tax or 0) > (order.tax or 0):
        lines = [replace(line, tax=None) if line.tax else line for line in order.lines]
        order = replace(order, lines=lines, shipping_tax=min(order.shipping_tax or 0, order.tax or 0))
    if len(rates := _RATE.findall(tax_items)) != 1 or tax_items.count("code:") != 1:
        return order
    rate = numbers.parse_rate(f"{rates[0]}%")
    lines = [line if line.tax == 0 else replace(line, tax_rate=rate) for line in order.lines]
    return replace(order, lines=lines, shipping_tax_rate=rate if order.shipping_tax else None)


def _with_names(details: dict[str, Any], head: Head) -> dict[str, Any]:
    for whose in _WHOSE:
        if name := " ".join(filter(None, (head.text(f"{whose}_{part}_name") for part in ("first", "last")))):
            details[f"{whose}_address"] = replace(details.get(f"{whose}_address", Address()), name=name)
            details.setdefault("name", name)
    if details.get("customer_id") == "0":  # A guest.
        del details["customer_id"]
    return details
