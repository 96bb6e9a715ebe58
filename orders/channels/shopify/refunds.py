"""Writes a refund. Its amount is ours, and its lines only tell Shopify what the money is for."""

import uuid
from collections import Counter
from collections.abc import Iterator

from orders import money
from orders.channels.base import RefundOrder, StoreRefused, Unreadable
from orders.channels.shopify import parcels
from orders.channels.shopify.client import Client, Json, check, gid, id_of
from orders.channels.shopify.refund_kinds import NOTE
from orders.channels.shopify.selling import DUTY, minor
from orders.channels.shopify.slots import slots_in
from orders.channels.snapshot import StoreOrder


def write(client: Client, order: StoreOrder, refund: RefundOrder, notify: bool) -> None:
    id, currency = gid("Order", order.id), order.sale.currency
    lines = list(_lines(client, order, refund))[: parcels.MOST_IN_A_CALL]
    carriage = [part for part in refund.parts if part.line is None]
    if not (found := client.ask("SuggestedRefund", id=id, lines=lines, shipping=bool(carriage))["order"]):
        raise Unreadable("Shopify no longer shows the order.")
    input: Json = {"orderId": id, "currency": currency, "note": NOTE.format(refund.key), "notify": notify}
    # Its price has the tax in it only if the order's prices do.
    price = sum(part.amount - (0 if order.sale.prices_include_tax else part.tax) for part in carriage)
    suggested = found["suggestedRefund"]
    if price := min(price, minor(found, suggested["shipping"]["maximumRefundableSet"]) if suggested else 0):
        input["shipping"] = {"amount": _text(price, currency)}
    if route := _route(found, refund):
        input["transactions"] = [{"orderId": id, "kind": "REFUND", "amount": _text(refund.amount, currency), **route}]
    elif not (lines or price):
        raise StoreRefused("Shopify has no payment to enter this refund against.")
    input |= {"refundLineItems": lines, "refundDuties": _duties(order, refund)}
    # One that the gateway has refused comes again as a mere record, and Shopify would answer that with the refusal.
    key = uuid.uuid5(uuid.NAMESPACE_OID, f"{refund.key} {refund.through_gateway}")
    check(client.mutate("CreateRefund", input=input, key=str(key)))


def _text(amount: int, currency: str) -> str:
    return f"{money.to_major(amount, currency):f}"


def _route(found: Json, refund: RefundOrder) -> Json | None:
    """The gateway and the payment to go back through."""
    paid = {id_of(one): one for one in found["transactions"]}.get(refund.payment)
    if not refund.through_gateway and not (paid and paid["manualPaymentGateway"]):
        # Naming a card payment would pay it out again. Cash needs no payment named, and calls no gateway.
        return {"gateway": "cash"} if minor(found, found["netPaymentSet"]) >= refund.amount else None
    if not paid:
        raise StoreRefused("Shopify does not have the payment that this refund is to go back to.")
    # The suggestion has only the payments that the lines' value needs, so it may lack this one.
    for one in found["suggestedRefund"]["suggestedTransactions"] if found["suggestedRefund"] else ():
        if one["parentTransaction"] == {"id": paid["id"]}:
            if one["maximumRefundableSet"] and minor(found, one["maximumRefundableSet"]) < refund.amount:
                raise StoreRefused("Shopify has less than that left of the payment.")
            return {"gateway": one["gateway"], "parentId": paid["id"]}
    return {"gateway": paid["gateway"], "parentId": paid["id"]}


def _duties(order: StoreOrder, refund: RefundOrder) -> list[Json]:
    ids = [part.line.removeprefix(DUTY) for part in refund.parts if part.line and part.line.startswith(DUTY)]
    return [] if order.cancelled else [{"dutyId": gid("Duty", id), "refundType": "FULL"} for id in ids]


def _lines(client: Client, order: StoreOrder, refund: RefundOrder) -> Iterator[Json]:
    """Only as many units as Shopify still has on the order. After a cancellation that is none."""
    left = Counter({line.external_id: line.quantity for line in order.sale.lines if line.external_id.isdigit()})
    for earlier in (part for one in order.refunds for part in one.parts):
        left[earlier.line or ""] -= earlier.quantity
    parts = {part.line: part for part in refund.parts if part.line and left[part.line] > 0}
    if order.cancelled or not parts:
        return
    slots = list(slots_in(parcels.shipments(client, order)))
    for id, part in parts.items():
        places = [slot for slot in slots if slot.line == id and slot.location]
        units = min(part.quantity, left[id], *(slot.refundable for slot in places))
        # Units that have not left stay on Shopify's list to ship, unless they are cancelled.
        unshipped = min(units, part.unshipped or 0)
        for slot in places:
            if taken := min(unshipped, slot.left):
                yield _line(id, taken, restockType="CANCEL", locationId=slot.location)
                unshipped, units = unshipped - taken, units - taken
        if units and part.returned and places:
            yield _line(id, units, restockType="RETURN", locationId=places[0].location)
        elif units:
            yield _line(id, units, restockType="NO_RESTOCK")


def _line(id: str, quantity: int, **restock: str | None) -> Json:
    return {"lineItemId": gid("LineItem", id), "quantity": quantity, **restock}
