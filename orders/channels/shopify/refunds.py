"""Writes a refund. Its amount is ours, and its lines only tell Shopify what the money is for."""

import re
from collections.abc import Iterator

from orders import money
from orders.channels.base import RefundOrder, StoreRefused, StoreUnavailable, Unreadable
from orders.channels.shopify import parcels
from orders.channels.shopify.client import Client, Json, check, gid, id_of
from orders.channels.shopify.selling import minor
from orders.channels.shopify.translating import NOTE
from orders.channels.snapshot import StoreOrder

#: These errors have no code here. They mean that an earlier attempt with this key may yet pay.
_NOT_YET_KNOWN = re.compile("in progress|idempoten", re.IGNORECASE)


def write(client: Client, order: StoreOrder, refund: RefundOrder, notify: bool) -> None:
    id, currency = gid("Order", order.id), order.sale.currency
    lines = list(_lines(client, order, refund))[: parcels.MOST_IN_A_CALL]
    carriage = [part for part in refund.parts if part.line is None]
    if not (found := client.ask("SuggestedRefund", id=id, lines=lines, shipping=bool(carriage))["order"]):
        raise Unreadable("Shopify no longer shows the order.")
    input: Json = {"orderId": id, "currency": currency, "note": NOTE.format(refund.key), "notify": notify}
    # Its price has the tax in it only if the order's prices do.
    price = sum(part.amount - (0 if order.sale.prices_include_tax else part.tax) for part in carriage)
    if price := min(price, minor(found, found["suggestedRefund"]["shipping"]["maximumRefundableSet"])):
        input["shipping"] = {"amount": _text(price, currency)}
    if route := _route(found, refund):
        input["transactions"] = [{"orderId": id, "kind": "REFUND", "amount": _text(refund.amount, currency), **route}]
    elif not (lines or price):
        raise StoreRefused("Shopify has no payment to enter this refund against.")
    result = client.mutate("CreateRefund", input=input | {"refundLineItems": lines}, key=refund.key)
    if any(_NOT_YET_KNOWN.search(error["message"]) for error in result["userErrors"]):
        raise StoreUnavailable("Shopify has not finished an earlier attempt at this refund.")
    check(result)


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
    for one in found["suggestedRefund"]["suggestedTransactions"]:
        if one["parentTransaction"] == {"id": paid["id"]}:
            if one["maximumRefundableSet"] and minor(found, one["maximumRefundableSet"]) < refund.amount:
                raise StoreRefused("Shopify has less than that left of the payment.")
            return {"gateway": one["gateway"], "parentId": paid["id"]}
    return {"gateway": paid["gateway"], "parentId": paid["id"]}


def _lines(client: Client, order: StoreOrder, refund: RefundOrder) -> Iterator[Json]:
    """Only as many units as Shopify still has on the order. After a cancellation that is none."""
    if order.cancelled or not (parts := [part for part in refund.parts if part.line and part.quantity]):
        return
    slots = list(parcels.slots_in(parcels.shipments(client, order)))
    unsent = {slot: slot.left for slot in slots}
    left = {line.external_id: line.quantity for line in order.sale.lines if line.external_id.isdigit()}
    for earlier in (part for one in order.refunds for part in one.parts if part.line in left):
        left[str(earlier.line)] -= earlier.quantity
    for part in parts:
        line = str(part.line)
        units = max(min(part.quantity, left.get(line, 0)), 0)
        left[line] = left.get(line, 0) - units
        for slot in (slot for slot in slots if slot.line == line and slot.location):
            # Units that have not left stay on Shopify's list to ship, unless they are cancelled.
            if taken := units if part.returned else min(units, unsent[slot]):
                how = "RETURN" if part.returned else "CANCEL"
                yield _line(line, taken, restockType=how, locationId=slot.location)
                unsent[slot], units = unsent[slot] - (0 if part.returned else taken), units - taken
        if units:
            yield _line(line, units, restockType="NO_RESTOCK")


def _line(id: str, quantity: int, **restock: str | None) -> Json:
    return {"lineItemId": gid("LineItem", id), "quantity": quantity, **restock}
