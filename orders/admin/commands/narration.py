"""Tells in plain words what each version of an order did. The timeline, previews and stale pages all read this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from datetime import datetime
from itertools import starmap
from types import SimpleNamespace
from typing import Any

import msgspec
from django.db.models import QuerySet, Sum
from django.utils.text import get_text_list

from orders import money
from orders.admin.commands import warehouse_words
from orders.admin.commands.declared import inputs_of, label
from orders.admin.wording import counted, moment
from orders.messages import Address, EditAddress, ExplainRefund
from orders.models import Entry, Order
from orders.models.location import locations_of
from orders.rules.stock import places

_IRREGULAR_PAST = {"ship": "shipped", "drop": "dropped", "withdraw": "withdrew", "set": "set", "put": "put"}
_IRREGULAR_PAST |= {
    "take": "took",
    "carry": "carried",
    "send": "sent",
    "write": "wrote",
    "win": "won",
    "keep": "kept",
    "stop": "stopped",
    "tell": "told",
    "leave": "left",
    "make": "made",
}
_MOST_NAMED = 4
_LINE_COUNTS = {"shipped": "ship", "cancelled": "drop", "returned": "take back"}
_Kind = Entry.Kind
#: How to tell the sum of one kind of entry if it lowers what is due, and if it raises that.
_ENTERED: dict[str, tuple[tuple[str, str], tuple[str, str]]] = {
    _Kind.PAYMENT: (("record", "a payment of {}"), ("void", "a payment of {}")),
    _Kind.CHARGEBACK: (("win back", "a chargeback of {}"), ("book", "a chargeback of {}")),
    _Kind.CREDIT: (("lower", "the price by {}"), ("take back", "a credit of {}")),
    _Kind.WRITE_OFF: (("write off", "{}"), ("reverse", "a write-off of {}")),
    _Kind.REFUND: (("take back", "a refund of {}"), ("refund", "{}")),
}

#: Sums of journal entries by their kind.
Sums = dict[str, int]
#: A child row before a version, if it existed, and after it.
Pairs = list[tuple[Any, Any]]


@dataclass(frozen=True)
class Deed:
    verb: str
    what: str

    @property
    def present(self) -> str:
        verb, *rest = self.verb.split()
        return " ".join(["carries" if verb == "carry" else f"{verb}s", *rest, self.what])

    @property
    def past(self) -> str:
        verb, *rest = self.verb.split()
        return " ".join([_IRREGULAR_PAST.get(verb) or f"{verb.removesuffix('e')}ed", *rest, self.what])


@dataclass(frozen=True)
class Step:
    version: int
    command: str
    by: str
    reason: str
    at: datetime
    #: The states that it left and entered, if it moved the order.
    move: tuple[str, str] | None
    deeds: list[Deed]


def steps(order: Order, *, after: int = -1, most: int | None = None) -> list[Step]:
    """The versions after the given one, newest first. Children are followed back from how they stand now."""
    rows = Order.history.filter(id=order.id, version__range=(after, order.version)).order_by("-version")
    rows = list(rows[: most + 1] if most else rows)
    children = {name: {child.id: vars(child) for child in getattr(order, name)} for name in Order.actor_type.children}
    journal = Entry.objects.filter(order=order.id, version__range=(rows[-1].version if rows else 0, order.version))
    sums = sums_by("version", journal)
    warehouses = warehouse_words.names(order)
    told = []
    for row, previous in list(zip(rows, [*rows[1:], None], strict=False))[:most]:
        if row.version <= after:
            break
        changed: dict[str, Pairs] = defaultdict(list)
        for change in row.child_changes:
            if (new := children.get(change.child, {}).get(change.id)) is not None:
                old = None if change.old is None else new | change.old
                changed[change.child].append((old and SimpleNamespace(**old), SimpleNamespace(**new)))
                children[change.child][change.id] = old or new
        move = (row.history_from, row.status) if row.history_from != row.status else None
        deeds = list(_deeds(previous, row, changed, sums[row.version])) if previous else []
        if previous and changed["handovers"]:
            deeds += starmap(Deed, warehouse_words.deeds(changed["handovers"], warehouses))
        said = row.history_command, row.history_by, row.history_change_reason or "", row.history_date
        told.append(Step(row.version, *said, move, deeds))
    return told


def sums_by(column: str, entries: QuerySet[Entry]) -> dict[int, Sums]:
    sums: dict[int, Sums] = defaultdict(dict)
    for key, kind, amount in entries.values_list(column, "kind").annotate(Sum("amount")):
        sums[key][kind] = amount
    return sums


def entered(sums: Sums, currency: str, kinds: Iterable[str] = _ENTERED) -> Iterator[Deed]:
    """What the journal alone tells."""
    for kind in kinds:
        if amount := sums.get(kind):
            verb, what = _ENTERED[kind][amount > 0]
            yield Deed(verb, what.format(money.show(abs(amount), currency)))


def _deeds(before: Any, after: Any, changed: dict[str, Pairs], sums: Sums) -> Iterator[Deed]:
    # Payments and refunds are told from their own rows, which also know references and what became of them.
    yield from _payments(changed["payments"], after.currency)
    yield from entered(sums, after.currency, [_Kind.CHARGEBACK, _Kind.CREDIT, _Kind.WRITE_OFF])
    yield from _refunds(changed["refunds"], after.currency)
    if after.history_command == ExplainRefund.stored_name and after.goodwill > before.goodwill:
        yield Deed("count", f"{money.show(after.goodwill - before.goodwill, after.currency)} of it as goodwill")
    # A fee is a line and raises the total, which telling it once covers.
    fee = sum(new.fee - (old.fee if old else 0) for old, new in changed["returns"])
    if fee > 0:
        yield Deed("keep", f"a fee of {money.show(fee, after.currency)}")
    yield from _units([(old, new) for old, new in changed["lines"] if old or fee <= 0])
    yield from _returns(changed["returns"])
    yield from _moves(changed["lines"], after.tenant)
    yield from _parcels(changed["shipments"])
    for old, hold in changed["holds"]:
        if old is None:
            yield Deed("place", "a hold" if hold.kind == "manual" else f"a hold ({hold.reason.rstrip('.')})")
        elif hold.released_at and not old.released_at:
            yield Deed("release", f"the hold “{hold.reason[:80].rstrip('.')}”" if hold.reason else "a hold")
    for old, new in changed["customers"]:
        yield from _customer(old, new)
    if before.total != after.total and fee <= 0:
        totals = (money.show(row.total, after.currency) for row in (before, after))
        yield Deed("change", "the total from {} to {}".format(*totals))
    if before.country != after.country and _Kind.SALE in sums:
        yield Deed("move", f"the sale from {before.country or 'no country'} to {after.country or 'no country'}")
    if after.deadline_at and after.deadline_at != before.deadline_at:
        yield Deed("set", f"the deadline to {moment(after.deadline_at)}")


def _payments(payments: Pairs, currency: str) -> Iterator[Deed]:
    for old, payment in payments:
        named = f"payment of {money.show(payment.amount, currency)}"
        if old is None:
            yield Deed("record", f"a {named} ({label(payment.method).lower()} {payment.reference}".rstrip() + ")")
        elif payment.voided and not old.voided:
            yield Deed("void", f"the {named}")


def _refunds(refunds: Pairs, currency: str) -> Iterator[Deed]:
    for old, refund in refunds:
        amount = money.show(refund.amount, currency)
        if refund.chargeback:
            continue
        if old is None and refund.unexplained:
            yield Deed("record", f"a refund of {amount} that was made elsewhere")
        elif old is None and refund.wait:
            yield Deed("ask", f"for approval to refund {amount}")
        elif old is None:
            yield Deed("carry over" if refund.status == "carried" else "refund", amount)
        elif (old.status, refund.status) == ("carried", "withdrawn"):
            yield Deed("void", f"the {amount} of it on the order that it was carried over to")
        elif old.wait and not refund.wait and refund.status == "requested":
            way = f"through {refund.provider.capitalize()}" if refund.provider else "to be paid out by hand"
            yield Deed("approve", f"the refund of {amount}, {way}")
        elif old.status != refund.status and refund.wait and refund.status == "failed":
            yield Deed("decline", f"the refund of {amount}")
        elif old.status != refund.status:
            yield Deed("mark", f"the refund of {amount} as {refund.status.replace('succeeded', 'paid out')}")
        elif old.unexplained and not refund.unexplained:
            yield Deed("account", f"for the refund of {amount}")


def _units(lines: Pairs) -> Iterator[Deed]:
    if added := [f"{new.quantity} \N{MULTIPLICATION SIGN} {_item(new)}" for old, new in lines if not old]:
        yield Deed("add", _some(added))
    lines = [(old, new) for old, new in lines if old]
    for count, verb in _LINE_COUNTS.items():
        if moved := [(new, units) for old, new in lines if (units := getattr(new, count) - getattr(old, count)) > 0]:
            yield Deed(verb, _some([f"{units} \N{MULTIPLICATION SIGN} {_item(line)}" for line, units in moved]))
    if edited := [f"{_item(b)} from {a.quantity} to {b.quantity}" for a, b in lines if a.quantity != b.quantity]:
        yield Deed("change", _some(edited))
    if repriced := [
        _item(b) for a, b in lines if a.quantity == b.quantity and (a.tax, a.discount) != (b.tax, b.discount)
    ]:
        yield Deed("change", f"the discount or tax of {_some(repriced)}")
    # A reserved unit that leaves is consumed, not released.
    reserved = [b.reserved - a.reserved + min(b.shipped - a.shipped, a.reserved) for a, b in lines]
    for verb, sign in ("reserve", 1), ("release", -1):
        if total := sum(max(sign * units, 0) for units in reserved):
            yield Deed(verb, counted(total, "unit"))


def _returns(returns: Pairs) -> Iterator[Deed]:
    for old, new in returns:
        if old is None and new.status == "requested":
            yield Deed("record", f"a request to return {counted(_returned(new, 'quantity'), 'unit')}")
        if old is None:
            continue
        if damaged := _returned(new, "damaged") - _returned(old, "damaged"):
            yield Deed("count", f"{damaged} as damaged")
        given_up = sum(_returned(old, count) - _returned(new, count) for count in ("awaited", "received"))
        if given_up and new.status not in ("declined", "withdrawn"):
            yield Deed("stop", f"waiting for {counted(given_up, 'unit')}")
        if old.status != new.status:
            yield Deed("mark", f"the return as {new.status}")


def _returned(one: Any, count: str) -> int:
    """The history has its lines as JSON."""
    return sum(line[count] for line in msgspec.to_builtins(one.lines))


def _moves(lines: Pairs, tenant: str) -> Iterator[Deed]:
    """Units that are to ship from another location than before."""
    reserving = any(old and old.reserved != new.reserved for old, new in lines)
    arrivals: dict[int, list[str]] = defaultdict(list)
    for old, new in lines:
        if not old or old.reserved != new.reserved or old.reserved_at == new.reserved_at:
            continue
        # The history holds a line's former values as JSON, whose keys are text.
        was, now = ({int(at): units for at, units in places.reservation(line).items()} for line in (old, new))
        for at, units in now.items():
            if (more := units - was.get(at, 0)) > 0:
                arrivals[at].append(f"{more} \N{MULTIPLICATION SIGN} {_item(new)}")
        # An untracked line also gets its place when the others reserve, which is no move.
        if not now and new.reserved_at and not reserving:
            arrivals[int(min(new.reserved_at))].append(_item(new))
    if arrivals and (locations := locations_of(tenant)).several:
        yield from (Deed("move", f"{_some(items)} to {locations.by_number[at]}") for at, items in arrivals.items())


def _parcels(parcels: Pairs) -> Iterator[Deed]:
    for old, new in parcels:
        if old is None:
            yield Deed(
                "send", _parcel(new) if new.tracking_number else f"a parcel by {new.carrier}".removesuffix(" by ")
            )
        elif old.status != new.status:
            yield Deed("mark", f"{_parcel(new)} as {new.status.replace('trouble', 'in trouble')}")
        elif old.tracking_status != new.tracking_status and new.tracking_status:
            yield Deed("report", f"{_parcel(new)} as {label(new.tracking_status).lower()}")
        elif _parcel(old) != _parcel(new):
            yield Deed("change", f"{_parcel(old)} to {_parcel(new).removeprefix('parcel ')}")


def _customer(old: Any, new: Any) -> Iterator[Deed]:
    if old is None or new.erased:
        return
    for name in (input.name for input in inputs_of(EditAddress)):
        was, now = (", ".join(_parts(getattr(row, name))) or "nothing" for row in (old, new))
        if was != now:
            yield Deed("change", f"the {label(name).lower()} from “{was}” to “{now}”")


def _parts(value: Any) -> list[str]:
    """A text, or the filled parts of an address."""
    if isinstance(value, dict):  # As the history has it, with its keys in no particular order.
        value = Address(**value)
    return [part for part in (astuple(value) if isinstance(value, Address) else [value]) if part]


def _item(line: Any) -> str:
    return str(line.name or line.sku or "a line")


def _parcel(parcel: Any) -> str:
    return " ".join(filter(None, ["parcel", parcel.carrier, parcel.tracking_number]))


def _some(parts: list[str]) -> str:
    more = len(parts) - _MOST_NAMED
    return get_text_list([*parts[:_MOST_NAMED], counted(more, "more line")] if more > 0 else parts, "and")
