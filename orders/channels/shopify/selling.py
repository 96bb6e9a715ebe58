"""What an order sold, from Shopify's figures. Those keep every unit that it ever had, so edits are taken off here."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from orders import money
from orders.channels.base import Unreadable
from orders.channels.shopify.client import Json, id_of
from orders.channels.shopify.refund_kinds import is_agreed_as_one, is_empty, is_of_the_cancellation
from orders.details import Address
from orders.messages import Create, NewLine
from orders.values import Metadata

#: Before its id, this makes the `external_id` of a duty's line.
DUTY = "duty-"
_LONGEST_METHOD = 255


def minor(order: Json, bag: Json | None) -> int:
    amount = Decimal(bag["presentmentMoney"]["amount"] if bag else 0)
    try:
        return money.to_minor(amount, order["presentmentCurrencyCode"])
    except ValueError as error:
        raise Unreadable(str(error)) from None


def removals(order: Json) -> list[Json]:
    """The sales by which edits took units off. If that leaves nothing, there is no sale to mirror, and they count as
    the refunds that Shopify also shows them as."""
    edits = [sale for one in order["agreements"] if one["reason"] == "ORDER_EDIT" for sale in one["sales"]]
    removed = [sale for sale in edits if sale["actionType"] == "RETURN" and sale.get("lineItem")]
    if order["edited"] and not edits:
        removed = [*_missing_units(order), *_shown_as_refunds(order)]
    left = sum(line["quantity"] for line in order["lineItems"]) - sum(units_in(removed).values())
    return removed if left else []


def _missing_units(order: Json) -> list[Json]:
    """For an edit that no agreement tells of: the units that are gone with no refund. They have no amounts."""
    refunded = units_in([line for refund in order["refunds"] for line in refund["refundLineItems"]])
    gone = [(one, one["quantity"] - one["currentQuantity"] - refunded[id_of(one)]) for one in order["lineItems"]]
    return [{"lineItem": line, "quantity": units} for line, units in gone if units > 0]


def _shown_as_refunds(order: Json) -> Iterator[Json]:
    """For an edit that no agreement tells of: the unsent units in its empty refund, as the sales that it would have."""
    for refund in order["refunds"]:
        if not is_empty(order, refund) or is_agreed_as_one(order, refund) or is_of_the_cancellation(order, refund):
            continue
        for one in (one for one in refund["refundLineItems"] if one["restockType"] == "CANCEL"):
            price, tax = (Decimal(one[name]["presentmentMoney"]["amount"]) for name in ("subtotalSet", "totalTaxSet"))
            amount = {"presentmentMoney": {"amount": price if order["taxesIncluded"] else price + tax}}
            yield one | {"totalAmount": amount, "totalTaxAmount": one["totalTaxSet"]}


def units_in(parts: list[Json]) -> Counter[str]:
    units: Counter[str] = Counter()
    for part in parts:
        units[id_of(part["lineItem"])] += abs(part["quantity"] or 0)
    return units


def sale_of(order: Json, payment_method: str) -> Create:
    included = order["taxesIncluded"]
    goods = [_goods(order, line) for line in order["lineItems"]]
    charges = _charges(order)
    carriage = [_priced(order, one, one["originalPriceSet"]) for one in order["shippingLines"]]
    kept = [(one, part) for one, part in zip(order["shippingLines"], carriage, strict=True) if not one["isRemoved"]]
    shipping, left = [part for _, part in kept], _after_edits(order, goods)
    everything = [*goods, *charges, *carriage]
    # Orders that an app made may have tax, a discount or a charge that no line has. The total is the truth.
    loose_tax = max(minor(order, order["totalTaxSet"]) - sum(part.tax or 0 for part in everything), 0)
    gap = minor(order, order["totalPriceSet"]) - _worth(order, everything) - (0 if included else loose_tax)
    # A tip is usually among the lines already. If no sale says which, only the total shows that.
    if (tip := _tip(order)) and gap > 0:
        charges.append(_charge("tip", "Tip", tip))
        gap -= tip
    if order["edited"]:
        dropped = _worth(order, goods) - _worth(order, left), _worth(order, carriage) - _worth(order, shipping)
        # Shopify does not say whether its total still has the units and the shipping that were removed.
        if loose_tax or -gap not in (0, *dropped, sum(dropped)) or not _fits(order, [*left, *charges, *shipping]):
            raise Unreadable("The order has been edited, and its lines do not add up to Shopify's total.")
        gap = 0
    if gap > 0:
        charges.append(_charge("other", "Other charges", gap))
    lines = [*left, *charges]
    parts, rates = [*lines, *shipping], {part.tax_rate for part in shipping if value(part, included)}
    return Create(
        currency=order["presentmentCurrencyCode"],
        lines=[replace(line, tax=line.tax or None) if loose_tax and line.requires_shipping else line for line in lines],
        prices_include_tax=included,
        shipping=sum(part.unit_price for part in shipping),
        shipping_discount=sum(part.discount for part in shipping),
        shipping_tax=sum(part.tax or 0 for part in shipping),
        shipping_tax_rate=rates.pop() if len(rates) == 1 else None,
        shipping_method=", ".join(dict.fromkeys(one["title"] for one, _ in kept))[:_LONGEST_METHOD],
        tax=sum(part.tax or 0 for part in parts) + loose_tax,
        discount=sum(part.discount for part in parts) - min(gap, 0),
        total=_worth(order, parts) + (0 if included else loose_tax) + min(gap, 0),
        payment_method=payment_method,
        created_at=datetime.fromisoformat(order["processedAt"]),
        **_customer(order),
    )


def value(part: NewLine, tax_included: bool) -> int:
    return part.quantity * part.unit_price - part.discount + (0 if tax_included else part.tax or 0)


def _worth(order: Json, parts: list[NewLine]) -> int:
    return sum(value(part, order["taxesIncluded"]) for part in parts)


def _fits(order: Json, parts: list[NewLine]) -> bool:
    """Amounts that were worked out here must leave Shopify's current total, which shows that until the first refund."""
    if order["refunds"] or all("totalAmount" in sale for sale in removals(order)):
        return True
    return _worth(order, parts) == minor(order, order["currentTotalPriceSet"])


def _priced(order: Json, node: Json, price: Json, quantity: int = 1) -> NewLine:
    """Only the allocations have all of its discounts. Shopify's own sums for a line leave out those of the order."""
    part = NewLine(
        quantity=quantity,
        unit_price=minor(order, price),
        discount=sum(minor(order, one["allocatedAmountSet"]) for one in node.get("discountAllocations", ())),
        tax=sum(minor(order, one["priceSet"]) for one in node["taxLines"]),
        requires_shipping=False,
    )
    return replace(part, tax_rate=_rate(order, part, node["taxLines"]))


def _rate(order: Json, part: NewLine, taxes: list[Json]) -> str | None:
    """A marketplace's tax gets no rate, which keeps it out of the sums at the shop's own rates."""
    net = value(part, tax_included=True)
    charged = [one for one in taxes if minor(order, one["priceSet"]) or not net or _percent(one) == 0]
    percents = [_percent(one) for one in charged]
    if not charged or None in percents or any(one["channelLiable"] for one in charged):
        return None
    rate = round(sum(filter(None, percents), Decimal()), 8)
    # A state's and a county's rates add up. Those of shipping that is divided between two rates of VAT do not.
    implied = net * rate / (100 + rate * order["taxesIncluded"])
    if len(charged) > 1 and abs(implied - (part.tax or 0)) > len(charged) * part.quantity:
        return None
    return f"{rate.normalize():f}"


def _percent(tax: Json) -> Decimal | None:
    """Either field may be null."""
    if tax["ratePercentage"] is not None:
        return Decimal(str(tax["ratePercentage"]))
    return None if tax["rate"] is None else Decimal(str(tax["rate"])) * 100


def _goods(order: Json, line: Json) -> NewLine:
    marks: Metadata = {"gift_card": True} if line["isGiftCard"] else {}
    if any(one["channelLiable"] for one in line["taxLines"]):
        marks["tax_paid_by"] = "marketplace"
    return replace(
        _priced(order, line, line["originalUnitPriceSet"], line["quantity"]),
        external_id=id_of(line),
        sku=(line["sku"] or "").strip(),
        name=line["name"],
        requires_shipping=line["requiresShipping"],
        metadata=marks,
    )


def _charge(id: str, name: str, amount: int) -> NewLine:
    return NewLine(external_id=id, name=name, quantity=1, unit_price=amount, tax=0, requires_shipping=False)


def _charges(order: Json) -> list[NewLine]:
    """Duties and fees, as lines that do not ship."""
    named = [(f"fee-{id_of(fee)}", fee["name"], fee) for fee in order["additionalFees"]]
    for line in () if order["dutiesIncluded"] else order["lineItems"]:
        named += [(DUTY + id_of(duty), f"Duty on {line['name']}", duty) for duty in line["duties"]]
    charges = [replace(_priced(order, one, one["price"]), external_id=id, name=name) for id, name, one in named]
    return [charge for charge in charges if charge.unit_price or charge.tax]


def _tip(order: Json) -> int:
    """Unless a sale names one of the lines as the tip."""
    sales = [sale for agreement in order["agreements"] for sale in agreement["sales"]]
    tips = {sale["lineItem"]["id"] for sale in sales if sale["lineType"] == "TIP"}
    among_the_lines = any(line["id"] in tips for line in order["lineItems"])
    return 0 if among_the_lines else minor(order, order["totalTipReceivedSet"])


def _after_edits(order: Json, goods: list[NewLine]) -> list[NewLine]:
    lines, included = {line.external_id: line for line in goods}, order["taxesIncluded"]
    for sale in removals(order):
        line = lines[id_of(sale["lineItem"])]
        amount, removed_tax = _removed(order, line, sale)
        quantity = line.quantity - abs(sale["quantity"] or 0)
        tax, worth = (line.tax or 0) - removed_tax, value(line, included) - amount
        discount = quantity * line.unit_price + (0 if included else tax) - worth
        lines[line.external_id] = replace(line, quantity=quantity, tax=tax, discount=discount)
    return [line for line in lines.values() if line.quantity]


def _removed(order: Json, line: NewLine, sale: Json) -> tuple[int, int]:
    """What it took off the line, and the tax in that."""
    if "totalAmount" in sale:
        return abs(minor(order, sale["totalAmount"])), abs(minor(order, sale["totalTaxAmount"]))
    units = sale["quantity"]
    tax, discount = (money.share(whole, units, line.quantity) for whole in (line.tax or 0, line.discount))
    return value(replace(line, quantity=units, tax=tax, discount=discount), order["taxesIncluded"]), tax


def _customer(order: Json) -> dict[str, Any]:
    shipping, billing = _address(order["shippingAddress"], order["phone"]), _address(order["billingAddress"], None)
    return {
        "email": order["email"] or "",
        "name": next((address.name for address in (billing, shipping) if address and address.name), ""),
        "shipping_address": shipping,
        "billing_address": billing,
        "note": order["note"] or "",
        "locale": order["customerLocale"] or "",
        "customer_id": id_of(order["customer"]) if order["customer"] else "",
    }


def _address(node: Json | None, phone: str | None) -> Address | None:
    if not node:
        return None
    return Address(
        name=node["name"] or "",
        company=node["company"] or "",
        line1=node["address1"] or "",
        line2=node["address2"] or "",
        city=node["city"] or "",
        region=node["provinceCode"] or "",
        postal_code=node["zip"] or "",
        country=node["countryCodeV2"] or "",
        phone=node["phone"] or phone or "",
    )
