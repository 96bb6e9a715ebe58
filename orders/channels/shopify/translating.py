"""Turns a whole Shopify order into a `StoreOrder`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Literal

from orders import money
from orders.channels.base import Unreadable
from orders.channels.shopify.client import Json, id_of
from orders.channels.shopify.refund_kinds import is_agreed_as_one, is_empty, is_of_the_cancellation, key_of, payouts_of
from orders.channels.shopify.selling import DUTY, minor, removals, sale_of, units_in
from orders.channels.shopify.slots import slots_in
from orders.channels.snapshot import Fulfilment, RefundedPart, StoreOrder, StorePayment, StoreRefund
from orders.files.formats.methods import of_gateway
from orders.messages import Create

_STATES: dict[str, Literal["pending", "succeeded", "failed", "uncertain"]] = {
    "SUCCESS": "succeeded",
    "PENDING": "pending",
    "AWAITING_RESPONSE": "pending",
    "FAILURE": "failed",
    "ERROR": "failed",
}


def translate(order: Json) -> StoreOrder:
    sale = sale_of(order, _method(order))
    _check_units(order)
    return StoreOrder(
        id=id_of(order),
        number=order["name"],
        updated_at=datetime.fromisoformat(order["updatedAt"]),
        sale=sale,
        in_exchange=_in_exchange(order),
        accepted=_may_ship_unpaid(order, sale),
        cancelled=bool(order["cancelledAt"]),
        test=order["test"],
        hold=_hold(order, sale),
        payments=list(_payments(order)),
        refunds=[*(one for refund in _real_refunds(order) for one in _refunds(order, refund, sale)), *_voids(order)],
        fulfilments=list(_fulfilments(order, sale)),
    )


def _in_exchange(order: Json) -> frozenset[str]:
    sales = [sale for one in order["agreements"] if one["reason"] == "RETURN" for sale in one["sales"]]
    return frozenset(
        id_of(sale["lineItem"]) for sale in sales if sale["actionType"] == "ORDER" and sale.get("lineItem")
    )


def _done(order: Json, *kinds: str) -> list[Json]:
    return [one for one in order["transactions"] if one["kind"] in kinds and one["status"] == "SUCCESS"]


def _parent(transaction: Json) -> str:
    return id_of(transaction["parentTransaction"]) if transaction["parentTransaction"] else ""


def _at(node: Json) -> datetime:
    return datetime.fromisoformat(node.get("processedAt") or node["createdAt"])


def _method(order: Json) -> str:
    """A gift card seldom pays for all, and an attempt that failed says nothing."""
    tried = [one for one in order["transactions"] if _STATES.get(one["status"]) != "failed" and one["kind"] != "REFUND"]
    gateways = [one["gateway"] for one in tried if one["gateway"]] or order["paymentGatewayNames"]
    gateway = min(
        gateways, key=lambda name: name == "gift_card", default="invoice" if order["paymentTerms"] else "card"
    )
    return of_gateway(gateway, ())


def _authorisations(order: Json) -> list[Json]:
    return _done(order, "AUTHORIZATION", "EMV_AUTHORIZATION")


def _capturable(order: Json, authorisation: Json) -> int:
    """Most gateways give up the rest of an authorisation with its first capture."""
    later = [one for one in order["transactions"] if _parent(one) == id_of(authorisation)]
    captures = [one for one in later if one["kind"] == "CAPTURE"]
    taken = sum(minor(order, one["amountSet"]) for one in captures if one["status"] == "SUCCESS")
    void = any((one["kind"], one["status"]) == ("VOID", "SUCCESS") for one in later)
    declined = captures and _STATES.get(captures[-1]["status"]) == "failed"
    if void or declined or (taken and not authorisation["multiCapturable"]):
        return 0
    return max(minor(order, authorisation["amountSet"]) - taken, 0)


def _is_short(order: Json, sale: Create) -> bool:
    """What is paid and what can still be captured come to less than the customer is asked for."""
    covered = sum(one.amount for one in _payments(order))
    covered += sum(_capturable(order, one) for one in _authorisations(order))
    for refund in _real_refunds(order):
        paid_back = sum(minor(order, one["amountSet"]) for one in payouts_of(order, refund))
        covered += max(sum(part.amount for part in _parts(order, refund, sale)) - paid_back, 0)
    return covered < (sale.total or 0)


def _pays_later(order: Json, sale: Create) -> bool:
    return bool(order["paymentTerms"]) or sale.payment_method == "cash_on_delivery"


def _payment_fault(order: Json, sale: Create) -> str:
    """Beside a gift card or a part that was captured, the order's status does not show that the rest is void."""
    void = "Its payment is void or has expired in Shopify."
    if order["displayFinancialStatus"] in ("VOIDED", "EXPIRED"):
        return void
    if not _is_short(order, sale):
        return ""
    if _done(order, "VOID") and not any(_capturable(order, one) for one in _authorisations(order)):
        return void
    if _authorisations(order) and not _pays_later(order, sale):
        return "What is paid and authorised in Shopify does not cover it."
    return ""


def _may_ship_unpaid(order: Json, sale: Create) -> bool:
    promised = any(_capturable(order, one) for one in _authorisations(order)) or _pays_later(order, sale)
    return promised and not _payment_fault(order, sale)


def _hold(order: Json, sale: Create) -> str:
    shipping = {line.external_id for line in sale.lines if line.requires_shipping}
    slots = [slot for slot in slots_in(order) if slot.left and slot.line in shipping]
    if not all(slot.picked_up for slot in slots) and not (sale.shipping_address and sale.shipping_address.line1):
        return "Shopify gave no street to ship to. The store's plan may withhold addresses from the app."
    if fault := _payment_fault(order, sale):
        return fault
    # The order's own status says "on hold" only if every unit is.
    if any(slot.held for slot in slots):
        return "Some or all of it is on hold in Shopify."
    if not all(slot.open for slot in slots):
        return "In Shopify, some or all of it is scheduled for later or with a fulfilment service."
    # Shopify hides a fulfilment service's fulfilment orders from the app, and makes all of them just after the order.
    known = _shipped(order)
    for slot in slots:
        known[slot.line] += slot.left
    if any(line["currentQuantity"] > known[id_of(line)] for line in order["lineItems"] if id_of(line) in shipping):
        return "Shopify has not assigned all of it to the store's own locations. A fulfilment service may send it."
    return ""


def _payments(order: Json) -> Iterator[StorePayment]:
    # A till enters the note that was handed over, and then the change.
    change = sum(abs(minor(order, one["amountSet"])) for one in _done(order, "CHANGE"))
    for one in _done(order, "SALE", "CAPTURE"):
        amount = minor(order, one["amountSet"])
        if one["gateway"] == "cash":
            amount, change = max(amount - change, 0), max(change - amount, 0)
        if amount:
            yield StorePayment(id=id_of(one), amount=amount, method=of_gateway(one["gateway"] or "", ()), at=_at(one))


def _voids(order: Json) -> Iterator[StoreRefund]:
    """Some gateways undo a payment of the same day with a void, for which Shopify makes no refund."""
    taken = {id_of(one): minor(order, one["amountSet"]) for one in _done(order, "SALE", "CAPTURE")}
    in_refunds = {one["id"] for refund in order["refunds"] for one in refund["transactions"]}
    for one in _done(order, "VOID"):
        if taken.get(payment := _parent(one)) and one["id"] not in in_refunds:
            yield StoreRefund(id=id_of(one), amount=taken[payment], at=_at(one), payment=payment)


def _real_refunds(order: Json) -> list[Json]:
    """Without those that only show an edit or the cancellation."""
    removed, of_edits = units_in(removals(order)), set()
    # An edit may remove the same units as an earlier refund did. To swap the two would book that refund again.
    for refund in sorted(order["refunds"], key=lambda one: is_agreed_as_one(order, one)):
        units = units_in(refund["refundLineItems"])
        if is_empty(order, refund) and units <= removed and (units or _drops_shipping(refund)):
            removed -= units
            of_edits.add(refund["id"])
    return [one for one in order["refunds"] if not (one["id"] in of_edits or is_of_the_cancellation(order, one))]


def _drops_shipping(refund: Json) -> bool:
    return any(one["shippingLine"]["isRemoved"] for one in refund["refundShippingLines"])


def _refunds(order: Json, refund: Json, sale: Create) -> Iterator[StoreRefund]:
    """One for each payment that it goes back to, since each has its own fate."""
    id, at, key, parts = id_of(refund), _at(refund), key_of(refund), list(_parts(order, refund, sale))
    payouts = sorted(payouts_of(order, refund), key=lambda one: (-minor(order, one["amountSet"]), one["id"]))
    if not payouts and (parts or key):
        yield StoreRefund(id=id, amount=0, at=at, parts=parts, key=key)
    for one in payouts:
        amount = minor(order, one["amountSet"])
        own, parts = (parts, []) if one is payouts[-1] else _cut(parts, amount)
        yield StoreRefund(
            id=id if one is payouts[0] else f"{id}-{id_of(one)}",
            amount=amount,
            at=at,
            parts=own,
            state=_STATES.get(one["status"], "uncertain"),
            payment=_parent(one),
            key=key,
        )


def _cut(parts: list[RefundedPart], amount: int) -> tuple[list[RefundedPart], list[RefundedPart]]:
    """What the amount covers, and the rest. The shipping comes first, since it counts only whole."""
    covered, rest = [], []
    for part in sorted(parts, key=lambda part: part.line is not None):
        if part.amount <= amount:
            covered.append(part)
        elif amount:
            tax = money.share(part.tax, amount, part.amount)
            covered.append(replace(part, amount=amount, tax=tax))
            rest.append(replace(part, quantity=0, unshipped=0, amount=part.amount - amount, tax=part.tax - tax))
        else:
            rest.append(part)
        amount = max(amount - part.amount, 0)
    return covered, rest


def _parts(order: Json, refund: Json, sale: Create) -> Iterator[RefundedPart]:
    for one in refund["refundLineItems"]:
        tax = minor(order, one["totalTaxSet"])
        yield RefundedPart(
            line=id_of(one["lineItem"]),
            quantity=one["quantity"],
            amount=minor(order, one["subtotalSet"]) + (0 if sale.prices_include_tax else tax),
            tax=tax,
            returned=one["restockType"] == "RETURN",
            unshipped={"CANCEL": one["quantity"], "RETURN": 0}.get(one["restockType"]),
        )
    for one in refund["duties"] or ():
        id = one["originalDuty"] and DUTY + id_of(one["originalDuty"])
        for line in (line for line in sale.lines if line.external_id == id):
            price = minor(order, one["amountSet"])
            tax = (line.tax or 0) * price // max(line.unit_price, 1)
            amount = price + (0 if sale.prices_include_tax else tax)
            yield RefundedPart(line=id, quantity=int(price == line.unit_price), amount=amount, tax=tax)
    carriage = [one for one in refund["refundShippingLines"] if not one["shippingLine"]["isRemoved"]]
    tax = sum(minor(order, one["taxAmountSet"]) for one in carriage)
    if amount := sum(minor(order, one["subtotalAmountSet"]) for one in carriage) + tax:
        yield RefundedPart(line=None, amount=min(amount, shipping_value(sale)), tax=tax)


def shipping_value(sale: Create) -> int:
    return sale.shipping - sale.shipping_discount + (0 if sale.prices_include_tax else sale.shipping_tax or 0)


def parcels_in(order: Json) -> list[Json]:
    return [one for one in order["fulfillments"] if one["status"] == "SUCCESS"]


def _shipped(order: Json) -> Counter[str]:
    return units_in([line for one in parcels_in(order) for line in one["fulfillmentLineItems"]])


def _fulfilments(order: Json, sale: Create) -> Iterator[Fulfilment]:
    """Shopify also fulfils downloads and gift cards, which are no parcels. A further number is a further box."""
    shipping = {line.external_id for line in sale.lines if line.requires_shipping}
    for one in parcels_in(order):
        if units := {id: n for id, n in units_in(one["fulfillmentLineItems"]).items() if n and id in shipping}:
            for box, tracking in enumerate(one["trackingInfo"] or [{"company": "", "number": ""}]):
                yield Fulfilment(
                    id=f"{id_of(one)}-{box}" if box else id_of(one),
                    at=_at(one),
                    units={} if box else units,
                    carrier=tracking["company"] or "",
                    tracking_number=tracking["number"] or "",
                )


def _check_units(order: Json) -> None:
    """If Shopify has changed a quantity in a way that is not read here, the wrong units would ship."""
    refunded = units_in([line for refund in _real_refunds(order) for line in refund["refundLineItems"]])
    shipped, removed = _shipped(order), units_in(removals(order))
    for line in () if order["cancelledAt"] else order["lineItems"]:
        id, gone = id_of(line), line["quantity"] - line["currentQuantity"]
        if not removed[id] <= gone <= removed[id] + refunded[id] + shipped[id]:
            raise Unreadable(f"Shopify's quantity of {line['sku'] or 'a line'} does not fit its edits and refunds.")
