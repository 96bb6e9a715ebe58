"""The state of an order in a file: Orderkeep's own, WooCommerce's, or what the order's dates imply."""

from dataclasses import replace

from django.utils import timezone

from orders.files.parsing.cells import simplified
from orders.files.parsing.rows import Row
from orders.models import Hold
from orders.rules.importing.past import Import, PastHold, total_of
from orders.status import Status

_WOOCOMMERCE = {
    **dict.fromkeys(["pending", "pendingpayment", "onhold"], Status.NEW),
    "processing": Status.PAID,
    "completed": Status.SHIPPED,
    **dict.fromkeys(["cancelled", "failed", "refunded", "checkoutdraft", "draft", "trash"], Status.CANCELLED),
}
WORDS = {simplified(state): state for state in Status} | {"canceled": Status.CANCELLED} | _WOOCOMMERCE


def word_in(row: Row) -> str:
    """WooCommerce's database has its states as wc-completed."""
    return simplified(row.text("status").lower().removeprefix("wc-"))


def stated(order: Import, row: Row) -> Import:
    """The order in the state that this row has for it."""
    if not (word := word_in(row)):
        return _as_dated(order, row)
    if word not in WORDS:
        raise row.wrong("status", f"It must be one of {', '.join(Status.values)}, or one of WooCommerce's own.")
    order, total = replace(order, status=WORDS[word]), total_of(order)
    if word == "processing" and order.payment_method == "cash_on_delivery" and not order.paid:
        return replace(order, status=Status.ACCEPTED)
    if word == "onhold" and (order.paid or order.paid_at):
        return held(replace(order, status=Status.PAID), "It was on hold before the import.")
    if word == "refunded":
        # Whether its goods had left is known only by a parcel. Either way, nothing more is to ship.
        status = Status.SHIPPED if order.parcels else Status.CANCELLED
        return replace(order, status=status, paid=order.paid or total, refunded=order.refunded or order.paid or total)
    return order


def _as_dated(order: Import, row: Row) -> Import:
    total = total_of(order)
    if order.paid is None and order.payments is None and "paid_at" in row.table.columns:
        order = replace(order, paid=total if order.paid_at else 0)
    if order.cancelled_at:
        return replace(order, status=Status.CANCELLED)
    if any(parcel.shipped_at for parcel in order.parcels):
        return replace(order, status=Status.SHIPPED)
    return replace(order, status=Status.PAID) if order.paid_at and (order.paid or 0) >= total else order


def held(order: Import, reason: str, kind: Hold.Kind = Hold.Kind.MANUAL) -> Import:
    hold = PastHold(kind=kind, reason=reason, owner="system", placed_at=timezone.now())
    return replace(order, holds=[*order.holds, hold])
