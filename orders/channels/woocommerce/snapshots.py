"""What has happened to an order: its payment, refunds and parcels."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from django.utils import timezone

from orders.channels.base import StoreUnavailable
from orders.channels.snapshot import Fulfilment, RefundedPart, StoreOrder, StorePayment, StoreRefund
from orders.channels.woocommerce import marks, sales
from orders.channels.woocommerce.payloads import Fulfillment, Item, Order, Refund, minor, utc
from orders.channels.woocommerce.wording import one_line

#: A refund that is unfinished after this long has broken down. Gateways give up after little more than a minute.
REFUND_PATIENCE = timedelta(minutes=3)
#: The metadata by which Stripe, PayPal Payments and WooPayments mark money that is only reserved.
_AUTHORISED = {
    "stripe": ("_stripe_charge_captured", "no"),
    "ppcp": ("_ppcp_paypal_captured", "false"),
    "woocommerce_payments": ("_intention_status", "requires_capture"),
}
#: Statuses that plugins add, and that say that goods have left without saying which.
_SENT = ("shipped", "partial-shipped", "partially-shipped", "delivered")


class _Units(msgspec.Struct):
    item_id: int
    qty: int


class _Tracking(msgspec.Struct):
    """As the Shipment Tracking extensions keep it."""

    tracking_number: str
    tracking_provider: str = ""
    custom_tracking_provider: str = ""


def snapshot_of(
    order: Order, refunds: list[Refund], fulfillments: list[Fulfillment], virtual: Collection[int]
) -> StoreOrder:
    refunds = sorted(refunds, key=lambda refund: refund.id)
    reductions = [refund for refund in refunds if _came_before_payment(refund, order)]
    paid = minor(order.total - sum(one.amount for one in reductions), order.currency) if _is_paid(order) else 0
    return StoreOrder(
        id=str(order.id),
        number=one_line(str(order.number), 100) or str(order.id),
        updated_at=utc(order.modified),
        sale=sales.sale_of(order, virtual),
        accepted=paid <= 0 and _may_ship(order),
        cancelled=_is_cancelled(order, refunds),
        hold=_hold(order),
        stock_taken=order.status not in ("pending", "failed"),
        abandoned=order.status == "failed",
        undone_completion=utc(order.completed) if order.completed and not _is_complete(order) else None,
        payments=[_payment(order, paid)] if paid > 0 else [],
        refunds=[_refund(refund, order, refunds) for refund in refunds],
        fulfilments=[*_our_parcels(order), *_their_parcels(order, fulfillments)],
    )


def _is_complete(order: Order) -> bool:
    """The date stays when staff take a completion back. A plugin's status, such as delivered, comes after it."""
    return bool(order.completed) and order.status not in ("pending", "failed", "on-hold", "processing", "cancelled")


def _is_authorised(order: Order) -> bool:
    """A failed attempt with another gateway leaves its metadata behind."""
    marked = (gateway for gateway, (key, value) in _AUTHORISED.items() if order.text(key) == value)
    return order.payment_method.startswith(tuple(marked))


def _is_paid(order: Order) -> bool:
    """A change of status alone sets `date_paid`. That is the word of the store's staff, unless we changed it."""
    if not order.paid or _is_authorised(order):
        return False
    if order.text(marks.COMPLETED) == marks.UNPAID:
        return bool(order.transaction_id)
    return _is_complete(order) or bool(order.transaction_id) or order.payment_method != "cod"


def _may_ship(order: Order) -> bool:
    if order.status == "on-hold":
        return _is_authorised(order)
    if order.status in ("pending", "failed", "cancelled", "refunded"):
        return bool(order.completed)
    # Plugins add statuses of their own, which may mean anything.
    return order.status in ("processing", "completed") or order.payment_method == "cod"


def _hold(order: Order) -> str:
    """Staff and gateways move an order back for a dispute or a doubt. Before payment, these only mean waiting."""
    had_been_free = _is_paid(order) or order.completed or (order.payment_method, order.status) == ("cod", "on-hold")
    is_back = had_been_free and order.status in ("on-hold", "pending", "failed")
    return f"Its status in WooCommerce is {order.status}." if is_back or order.status in _SENT else ""


def _is_cancelled(order: Order, refunds: list[Refund]) -> bool:
    """A refund of everything replaces any status with `refunded`."""
    if order.status == "refunded":
        return not order.completed and not (refunds and refunds[-1].meta(marks.ORDER_GOES_ON))
    return order.status == "cancelled"


def _came_before_payment(refund: Refund, order: Order) -> bool:
    """Staff take goods off an unpaid order with a manual refund, since only a pending order can be edited."""
    is_manual = not (refund.refunded_payment or marks.in_reason(refund.reason)[0])
    return is_manual and _is_paid(order) and order.paid is not None and refund.created < order.paid


def _payment(order: Order, amount: int) -> StorePayment:
    is_stripe = order.payment_method.startswith("stripe")
    references = [order.text("_stripe_intent_id") if is_stripe else "", order.transaction_id]
    return StorePayment(
        id=str(order.id),
        amount=amount,
        method=sales.method_of(order),
        at=order.paid and utc(order.paid),
        provider="stripe" if is_stripe else "",
        references=list(dict.fromkeys(filter(None, map(one_line, references)))),
    )


def _refund(refund: Refund, order: Order, refunds: list[Refund]) -> StoreRefund:
    named, through_gateway = marks.in_reason(refund.reason)
    # A refund is listed while its gateway is still being asked, and is deleted if that declines. The order's own
    # date moves when all is done.
    if named:
        is_unfinished = through_gateway and not refund.refunded_payment
    else:
        is_unfinished = not refund.refunded_payment and order.modified < refund.created
    if is_unfinished and timezone.now() - utc(refund.created) < REFUND_PATIENCE:
        raise StoreUnavailable("A refund of this order is under way in the store.")
    # Stripe's plugin keeps the id of the newest refund on the order. Only later versions keep each refund's.
    is_stripes_newest = refund is refunds[-1] and (refund.refunded_payment or len(refunds) == 1)
    return StoreRefund(
        id=str(refund.id),
        amount=0 if _came_before_payment(refund, order) else minor(refund.amount, order.currency),
        at=utc(refund.created),
        parts=list(_parts(refund, order)),
        state="uncertain" if named and is_unfinished else "succeeded",
        reference=refund.text("_stripe_refund_id") or (order.text("_stripe_refund_id") if is_stripes_newest else ""),
        key=refund.text(marks.KEY) or named,
    )


def _parts(refund: Refund, order: Order) -> Iterator[RefundedPart]:
    def amounts(*items: Item) -> dict[str, int]:
        tax = -sum(minor(item.total_tax, order.currency) for item in items)
        return {"amount": tax - sum(minor(item.total, order.currency) for item in items), "tax": tax}

    products = {str(item.id): item for item in order.line_items}
    sold = products | {str(item.id): item for item in order.fee_lines}
    for item in [*refund.line_items, *refund.fee_lines]:
        line, given = item.text("_refunded_item_id"), amounts(item)
        if line not in sold or given["amount"] < 0 or sold[line].total < 0:
            continue
        if line in products and sales.is_counted(sold[line]):
            quantity = int(abs(item.quantity))
        else:
            quantity = int(minor(-item.total, order.currency) >= minor(sold[line].total, order.currency))
        yield RefundedPart(line=line, quantity=quantity, amount=given["amount"], tax=given["tax"])
    if (given := amounts(*refund.shipping_lines))["amount"] > 0:
        yield RefundedPart(line=None, amount=given["amount"], tax=given["tax"])


def _our_parcels(order: Order) -> Iterator[Fulfilment]:
    for meta in order.meta_data:
        if meta.key.startswith(marks.PARCEL):
            sent, key = msgspec.convert(meta.value, marks.SentParcel, strict=False), meta.key.removeprefix(marks.PARCEL)
            yield Fulfilment(
                id=meta.key,
                at=sent.at,
                units=dict(sent.units),
                carrier=sent.carrier,
                tracking_number=sent.tracking_number,
                key=key,
            )


def _their_parcels(order: Order, fulfillments: list[Fulfillment]) -> Iterator[Fulfilment]:
    # One of ours counts only once the order has its mark, which is written last. Until then it is to be finished.
    for one in fulfillments:
        if one.is_fulfilled and not one.date_deleted and not one.meta(marks.KEY):
            provider = one.text("_shipment_provider")
            items = msgspec.convert(one.meta("_items"), list[_Units], strict=False)
            yield Fulfilment(
                id=str(one.id),
                at=utc(msgspec.convert(one.text("_date_fulfilled") or order.modified, datetime)),
                units={str(item.item_id): item.qty for item in items},
                carrier=one_line(one.text("_provider_name") if provider in ("", "other") else provider),
                tracking_number=one_line(one.text("_tracking_number")),
            )
    if order.completed and _is_complete(order) and not order.meta(marks.COMPLETED):
        tracking = _Tracking("")
        with suppress(msgspec.ValidationError, IndexError):
            tracking = msgspec.convert(order.meta("_wc_shipment_tracking_items"), list[_Tracking])[-1]
        yield Fulfilment(
            id="completed",
            at=utc(order.completed),
            carrier=one_line(tracking.custom_tracking_provider or tracking.tracking_provider),
            tracking_number=one_line(tracking.tracking_number),
        )
