"""The figures of a period, and the orders behind each. Amounts have the journal's signs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django.db import connection, transaction

from orders.month_end import statements
from orders.month_end.period import Period
from orders.rules.money.journal import CHARGEBACK, CREDIT, PAYMENT, REFUND, SALE, WRITE_OFF
from orders.status import AWAITING_PAYMENT, NEW, all_but

OPENING, CLOSING, DUE, OWED = "opening_balance", "closing_balance", "due", "owed"
TURNOVER, CASH = "turnover", "cash"

#: The figures that are sums of others.
PARTS = {TURNOVER: (SALE, CREDIT), CASH: (PAYMENT, REFUND, CHARGEBACK), CLOSING: (DUE, OWED)}
#: These add up to the closing balance.
STATEMENT = OPENING, SALE, CREDIT, WRITE_OFF, PAYMENT, REFUND, CHARGEBACK
BALANCES = OPENING, CLOSING, DUE, OWED

_WAITING = NEW, AWAITING_PAYMENT
#: The most days of each age but the oldest.
_AGE_LIMITS = 90, 60, 30
#: Oldest first, as `width_bucket` numbers them.
AGES = "over 90 days", "61 to 90 days", "31 to 60 days", "0 to 30 days"


@dataclass(frozen=True)
class Figure:
    """Which money is meant. None stands for all, and "" for the entries that have no country or no rate."""

    currency: str
    name: str
    country: str | None = None
    tax_rate: str | None = None
    method: str | None = None
    #: A position in `AGES`.
    age: int | None = None


@dataclass(frozen=True)
class Sum:
    amount: int = 0
    tax: int = 0

    @property
    def net(self) -> int:
        return self.amount - self.tax

    def __add__(self, other: "Sum") -> "Sum":
        return Sum(self.amount + other.amount, self.tax + other.tax)


class Shares(NamedTuple):
    #: One page, by the order's id.
    by_order: dict[int, Sum]
    #: These two are of all pages.
    orders: int
    total: Sum


def summary(period: Period) -> dict[Figure, Sum]:
    """The finest figures, with no subtotals, in the order in which they are read."""
    with _one_snapshot():
        opening = _rows(statements.OPENING_BALANCES, period, moment=period.start)
        entered = _rows(statements.SUMS, period)
        closing = _rows(statements.BALANCES_BY_AGE, period, moment=period.end)
    sums: dict[Figure, Sum] = defaultdict(Sum)
    for currency, amount in opening:
        sums[Figure(currency, OPENING)] = Sum(int(amount))
    for currency, kind, country, rate, method, amount, tax in entered:
        if kind in PARTS[TURNOVER]:
            figure = Figure(currency, kind, country, rate)
        else:
            figure = Figure(currency, kind, method=method if kind in PARTS[CASH] else None)
        sums[figure] += Sum(int(amount), int(tax))
    for currency, side, age, amount in closing:
        sums[Figure(currency, side, age=age)] += Sum(int(amount))
    return {figure: sums[figure] for figure in sorted(sums, key=_reading_order)}


def shares(period: Period, figure: Figure, offset: int, limit: int) -> Shares:
    """What each order adds to the figure. One whose entries cancel out is left out."""
    rows = _rows(
        statements.SHARES_OF_BALANCE if figure.name in BALANCES else statements.SHARES_OF_SUM,
        period,
        **asdict(figure),
        parts=list(PARTS.get(CLOSING if figure.name == OPENING else figure.name, [figure.name])),
        moment=period.start if figure.name == OPENING else period.end,
        offset=offset,
        limit=limit,
    )
    orders, amount, tax = map(int, rows[0][3:]) if rows else (0, 0, 0)
    return Shares({row[0]: Sum(int(row[1]), int(row[2])) for row in rows}, orders, Sum(amount, tax))


def entries(period: Period, at_once: int) -> Iterator[list[Any]]:
    """Batches of the rows of `statements.ENTRIES`. They come from one cursor, and so from one snapshot."""
    # Outside a transaction, a pooler would part the cursor from its session.
    with transaction.atomic(), connection.chunked_cursor() as cursor:
        cursor.execute(statements.ENTRIES, _parameters(period))
        while batch := cursor.fetchmany(at_once):
            yield batch


def detail_order(figure: Figure) -> tuple[str, Decimal, str, int]:
    """Sorts rates as numbers, and the youngest balances first."""
    return figure.country or "", Decimal(figure.tax_rate or -1), figure.method or "", -(figure.age or 0)


def _reading_order(figure: Figure) -> tuple[object, ...]:
    return figure.currency, (*STATEMENT, DUE, OWED).index(figure.name), detail_order(figure)


@contextmanager
def _one_snapshot() -> Iterator[None]:
    """Otherwise an entry that commits between two queries would be in the closing balance and in no other figure."""
    # A caller's own transaction has its isolation level already.
    ours = not connection.in_atomic_block
    with transaction.atomic(), connection.cursor() as cursor:
        if ours:
            cursor.execute("set transaction isolation level repeatable read, read only")
        yield


def _parameters(period: Period) -> dict[str, Any]:
    return {
        "shop": period.shop.slug,
        "start": period.start,
        "end": period.end,
        "waiting": list(_WAITING),
        "past_waiting": list(all_but(*_WAITING)),
        "cash": list(PARTS[CASH]),
        "age_limits": [period.midnight(period.closing_day - timedelta(days=days)) for days in _AGE_LIMITS],
    }


def _rows(statement: str, period: Period, **more: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, _parameters(period) | more)
        return list(cursor)
