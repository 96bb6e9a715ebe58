"""Makes the message that imports an order, out of its rows."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

from orders import money
from orders.files.formats import columns, details, entries, methods
from orders.files.parsing.layout import Holds, simplified
from orders.files.parsing.rows import SHORT, Row, currency_code, quoted
from orders.files.results import RowError
from orders.messages import NewLine
from orders.rules.importing.past import Import, PastLine, PastParcel
from orders.rules.money import journal
from orders.status import Status

_STATES = {simplified(state): state for state in Status} | {"canceled": Status.CANCELLED}
_ORDER_FIELDS = {*columns.HEAD, *columns.ONCE, *columns.SHORTHAND}
_line_metadata = entries.field_reader(NewLine, "metadata")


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
            option = first.table.options.named("currency")
            raise RowError(first.number, f"It names no currency. Fill that in, or give it with {option}.")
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
        if self._meaning(row, field, holds) != self._meaning(earlier, field, holds):
            raise row.wrong(field, f"Row {earlier.number} of the same order has {quoted(earlier.cells[field])}.")

    def _meaning(self, row: Row, field: str, holds: Holds) -> object:
        if holds == Holds.RATE:
            return journal.rate(row.rate(field))
        if holds == Holds.MONEY:
            return row.money(field, self.currency)
        return str(row.cells[field]).casefold().split()

    def text(self, field: str, *rule: Any) -> str:
        return self._rows[field].text(field, *rule) if field in self._rows else ""

    def money(self, field: str) -> int | None:
        return self._rows[field].money(field, self.currency) if field in self._rows else None

    def time(self, field: str) -> datetime | None:
        return self._rows[field].time(field) if field in self._rows else None

    def choice(self, field: str, choices: dict[str, Any], default: str) -> Any:
        if (choice := choices.get(simplified(self.text(field) or default))) is None:
            raise self[field].wrong(field, f"It must be one of {', '.join(dict.fromkeys(choices.values()))}.")
        return choice

    def entries(self, field: str) -> list[Any] | None:
        return self._rows[field].read(field, entries.read, field, self.currency) if field in self._rows else None

    def common(self) -> dict[str, Any]:
        """The fields of the message that every layout fills in alike."""
        return {
            **details.read(self._rows),
            "currency": self.currency,
            "shipping": self.money("shipping") or 0,
            "payment_reference": self.text("payment_reference", SHORT),
            **{field: self.time(field) for field in ("created_at", "paid_at", "refunded_at", "cancelled_at")},
        }

    def parcel(self) -> list[PastParcel]:
        """The one that the plain columns describe, if they do."""
        carrier, number = self.text("carrier", SHORT), self.text("tracking_number", SHORT)
        at = self.time("shipped_at")
        return [PastParcel(carrier=carrier, tracking_number=number, shipped_at=at)] if carrier or number or at else []


def new_line(row: Row, currency: str, least: int = 1) -> NewLine:
    return NewLine(
        sku=row.text("sku", SHORT),
        name=row.text("item"),
        quantity=row.count("quantity", least) or 0,
        unit_price=row.money("unit_price", currency) or 0,
        requires_shipping=row.flag("requires_shipping", default=True),
        discount=row.money("line_discount", currency) or 0,
        tax=row.money("line_tax", currency),
        tax_rate=row.rate("line_tax_rate"),
        external_id=row.text("line_external_id", SHORT),
        metadata=row.read("line_metadata", _line_metadata) or {},
    )


def total_of(order: Import) -> int:
    goods = sum([line.quantity * line.unit_price for line in order.lines])
    tax = 0 if order.prices_include_tax else order.tax or 0
    return goods + order.shipping + tax - (order.discount or 0)


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    currency, in_file = head.currency, rows[0].table.columns
    is_export = "line_credited" in rows[0].cells
    # An edit can leave a line with no units, which only an export has.
    lines = [new_line(row, currency, 0 if is_export else 1) for row in rows]
    tax, shipping_tax, discount = head.money("tax"), head.money("shipping_tax"), head.money("discount")
    line_discounts, shipping_discount = sum([line.discount for line in lines]), head.money("shipping_discount") or 0
    if is_export and "shipping_discount" not in in_file:
        # Version 0.1 exported the shipping's discount only as what the lines leave of the order's.
        shipping_discount = min(max((discount or 0) - line_discounts, 0), head.money("shipping") or 0)
    method = head.text("payment_method") or "card"
    figures: dict[str, Any] = {figure: head.money(figure) for figure in columns.FIGURES}
    if "written_off" in in_file:
        # Only a file without this column may count write-offs among its credits.
        figures["written_off"] = figures["written_off"] or 0
    order = Import(
        **head.common(),
        **figures,
        lines=lines,
        past=[] if in_file.keys().isdisjoint(columns.LINE_PAST) else [_past(row, currency) for row in rows],
        status=head.choice("status", _STATES, Status.NEW),
        payment_method=methods.name_of(method, known_methods),
        country=head.text("country"),
        prices_include_tax=head["prices_include_tax"].flag("prices_include_tax"),
        shipping_tax=shipping_tax,
        shipping_tax_rate=head["shipping_tax_rate"].rate("shipping_tax_rate"),
        shipping_discount=shipping_discount,
        tax=sum([line.tax or 0 for line in lines]) + (shipping_tax or 0) if tax is None else tax,
        discount=line_discounts + shipping_discount if discount is None else discount,
        shipping_credited=head["shipping_credited"].flag("shipping_credited"),
        erased=head["erased"].flag("erased"),
        payments=head.entries("payments"),
        refunds=head.entries("refunds"),
        parcels=head.entries("parcels") or head.parcel(),
        holds=head.entries("holds") or [],
        journal=head.entries("journal") or [],
    )
    return _checked_against_total(order, head, may_include_tax=not (is_export or head.text("prices_include_tax")))


def _past(row: Row, currency: str) -> PastLine:
    cells = row.cells
    stated: dict[str, Any] = {name: row.count(column) for name, column in columns.LINE_UNITS.items() if column in cells}
    for name, column in columns.LINE_CREDITS.items():
        if column in cells:
            stated[name] = row.money(column, currency, signed=name == "waived")
    return PastLine(
        **stated,
        parcels=row.read("line_parcels", entries.read_units),
        ordered=row.read("line_ordered", entries.read_ordered, currency),
        journal=row.read("line_journal", entries.read, "journal", currency) or [],
    )


def _checked_against_total(order: Import, head: Head, *, may_include_tax: bool) -> Import:
    stated = head.money("total")
    if stated is None or stated == (total := total_of(order)):
        return order
    if may_include_tax and stated == total - (order.tax or 0):
        return replace(order, prices_include_tax=True)
    parts = "lines and shipping" if order.prices_include_tax else "lines, shipping and tax"
    raise head["total"].wrong("total", f"The {parts}, less the discount, come to {money.show(total, order.currency)}.")
