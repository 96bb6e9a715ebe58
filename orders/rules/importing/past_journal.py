"""Dates the journal of an imported order as truly as its file allows, so that month end covers its history.

These functions rearrange entries that the import has just made and that are not stored yet. They change no sum.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from heapq import heappop, heappush
from typing import Any

from orders import money
from orders.details import Address, tax_country
from orders.models.entry import Entry
from orders.models.parts import Refund
from orders.models.record import OrderRecord as Order
from orders.rules.importing.past import Import, PastEntry
from orders.rules.money.journal import CREDIT, SALE, WRITE_OFF


def times(msg: Import) -> Iterator[datetime]:
    """Those at which the file says that something happened to the order's goods or money."""
    yield from filter(None, [msg.created_at, msg.paid_at, msg.refunded_at, msg.cancelled_at])
    yield from (payment.received_at for payment in msg.payments or () if payment.received_at)
    yield from (refund.requested_at for refund in msg.refunds or ())
    yield from (at for parcel in msg.parcels for at in (parcel.shipped_at, parcel.delivered_at) if at)


def date_credits(order: Order, after: int, cancelled_at: datetime | None, latest: datetime) -> None:
    """The entries after that number are credits and write-offs. Each gets the time of the refund that paid it out.

    One that several refunds paid out is divided among them.
    """
    entries = order.new_entries
    for entry in entries[:after]:
        if entry.cause and entries[entry.cause - 1].kind == SALE:
            # A refund follows from the first entry of its command, but an import is not what brought it about.
            entry.cause = None
    undated, entries[after:] = entries[after:], []
    if not undated:
        return
    refunds = sorted(order.refunds, key=lambda refund: refund.requested_at)
    for_goods = _Room(
        {one.id: one.amount - one.credit for one in refunds if one.counts and not (one.excess or one.chargeback)}
    )
    by_amount = _Room({one.id: one.credit for one in refunds if not one.chargeback})
    charged_back = _Room({one.id: one.credit for one in refunds if one.chargeback})
    by_id = {refund.id: refund for refund in refunds}
    for entry in undated:
        is_goods = entry.line or entry.shipping
        room = charged_back if entry.kind == WRITE_OFF else for_goods if is_goods else by_amount
        for id, amount in [] if cancelled_at else room.take(-entry.amount):
            entries.append(_split_off(entry, amount, by_id[id]))
        if entry.amount or entry.tax:
            entry.at = cancelled_at or latest
            entries.append(entry)
    for number, entry in enumerate(entries, 1):
        entry.number = number
    order.entry_count = len(entries)


class _Room:
    """How much of each refund no credit has been put down to yet. The refunds are given oldest first."""

    def __init__(self, left: dict[int, int]) -> None:
        self._ids, self._left = list(left), list(left.values())
        #: The position of the oldest that may have something left.
        self._oldest = 0
        #: A heap of positions for each amount that has been left. Some of them have less by now.
        self._having: dict[int, list[int]] = defaultdict(list)
        for at, amount in enumerate(self._left):
            self._having[amount].append(at)

    def take(self, amount: int) -> Iterator[tuple[int, int]]:
        """From a refund that has just this much left, or else from the oldest first."""
        exact = self._having[amount]
        while exact and self._left[exact[0]] != amount:
            heappop(exact)
        at = exact[0] if exact else self._oldest
        while amount > 0 and at < len(self._left):
            if (part := min(self._left[at], amount)) > 0:
                self._left[at] -= part
                heappush(self._having[self._left[at]], at)
                amount -= part
                yield self._ids[at], part
            if amount:
                self._oldest = at = at + 1


def _split_off(entry: Entry, amount: int, refund: Refund) -> Entry:
    tax = money.share(-entry.tax, amount, -entry.amount)
    entry.amount += amount
    entry.tax += tax
    return _like(entry, amount=-amount, tax=-tax, at=refund.requested_at, cause=refund.entry)


def _like(entry: Entry, **changes: Any) -> Entry:
    return Entry(**{field.attname: getattr(entry, field.attname) for field in Entry._meta.concrete_fields} | changes)


def adopt(order: Order, msg: Import) -> None:
    """An export's own journal takes the place of the inferred one, unless the figures were changed in the file."""
    stated: list[tuple[PastEntry, int | None]] = [(was, None) for was in msg.journal]
    if msg.past:
        stated += [(was, line.id) for line, past in zip(order.lines, msg.past, strict=True) for was in past.journal]
    if not stated:
        return
    own = {"order_id": order.id, "tenant": order.tenant, "currency": order.currency}
    entries = []
    for was, line in sorted(stated, key=lambda pair: pair[0].number):
        country = order.country if was.country is None else tax_country(Address(country=was.country))
        entries.append(Entry(**vars(was) | {"kind": was.kind.value, "country": country}, line=line, **own))
    numbers = range(1, len(entries) + 1)
    if [entry.number for entry in entries] != list(numbers) or _sums(entries) != _sums(order.new_entries):
        return
    order.new_entries[:], order.entry_count = entries, len(entries)
    for children, pasts in (order.payments, msg.payments), (order.refunds, msg.refunds):
        said = iter(pasts or ())
        for child in children:
            number = getattr(next(said, None), "entry", None)
            child.entry = number if number in numbers else None


def _sums(entries: Iterable[Entry]) -> Counter[object]:
    """By everything that `audit` or month end tells apart, but for the time."""
    sums: Counter[object] = Counter()
    for entry in entries:
        country = entry.country if entry.kind in (SALE, CREDIT) else None
        about = entry.kind, entry.line, entry.shipping, entry.tax_rate, entry.method, country
        sums[about, "amount"] += entry.amount
        sums[about, "tax"] += entry.tax
    return sums
