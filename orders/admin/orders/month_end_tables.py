"""Lays month end's figures out as tables, in which each cell leads to its orders."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from orders.models.shop import method_label
from orders.month_end import figures
from orders.month_end.figures import AGES, CASH, CLOSING, DUE, OPENING, OWED, PARTS, STATEMENT, TURNOVER, Figure, Sum
from orders.month_end.period import Period
from orders.rules.money.journal import CHARGEBACK, CREDIT, PAYMENT, REFUND, SALE, WRITE_OFF

LABELS = {
    OPENING: "Opening balance",
    SALE: "Sales",
    CREDIT: "Credits",
    TURNOVER: "Sales less credits",
    WRITE_OFF: "Write-offs",
    PAYMENT: "Payments",
    REFUND: "Refunds",
    CHARGEBACK: "Chargebacks",
    CASH: "All money moved",
    DUE: "Due from customers",
    OWED: "Owed to customers",
    CLOSING: "Closing balance",
}
_WHOLE_OF = {part: whole for whole, parts in PARTS.items() for part in parts}


class Cell(NamedTuple):
    #: None if no entry counts towards it.
    sum: Sum | None
    url: str


class Row(NamedTuple):
    label: str
    cells: list[Cell]


class Table(NamedTuple):
    headings: list[str]
    #: The last is the total.
    rows: list[Row]


@dataclass(frozen=True)
class Sheet:
    currency: str
    statement: Table
    ages: Table
    turnover: Table
    cash: Table


def query(period: Period, **details: object) -> str:
    days = {"since": period.first or "", "until": period.last or ""}
    return urlencode({"shop": period.shop.slug, **days} | {k: v for k, v in details.items() if v is not None})


def title(figure: Figure) -> str:
    return ", ".join(filter(None, [f"{LABELS[figure.name]} in {figure.currency}", _detail(figure)]))


def _detail(figure: Figure) -> str:
    words = []
    if figure.country is not None:
        words.append(figure.country or "No country")
    if figure.tax_rate is not None:
        words.append(f"{figure.tax_rate}%" if figure.tax_rate else "no rate")
    if figure.method is not None:
        words.append(method_label(figure.method))
    if figure.age is not None:
        words.append(AGES[figure.age])
    return ", ".join(words)


def sheets(period: Period) -> list[Sheet]:
    """One for each currency."""
    sums = _with_subtotals(figures.summary(period))

    def cell(figure: Figure) -> Cell:
        details = asdict(figure)
        path = reverse("admin:orders_order_month_end_orders", args=[details.pop("currency"), details.pop("name")])
        return Cell(sums.get(figure), f"{path}?{query(period, **details)}")

    def breakdown(currency: str, whole: str) -> Table:
        total, names = Figure(currency, whole), [*PARTS[whole], whole]
        if whole == CLOSING:
            details = [replace(total, age=age) for age in range(len(AGES))]
        else:
            details = [f for f in sums if (f.currency, f.name) == (currency, whole) and f != total]
        rows = [
            Row(_detail(figure) or "Total", [cell(replace(figure, name=name)) for name in names])
            for figure in (*sorted(details, key=figures.detail_order), total)
        ]
        return Table([LABELS[name] for name in names], rows)

    def statement(currency: str) -> Table:
        return Table([], [Row(LABELS[name], [cell(Figure(currency, name))]) for name in (*STATEMENT, CLOSING)])

    return [
        Sheet(currency, statement(currency), *(breakdown(currency, whole) for whole in (CLOSING, TURNOVER, CASH)))
        for currency in sorted({figure.currency for figure in sums})
    ]


def _with_subtotals(finest: dict[Figure, Sum]) -> dict[Figure, Sum]:
    """Each figure also counts towards the total of its row, of its column and of its table."""
    sums: dict[Figure, Sum] = defaultdict(Sum)
    for figure, amount in finest.items():
        row_total = replace(figure, name=_WHOLE_OF.get(figure.name, figure.name))
        for counted in {figure, row_total, *(Figure(each.currency, each.name) for each in (figure, row_total))}:
            sums[counted] += amount
    return dict(sums)
