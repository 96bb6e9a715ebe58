"""What an order sells, and to whom."""

from collections.abc import Collection
from itertools import islice

import msgspec

from orders.channels.woocommerce import payloads
from orders.channels.woocommerce.figures import Charge, figures_of, in_steps, rate_of
from orders.channels.woocommerce.payloads import Item, Order, minor, utc
from orders.channels.woocommerce.wording import one_line, paragraphs, plain
from orders.details import Address
from orders.files.formats import methods
from orders.messages import Create, NewLine
from orders.values import BUILT_IN_METHODS, Email

#: Where the common plugins keep a buyer's VAT number.
_VAT_KEYS = ("_billing_vat_number", "_vat_number", "vat_number", "_billing_vat_id", "_billing_eu_vat_number")


def sale_of(order: Order, virtual: Collection[int]) -> Create:
    """`virtual` has the ids of the products and variations that do not ship."""
    figures, included = figures_of(order), order.prices_include_tax
    lines = [
        _line(one, order, figures.step, ships=(one.item.variation_id or one.item.product_id) not in virtual)
        for one in figures.products
        if one.item.quantity or one.gross
    ]
    lines += [_line(one, order, figures.step, ships=False) for one in figures.fees]
    if figures.unexplained > 0 or not lines:
        amount = max(figures.unexplained, 0)
        lines.append(
            NewLine(name="Other charges", quantity=1, unit_price=amount, requires_shipping=False, external_id="other")
        )
    billing, shipping = _address(order.billing), _address(order.shipping)
    if not order.shipping.address_1:
        shipping = billing
    return Create(
        currency=order.currency,
        lines=lines,
        prices_include_tax=included,
        shipping=sum(one.gross if included else one.net for one in figures.shipping),
        shipping_tax=sum(one.tax for one in figures.shipping),
        shipping_tax_rate=rate_of(figures.shipping, order),
        shipping_method=plain(", ".join(one.item.method_title for one in figures.shipping), 255),
        discount=sum(line.discount for line in lines) + max(-figures.unexplained, 0),
        tax=minor(order.total_tax, order.currency),
        total=minor(order.total, order.currency),
        payment_method=method_of(order),
        created_at=utc(order.created),
        email=_email(order.billing.email),
        name=_name(order.billing) or _name(order.shipping),
        billing_address=billing,
        shipping_address=shipping if any(line.requires_shipping for line in lines) else None,
        note=paragraphs(order.customer_note),
        vat_id=one_line(next(filter(None, map(order.text, _VAT_KEYS)), "")),
        customer_id=str(order.customer_id or ""),
    )


def method_of(order: Order) -> str:
    return methods.of_gateway(order.payment_method, BUILT_IN_METHODS)


def is_counted(item: Item) -> bool:
    """Plugins sell by the metre or the kilo. Such an item is one unit here, which no stock follows."""
    return item.quantity > 0 and item.quantity == int(item.quantity)


def _line(charge: Charge, order: Order, step: int, *, ships: bool) -> NewLine:
    item, included = charge.item, order.prices_include_tax
    charged = charge.gross if included else charge.net
    net, tax = (item.total, item.total_tax) if item.subtotal is None else (item.subtotal, item.subtotal_tax)
    listed = step * in_steps(net + tax if included else net, order.currency, step)
    name, sku, quantity = plain(item.name, 700), one_line(item.sku), int(item.quantity)
    if not is_counted(item):
        name, sku, quantity = f"{item.quantity} of {name} {sku}".strip(), "", 1
    # The price that the store lists, unless that does not reach what it charged. The discount takes up the rest.
    unit_price = max((2 * listed + quantity) // (2 * quantity), -(-charged // quantity))
    return NewLine(
        sku=sku,
        name=name,
        quantity=quantity,
        unit_price=unit_price,
        discount=quantity * unit_price - charged,
        tax=charge.tax,
        tax_rate=rate_of([charge], order),
        requires_shipping=ships and item.quantity > 0,
        external_id=str(item.id),
        metadata=dict(islice(_choices(item).items(), 100)),
    )


def _choices(item: Item) -> dict[str, str]:
    """Such as a size or an engraving. A key that starts with an underscore is a plugin's own."""
    shown = [one for one in item.meta_data if not one.key.startswith("_") and isinstance(one.value, str)]
    return {key: plain(one.value) for one in shown if (key := plain(one.key, 100))}


def _name(address: payloads.Address) -> str:
    return plain(f"{address.first_name} {address.last_name}")


def _address(given: payloads.Address) -> Address | None:
    address = Address(
        name=_name(given),
        company=plain(given.company),
        line1=plain(given.address_1),
        line2=plain(given.address_2),
        city=plain(given.city),
        region=plain(given.state),
        postal_code=plain(given.postcode),
        country=plain(given.country),
        phone=plain(given.phone),
    )
    return None if address == Address() else address


def _email(text: str) -> str:
    """A mistyped address must not keep a paid order out."""
    try:
        return str(msgspec.convert(text.strip(), Email))
    except msgspec.ValidationError:
        return ""
