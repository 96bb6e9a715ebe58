"""What was sold: fills in a new order, edits one that is open, and enters both in the journal."""

import secrets
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

from orders import details, events, money, search_text
from orders.messages import Create, EditLines, NewLine, NewQuantity
from orders.messages.stores import StoreEdited
from orders.models.parts import Customer, Line
from orders.models.record import OrderRecord as Order
from orders.models.spelling import Spellings, as_tracked, skus_of_new_order
from orders.refusals import AlreadyShipped, invalid
from orders.rules.lookup import find
from orders.rules.money import credits, journal, pricing
from orders.rules.money.journal import SALE
from orders.values import BUILT_IN_METHODS, MOST_LINES

_LINE_FIELDS = [field.name for field in fields(NewLine)]


def take_in(order: Order, msg: Create) -> events.Created:
    if not (order.channel or msg.payment_method in BUILT_IN_METHODS or msg.payment_method in order.shop.methods):
        raise invalid("payment_method", f"It must be one that the shop has set up: {', '.join(order.shop.methods)}.")
    journal.check_date("created_at", msg.created_at)
    if not msg.lines or min(line.quantity for line in msg.lines) < 1:
        raise invalid("lines", "An order needs a line, and each line a quantity of at least 1.")
    fill(order, msg)
    figures = order.total, order.tax, order.discount, order.shipping, order.prices_include_tax
    return events.Created(
        order.key, order.currency, *figures, order.payment_method, msg.shipping_method, order.created_at
    )


def fill(order: Order, msg: Create) -> None:
    order.currency, order.payment_method = msg.currency.upper(), msg.payment_method
    if order.currency not in money.currencies():
        raise invalid("currency", f"{msg.currency} is not an ISO 4217 currency code.")
    lines, shipping = pricing.divide(msg)
    order.token = f"{order.id}-{secrets.token_hex(16)}"
    order.created_at = msg.created_at or order.created_at
    order.country = details.tax_country(msg.shipping_address, msg.billing_address) or order.country
    order.prices_include_tax = msg.prices_include_tax
    order.shipping, order.shipping_tax_rate = shipping.price, shipping.rate
    order.tax = order.shipping_tax = shipping.tax
    order.discount = order.shipping_discount = shipping.discount
    skus = skus_of_new_order(order.tenant, order.key, [new.sku for new in msg.lines])
    for new, part, sku in zip(msg.lines, lines, skus, strict=True):
        _add_line(order, new, part, sku)
    describe_customer(order, **details.values_of(msg))
    _post_sale(order, 1, order.created_at)


def _add_line(order: Order, new: NewLine, part: pricing.Part, sku: str) -> Line:
    order.tax += part.tax
    order.discount += part.discount
    decided = {"sku": sku, "tax": part.tax, "discount": part.discount}
    return order.lines.add(Line(**vars(new) | decided, tax_included=order.prices_include_tax))


def _post_sale(order: Order, sign: int, at: datetime | None = None) -> None:
    for line in order.lines:
        journal.post(order, SALE, sign * line.amount, sign * line.tax, at=at, **credits.about_line(line))
    journal.post(
        order, SALE, sign * order.shipping_amount, sign * order.shipping_tax, at=at, **credits.about_shipping(order)
    )


def describe_customer(order: Order, **values: Any) -> None:
    """Set some of the order's `Details`."""
    customer = order.customers[0] if order.customers else order.customers.add(Customer())
    vars(customer).update(values)
    addresses = customer.shipping_address, customer.billing_address
    known_by = order.key, customer.email, customer.name, customer.customer_id, customer.vat_id
    customer.search = search_text.of_customer(*known_by, addresses)


def follow_country(order: Order) -> None:
    """If the address is now in another country, the sale and its credits move there as of today."""
    country = details.tax_country(order.customer.shipping_address, order.customer.billing_address)
    if country in ("", order.country):
        return
    for sign, where in (-1, order.country), (1, country):
        order.country = where
        _post_sale(order, sign)
        credits.post_all(order, sign)


def repeat(order: Order) -> Create:
    """The message that places the order again, without the units that had been taken off it, if any are left."""
    some_left = any(line.refundable for line in order.lines)
    wanted = [(line, line.refundable if some_left else line.quantity) for line in order.lines]
    only_in_store = order.channel and order.payment_method not in order.shop.methods
    return Create(
        **details.values_of(order.customer),
        currency=order.currency,
        lines=[_part_of(line, units) for line, units in wanted if units],
        prices_include_tax=order.prices_include_tax,
        shipping=order.shipping,
        shipping_discount=order.shipping_discount,
        shipping_tax=order.shipping_tax,
        shipping_tax_rate=order.shipping_tax_rate,
        payment_method="card" if only_in_store else order.payment_method,
    )


def _part_of(line: Line, units: int) -> NewLine:
    """It comes to what crediting the other units leaves, to the cent, so that the money carried over pays for it."""
    taken_off = line.amount * (line.quantity - units) // line.quantity
    tax = line.tax - money.share(line.tax, line.quantity - units, line.quantity)
    discount = units * line.unit_price + (0 if line.tax_included else tax) - (line.amount - taken_off)
    figures: dict[str, Any] = {"quantity": units, "tax": tax - min(discount, 0), "discount": max(discount, 0)}
    return replace(as_new(line), **figures)


def as_new(line: Line) -> NewLine:
    return NewLine(**{name: getattr(line, name) for name in _LINE_FIELDS})


def costing(order: Order, line: NewLine, amount: int, tax: int) -> NewLine:
    """The line so that it comes to this amount, tax and all. What its price is above that is a discount."""
    price = amount if order.prices_include_tax else amount - tax
    unit_price = max(line.unit_price, -(-price // line.quantity))
    tax = min(tax, amount) if order.prices_include_tax else tax
    return replace(line, unit_price=unit_price, discount=unit_price * line.quantity - price, tax=tax)


def added_skus(order: Order, msg: EditLines | StoreEdited) -> list[str]:
    return as_tracked(Spellings(order.tenant), [new.sku for new in msg.add], "add") if msg.add else []


def edit(order: Order, msg: EditLines) -> None:
    if not (msg.lines or msg.add):
        raise invalid("lines", "Name a line to change, or one to `add`.")
    _requantify(order, msg.lines)
    add(order, msg.add, added_skus(order, msg))
    if not any(line.quantity for line in order.lines):
        raise invalid("lines", "That would leave nothing. Cancel the order instead.")
    pricing.check_size(order.total + order.discount)


def add(order: Order, lines: list[NewLine], skus: list[str]) -> None:
    """They have only the tax and discount that they come with, and no share of those given for the whole order."""
    if len(order.lines) + len(lines) > MOST_LINES:
        raise invalid("add", f"An order can have at most {MOST_LINES:,} lines.")
    for at, (new, sku) in enumerate(zip(lines, skus, strict=True)):
        if new.quantity < 1:
            raise invalid(f"add[{at}].quantity", "It must be at least 1.")
        part = pricing.Part.of(new)
        part.check(f"add[{at}].", order.prices_include_tax, part.discount)
        line = _add_line(order, new, part, sku)
        journal.post(order, SALE, line.amount, line.tax, **credits.about_line(line))


def _requantify(order: Order, changes: list[NewQuantity]) -> None:
    for change in changes:
        line = find(order.lines, change.id, "lines")
        if change.quantity < (settled := max(line.shipped + line.cancelled, line.refunded)):
            raise AlreadyShipped(f"{settled} of {line} have shipped or been refunded, so its quantity cannot be less.")
        amount, tax, discount = line.amount, line.tax, line.discount
        ordered = line.ordered or (line.quantity, tax, discount)
        line.tax, line.discount = pricing.requantified(line, change)
        line.quantity = change.quantity
        # Figures that the edit gives take the place of the storefront's.
        repriced = change.tax is not None or change.discount is not None
        line.ordered = (line.quantity, line.tax, line.discount) if repriced and line.quantity else ordered
        if repriced and not (0 <= line.tax <= line.amount and (line.quantity or not line.amount)):
            raise invalid("lines", f"The discount or the tax of {line} is more than its price.")
        order.tax += line.tax - tax
        order.discount += line.discount - discount
        journal.post(order, SALE, line.amount - amount, line.tax - tax, **credits.about_line(line))
        credits.fit_to_line(order, line)
