"""No storefront has worked out the tax of what staff type in, so a rate that is typed without one gives it."""

from dataclasses import replace

from orders import money
from orders.messages import NewLine
from orders.rules.money.pricing import tax_share


def of(price: int, typed: int | None, rate: str | None, included: bool) -> int | None:
    if typed is not None or rate is None:
        return typed
    share = tax_share(rate, included)
    return money.share(max(price, 0), share.numerator, share.denominator)


def on_lines(lines: list[NewLine], included: bool) -> list[NewLine]:
    return [
        replace(line, tax=of(line.quantity * line.unit_price - line.discount, line.tax, line.tax_rate, included))
        for line in lines
    ]
