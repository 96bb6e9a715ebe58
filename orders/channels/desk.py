"""What staff see of a channel, and can do about it."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver

from actors import Command, Refused, execute
from actors.models import OutboxJob
from orders.channels import edits, queueing, reading
from orders.channels.base import store_of
from orders.channels.mirror import order_of
from orders.channels.queueing import PollStore, ReadFromStore, WriteStock
from orders.channels.seen import Seen
from orders.jobs import WriteToStore
from orders.mentions import Person
from orders.messages import Release
from orders.models import Channel, ChannelOrder, Hold, Order
from orders.models.channels import Conflict
from orders.rules import holds
from orders.services.erasure import erasing


class NoConflict(Refused):
    """The order has no open conflict with its store."""


def backlog(channel: Channel) -> tuple[int, int]:
    """How many reads and writes wait."""
    reads = queueing.reads(channel).count() + queueing.reads(channel, older=True).count()
    return reads, queueing.waiting(channel, WriteToStore(channel.name)).count()


def problems(*channels: Channel) -> QuerySet[ChannelOrder]:
    return ChannelOrder.objects.filter(channel__in=channels, problem__gt="").order_by("-id")


def conflicts(*channels: Channel) -> QuerySet[ChannelOrder]:
    held = Hold.objects.filter(kind=Hold.Kind.CONFLICT, released_at=None).values("order")
    return ChannelOrder.objects.filter(channel__in=channels, order__in=held).order_by("-id")


@receiver(post_save, sender=Channel)
def _resume_once_saved(instance: Channel, update_fields: object, **kwargs: object) -> None:
    if not update_fields:
        resume(instance)


def resume(channel: Channel) -> None:
    """Once a channel has been mended or turned on, what waits for a retry goes now."""
    reads = [ReadFromStore(channel.name, "", older) for older in (False, True)]
    kinds = [*reads, WriteToStore(channel.name), PollStore(channel.name), WriteStock(channel.name)]
    OutboxJob.try_now(queueing.waiting(channel, *kinds).filter(error__isnull=False).values_list("stream", flat=True))


def read_again(link: ChannelOrder, **signature: Any) -> None:
    """What the store has refused is tried again too."""
    with reading.noting(link) as seen:
        seen.refused = {}
        queueing.read(link.channel, [link.store_id])


def take_theirs(link: ChannelOrder, by: str, **signature: Any) -> None:
    """The next read applies the store's side. What even then cannot follow, such as a parcel, stays a conflict."""
    with reading.noting(link) as seen:
        if not conflicts(link.channel).filter(id=link.id).exists():
            raise NoConflict
        seen.chosen_by = by or "Staff"
        queueing.read(link.channel, [link.store_id])


def keep_ours(link: ChannelOrder, by: str, **signature: Any) -> None:
    """It also gives up on the writes that the store has refused."""
    with reading.locked(link.channel, link.store_id) as link:
        seen = Seen.of(link)
        held = holds.open_of(order_of(link), Hold.Kind.CONFLICT) if link.order_id else []
        if not (held or seen.refused):
            raise NoConflict
        if seen.refused:
            seen.written |= seen.refused.keys()
            seen.refused, link.problem = {}, ""
        seen.save_to(link)
        for hold in held:
            about = {"tenant": link.channel.shop_id, "id": link.order_id, "by": by, **signature}
            execute([Command(Order, Release(hold.id), **about)])[0].check()


def count_older(channel: Channel, since: datetime) -> int:
    """It calls the store."""
    return store_of(channel).count(since, channel.connected_at) if since < channel.connected_at else 0


@transaction.atomic
def take_older(channel: Channel, since: datetime, expected: int) -> None:
    row = Channel.objects.select_for_update(no_key=True).get(id=channel.id)
    if since < row.takes_from:
        Channel.objects.filter(id=row.id).update(
            takes_from=since, polled_until=since, poll_cursor="", polled_at=None, older_expected=expected
        )
        queueing.once(channel, PollStore(channel.name))
    channel.refresh_from_db()


def older_progress(channel: Channel) -> tuple[int, int]:
    """How many have been read, and of how many. The two are equal once nothing is left to do."""
    done = channel.orders.filter(placed_at__lt=channel.connected_at).count()
    busy = channel.older_expected and (not channel.polled_at or queueing.reads(channel, older=True).exists())
    return done, max(channel.older_expected, done + 1) if busy else done


@receiver(erasing)
def _scrub(sender: object, person: Person, orders: list[Order], mentioning: list[Order], **kwargs: object) -> None:
    for link in ChannelOrder.objects.select_for_update(no_key=True).filter(order__in=[*orders, *mentioning]):
        seen, theirs = Seen.of(link), any(order.id == link.order_id for order in orders)
        if theirs:
            seen.details = {}
        seen.refused = {key: person.struck_from(why) for key, why in seen.refused.items()}
        seen.save_to(link)
        link.problem = person.struck_from(link.problem)
        link.conflicts = [
            Conflict(one.subject, "erased", "erased", one.key) if one.key.startswith(edits.DETAIL) else one
            for one in link.conflicts
        ]
        link.save()
