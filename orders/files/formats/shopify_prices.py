"""Works out what each line and the shipping cost, from the sums that Shopify's export has for the whole order."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice, product
from math import prod

from orders import money
from orders.files.formats.drafting import with_total
from orders.files.parsing.layout import Holds
from orders.files.parsing.rows import Row
from orders.rules.importing.past import Import, total_of

_TAX_COLUMNS = [(f"tax_{number}_name", f"tax_{number}_value") for number in range(1, 6)]
COLUMNS = {
    "subtotal": Holds.MONEY,
    "lineitem_taxable": Holds.TEXT,
    **{name: Holds.TEXT for name, _ in _TAX_COLUMNS},
    **{value: Holds.MONEY for _, value in _TAX_COLUMNS},
}
#: The end of a name such as "DE MwSt 19%" or "ES IVA 21 %".
_RATE = re.compile(r"(?<![\d.,])(\d{1,2}(?:[.,]\d{1,8})?)\s?%\)?$", re.ASCII)
#: More ways than this to divide the taxes take long to try, and one of them may fit by chance.
_MOST_WAYS = 4**6


@dataclass(frozen=True)
class Tax:
    rate: Decimal
    amount: int


#: The taxes that one line or the shipping bears.
Borne = tuple[int, ...]


def priced(order: Import, total: int, first: Row, rows: list[Row]) -> Import:
    """`first` is the row with the order's own fields. The file's total is the truth."""
    subtotal = first.money("subtotal", order.currency, signed=True)
    order = _as_the_total_shows(order, total, subtotal)
    gap = total - total_of(order)
    order = _with_discounts_placed(order, subtotal, unexplained=max(-gap, 0))
    if order.tax:
        order = _with_taxes_placed(order, _taxes(first, order), [row.flag("lineitem_taxable", True) for row in rows])
    return with_total(order, total)


def _as_the_total_shows(order: Import, total: int, subtotal: int | None) -> Import:
    """The file says neither whether prices include tax, nor whether `Discount Amount` has the lines' discounts."""
    stated, on_lines = order.discount or 0, sum([line.discount for line in order.lines])
    usual = max(stated, on_lines)
    for included, discount in product((False, True), (usual, stated + on_lines)):
        if total_of(reading := replace(order, prices_include_tax=included, discount=discount)) == total:
            return reading
    included = bool(order.tax) and subtotal is not None and subtotal + order.shipping == total
    return replace(order, prices_include_tax=included, discount=usual)


def _with_discounts_placed(order: Import, subtotal: int | None, unexplained: int) -> Import:
    """`Subtotal` is the goods after their discounts, so what it leaves of the discount was for the shipping."""
    discount = (order.discount or 0) + unexplained
    if not (unplaced := discount - sum([line.discount for line in order.lines])):
        return order
    goods, nets = sum([line.quantity * line.unit_price for line in order.lines]), _nets(order)[:-1]
    beyond_goods = 0 if subtotal is None else (order.discount or 0) - (goods - subtotal)
    on_shipping = min(max(beyond_goods, unplaced - sum(nets), 0), order.shipping, unplaced)
    # Shopify divides the rest by the prices, whatever their tax.
    shares = money.spread(min(unplaced - on_shipping, sum(nets)), nets)
    lines = [replace(line, discount=line.discount + share) for line, share in zip(order.lines, shares, strict=True)]
    return replace(order, lines=lines, discount=discount, shipping_discount=on_shipping)


def _nets(order: Import) -> list[int]:
    """Of each line, and last of the shipping."""
    nets = [line.quantity * line.unit_price - line.discount for line in order.lines]
    return [max(net, 0) for net in (*nets, order.shipping - order.shipping_discount)]


def _taxes(first: Row, order: Import) -> list[Tax]:
    """None at all, unless they all name their rate and add up to the order's tax."""
    taxes = []
    for name, value in _TAX_COLUMNS:
        amount, named = first.money(value, order.currency, signed=True) or 0, _RATE.search(first.text(name))
        if amount > 0 and named and (rate := Decimal(named[1].replace(",", "."))):
            taxes.append(Tax(rate, amount))
    return taxes if sum([tax.amount for tax in taxes]) == order.tax else []


def _with_taxes_placed(order: Import, taxes: list[Tax], taxable: list[bool]) -> Import:
    nets = _nets(order)
    bases = [net * liable for net, liable in zip(nets, [*taxable, True], strict=True)]
    if not (taxes and (borne := _who_bears(taxes, bases, order.prices_include_tax))):
        # The tax is spread like any that is given for a whole order, over the lines that can bear it.
        lines = [line if liable else replace(line, tax=0) for line, liable in zip(order.lines, taxable, strict=True)]
        return replace(order, lines=lines)
    amounts = [0] * len(bases)
    for at, tax in enumerate(taxes):
        shares = money.spread(tax.amount, [base * (at in own) for base, own in zip(bases, borne, strict=True)])
        amounts = [amount + share for amount, share in zip(amounts, shares, strict=True)]
    rates = [f"{_rate(taxes, own).normalize():f}" if own else None for own in borne]
    lines = [replace(line, tax=amounts[at], tax_rate=rates[at]) for at, line in enumerate(order.lines)]
    return replace(order, lines=lines, shipping_tax=amounts[-1], shipping_tax_rate=rates[-1])


def _who_bears(taxes: list[Tax], bases: list[int], included: bool) -> tuple[Borne, ...] | None:
    """The taxes of each line and of the shipping, if just one answer fits the amounts.

    Usually every taxable line bears all of them, as with one VAT rate or a state's and a county's tax, and only
    the shipping is in question. Failing that, each part may bear all, one or none.
    """
    every = tuple(range(len(taxes)))
    usual: list[list[Borne]] = [[every]] * (len(bases) - 1) + [[every, ()]]
    mixed: list[list[Borne]] = [list(dict.fromkeys([*((at,) for at in every), (), every]))] * len(bases)
    for choices in usual, mixed:
        open_choices = [options if base else [()] for options, base in zip(choices, bases, strict=True)]
        if prod(map(len, open_choices)) > _MOST_WAYS:
            break
        fitting = (way for way in product(*open_choices) if _fits(way, taxes, bases, included))
        if found := list(islice(fitting, 2)):
            return found[0] if len(found) == 1 else None
    return None


def _rate(taxes: list[Tax], borne: Borne) -> Decimal:
    return sum((taxes[at].rate for at in borne), Decimal())


def _fits(way: tuple[Borne, ...], taxes: list[Tax], bases: list[int], included: bool) -> bool:
    for at, tax in enumerate(taxes):
        implied = [
            base * tax.rate / (100 + _rate(taxes, own) * included)
            for base, own in zip(bases, way, strict=True)
            if at in own
        ]
        # Shopify rounds the tax of each part.
        if not implied or 2 * abs(sum(implied, Decimal()) - tax.amount) > len(implied) + 1:
            return False
    return True
