"""Lowers an order's price, each time with the tax that was charged on what it is lowered for.

A credit is for units, for the shipping, or by amount. Whatever it leaves paid beyond the price, `settling` refunds.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from orders import money
from orders.models.parts import Line
from orders.models.record import OrderRecord as Order
from orders.rules.lookup import Picked
from orders.rules.money import journal
from orders.rules.money.journal import CREDIT

#: An amount and its tax for each rate.
ByRate = dict[str, tuple[int, int]]


def about_line(line: Line) -> dict[str, Any]:
    return {"line": line.id, "tax_rate": journal.rate(line.tax_rate)}


def about_shipping(order: Order) -> dict[str, Any]:
    return {"shipping": True, "tax_rate": journal.rate(order.shipping_tax_rate)}


def value_of(order: Order, picked: Picked, shipping: bool) -> int:
    """By how much crediting these units, and perhaps the shipping, would lower the price."""
    units = sum(max(line.value_of(min(count, line.refundable)) - max(line.waived, 0), 0) for line, count in picked)
    return units + (order.shipping_amount if shipping and not order.shipping_credited else 0)


def credit_units(order: Order, picked: Picked) -> None:
    """A unit is credited once, however it comes to be dropped, lost or returned."""
    for line, units in picked:
        if units := min(units, line.refundable):
            value = line.value_of(units)
            counted = min(max(line.waived, 0), value)
            line.refunded += units
            line.waived -= counted
            credit_line(order, line, value - counted)


def credit_shipping(order: Order) -> None:
    if not order.shipping_credited:
        order.shipping_credited = True
        journal.post(order, CREDIT, -order.shipping_amount, -order.shipping_tax, **about_shipping(order))


def charge_shipping_again(order: Order) -> None:
    if order.shipping_credited:
        order.shipping_credited = False
        journal.post(order, CREDIT, order.shipping_amount, order.shipping_tax, **about_shipping(order))


def credit_everything(order: Order) -> None:
    for line in order.lines:
        set_credit(order, line, line.amount, line.tax)
    credit_shipping(order)


def waive_the_rest(order: Order, lines: Iterable[Line], *, shipping: bool = True) -> None:
    """Stop asking for what is unpaid of these lines and the shipping, once all goods are back.

    The customer may have paid already, to a courier or by a transfer that is not booked yet. So this is an advance,
    which such money undoes. The order then ends as if that had come before the return.
    """
    value = sum(line.amount - line.credited for line in lines) + value_of(order, [], shipping)
    order.advanced += min(order.due + order.written_off, max(value - order.advanced, 0))


def waive_units(order: Order, picked: Picked) -> None:
    """Stop asking for money for what the customer refused. It lowers only what is unpaid, so refunds nothing."""
    if not (unpaid := order.due + order.written_off):
        return
    # A refund made elsewhere is counted first, as by any return, and so does not lower what is unpaid a second time.
    room = unpaid + order.advanced
    for line, units in picked:
        if 0 < (value := value_of(order, [(line, units)], False)) <= room:
            credit_units(order, [(line, units)])
        elif value := min(value, room):
            line.waived += value
            credit_line(order, line, value)
        room -= value
    order.advanced = min(order.advanced, max(room - unpaid, 0))


def fit_to_line(order: Order, line: Line) -> None:
    """After an edit, a line is credited no more than it comes to, and all of that if no unit of it is left."""
    amount = min(line.credited, line.amount) if line.refundable else line.amount
    set_credit(order, line, amount, line.tax if amount == line.amount and amount else min(line.credited_tax, line.tax))


def credit_line(order: Order, line: Line, amount: int) -> None:
    left, tax_left = line.amount - line.credited, line.tax - line.credited_tax
    tax = money.share(tax_left, amount, left) if left > 0 else 0 if line.refundable else tax_left
    set_credit(order, line, line.credited + amount, line.credited_tax + tax)


def set_credit(order: Order, line: Line, amount: int, tax: int) -> None:
    journal.post(order, CREDIT, line.credited - amount, line.credited_tax - tax, **about_line(line))
    line.credited, line.credited_tax, line.waived = amount, tax, min(line.waived, amount)


def charged(order: Order) -> ByRate:
    """What the lines and the shipping come to after their own credits."""
    sums: ByRate = defaultdict(lambda: (0, 0))
    parts = [(line.tax_rate, line.amount - line.credited, line.tax - line.credited_tax) for line in order.lines]
    if not order.shipping_credited:
        parts.append((order.shipping_tax_rate, order.shipping_amount, order.shipping_tax))
    for given, amount, tax in parts:
        rate = journal.rate(given) or ""
        sums[rate] = sums[rate][0] + amount, sums[rate][1] + tax
    return {rate: sums[rate] for rate in sorted(sums) if sums[rate][0] > 0}


def apportion(order: Order, cause: int | None = None) -> int | None:
    """Divide the credits by amount over the tax rates of what the customer keeps, and enter the differences.

    When a line comes back, its share so moves to the others, and no rate gives back more tax than it charged.
    Gives the number of the first entry.
    """
    if not (order.goodwill or order.advanced or order.apportioned):
        return None
    room = charged(order)
    amounts = [amount for amount, _ in room.values()]
    shares = money.spread(min(order.goodwill + order.advanced, sum(amounts)), amounts)
    wanted = {
        rate: (share, money.share(tax, share, amount))
        for (rate, (amount, tax)), share in zip(room.items(), shares, strict=True)
        if share
    }
    entered, order.apportioned = order.apportioned or {}, wanted or None
    numbers = []
    for rate in sorted(entered.keys() | wanted.keys()):
        (amount, tax), (new_amount, new_tax) = entered.get(rate, (0, 0)), wanted.get(rate, (0, 0))
        numbers.append(
            journal.post(order, CREDIT, amount - new_amount, tax - new_tax, tax_rate=rate or None, cause=cause)
        )
    return next(filter(None, numbers), None)


def post_all(order: Order, sign: int) -> None:
    """Enter every credit that stands once more, or with -1 its opposite."""
    for line in order.lines:
        journal.post(order, CREDIT, -sign * line.credited, -sign * line.credited_tax, **about_line(line))
    if order.shipping_credited:
        journal.post(order, CREDIT, -sign * order.shipping_amount, -sign * order.shipping_tax, **about_shipping(order))
    for rate, (amount, tax) in sorted((order.apportioned or {}).items()):
        journal.post(order, CREDIT, -sign * amount, -sign * tax, tax_rate=rate or None)
