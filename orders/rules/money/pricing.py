"""Takes a storefront's figures as given, and divides only what it gave for the order as a whole."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from orders import money
from orders.messages import Create, NewLine, NewQuantity
from orders.models.parts import Line
from orders.refusals import invalid


@dataclass(slots=True)
class Part:
    """A line or the shipping."""

    #: Before its discount.
    price: int
    discount: int
    tax: int
    rate: str | None
    #: The storefront said what its tax is.
    claims_tax: bool

    @classmethod
    def given(cls, price: int, discount: int, tax: int | None, rate: str | None) -> "Part":
        return cls(price, discount, tax or 0, rate, tax is not None or (rate is not None and not Decimal(rate)))

    @classmethod
    def of(cls, line: NewLine) -> "Part":
        return cls.given(line.quantity * line.unit_price, line.discount, line.tax, line.tax_rate)

    @property
    def net(self) -> int:
        return max(self.price - self.discount, 0)

    def amount(self, tax_included: bool) -> int:
        return self.price - self.discount + (0 if tax_included else self.tax)

    def check(self, field: str, tax_included: bool, discount_before_tax: int) -> None:
        if self.amount(tax_included) < 0:
            raise invalid(f"{field}discount", "It is more than the price that it is taken off.")
        if tax_included and self.tax > self.price - discount_before_tax:
            raise invalid(f"{field}tax", "It is more than the price that includes it.")


def divide(msg: Create) -> tuple[list[Part], Part]:
    """The lines and the shipping, with all of the order's tax and discount on them.

    That is settled once, at intake, so that partial refunds add up exactly later.
    """
    included = msg.prices_include_tax
    lines = [Part.of(new) for new in msg.lines]
    shipping = Part.given(msg.shipping, msg.shipping_discount, msg.shipping_tax, msg.shipping_tax_rate)
    parts = [*lines, shipping]
    tax = _unclaimed("tax", msg.tax, sum([part.tax for part in parts]), msg)
    discount = _unclaimed("discount", msg.discount, sum([part.discount for part in parts]), msg)
    own_discounts = [part.discount for part in parts]
    # A coupon comes off the prices, and the tax follows what that leaves of them.
    discount = _spread_discount(discount, lines, [line.net for line in lines]) if discount else 0
    if tax:
        _spread_tax(tax, lines, shipping, included)
    for at, (part, own_discount) in enumerate(zip(parts, own_discounts, strict=True)):
        # An export has the order's discount on the lines already, and that may be a gift card which covered their tax.
        part.check("shipping_" if part is shipping else f"lines[{at}].", included, 0 if msg.internal else own_discount)
    if discount:
        # It is more than the lines' prices, as a gift card can be, so it covers their tax and then the shipping.
        shipping.discount += _spread_discount(discount, lines, [line.amount(included) for line in lines])
        if shipping.amount(included) < 0:
            raise invalid("discount", "It is more than the lines, shipping and tax together.")
    check_size(sum([part.amount(included) + part.discount for part in parts]))
    if msg.total is not None and msg.total != (total := sum([part.amount(included) for part in parts])):
        parts_named = "lines and shipping" if included else "lines, shipping and tax"
        raise invalid("total", f"The {parts_named}, less the discount, come to {_show(total, msg)}.")
    return lines, shipping


def _show(amount: int, msg: Create) -> str:
    return money.show(amount, msg.currency.upper())


def _unclaimed(field: str, total: int | None, claimed: int, msg: Create) -> int:
    if total is not None and total < claimed:
        raise invalid(field, f"It is a total, and the lines and shipping alone have {_show(claimed, msg)}.")
    return 0 if total is None else total - claimed


def _spread_tax(tax: int, lines: list[Part], shipping: Part, included: bool) -> None:
    """It goes to the parts that gave no tax. If all gave one, it is the storefront's rounding, and follows theirs."""
    silent = [line for line in lines if not line.claims_tax]
    lines_can_bear_it = sum(line.net for line in silent) >= (tax if included else 1)
    if shipping.price and not shipping.claims_tax and (shipping.rate or not lines_can_bear_it):
        # Shipping without a rate bears tax only when no line can.
        silent.append(shipping)
    takers = silent or [*lines, shipping]
    all_rated = silent and all(part.rate for part in silent if part.net)
    for weights in (
        [_tax_weight(part, included) for part in takers] if all_rated else [],
        [part.tax for part in takers],
        [part.net for part in takers],
        [part is not shipping or bool(shipping.price) for part in takers],
    ):
        if any(weights):
            break
    for part, share in zip(takers, money.spread(tax, weights), strict=True):
        part.tax += share


def _tax_weight(part: Part, included: bool) -> int:
    """In proportion to the tax that its rate implies. The factor keeps small amounts apart."""
    return int(part.net * tax_share(part.rate, included) * 10**9)


def tax_share(rate: str | None, included: bool) -> Fraction:
    """The part of a price that this rate would make tax."""
    percent = Fraction(rate or 0)
    return percent / (100 + percent if included else 100)


def _spread_discount(discount: int, lines: list[Part], room: list[int]) -> int:
    """In proportion to the room that each line has for it. Gives what they have no room for."""
    taken = min(discount, sum(room))
    for line, share in zip(lines, money.spread(taken, room), strict=True):
        line.discount += share
    return discount - taken


def requantified(line: Line, change: NewQuantity) -> tuple[int, int]:
    """The tax and discount of a line with another quantity, from those that it was ordered with."""
    quantity, ordered_tax, ordered_discount = line.ordered or (line.quantity, line.tax, line.discount)
    quantity = max(quantity, 1)
    tax = ordered_tax * change.quantity // quantity
    discount = ordered_discount * min(change.quantity, quantity) // quantity
    given = discount if change.discount is None else change.discount
    # The storefront's tax is on a discounted price. What is now discounted more or less than that was has no
    # figure from the storefront, so here alone the rate decides.
    if line.tax_rate and (undiscounted := ordered_discount * change.quantity // quantity - given):
        tax = max(tax + round(undiscounted * tax_share(line.tax_rate, line.tax_included)), 0)
    elif change.discount is not None and (net := change.quantity * line.unit_price - discount) > 0:
        tax = min(tax, max(tax * (net + discount - given) // net, 0))
    return tax if change.tax is None else change.tax, given


def check_size(amount: int) -> None:
    if amount > money.LARGEST_AMOUNT:
        raise invalid("lines", f"An order can come to at most {money.LARGEST_AMOUNT:,} minor units.")
