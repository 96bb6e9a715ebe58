"""What the shop keeps of a return. It is sold as a line that does not ship, so it has its own entries and tax."""

from collections import Counter

from orders import money
from orders.messages import NewLine
from orders.models.parts import Line
from orders.models.record import OrderRecord as Order
from orders.refusals import invalid
from orders.rules.money import journal, pricing, sales

NAME = "Return fee"


def is_fee(line: Line) -> bool:
    return line.name == NAME and not (line.sku or line.requires_shipping)


def charge(order: Order, fee: int, rate: str | None) -> int:
    """It comes off the goods that the message in hand has credited. Without a rate, it has theirs in proportion."""
    if not fee:
        return 0
    amounts: Counter[str | None] = Counter()
    taxes: Counter[str | None] = Counter()
    for entry in order.new_entries:
        if entry.kind == journal.CREDIT and entry.line:
            amounts[entry.tax_rate] -= entry.amount
            taxes[entry.tax_rate] -= entry.tax
    if not 0 < fee <= amounts.total():
        raise invalid("fee", f"It must be within the {money.show(amounts.total(), order.currency)} that it comes off.")
    if rate is None:
        shares = zip(amounts, money.spread(fee, list(amounts.values())), strict=True)
        parts = [(share, money.share(taxes[at], share, amounts[at]), at) for at, share in shares if share]
    else:
        included = pricing.tax_share(rate, included=True)
        parts = [(fee, money.share(fee, included.numerator, included.denominator), rate)]
    lines = [
        sales.costing(order, NewLine(name=NAME, quantity=1, unit_price=0, requires_shipping=False, tax_rate=at), *sums)
        for *sums, at in parts
    ]
    sales.add(order, lines, [""] * len(lines))
    return fee
