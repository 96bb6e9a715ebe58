"""Fills in a new order, and changes the quantities of one that is open."""

from orders import money
from orders.messages import Address, Create, NewLine, NewQuantity
from orders.models.parts import Customer, Line
from orders.models.record import OrderRecord as Order
from orders.refusals import AlreadyShipped, invalid
from orders.rules.lookup import find
from orders.text import fold


def describe_customer(order: Order, email: str, name: str, address: Address | None) -> None:
    customer = order.customers[0] if order.customers else order.customers.add(Customer())
    customer.email, customer.name, customer.shipping_address = email, name, address
    customer.search = fold(f"{order.key}\n{email}\n{name}")


def fill(order: Order, msg: Create) -> None:
    """Tax and discount are spread over the lines now, so that partial refunds add up exactly later."""
    order.currency, order.payment_method = msg.currency.upper(), msg.payment_method
    if order.currency not in money.currencies():
        raise invalid("currency", f"{msg.currency} is not an ISO 4217 currency code.")
    if not msg.lines or min(line.quantity for line in msg.lines) < 1:
        raise invalid("lines", "An order needs a line, and each line a quantity of at least 1.")
    prices = [line.quantity * line.unit_price for line in msg.lines]
    taxes = money.spread(msg.tax, prices if any(prices) else [line.quantity for line in msg.lines])
    gross = [price + tax for price, tax in zip(prices, taxes, strict=True)]
    order.shipping, order.tax, order.discount = msg.shipping, msg.tax, msg.discount
    order.total = sum(gross) + msg.shipping - msg.discount
    if order.total < 0:
        raise invalid("discount", "It is more than the lines, shipping and tax together.")
    _check_size(sum(gross) + msg.shipping)
    discounts = money.spread(min(msg.discount, sum(gross)), gross)
    for new, tax, discount in zip(msg.lines, taxes, discounts, strict=True):
        order.lines.add(
            Line(
                sku=new.sku.strip(),
                name=new.name,
                quantity=new.quantity,
                unit_price=new.unit_price,
                requires_shipping=new.requires_shipping,
                tax=tax,
                discount=discount,
            )
        )
    describe_customer(order, msg.email, msg.name, msg.shipping_address)


def repeat(order: Order) -> Create:
    """The message that places the same order again."""
    customer = order.customer
    return Create(
        currency=order.currency,
        lines=[
            NewLine(
                sku=line.sku,
                name=line.name,
                quantity=line.quantity,
                unit_price=line.unit_price,
                requires_shipping=line.requires_shipping,
            )
            for line in order.lines
            if line.quantity
        ],
        email=customer.email,
        name=customer.name,
        shipping_address=customer.shipping_address,
        shipping=order.shipping,
        tax=order.tax,
        discount=order.discount,
        payment_method=order.payment_method,  # type: ignore[arg-type]
    )


def requantify(order: Order, changes: list[NewQuantity]) -> None:
    """A line's tax and discount follow its quantity, in the proportion that it was ordered with."""
    for change in changes:
        line = find(order.lines, change.id, "lines")
        if change.quantity < (settled := max(line.shipped + line.cancelled, line.refunded)):
            raise AlreadyShipped(f"{settled} of {line} have shipped or been refunded, so its quantity cannot be less.")
        amount, tax, discount = line.amount, line.tax, line.discount
        quantity, *shares = line.ordered = line.ordered or (line.quantity, tax, discount)
        line.tax, line.discount = (share * change.quantity // max(quantity, 1) for share in shares)
        line.quantity = change.quantity
        order.tax += line.tax - tax
        order.discount += line.discount - discount
        order.total += line.amount - amount
    if not any(line.quantity for line in order.lines):
        raise invalid("lines", "That would leave nothing. Cancel the order instead.")
    _check_size(order.total + order.discount)
    order.credited = min(order.credited, order.total)


def _check_size(amount: int) -> None:
    if amount > money.MOST:
        raise invalid("lines", f"An order can come to at most {money.MOST:,} minor units.")
