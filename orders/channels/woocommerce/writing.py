"""Parcels, cancellations and refunds, as WooCommerce takes them.

Several calls may make one write. The one that a read shows comes last, and each before it looks first.
"""

import html
from collections.abc import Iterator
from typing import Any

import msgspec
from django.utils import timezone

from orders import money
from orders.channels.base import Parcel, RefundOrder, StoreRefused
from orders.channels.snapshot import RefundedPart, StoreOrder
from orders.channels.woocommerce import marks
from orders.channels.woocommerce.client import Client, Rejected
from orders.channels.woocommerce.figures import taxes_of
from orders.channels.woocommerce.payloads import Fulfillment, Item, Known, Note, Order, minor
from orders.channels.woocommerce.wording import plain

Json = dict[str, Any]


def fulfillments_of(api: Client, id: str) -> list[Fulfillment] | None:
    """None unless the store has turned that feature on."""
    try:
        return None if api.lacks_fulfillments else api.get(list[Fulfillment], f"orders/{id}/fulfillments")
    except Rejected as error:
        if error.code != "rest_no_route":
            raise
        api.lacks_fulfillments = True
        return None


def parcel(api: Client, order: StoreOrder, status: str, parcel: Parcel, *, mail: bool) -> None:
    earlier = [one for one in order.fulfilments if one.key and one.key != parcel.key]
    units = {} if parcel.fulfilment else parcel.units
    fulfillments = fulfillments_of(api, order.id) if units else None
    if fulfillments is None:
        _note(api, order, _parcel_in_words(order, parcel, len(earlier) + 1), mail=mail)
    elif not any(one.meta(marks.KEY) == parcel.key for one in fulfillments):
        values = {
            "_items": [{"item_id": int(line), "qty": count} for line, count in units.items()],
            "_tracking_number": parcel.tracking_number,
            "_shipment_provider": parcel.carrier,
            marks.KEY: parcel.key,
        }
        body = {"status": "fulfilled", "is_fulfilled": True, "meta_data": _meta(values)}
        # The endpoint takes any text for true, even "false".
        api.write(
            Known, "POST", f"orders/{order.id}/fulfillments", body, **({"notify_customer": "true"} if mail else {})
        )
    units = next((one.units or {} for one in order.fulfilments if one.key == parcel.key), units)
    sent = marks.SentParcel(timezone.now(), list(units.items()), parcel.carrier, parcel.tracking_number)
    _save(api, order, {marks.PARCEL + parcel.key: msgspec.to_builtins(sent)}, complete=parcel.last and _is_open(status))


def completion(api: Client, order: StoreOrder, status: str) -> None:
    if _is_open(status):
        _save(api, order, {}, complete=True)


def cancellation(api: Client, order: StoreOrder, *, mail: bool) -> None:
    # WooCommerce tells only the merchant of a cancellation.
    _note(api, order, "Your order has been cancelled.", mail=mail)
    api.write(Known, "PUT", f"orders/{order.id}", {"status": "cancelled"})


def refund(api: Client, order: StoreOrder, found: Order, refund: RefundOrder) -> None:
    body = {
        "amount": _major(refund.amount, found),
        "reason": marks.reason_for(refund.key, refund.through_gateway),
        # Both default to true. Whether goods are fit to sell again is for the stock to say, and not the refund.
        "api_refund": refund.through_gateway,
        "api_restock": False,
        "line_items": [item for part in refund.parts for item in _refunded(part, found)],
        "meta_data": _meta({marks.KEY: refund.key} | ({} if order.cancelled else {marks.ORDER_GOES_ON: "yes"})),
    }
    try:
        api.write(Known, "POST", f"orders/{order.id}/refunds", body)
    except Rejected as error:
        # It is a 500 like any crash, but with this code WooCommerce has deleted the refund again.
        if error.code == "woocommerce_rest_cannot_create_order_refund":
            raise StoreRefused(error.said) from None
        raise


def _is_open(status: str) -> bool:
    return status not in ("completed", "cancelled", "refunded")


def _save(api: Client, order: StoreOrder, values: Json, *, complete: bool) -> None:
    body: Json = {"meta_data": _meta(values)}
    if complete:
        body["status"] = "completed"
        body["meta_data"] += _meta({marks.COMPLETED: "paid" if order.payments else marks.UNPAID})
    api.write(Known, "PUT", f"orders/{order.id}", body)


def _note(api: Client, order: StoreOrder, text: str, *, mail: bool) -> None:
    note, route = html.escape(text, quote=False), f"orders/{order.id}/notes"
    if plain(note) not in {plain(one.note) for one in api.get(list[Note], route)}:
        api.write(Known, "POST", route, {"note": note, "customer_note": mail})


def _parcel_in_words(order: StoreOrder, parcel: Parcel, number: int) -> str:
    names = {line.external_id: line.name for line in order.sale.lines}
    sentences = [
        f"Parcel {number} is on its way" + (f" with {parcel.carrier}" if parcel.carrier else ""),
        parcel.tracking_number and f"Tracking number: {parcel.tracking_number}",
        ", ".join(f"{count} x {names[line]}" for line, count in parcel.units.items() if line in names),
    ]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def _refunded(part: RefundedPart, order: Order) -> Iterator[Json]:
    """Our one shipping may be several lines there, and our one tax several rates."""
    items = [item for item in [*order.line_items, *order.fee_lines] if str(item.id) == part.line]
    if part.line is None:
        items = order.shipping_lines
    if not items:
        return
    taxes = {(item.id, rate): tax for item in items for rate, tax in taxes_of(item, order.currency).items() if tax > 0}
    taxes = dict(zip(taxes, money.spread(part.tax if taxes else 0, list(taxes.values())), strict=True))
    for item, net in zip(items, money.spread(part.amount - sum(taxes.values()), _weights(items, order)), strict=True):
        yield {
            "id": item.id,
            "quantity": min(part.quantity, int(item.quantity)),
            "refund_total": _major(net, order),
            "refund_tax": [
                {"id": rate, "refund_total": _major(tax, order)} for (id, rate), tax in taxes.items() if id == item.id
            ],
        }


def _weights(items: list[Item], order: Order) -> list[int]:
    nets = [max(minor(item.total, order.currency), 0) for item in items]
    return nets if any(nets) else [1] * len(items)


def _major(amount: int, order: Order) -> str:
    return f"{money.to_major(amount, order.currency):f}"


def _meta(values: Json) -> list[Json]:
    return [{"key": key, "value": value} for key, value in values.items()]
