"""What each part of an order is worth, as "Prices" in docs/money.md has it. Like the model, it imports no product."""

from fractions import Fraction


def spread(amount, weights):
    """In proportion. Odd cents go to the largest remainders, and among equals to the first."""
    weights = weights if any(weights) else [1] * len(weights)
    exact = [Fraction(amount) * weight / sum(weights) for weight in weights]
    lucky = sorted(range(len(exact)), key=lambda at: -(exact[at] % 1))[: amount - sum(map(int, exact))]
    return [int(share) + (at in lucky) for at, share in enumerate(exact)]


def nearest(amount):
    return int(amount + Fraction(1, 2))


class Part:
    """A line, or the shipping as a line of one unit that does not ship."""

    def __init__(self, quantity, price, discount, tax, rate, ships, included):
        self.quantity, self.price, self.discount, self.tax = quantity, price, discount, tax
        self.rate, self.ships, self.included = rate, ships, included
        self.ordered = quantity, discount, tax
        #: Units that are still charged for, that have yet to leave, and that are with the customer or on their way.
        self.billed, self.waiting, self.out = quantity, quantity * ships, 0
        #: What has been taken off it, and how much of that was let off for units that are still charged for.
        self.off = self.tax_off = self.let_off = 0

    @classmethod
    def of(cls, line, included):
        return cls(line.quantity, line.unit_price, line.discount, line.tax, line.tax_rate, True, included)

    net = property(lambda self: self.quantity * self.price - self.discount)
    amount = property(lambda self: self.net + (0 if self.included else self.tax))
    left = property(lambda self: self.amount - self.off)
    #: Units that the customer does not have, or that do not ship, and that are still charged for.
    back = property(lambda self: max(self.billed - self.waiting - self.out, 0))

    def value(self, units):
        """By how much taking these units off lowers the part."""
        return max((self.left + self.let_off) * units // self.billed - self.let_off, 0) if units else 0

    def lower(self, amount):
        share = Fraction(amount, self.left) if self.left else not self.billed
        self.tax_off += nearest((self.tax - self.tax_off) * share)
        self.off += amount
        return amount

    def unsent(self, units):
        """How many of these are taken to be units that have not left."""
        return min(self.waiting, max(units - self.back, 0))

    def take_off(self, units, sent=False):
        value = self.value(units)
        self.let_off -= units and min(self.let_off, (self.left + self.let_off) * units // self.billed)
        self.waiting -= 0 if sent else self.unsent(units)
        self.billed -= units
        return self.lower(value)

    def again(self, units):
        """For a reorder of so many: they cost what is left without the others, and a discount gives the odd cent."""
        amount = -(-self.amount * units // self.quantity)
        tax = self.tax - int(Fraction(self.tax * (self.quantity - units), self.quantity) + Fraction(1, 2))
        tax = tax if self.included else max(tax, amount - units * self.price)
        discount = units * self.price + tax * (not self.included) - amount
        return Part(units, self.price, discount, tax, self.rate, self.ships, self.included)

    def costing(self, units, amount, tax):
        """So many of the same goods for just this amount."""
        net = amount if self.included else amount - tax
        price = max(self.price, -(-net // units))
        tax = min(tax, amount) if self.included else tax
        return Part(units, price, units * price - net, tax, self.rate, self.ships, self.included)

    def edit(self, quantity, discount, tax):
        first, first_discount, first_tax = self.ordered
        self.billed += quantity - self.quantity
        self.waiting += (quantity - self.quantity) * self.ships
        self.quantity, self.discount = quantity, first_discount * min(quantity, first) // first
        forgone = first_discount * quantity // first - self.discount
        self.tax = first_tax * quantity // first + round(forgone * self.tax_share)
        if discount is not None and quantity:
            self.ordered = _, self.discount, self.tax = quantity, discount, tax
        self.off = min(self.off, self.amount) if self.billed else self.amount
        self.tax_off = self.tax if self.off == self.amount > 0 else min(self.tax_off, self.tax)
        self.let_off = min(self.let_off, self.off)

    @property
    def tax_share(self):
        rate = Fraction(self.rate or 0)
        return rate / (100 + rate * self.included)


def take_coupon(coupon, room):
    """Gives what the lines have no room for."""
    taken = min(coupon, sum(room.values()))
    for line, share in zip(room, spread(taken, list(room.values())), strict=True):
        line.discount += share
    return coupon - taken


def parts_of(order):
    """The lines and then the shipping of a `create` command, each with its share of the order's discount and tax."""
    given = [(o.quantity, o.unit_price, o.discount, o.tax, o.tax_rate, o.requires_shipping) for o in order.lines]
    given.append((1, order.shipping, order.shipping_discount, order.shipping_tax, order.shipping_tax_rate, False))
    *lines, shipping = parts = [Part(*one, order.prices_include_tax) for one in given]

    coupon = order.discount - sum(part.discount for part in parts) if order.discount else 0
    coupon = take_coupon(coupon, {line: line.net for line in lines})

    for part in parts:
        part.tax = 0 if part.rate == "0" else part.tax
    unclaimed = order.tax - sum(part.tax or 0 for part in parts) if order.tax else 0
    takers = [line for line in lines if line.tax is None and line.net]
    lines_can_take_it = takers and not (order.prices_include_tax and sum(line.net for line in takers) < unclaimed)
    if shipping.tax is None and shipping.net and (shipping.rate or not lines_can_take_it):
        takers.append(shipping)
    weights = [part.net for part in takers] or [part.tax or 0 for part in parts]
    if takers and all(part.rate for part in takers):
        weights = [part.net * part.tax_share for part in takers]
    for part in parts:
        part.tax = part.tax or 0
    for part, share in zip(takers or parts, spread(unclaimed, weights), strict=True):
        part.tax += share

    shipping.discount += take_coupon(coupon, {line: line.amount for line in lines})
    for part in parts:
        part.ordered = part.quantity, part.discount, part.tax
    return parts
