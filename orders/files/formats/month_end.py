"""Writes a period's journal, or its summary, as CSV for an accountant. Amounts have the journal's signs."""

import csv
import io
from collections.abc import Generator, Iterable, Sequence
from datetime import tzinfo
from typing import Any

from orders import money
from orders.files.parsing.cells import shield
from orders.month_end import figures
from orders.month_end.period import Period

_JOURNAL = "date,time,reference,entry,kind,amount,net,tax,tax_rate,currency,country,method,sku,shipping,cause"
_SUMMARY = "from,to,currency,figure,country,tax_rate,method,age,amount,net,tax"
_AT_ONCE = 2000


def journal(period: Period, *, bom: bool = False) -> Generator[str, None, None]:
    """Pieces of CSV text, oldest entry first. With `bom`, Excel knows that it is UTF-8."""
    yield _header(_JOURNAL, bom)
    zone = period.shop.zone
    for batch in figures.entries(period, _AT_ONCE):
        yield _text(_entry(row, zone) for row in batch)


def summary(period: Period, *, bom: bool = False) -> Generator[str, None, None]:
    """It has no subtotals, so that a spreadsheet can add up any of its rows."""
    rows = [
        [
            period.first,
            period.last,
            figure.currency,
            figure.name,
            shield(figure.country or ""),
            figure.tax_rate,
            shield(figure.method or ""),
            None if figure.age is None else figures.AGES[figure.age],
            *_amount_net_and_tax(total.amount, total.tax, figure.currency),
        ]
        for figure, total in figures.summary(period).items()
    ]
    yield _header(_SUMMARY, bom) + _text(rows)


def _entry(row: Sequence[Any], zone: tzinfo) -> list[object]:
    at, reference, number, kind, amount, tax, rate, currency, country, method, sku, shipping, cause = row
    local = at.astimezone(zone)
    return [
        local.date(),
        local.isoformat(timespec="seconds"),
        shield(reference),
        number,
        kind,
        *_amount_net_and_tax(amount, tax, currency),
        rate,
        currency,
        shield(country),
        shield(method),
        shield(sku),
        "true" if shipping else "false",
        cause,
    ]


def _amount_net_and_tax(amount: int, tax: int, currency: str) -> list[str]:
    """These are not shielded, though they may start with a minus, since they must stay numbers."""
    return [f"{money.to_major(part, currency):f}" for part in (amount, amount - tax, tax)]


def _header(columns: str, bom: bool) -> str:
    return "\ufeff" * bom + columns + "\r\n"


def _text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
