"""Adds entries to an order's journal, and keeps their sums on the order. Nothing else changes those sums."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from actors import now
from orders.models.entry import Entry
from orders.models.record import OrderRecord as Order
from orders.refusals import invalid
from orders.text import tidy

SALE, CREDIT, WRITE_OFF, PAYMENT, REFUND, CHARGEBACK = Entry.Kind.values
#: A sender's clock may be ahead of ours, or give its local time as UTC.
CLOCK_ERROR = timedelta(days=1)


def post(order: Order, kind: str, amount: int, tax: int = 0, *, at: datetime | None = None, **about: Any) -> int | None:
    """Gives the entry's number, or None if it would say nothing. A positive amount raises what is due."""
    if not (amount or tax):
        return None
    order.balance += amount
    if kind == SALE:
        order.total += amount
    elif kind == PAYMENT:
        order.paid -= amount
    elif kind == WRITE_OFF:
        order.written_off -= amount
    elif kind != CREDIT:
        order.refunded += amount
    if "method" in about:
        about["method"] = method(about["method"])
    order.entry_count += 1
    entry = Entry(
        order_id=order.id,
        number=order.entry_count,
        kind=kind,
        amount=amount,
        tax=tax,
        at=at or now(),
        tenant=order.tenant,
        currency=order.currency,
        country=order.country,
        **about,
    )
    order.new_entries.append(entry)
    return entry.number


def check_date(field: str, at: datetime | None) -> None:
    """An entry in the future would be missing from month end until then."""
    if at and at > now() + CLOCK_ERROR:
        raise invalid(field, "It must not be in the future.")


def first_entry(order: Order) -> int | None:
    """Of the message in hand. It is the cause of what settling the order adds."""
    return order.new_entries[0].number if order.new_entries else None


@lru_cache(256)
def rate(given: str | None) -> str | None:
    """One spelling for "19", "19.0" and "019", so that month end counts them together."""
    return given and f"{Decimal(given).normalize():f}"


@lru_cache(256)
def method(given: str) -> str:
    """One spelling for PayPal and paypal, likewise. An imported payment, or one of release 0.1.0, may have any."""
    return "_".join(tidy(given).lower().split())
