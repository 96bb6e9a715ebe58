"""Makes the message that imports an order, out of its rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from orders import money
from orders.files import columns, entries
from orders.files.layout import Holds, simplified
from orders.files.results import RowError
from orders.files.rows import EMAIL, SHORT, Row, currency_code, quoted
from orders.messages import Address, NewLine
from orders.rules.past import Import, PastLine, PastParcel
from orders.status import Status
from orders.values import BUILT_IN_METHODS

_STATES = {simplified(state): state for state in Status} | {"canceled": Status.CANCELLED}
_METHODS = {simplified(method): method for method in BUILT_IN_METHODS}
_ORDER_FIELDS = {*columns.HEAD, *columns.ONCE, *columns.SHORTHAND}


class Head:
    """The order's own fields. Each may stand on any of its rows, or on all, but rows must not disagree."""

    def __init__(self, rows: list[Row], default_currency: str) -> None:
        first = rows[0]
        #: The first row that has each field.
        self._rows = dict.fromkeys(first.cells, first)
        self._first = first
        differing = []
        for row in rows[1:]:
            for field in row.cells.keys() & _ORDER_FIELDS:
                if row.cells[field] != self._rows.setdefault(field, row).cells[field]:
                    differing.append((row, field))
        self.currency = self["currency"].text("currency", currency_code) or default_currency.upper()
        if not self.currency:
            raise RowError(first.number, "It names no currency. Fill that in, or give --currency.")
        for row, field in differing:
            self._compare(row, field)

    def __getitem__(self, field: str) -> Row:
        return self._rows.get(field, self._first)

    def _compare(self, row: Row, field: str) -> None:
        earlier, holds = self[field], row.table.layout.fields[field]
        if holds == Holds.TIME:
            # A till stamps each line as it is rung up.
            row.time(field)
            return
        one, other = (
            r.money(field, self.currency) if holds == Holds.MONEY else r.text(field).casefold() for r in (row, earlier)
        )
        if one != other:
            raise row.wrong(field, f"Row {earlier.number} of the same order has {quoted(earlier.cells[field])}.")

    def text(self, field: str, *rule: Any) -> str:
        return self._rows[field].text(field, *rule) if field in self._rows else ""

    def money(self, field: str) -> int | None:
        return self._rows[field].money(field, self.currency) if field in self._rows else None

    def choice(self, field: str, choices: dict[str, Any], default: str) -> Any:
        if (choice := choices.get(simplified(self.text(field) or default))) is None:
            raise self[field].wrong(field, f"It must be one of {', '.join(dict.fromkeys(choices.values()))}.")
        return choice

    def entries(self, field: str) -> list[Any] | None:
        return self._rows[field].read(field, entries.read, field, self.currency) if field in self._rows else None

    def common(self) -> dict[str, Any]:
        """The fields of the message that every layout fills in alike."""
        address = {part: self.text(column) for part, column in columns.ADDRESS.items() if column in self._rows}
        return {
            "currency": self.currency,
            "created_at": self["created_at"].time("created_at"),
            "email": self.text("email", EMAIL),
            "name": self.text("name"),
            "shipping_address": Address(**address) if address else None,
            "shipping": self.money("shipping") or 0,
            "refunded": self.money("refunded"),
            "paid_at": self["paid_at"].time("paid_at"),
            "payment_reference": self.text("payment_reference", SHORT),
        }

    def parcel(self) -> list[PastParcel]:
        """The one that the plain columns describe, if they do."""
        carrier, number = self.text("carrier", SHORT), self.text("tracking_number", SHORT)
        at = self["shipped_at"].time("shipped_at")
        return [PastParcel(carrier=carrier, tracking_number=number, shipped_at=at)] if carrier or number or at else []


def new_line(row: Row, currency: str, least: int = 1) -> NewLine:
    return NewLine(
        sku=row.text("sku", SHORT),
        name=row.text("item"),
        quantity=row.count("quantity", least) or 0,
        unit_price=row.money("unit_price", currency) or 0,
        requires_shipping=row.flag("requires_shipping", default=True),
    )


def total_of(order: Import) -> int:
    return (
        sum([line.quantity * line.unit_price for line in order.lines])
        + order.shipping
        + (order.tax or 0)
        - (order.discount or 0)
    )


def draft(rows: list[Row], head: Head) -> Import:
    currency = head.currency
    has_past = not rows[0].table.columns.keys().isdisjoint(columns.LINE_PAST)
    past = [_past(row, currency) for row in rows] if has_past else []
    # An edit can leave a line with no units, which only an export has.
    least = 0 if "line_credited" in rows[0].cells else 1
    lines = [
        replace(
            new_line(row, currency, least),
            tax=row.money("line_tax", currency),
            discount=row.money("line_discount", currency) or 0,
        )
        for row in rows
    ]
    order = Import(
        **head.common(),
        lines=lines,
        past=past,
        status=head.choice("status", _STATES, Status.NEW),
        payment_method=head.choice("payment_method", _METHODS, "card"),
        tax=_stated_or_sum(head.money("tax"), (line.tax for line in lines)),
        discount=_stated_or_sum(head.money("discount"), (line.discount for line in lines)),
        paid=head.money("paid"),
        credited=head.money("credited"),
        written_off=head.money("written_off") or 0,
        shipping_credited=head["shipping_credited"].flag("shipping_credited"),
        erased=head["erased"].flag("erased"),
        payments=head.entries("payments"),
        refunds=head.entries("refunds"),
        parcels=head.entries("parcels") or head.parcel(),
        holds=head.entries("holds") or [],
    )
    return _checked_against_total(order, head)


def _stated_or_sum(stated: int | None, parts: Iterable[int | None]) -> int:
    return sum(filter(None, parts)) if stated is None else stated


def _past(row: Row, currency: str) -> PastLine:
    stated: dict[str, Any] = {
        name: row.count(column) for name, column in columns.LINE_UNITS.items() if column in row.cells
    }
    stated["credited"] = row.money("line_credited", currency)
    return PastLine(**stated, parcels=row.read("line_parcels", entries.read_units))


def _checked_against_total(order: Import, head: Head) -> Import:
    stated = head.money("total")
    if stated is None or stated == (total := total_of(order)):
        return order
    if stated == total - (order.tax or 0) and "line_credited" not in head["total"].cells:
        # The prices include the tax.
        return replace(order, prices_include_tax=True)
    shown = money.show(total, order.currency)
    raise head["total"].wrong("total", f"The lines, shipping and tax, less the discount, come to {shown}.")
