"""Reads the table in which a form takes units of an order's lines."""

from typing import Any

from django import forms

from orders.models import Order

#: What was typed in each line's row, by the line's id.
Typed = dict[int, dict[str, Any]]

#: To these commands no lines means all of them, unless a parcel is named.
_ALL_BY_DEFAULT = ("ship", "receive_return", "move_reservation")
HINTS = {
    "receive_items": "Count all units that have come, and how many of them are damaged. The others go back in stock.",
    "replace": "Only for goods that are in no return. The customer need not send them back.",
    "exchange": "Only for goods that came back without a return.",
    "move_reservation": "Left empty, all that is left to ship moves.",
    "receive_return": "Left empty, all that is out comes back.",
    "edit_lines": "Units that have been refunded are not counted. New amounts are in {currency} and for the whole "
    "line, with any such units. Left empty, they follow the units.",
}


def picked(command: str, typed: Typed, *, needed: bool, names_a_parcel: bool) -> Typed:
    filled = {id: row for id, row in typed.items() if any(row.values())}
    # Zeros, or a table that has been emptied, ask for anything but all of it.
    zeros_for_all = any(typed.values()) and command in _ALL_BY_DEFAULT and not names_a_parcel
    if not filled and (needed or zeros_for_all):
        raise forms.ValidationError("Enter the units of at least one line.")
    return filled


def edited(order: Order, typed: Typed, *, adds: bool) -> Typed:
    """The rows that were changed. Staff type what is to be left, and a line's quantity also counts refunded units."""
    changed = {}
    for line in order.lines:
        if (row := typed[line.id]) and row != {"quantity": line.refundable}:
            changed[line.id] = row | ({"quantity": row["quantity"] + line.refunded} if "quantity" in row else {})
    if changed and not adds and not any(typed[line.id].get("quantity", line.refundable) for line in order.lines):
        raise forms.ValidationError("That would leave nothing. Cancel the order instead.")
    return changed
