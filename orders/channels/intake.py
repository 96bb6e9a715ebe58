"""Makes one order of ours for a store's order, or finds the one that a file has brought already."""

from collections import Counter
from dataclasses import fields
from datetime import timedelta
from typing import get_type_hints

import msgspec

from actors import Command, Invalid, execute, validation
from orders import details
from orders.channels import edits
from orders.channels.mirror import send
from orders.channels.seen import Seen, SeenLine
from orders.channels.snapshot import StoreOrder
from orders.messages import Create
from orders.messages.stores import LinkToStore, TakeFromStore
from orders.models import ChannelOrder, Order
from orders.models.channels import sender_for
from orders.refusals import DuplicateReference
from orders.services import queries
from orders.text import fold, loosely, tidy
from orders.values import Key

_DETAILS = get_type_hints(details.Details, include_extras=True)
#: Stores accept text here that we do not, and no order is worth losing over it.
_DISPENSABLE = "email", "locale", "metadata", "vat_id", "customer_id", "shipping_method"
#: A file may have given the store's local time as UTC.
_SAME_DAY = timedelta(days=1)


def checked(sale: Create) -> Create:
    """Held to the limits of any other entrance. Raises `Invalid`."""
    values = msgspec.to_builtins(sale)
    for name in _DISPENSABLE:
        try:
            msgspec.convert(values[name], _DETAILS[name])
        except msgspec.ValidationError:
            del values[name]
    valid: Create = validation.validated(Create, values)
    if len({line.external_id for line in sale.lines} - {""}) < len(sale.lines):
        raise Invalid("Each line needs an id of its own.")
    return valid


def take_in(link: ChannelOrder, theirs: StoreOrder) -> None:
    """Under the store's number if that is free, and otherwise with the channel's name before it."""
    channel, number = link.channel, tidy(theirs.number)
    plain = number.removeprefix("#")
    own = [number, f"{channel.name}-{plain}", f"{channel.name}-{plain}-{theirs.id}"]
    rows = Order.objects.filter(tenant=channel.shop_id, key__in=[*own, plain, f"#{plain}"])
    taken = dict(rows.values_list("key", "id"))
    free = rows.filter(channel__in=["", channel.name], in_store=None).select_for_update(no_key=True, of=["self"])
    for order in queries.orders_by_id(channel.shop_id, list(free.order_by("id").values_list("id", flat=True))):
        if _is_the_same(order, theirs.sale):
            link.order_id = order.id
            _adopt(link, order, theirs)
            return
    if (reference := next((key for key in own if key not in taken), None)) is None:
        raise DuplicateReference(f"Other orders have the references {', '.join(own)}.")
    try:
        msgspec.convert(reference, Key)
    except msgspec.ValidationError:
        raise Invalid("Its number cannot be a reference.") from None
    values = {field.name: getattr(theirs.sale, field.name) for field in fields(Create)}
    message = TakeFromStore(channel=channel.name, finished=_is_finished(theirs), **values)
    command = Command(Order, message, tenant=channel.shop_id, key=reference, by=sender_for(channel.name))
    (outcome,) = execute([command])
    if isinstance(outcome.error, DuplicateReference) and rows.filter(key=reference).exists():
        take_in(link, theirs)  # Another store has taken the number this moment.
        return
    link.order_id = int(outcome.check().id)
    edits.take_as_seen(seen := Seen(), theirs.sale)
    seen.save_to(link)


def _is_finished(theirs: StoreOrder) -> bool:
    if theirs.cancelled or any(one.units is None for one in theirs.fulfilments):
        return True
    left = Counter({line.external_id: line.quantity for line in theirs.sale.lines if line.requires_shipping})
    for one in theirs.fulfilments:
        left.subtract(one.units)
    for part in (part for refund in theirs.refunds for part in refund.parts):
        left[part.line or ""] -= part.unshipped or 0
    return bool(theirs.fulfilments) and not +left


def _is_the_same(order: Order, sale: Create) -> bool:
    """Another store may have given the same number. So two of the buyer, the total and the time must agree."""
    emails = loosely(order.customer.email), loosely(sale.email)
    if order.currency != sale.currency.upper() or (all(emails) and emails[0] != emails[1]):
        return False
    same_day = sale.created_at is not None and abs(order.created_at - sale.created_at) < _SAME_DAY
    return all(emails) + (order.total == sale.total) + same_day >= 2


def _adopt(link: ChannelOrder, order: Order, theirs: StoreOrder) -> None:
    """If what is to ship or its total differs, nobody knows which side has changed, and so that is a conflict."""
    sale, left = theirs.sale, list(order.lines)
    ids: dict[int, str] = {}
    for new in sale.lines:
        alike = [one for one in left if loosely(one.sku or one.name) == loosely(new.sku or new.name)]
        ranked = sorted(alike, key=lambda one: (one.external_id != new.external_id, one.quantity != new.quantity))
        for line in ranked[:1]:
            ids[line.id] = new.external_id
            left.remove(line)
    edits.take_as_seen(seen := Seen(), sale, erased=order.customer.erased)
    ours = Counter({ids.get(line.id): line.quantity for line in order.lines if line.requires_shipping})
    wanted = Counter({new.external_id: new.quantity for new in sale.lines if new.external_id in ours})
    unmatched = any(new.requires_shipping and new.external_id not in ids.values() for new in sale.lines)
    if order.units_to_ship and (order.total != sale.total or unmatched or +ours != wanted):
        ids |= {line.id: f"file:{line.id}" for line in left}
        seen.lines = {ids[line.id]: SeenLine(line.sku, edits.figures_of(line)) for line in order.lines}
        seen.shipping = edits.shipping_of(order)
        seen.disputed = {f"line:{id}" for id in (*seen.lines, *(new.external_id for new in sale.lines))}
    here, there = order.customer.shipping_address, sale.shipping_address
    if order.units_to_ship and there and fold(there.postal_code) != fold(here.postal_code if here else ""):
        seen.details.pop("shipping_address", None)
    done = [one for one in order.refunds if one.status == "succeeded" and not (one.provider or one.chargeback)]
    seen.refunded_before, seen.not_to_send = sum(one.amount for one in done), {one.id for one in done}
    seen.save_to(link)
    send(link, LinkToStore(channel=link.channel.name, lines=ids))
