"""Tells in plain words what each version of an order did. The timeline, previews and stale pages all read this."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from django.utils.text import get_text_list

from orders import money
from orders.admin.declared import label
from orders.admin.wording import counted, moment
from orders.messages import Address
from orders.models import Order

_IRREGULAR_PAST = {"ship": "shipped", "drop": "dropped", "withdraw": "withdrew", "set": "set", "put": "put"}
_IRREGULAR_PAST |= {"take": "took", "carry": "carried", "send": "sent"}
_MOST_NAMED = 4
_LINE_COUNTS = {"shipped": "ship", "cancelled": "drop", "returned": "take back"}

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
        deeds = list(_deeds(previous, row, changed)) if previous else []
        said = row.history_command, row.history_by, row.history_change_reason or "", row.history_date
        told.append(Step(row.version, *said, move, deeds))
    return told


def _deeds(before: Any, after: Any, changed: dict[str, Pairs]) -> Iterator[Deed]:
    yield from _money(changed, after.currency)
    yield from _units(changed["lines"])
    yield from _parcels(changed["shipments"])
    for old, hold in changed["holds"]:
        if old is None:
            yield Deed("place", "a hold" if hold.kind == "manual" else f"a hold ({hold.reason.rstrip('.')})")
        elif hold.released_at and not old.released_at:
            yield Deed("release", f"the hold “{hold.reason[:80]}”" if hold.reason else "a hold")
    for old, new in changed["customers"]:
        yield from _customer(old, new)
    if before.total != after.total:
        totals = (money.show(row.total, after.currency) for row in (before, after))
        yield Deed("change", "the total from {} to {}".format(*totals))
    forgiven = _price(before) - before.total - _price(after) + after.total - max(after.refunded - before.refunded, 0)
    if forgiven > 0:
        yield Deed("lower", f"what the customer has to pay by {money.show(forgiven, after.currency)}")
    if after.deadline_at and after.deadline_at != before.deadline_at:
        yield Deed("set", f"the deadline to {moment(after.deadline_at)}")


def _price(row: Any) -> int:
    return int(row.balance + row.paid - row.refunded)


def _money(changed: dict[str, Pairs], currency: str) -> Iterator[Deed]:
    for old, payment in changed["payments"]:
        named = f"payment of {money.show(payment.amount, currency)}"
        if old is None:
            yield Deed("record", f"a {named} ({label(payment.method).lower()} {payment.reference}".rstrip() + ")")
        elif payment.voided and not old.voided:
            yield Deed("void", f"the {named}")
    for old, refund in changed["refunds"]:
        amount = money.show(refund.amount, currency)
        if old is None:
            yield Deed("carry over" if refund.status == "carried" else "refund", amount)
        elif old.status != refund.status:
            yield Deed("mark", f"the refund of {amount} as {refund.status.replace('succeeded', 'paid out')}")


def _units(lines: Pairs) -> Iterator[Deed]:
    lines = [(old, new) for old, new in lines if old]
    for count, verb in _LINE_COUNTS.items():
        if moved := [(new, units) for old, new in lines if (units := getattr(new, count) - getattr(old, count)) > 0]:
            yield Deed(verb, _some([f"{units} \N{MULTIPLICATION SIGN} {_item(line)}" for line, units in moved]))
    if edited := [f"{_item(b)} from {a.quantity} to {b.quantity}" for a, b in lines if a.quantity != b.quantity]:
        yield Deed("change", _some(edited))
    # A reserved unit that leaves is consumed, not released.
    reserved = [b.reserved - a.reserved + min(b.shipped - a.shipped, a.reserved) for a, b in lines]
    for verb, sign in ("reserve", 1), ("release", -1):
        if total := sum(max(sign * units, 0) for units in reserved):
            yield Deed(verb, counted(total, "unit"))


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
    for name, said in ("name", "name"), ("email", "e-mail"), ("shipping_address", "address"):
        was, now = (", ".join(_parts(getattr(row, name))) or "nothing" for row in (old, new))
        if was != now:
            yield Deed("change", f"the {said} from “{was}” to “{now}”")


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
