"""Lists what has changed in a store, and queues a read of whatever we may lack. Webhooks only make that sooner."""

import logging
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from actors import Attempt
from orders.channels import queueing, reading
from orders.channels.base import Change, StoreRefused, StoreUnavailable, Throttled, channel_named, store_of
from orders.channels.queueing import PollStore, ReadFromStore
from orders.models import Channel, ChannelOrder, Hold, Refund
from orders.providers.watching import engine_now
from orders.rules.money.cash import STORE
from orders.secrets import Undecryptable

logger = logging.getLogger("orders.channels")

EVERY = timedelta(seconds=30)
#: A store dates a change when it begins, and lists it once that has ended. Its clock may also be behind ours.
OVERLAP = timedelta(minutes=5)
#: Without this, a quiet store's last changes would be listed again for ever.
_SLOWEST_CLOCK = timedelta(hours=1)
_TRY_AGAIN_AFTER = timedelta(hours=1)
#: A store may hold a new order only until it has assigned it to a location, so one this young is read with each poll.
_JUST_PLACED = timedelta(minutes=5)
FORESEEN = StoreUnavailable, StoreRefused, Undecryptable


def poll(channel: Channel, seconds: float = float("inf")) -> bool:
    """Whether it came to the end. If not, the next goes on from there."""
    store, until = store_of(channel), time.monotonic() + seconds
    while time.monotonic() < until:
        channel.refresh_from_db()
        began = channel.poll_began_at if channel.poll_cursor and channel.poll_began_at else timezone.now()
        page = store.changes(channel.polled_until - OVERLAP, channel.poll_cursor)
        # By the store's own dates, so that a clock that is behind loses nothing. One that is ahead must not skip any.
        dates = [min(change.updated_at, began) for change in page.changes]
        reached = max([(channel.poll_cursor and channel.poll_reached) or channel.polled_until, *dates])
        reached = max(reached, began - _SLOWEST_CLOCK)
        state: dict[str, object] = {"poll_cursor": page.cursor, "poll_began_at": began, "poll_reached": reached}
        if not page.cursor:
            state |= {"polled_until": reached, "polled_at": began, "error": ""}
        # Another poll, or a request for older orders, may have moved these meanwhile.
        unmoved = {name: getattr(channel, name) for name in ("id", "polled_until", "poll_cursor", "takes_from")}
        with transaction.atomic():
            moved_on = Channel.objects.filter(**unmoved).update(**state)
            _queue(channel, page.changes)
        if moved_on and not page.cursor:
            channel.refresh_from_db()
            return True
    return False


def _queue(channel: Channel, changes: list[Change]) -> None:
    links = channel.orders.filter(store_id__in=[change.id for change in changes])
    known = {
        link.store_id: link for link in links.only("store_id", "updated_at", "first_read_at", "read_at", "channel")
    }
    new: list[str] = []
    older: list[str] = []
    for change in changes:
        if link := known.get(change.id):
            if _may_lack(link, change):
                new.append(change.id)
        elif change.created_at >= channel.takes_from:
            (older if change.created_at < channel.connected_at else new).append(change.id)
    queueing.read(channel, new)
    queueing.read(channel, older, older=True)


def _may_lack(link: ChannelOrder, change: Change) -> bool:
    if link.updated_at:
        return change.updated_at > link.updated_at or bool(link.first_read_at)
    # An order that is deleted or unreadable has no date of the store's, so ours has to do.
    return not link.read_at or link.read_at < change.updated_at + OVERLAP


def try_again(channel: Channel, after: timedelta = _TRY_AGAIN_AFTER) -> None:
    """What can change with no new date on the order: a problem, a refund at the store's gateway, the store's hold."""
    pending = Refund.objects.filter(status=Refund.Status.REQUESTED, provider=STORE).values("order")
    stale = ChannelOrder.objects.filter(channel=channel, read_at__lt=engine_now() - after)
    holds = Hold.objects.filter(kind=Hold.Kind.MANUAL, released_at=None).values("order")
    due = Q(read_at__lt=engine_now() - after) | Q(placed_at__gt=engine_now() - _JUST_PLACED)
    held = ChannelOrder.objects.filter(due, channel=channel, order__in=holds, seen__has_key="hold")
    for links in stale.filter(problem__gt=""), stale.filter(order__in=pending), held:
        queueing.read(channel, links.order_by("read_at").values_list("store_id", flat=True)[:500])


def read_now(channel: Channel, *, older: bool = False) -> bool:
    """Make the reads that wait, without a worker. Gives whether all worked. One that fails keeps its job."""
    jobs = queueing.reads(channel, older=older)
    worked = True
    for id, body in list(jobs.order_by("id").values_list("id", "body")):
        try:
            reading.read(channel, body["store_id"])
        except (StoreUnavailable, Throttled):
            raise
        except Exception:
            logger.exception("Order %s of channel %s could not be read.", body["store_id"], channel)
            worked = False
        else:
            jobs.filter(id=id, leased_until=None).delete()
    return worked


def channel_of(job: ReadFromStore | PollStore | queueing.WriteStock, attempt: Attempt) -> Channel | None:
    return channel_named.first(attempt.tenant, job.channel)


@ReadFromStore.runner
def _read(job: ReadFromStore, attempt: Attempt) -> None:
    if channel := channel_of(job, attempt):
        queueing.require_enabled(channel)
        reading.read(channel, job.store_id)


@PollStore.runner
def _poll(job: PollStore, attempt: Attempt) -> None:
    if not ((channel := channel_of(job, attempt)) and channel.enabled):
        return
    Channel.objects.filter(id=channel.id).update(asked_at=timezone.now())
    try:
        if poll(channel, seconds=20):
            try_again(channel)
        else:
            queueing.once(channel, job)
    except FORESEEN as error:
        # The store may no longer know the cursor, so a refusal begins the poll anew.
        cursor = {"poll_cursor": ""} if isinstance(error, StoreRefused) else {}
        Channel.objects.filter(id=channel.id).update(error=str(error), **cursor)
        logger.warning("Channel %s of %s could not be polled. %s", channel, channel.shop_id, error)
