"""Makes the message that imports an order, out of its rows."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from orders import money
from orders.files.formats import columns, details, entries, methods, states
from orders.files.parsing import numbers
from orders.files.parsing.layout import Holds
from orders.files.parsing.rows import SHORT, Row, currency_code, quoted
from orders.files.results import FileError, RowError
from orders.messages import NewLine
from orders.rules.importing.past import Import, PastLine, PastParcel, total_of
from orders.rules.money import journal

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
        here, before = self._meaning(row, field, holds), self._meaning(earlier, field, holds)
        if holds == Holds.MONEY and not (here and before):
            # Some programs write an order's amount on one row, and 0 on the others.
            self._rows[field] = row if here else earlier
        elif here != before:
            why = f"Row {earlier.number} of the same order has {quoted(earlier.cells[field])}."
            if f"line_{field}" in row.table.layout.fields:
                fix = row.table.options.named("map", f"line_{field}={row.table.heading(field)}")
                why += f" If it is each line's own, say so with {fix}."
            raise row.wrong(field, why)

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

    def entries(self, field: str) -> list[Any] | None:
        return self._rows[field].read(field, entries.read, field, self.currency) if field in self._rows else None

    def described(self) -> dict[str, Any]:
        """The fields of the message that every layout fills in alike."""
        return {
            **details.read(self._rows),
            "currency": self.currency,
            "payment_reference": self.text("payment_reference", SHORT),
            **{field: self.time(field) for field in ("created_at", "paid_at", "refunded_at", "cancelled_at")},
        }

    def parcel(self) -> list[PastParcel]:
        """The one that the plain columns describe, if they do."""
        carrier, number = self.text("carrier", SHORT), self.text("tracking_number", SHORT)
        at = self.time("shipped_at")
        return [PastParcel(carrier=carrier, tracking_number=number, shipped_at=at)] if carrier or number or at else []


def new_line(row: Row, currency: str, least: int = 1) -> NewLine:
    by_total = "unit_price" not in row.table.columns
    row.check("quantity", "line_total" if by_total else "unit_price")
    line = NewLine(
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
    return line_costing(line, row.money("line_total", currency) or 0) if by_total and line.quantity else line


def line_costing(line: NewLine, price: int) -> NewLine:
    """The line with this price for all of its units. A discount takes off the cents that do not divide."""
    unit_price = -(-price // line.quantity)
    return replace(line, unit_price=unit_price, discount=line.discount + unit_price * line.quantity - price)


def with_total(order: Import, total: int) -> Import:
    """A storefront's total is what the customer was charged, even if its other columns do not explain it."""
    if (gap := total - total_of(order)) <= 0:
        return replace(order, discount=(order.discount or 0) - gap)
    # Duties and the like have no line.
    other = NewLine(name="Other charges", quantity=1, unit_price=gap, tax=0, requires_shipping=False)
    return replace(order, lines=[*order.lines, other], past=order.past and [*order.past, PastLine()])


def draft(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    return completed(as_written(rows, head, known_methods), head)


def as_written(rows: list[Row], head: Head, known_methods: Collection[str]) -> Import:
    currency, in_file = head.currency, rows[0].table.columns
    is_export = "line_credited" in rows[0].cells
    # An edit can leave a line with no units, which only an export has.
    lines = [new_line(row, currency, 0 if is_export else 1) for row in rows]
    tax, shipping_tax, discount = head.money("tax"), head.money("shipping_tax"), head.money("discount")
    line_discounts, shipping_discount = sum([line.discount for line in lines]), head.money("shipping_discount") or 0
    if is_export and "shipping_discount" not in in_file:
        # Version 0.1 exported the shipping's discount only as what the lines leave of the order's.
        shipping_discount = min(max((discount or 0) - line_discounts, 0), head.money("shipping") or 0)
    if discount is not None and "unit_price" not in in_file:
        # The file's discount does not know of the cents that `line_costing` has added to the lines' own.
        discount += line_discounts - sum([row.money("line_discount", currency) or 0 for row in rows])
    shipping = head.money("shipping") or sum([row.money("line_shipping", currency) or 0 for row in rows])
    method = head.text("payment_method") or "card"
    figures: dict[str, Any] = {figure: head.money(figure) for figure in columns.FIGURES}
    if "written_off" in in_file:
        # Only a file without this column may count write-offs among its credits.
        figures["written_off"] = figures["written_off"] or 0
    return Import(
        **head.described(),
        **figures,
        lines=lines,
        past=[] if in_file.keys().isdisjoint(columns.LINE_PAST) else [_past(row, currency) for row in rows],
        shipping=shipping,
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
        returns=head.entries("returns") or [],
        payments=head.entries("payments"),
        refunds=head.entries("refunds"),
        parcels=head.entries("parcels") or head.parcel(),
        holds=head.entries("holds") or [],
        handovers=head.entries("handovers") or [],
        journal=head.entries("journal") or [],
    )


def completed(order: Import, head: Head) -> Import:
    """Checked against its total, and in its state."""
    may_include_tax = "line_credited" not in head["line_credited"].cells and not head.text("prices_include_tax")
    return states.stated(_checked_against_total(order, head, may_include_tax=may_include_tax), head["status"])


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


def check_whose_amounts(orders: Iterable[list[Row]], fields: Collection[str]) -> None:
    """1.50 on both rows of an order is 1.50 in all, unless another order shows that each row has its own amount."""
    differing: dict[str, Row] = {}
    repeating: dict[str, Row] = {}
    for rows in orders:
        for field in fields if len(rows) > 1 else ():
            with suppress(ValueError):
                read = [numbers.written(row.cells[field]).readings for row in rows if field in row.cells]
                amounts = [amount for readings in read if (amount := min(readings.values()))]
                if len(amounts) > 1:
                    (differing if len(set(amounts)) > 1 else repeating).setdefault(field, rows[0])
            if field in differing and field in repeating:
                table = rows[0].table
                fix = table.options.named("map", f"line_{field}={table.heading(field)}")
                raise FileError(
                    f"{table.heading(field)} differs between the rows of the order at row {differing[field].number}, "
                    f"and repeats in that at row {repeating[field].number}. If it is per line, say so with {fix}."
                )
