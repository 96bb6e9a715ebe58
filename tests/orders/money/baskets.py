"""Random orders, priced in the ways that storefronts do it."""

from dataclasses import replace

from orders import messages as m
from tests.orders.cast import ADDRESS

RATES = ["19", "19", "7", "8.875", "0"]


def tax_on(amount, rate, included):
    return round(amount * float(rate) / (100 + float(rate) * included))


def some_order(dice):
    included = dice.random() < 0.35
    # Each part gives its tax, only its rate, or neither.
    styles = dice.choice([["tax"], ["tax"], ["tax"], ["rate"], ["neither"], ["tax", "rate", "neither"]])
    coupon = dice.choice([0] * 6 + [0.1, 0.15, 0.5, 1])
    taxes, discounts = [], []

    def priced(amount, coupon):
        discount = dice.choice([0, 0, 0, 0, amount // 10, amount // 3, amount // 2, amount])
        rate, style = dice.choice(RATES), dice.choice(styles)
        discounts.append(discount + round((amount - discount) * coupon))
        taxes.append(tax_on(amount - discounts[-1], rate, included))
        return {
            "discount": discount,
            "tax": taxes[-1] if style == "tax" else None,
            "tax_rate": None if style == "neither" else rate,
        }

    def line(quantity, price, **more):
        return m.NewLine(
            sku=f"S{len(taxes)}", quantity=quantity, unit_price=price, **priced(quantity * price, coupon), **more
        )

    prices = [0, 1, 333, 999, 1000, 1000, 2499, 10000, 10000]
    lines = [line(dice.choice([1, 1, 2, 3, 3, 7]), dice.choice(prices)) for _ in range(dice.randint(1, 3))]
    if dice.random() < 0.3:
        lines.append(line(1, 300, requires_shipping=False))
    shipping = dice.choice([0, 495, 495, 1000])
    order = m.Create(
        currency="EUR",
        email="ada@example.com",
        shipping_address=ADDRESS,
        lines=lines,
        prices_include_tax=included,
        shipping=shipping,
        **{f"shipping_{name}": value for name, value in priced(shipping, 0).items()},
        tax=None if styles == ["tax"] and dice.random() < 0.5 else sum(taxes),
        discount=sum(discounts) if coupon else None,
        payment_method=dice.choice(["card", "invoice", "cash_on_delivery"]),
    )
    if styles == ["tax"] and not (included or coupon) and dice.random() < 0.2:
        # Some storefronts give a gift card as a discount, which lowers no tax.
        total = sum(line.quantity * line.unit_price for line in lines) + shipping + sum(taxes) - sum(discounts)
        return replace(order, discount=sum(discounts) + total * dice.choice([5, 9, 10]) // 10, note="gift card")
    return order


def kinds_in(order):
    own_discounts = any(line.discount for line in order.lines)
    kinds = {
        "mixed rates": len({line.tax_rate for line in order.lines}) > 1,
        "included tax": order.prices_include_tax,
        "tax on the order alone": order.tax and all(line.tax is None for line in order.lines),
        "fee line": not all(line.requires_shipping for line in order.lines),
        "line discount": own_discounts,
        "shipping discount": order.shipping_discount,
        "order discount": order.discount,
        "gift card": order.note,
    }
    return [kind for kind, present in kinds.items() if present]


def some_product(dice, included):
    """One that staff add, or send in an exchange."""
    quantity, price, rate = dice.randint(1, 3), dice.choice([0, 333, 1999, 10000]), dice.choice(["7", "19"])
    discount = quantity * price // dice.choice([7, 10**6])
    tax = tax_on(quantity * price - discount, rate, included)
    return m.NewLine(quantity=quantity, unit_price=price, discount=discount, tax=tax, tax_rate=rate)
