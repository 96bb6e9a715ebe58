"""Turns an order's items into amounts that come to the store's own total and tax, to the cent.

WooCommerce rounds each item, the tax and the total separately, and lets a fee be negative. We have neither.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial

from orders import money
from orders.channels.woocommerce.payloads import Item, Order, minor


@dataclass
class Charge:
    """What is charged for one item, after every discount."""

    item: Item
    net: int
    tax: int

    @property
    def gross(self) -> int:
        return self.net + self.tax


@dataclass
class Figures:
    products: list[Charge]
    fees: list[Charge]
    shipping: list[Charge]
    #: What the total has beyond its items, as with a plugin's surcharge. It is negative for a plugin's gift card.
    unexplained: int
    #: The minor units to which the store has rounded.
    step: int


def figures_of(order: Order) -> Figures:
    """A shop may round to whole forints or kronor, and its items keep their decimals all the same."""
    exact, unit = _figures(order, 1), 10 ** money.exponent(order.currency)
    items = [*order.line_items, *order.fee_lines, *order.shipping_lines]
    if order.total % 1 or order.total_tax % 1 or not any(item.total % 1 for item in items):
        return exact
    misses_the_total = 0 < abs(exact.unexplained) < unit * len(items)
    has_whole_taxes = order.total_tax and not any(item.total_tax % 1 for item in items)
    whole = _figures(order, unit)
    return whole if (misses_the_total or has_whole_taxes) and not whole.unexplained else exact


def in_steps(amount: Decimal, currency: str, step: int) -> int:
    return minor(amount / step, currency)


def _figures(order: Order, step: int) -> Figures:
    steps = partial(in_steps, currency=order.currency, step=step)
    groups = [
        [Charge(item, steps(item.total), steps(item.total_tax)) for item in items]
        for items in (order.line_items, order.fee_lines, order.shipping_lines)
    ]
    products, fees, shipping = ([one for one in group if one.net >= 0 and one.tax >= 0] for group in groups)
    charges = [*products, *fees, *shipping]
    for rebate in (one for group in groups for one in group if one.net < 0 or one.tax < 0):
        _take_off(rebate, charges, order.currency, step)
    gap = steps(order.total) - sum(one.gross for one in charges)
    if not charges:
        return Figures([], [], [], gap * step, step)

    # If tax is rounded at the subtotal, the items' taxes miss the order's. Their prices with tax still add up.
    shifts = _shares(steps(order.total_tax) - sum(one.tax for one in charges), charges)
    for charge, shift in zip(charges, shifts, strict=True):
        from_net = min(shift, charge.net)
        charge.tax, charge.net, gap = charge.tax + shift, charge.net - from_net, gap - shift + from_net
    # A gap of rounding goes to the item whose tax took the rounding, which puts its net amount back.
    largest = max(charges, key=lambda one: (one.tax, one.net))
    if abs(gap) <= len(charges) and largest.net + gap >= 0:
        largest.net, gap = largest.net + gap, 0
    for charge in charges:
        charge.net, charge.tax = charge.net * step, charge.tax * step
    return Figures(products, fees, shipping, gap * step, step)


def _take_off(rebate: Charge, charges: list[Charge], currency: str, step: int) -> None:
    """WooCommerce works out a negative fee's tax as if the fee were spread over all the rest. So it is spread."""
    nets = [one.net for one in charges]
    for charge, share in zip(charges, money.spread(min(max(-rebate.net, 0), sum(nets)), nets), strict=True):
        charge.net -= share
    for rate, tax in taxes_of(rebate.item, currency).items():
        room = [one.tax * (rate in taxes_of(one.item, currency)) for one in charges]
        for charge, share in zip(charges, money.spread(min(max(-tax, 0) // step, sum(room)), room), strict=True):
            charge.tax -= share


def _shares(tax: int, charges: list[Charge]) -> list[int]:
    taxes = [one.tax for one in charges]
    if tax < 0:
        return [-share for share in money.spread(min(-tax, sum(taxes)), taxes)]
    return money.spread(tax, taxes if any(taxes) else [one.net + 1 for one in charges])


def taxes_of(item: Item, currency: str) -> dict[int, int]:
    """By the id of the rate."""
    return {tax.id: minor(Decimal(tax.total), currency) for tax in item.taxes if tax.total}


def rate_of(charges: list[Charge], order: Order) -> str | None:
    """All the rates on an item make one percentage. Items that differ in theirs have none in common."""
    rates = {_percent(one.item, order) for one in charges if one.gross or len(charges) == 1}
    rate = rates.pop() if len(rates) == 1 else None
    return None if rate is None else f"{round(rate, 8).normalize():f}"


def _percent(item: Item, order: Order) -> Decimal | None:
    applied = taxes_of(item, order.currency)
    lines = [line for line in order.tax_lines if line.rate_id in applied]
    if not lines or len(lines) < len(applied):
        return None
    percent = Decimal()
    for line in sorted(lines, key=lambda line: line.compound):
        # Services such as TaxJar write their tax with no percentage.
        if line.rate_percent is None or (applied[line.rate_id] and not line.rate_percent):
            return None
        percent += line.rate_percent * (1 + percent / 100 if line.compound else 1)
    return percent if 0 <= percent < 1000 else None
