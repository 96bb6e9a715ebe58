"""Mirrors edits. What the store has changed since the last read follows, unless it has changed or left here."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from orders import money
from orders.channels.mirror import Mirror, lines_by_store_id
from orders.channels.seen import Seen, SeenLine, digest
from orders.messages import Create, NewLine
from orders.messages.stores import Figures, StoreEdited
from orders.models import Line, Order
from orders.models.channels import DETAIL as DETAIL
from orders.models.channels import Conflict
from orders.rules.money import journal, pricing
from orders.status import CANCELLED, OPEN, UNPAID
from orders.text import loosely

#: The `Details` that follow the store. Its plugins rewrite the others all the time.
DETAILS = "name", "email", "shipping_address", "billing_address", "shipping_method", "note", "vat_id"
_ON_THE_LABEL = "shipping_address"
#: After this long, a change of details is the store's own erasure rather than news about a parcel.
_PARCEL_UNDER_WAY = timedelta(days=30)
_GONE = Figures(0, 0, 0, 0, None)


def figures_in(sale: Create) -> tuple[dict[str, SeenLine], Figures]:
    """Of each line and of the shipping, with their shares of what the store gave only for the whole order."""
    parts, shipping = pricing.divide(sale)
    lines = {
        new.external_id: SeenLine(new.sku, _figures(new.quantity, new.unit_price, part.discount, part.tax, part.rate))
        for new, part in zip(sale.lines, parts, strict=True)
    }
    return lines, _figures(1, shipping.price, shipping.discount, shipping.tax, shipping.rate)


def _figures(quantity: int, unit_price: int, discount: int, tax: int, rate: str | None) -> Figures:
    return Figures(quantity, unit_price, discount, tax, journal.rate(rate)) if quantity else _GONE


def figures_of(line: Line | None) -> Figures:
    return _figures(line.quantity, line.unit_price, line.discount, line.tax, line.tax_rate) if line else _GONE


def shipping_of(order: Order) -> Figures:
    return _figures(1, order.shipping, order.shipping_discount, order.shipping_tax, order.shipping_tax_rate)


def take_as_seen(seen: Seen, sale: Create, *, erased: bool = False) -> None:
    seen.lines, seen.shipping = figures_in(sale)
    seen.details = {} if erased else {name: digest(getattr(sale, name)) for name in DETAILS}


def follow(mirror: Mirror) -> None:
    if mirror.order.status != CANCELLED:
        _follow_exchanges(mirror)
        _follow_sale(mirror)
        _follow_details(mirror)
        _follow_method(mirror)
    take_as_seen(mirror.seen, mirror.theirs.sale, erased=mirror.order.customer.erased)


def is_about_an_edit(conflict: Conflict) -> bool:
    return conflict.key.startswith(("line:", "shipping", DETAIL))


def _packed_here(mirror: Mirror) -> bool:
    """A parcel that the store sent itself does not count, or the outcome would depend on when we read."""
    made_there = {one.shipment for one in mirror.seen.fulfilments.values() if one.theirs}
    return bool(mirror.order.open_handovers) or any(parcel.id not in made_there for parcel in mirror.order.shipments)


def _follow_exchanges(mirror: Mirror) -> None:
    """The returned goods pay for the new ones. Without these on the order, their price would seem to be owed."""
    theirs, ours = mirror.theirs, lines_by_store_id(mirror.order)
    exchanged = [new for new in theirs.sale.lines if new.external_id in theirs.in_exchange]
    # A sent order has no way back to being packed, so it only charges for them.
    can_ship = mirror.order.status in OPEN
    added = [
        _to_add(mirror.order, new, figures_in(theirs.sale)[0][new.external_id].figures)
        for new in exchanged
        if new.external_id not in ours
    ]
    if added:
        added = [replace(new, requires_shipping=new.requires_shipping and can_ship) for new in added]
        mirror.attempt(StoreEdited(add=added, past=mirror.past))
        ours = lines_by_store_id(mirror.order)
    for new in exchanged:
        key, line = f"exchange:{new.external_id}", ours.get(new.external_id)
        left_to_staff = line and new.requires_shipping and not line.requires_shipping
        if left_to_staff and mirror.is_open(key) and not mirror.is_forced(key):
            here = "charged for, but neither sent nor taken off the stock"
            mirror.conflict(key, new.sku or "A line", ours=here, theirs=f"{new.quantity} in exchange")


def _follow_sale(mirror: Mirror) -> None:
    order, seen, sale = mirror.order, mirror.seen, mirror.theirs.sale
    (lines, shipping), ours = figures_in(sale), lines_by_store_id(order)
    new_lines = {new.external_id: new for new in sale.lines}
    restated: dict[int, Figures] = {}
    added: list[NewLine] = []
    sides: list[tuple[str, str, str, str]] = []
    changed_here = False
    for id in {**seen.lines, **lines, **ours}:
        was, line = seen.lines.get(id), ours.get(id)
        now = lines.get(id) or SeenLine(was.sku if was else "", _GONE)
        if (was or SeenLine("", _GONE)) == now and f"line:{id}" not in mirror.unresolved:
            continue
        pending = f"line:{id}" in mirror.unresolved
        swapped = bool(was and line and id in lines and _is_another(line, was, now, pending=pending))
        if figures_of(line) == now.figures and not swapped:
            continue
        changed_here |= not pending and figures_of(line) != (was.figures if was else _GONE)
        if line:
            emptied = replace(_GONE, unit_price=line.unit_price, tax_rate=line.tax_rate)
            restated[line.id] = emptied if swapped or now.figures == _GONE else now.figures
        if swapped or not line:
            added.append(_to_add(order, new_lines[id], now.figures))
        subject = (line and line.sku) or now.sku or "A line"
        theirs = f"{now.sku}: " * swapped + _in_words(order, now.figures)
        sides.append((f"line:{id}", subject, _in_words(order, figures_of(line)), theirs))
    reships = (shipping != seen.shipping or "shipping" in mirror.unresolved) and shipping != shipping_of(order)
    if reships:
        sides.append(("shipping", "Shipping", _in_words(order, shipping_of(order)), _in_words(order, shipping)))
    if not sides:
        return
    edit = StoreEdited(lines=restated, add=added, shipping=shipping if reships else None, past=mirror.past)
    keys = [key for key, *_ in sides]
    if not _made(mirror, edit, keys, changed_here=changed_here, packed=_packed_here(mirror)):
        for key, subject, here, there in sides:
            mirror.conflict(key, subject, ours=here, theirs=there)


def _is_another(line: Line, was: SeenLine, now: SeenLine, *, pending: bool) -> bool:
    """A store may show a renamed SKU on its old orders too, which matters only while there is something to ship."""
    if not (line.sku and now.sku) or loosely(now.sku) == loosely(line.sku):
        return False
    return pending or (now.sku != was.sku and (was.figures != now.figures or line.to_ship > 0))


def _made(mirror: Mirror, edit: StoreEdited, keys: list[str], *, changed_here: bool, packed: bool) -> bool:
    """What has changed on both sides waits for staff. What only a warehouse was in the way of does not."""
    seen = mirror.seen
    if changed_here:
        seen.disputed.update(keys)
    blocked = packed or not seen.disputed.isdisjoint(keys)
    if made := (not blocked or (mirror.is_forced(*keys) and not mirror.order.open_handovers)) and mirror.attempt(edit):
        seen.disputed.difference_update(keys)
    return made


def _to_add(order: Order, new: NewLine, figures: Figures) -> NewLine:
    new = replace(new, discount=figures.discount, tax=figures.tax)
    # A line's name and metadata can hold an engraving or a dedication.
    return replace(new, name="", metadata={}) if order.customer.erased else new


def _in_words(order: Order, figures: Figures) -> str:
    amount = figures.quantity * figures.unit_price - figures.discount + figures.tax * (not order.prices_include_tax)
    return f"{figures.quantity} for {money.show(amount, order.currency)}" if figures.quantity else "none"


def _follow_details(mirror: Mirror) -> None:
    order, sale = mirror.order, mirror.theirs.sale
    under_way = any(timezone.now() - parcel.shipped_at < _PARCEL_UNDER_WAY for parcel in order.open_parcels)
    if order.customer.erased or not (order.status in OPEN or under_way):
        return
    for name in DETAILS:
        key, ours, theirs = DETAIL + name, getattr(order.customer, name), getattr(sale, name)
        was = mirror.seen.details.get(name)
        if ours == theirs or (was == digest(theirs) and key not in mirror.unresolved):
            continue
        changed_here = key not in mirror.unresolved and was != digest(ours)
        packed = name == _ON_THE_LABEL and _packed_here(mirror)
        if not _made(mirror, StoreEdited(details={name: theirs}), [key], changed_here=changed_here, packed=packed):
            subject = name.replace("_", " ").capitalize()
            mirror.conflict(key, subject, ours=str(ours or "none"), theirs=str(theirs or "none"))


def _follow_method(mirror: Mirror) -> None:
    """A customer whose card fails may choose cash on delivery, and the parcel must then say what to collect."""
    method = mirror.theirs.sale.payment_method
    if method != mirror.order.payment_method and mirror.order.status in UNPAID and not _packed_here(mirror):
        mirror.attempt(StoreEdited(payment_method=method, past=mirror.past))
