"""Reads one order from its store, and mirrors it. Webhooks, polls and writes all lead here."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from actors import Prepared, Refused
from orders.channels import edits, intake, outgoing, payments, progress, queueing, refunds
from orders.channels.base import Store, StoreUnavailable, Throttled, connected
from orders.channels.mirror import Mirror, order_of, send
from orders.channels.seen import CANCELLATION, Seen
from orders.channels.snapshot import Fulfilment, StoreOrder, StoreRefund
from orders.messages import Release
from orders.messages.stores import StoreCancelled, StoreDisagrees
from orders.models import Channel, ChannelOrder, ChannelStock, Hold, Order
from orders.models.channels import Conflict
from orders.providers.watching import engine_now
from orders.rules import holds
from orders.status import CANCELLED, OPEN

#: Stores date a change to the second, so only a read that begins this much later has all changes of that date.
_ONE_DATE = timedelta(seconds=1)
_MOST_READS = 3
_DELETION = "deletion"


class _Overtaken(Exception):
    """Another read was mirrored meanwhile, and may be the newer one."""


def read(channel: Channel, store_id: str, store: Store | None = None) -> StoreOrder | None:
    """Gives what was mirrored. If the store or the order refuses, that is put on the link as its problem."""
    for _ in range(_MOST_READS):
        began = engine_now()
        try:
            with nullcontext(store) if store else connected(channel) as reader:
                theirs = reader.read(store_id)
            return _mirror(channel, store_id, theirs, began)
        except _Overtaken:
            continue
        except (StoreUnavailable, Throttled):
            raise
        except Exception as error:
            final = isinstance(error, Refused) and not error.retryable
            if final or not isinstance(error, Refused):
                _note_problem(channel, store_id, str(error) if final else "Reading it failed. See the log.", hold=final)
            if not final:
                raise
            return None
    raise StoreUnavailable("The store shows an older state of the order than it did before.")


@contextmanager
def locked(channel: Channel, store_id: str) -> Iterator[ChannelOrder]:
    """The order is locked before its link, which is how erasure does it."""
    with transaction.atomic():
        link = link_for.first(channel.id, store_id)
        link = link or ChannelOrder.objects.get_or_create(channel=channel, store_id=store_id)[0]
        if known := link.order_id:
            _locked_order(known)
        (link,) = _locked_link(link.id)
        if link.order_id and link.order_id != known:
            _locked_order(link.order_id)
        link.channel = channel
        yield link
        link.save()


@Prepared
def link_for(channel_id: int, store_id: str) -> QuerySet[ChannelOrder]:
    return ChannelOrder.objects.filter(channel=channel_id, store_id=store_id)


@Prepared
def _locked_link(id: int) -> QuerySet[ChannelOrder]:
    return ChannelOrder.objects.select_for_update(no_key=True).filter(id=id)


@Prepared
def _locked_order(id: int) -> QuerySet[Order]:
    return Order.objects.select_for_update(no_key=True).filter(id=id)


@contextmanager
def noting(link: ChannelOrder) -> Iterator[Seen]:
    """To change what has been seen, outside a read."""
    with locked(link.channel, link.store_id) as fresh:
        yield (seen := Seen.of(fresh))
        seen.save_to(fresh)


def _note_problem(channel: Channel, store_id: str, problem: str, *, hold: bool) -> None:
    with locked(channel, store_id) as link:
        link.problem, link.read_at = problem, engine_now()
        if hold and link.order_id:
            progress.hold_unread(link)


def _mirror(channel: Channel, id: str, theirs: StoreOrder | None, began: datetime) -> StoreOrder | None:
    links = ChannelOrder.objects.filter(channel=channel, store_id=id)
    placed_at = theirs and theirs.sale.created_at
    if theirs is None or (placed_at and placed_at < channel.takes_from):
        links.filter(order=None).delete()
        if not links.exists():
            return None
    with locked(channel, id) as link:
        if theirs is None:
            _follow_deletion(link)
            return None
        _note_read(link, theirs, began)
        try:
            with transaction.atomic():
                return _follow(link, replace(theirs, sale=intake.checked(theirs.sale)))
        except Refused as refusal:
            if refusal.retryable:
                raise
            link.refresh_from_db(fields=["order", "seen", "conflicts"])
            link.problem = str(refusal)
            if link.order_id:
                progress.hold_unread(link)
            else:
                Seen(uncounted=_uncounted(theirs, taken_in=False)).save_to(link)
            return None


def _note_read(link: ChannelOrder, theirs: StoreOrder, began: datetime) -> None:
    if link.updated_at and link.read_at and (theirs.updated_at, began) < (link.updated_at, link.read_at):
        raise _Overtaken
    link.read_at = engine_now()
    if theirs.updated_at != link.updated_at:
        link.updated_at, link.first_read_at = theirs.updated_at, link.read_at
    elif link.first_read_at and began > link.first_read_at + _ONE_DATE:
        link.first_read_at = None
    link.number, link.placed_at = theirs.number.replace("\0", ""), theirs.sale.created_at


def _follow(link: ChannelOrder, theirs: StoreOrder) -> StoreOrder:
    before, past = Seen.of(link), False
    theirs = progress.without_undone_completion(theirs, before)
    if not link.order_id:
        intake.take_in(link, theirs)
        past = link.placed_at is not None and link.placed_at < link.channel.connected_at
    mirror = Mirror(link, theirs, past=past)
    # An order that a file brought may have been given stock since, and must be able to give that back.
    mirror.past &= not any(line.reserved or line.awaited for line in mirror.order.lines)
    mirror.seen.missed.discard(_DELETION)
    mirror.seen.undone_completion = theirs.undone_completion or before.undone_completion
    edits.follow(mirror)
    payments.follow_payments(mirror)
    progress.open_up(mirror)
    # A cancellation explains the refunds that come with it, but must know of the parcels.
    if cancels_first := not theirs.fulfilments and mirror.order.status in OPEN and not mirror.order.shipments:
        progress.follow_cancellation(mirror)
    steps: list[Fulfilment | StoreRefund] = [*theirs.fulfilments, *theirs.refunds]
    for step in sorted(steps, key=lambda one: one.at):
        if isinstance(step, Fulfilment):
            progress.follow_fulfilment(mirror, step)
        else:
            refunds.follow_refund(mirror, step)
    if not cancels_first:
        progress.follow_cancellation(mirror)
    progress.follow_abandonment(mirror)
    progress.follow_hold(mirror)
    refunds.miss_refunds(mirror)
    progress.miss_fulfilments(mirror)
    if mirror.order.status == CANCELLED:
        mirror.conflicts = [one for one in mirror.conflicts if not edits.is_about_an_edit(one)]
    if past:
        _leave_the_past(mirror)
    mirror.seen.uncounted = _uncounted(theirs, taken_in=True) if mirror.order.status in OPEN else {}
    _conclude(link, mirror.order, mirror.seen, mirror.conflicts)
    if mirror.seen != before:
        # The store has moved its own stock, and perhaps not as we have.
        ChannelStock.objects.filter(channel=link.channel, sku__in=[line.sku for line in mirror.order.lines]).delete()
    if outgoing.is_behind(mirror.order, mirror.seen, link.conflicts):
        queueing.write(link.channel, mirror.order)
    return theirs


def _leave_the_past(mirror: Mirror) -> None:
    """Nothing is written about what was done before, since the store would mail the customer."""
    if not mirror.order.units_to_ship:
        mirror.conflicts.clear()
        for hold in mirror.order.open_holds:
            if hold.kind in (Hold.Kind.RULE, Hold.Kind.REFUNDED) and not mirror.order.due:
                mirror.send(Release(hold.id))
    mirror.seen.written |= outgoing.keys_of_all(mirror.order)


def _uncounted(theirs: StoreOrder, *, taken_in: bool) -> dict[str, int]:
    if theirs.cancelled or theirs.stock_taken == taken_in:
        return {}
    units: Counter[str] = Counter()
    for line in theirs.sale.lines:
        units[line.sku.replace("\0", "")] += line.quantity if taken_in else -line.quantity
    return dict(units)


def _follow_deletion(link: ChannelOrder) -> None:
    """Stores delete old orders as a matter of course. An open one must not ship as if nothing had happened."""
    order, seen, key = order_of(link), Seen.of(link), _DELETION
    held = bool(holds.open_of(order, Hold.Kind.CONFLICT))
    open_ = key not in seen.missed or (held and any(one.key == key for one in link.conflicts))
    chosen_by, seen.chosen_by = seen.chosen_by if key in seen.missed else "", ""
    seen.missed.add(key)
    seen.uncounted, link.updated_at, link.read_at = {}, None, engine_now()
    conflicts = [one for one in link.conflicts if held and one.key != key]
    if open_ and order.status in OPEN:
        if chosen_by and not order.shipments:
            send(link, StoreCancelled(reason="Deleted in the store."), f"{chosen_by} chose the store's side.")
            order, conflicts = order_of(link), []
            seen.written.add(CANCELLATION)
        else:
            conflicts.append(Conflict("Order", "open", "deleted", key))
    _conclude(link, order, seen, conflicts)


def _conclude(link: ChannelOrder, order: Order, seen: Seen, conflicts: list[Conflict]) -> None:
    held = bool(holds.open_of(order, Hold.Kind.CONFLICT))
    if bool(conflicts) != held or (held and conflicts != list(link.conflicts)):
        about = [_told(conflict) for conflict in conflicts[:20]]
        send(link, StoreDisagrees(about=about, shipped=outgoing.shipped_there(conflicts)))
    seen.disputed &= {conflict.key for conflict in conflicts}
    link.conflicts, link.problem = conflicts, " ".join(seen.refused.values())
    seen.save_to(link)


def _told(conflict: Conflict) -> str:
    """A hold's reason reaches people who are not to see addresses."""
    if conflict.key.startswith(edits.DETAIL):
        return f"{conflict.subject}: changed there."
    return f"{conflict.subject}: {conflict.ours} here, {conflict.theirs} there."
