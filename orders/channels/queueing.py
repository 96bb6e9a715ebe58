"""Puts a channel's work into the outbox. Each kind has a lane for each channel, so a slow store delays no other."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet

from actors import Job, RetryAfter, enqueue
from actors.messages import Address
from actors.models import OutboxJob
from orders.jobs import StoreJob, WriteToStore
from orders.models import Channel, Order


@dataclass(frozen=True)
class ReadFromStore(StoreJob, name="read_from_store"):
    store_id: str
    #: Those have a lane of their own, so that today's orders do not wait behind them.
    older: bool = False

    @property
    def destination(self) -> str:
        return super().destination + ":older" * self.older


@dataclass(frozen=True)
class PollStore(StoreJob, name="poll_store"):
    pass


@dataclass(frozen=True)
class WriteStock(StoreJob, name="write_stock"):
    pass


def waiting(channel: Channel, *like: Job) -> QuerySet[OutboxJob]:
    """The jobs in the lanes of these."""
    return OutboxJob.objects.filter(tenant=channel.shop_id, destination__in=[job.destination for job in like])


def reads(channel: Channel, *, older: bool = False) -> QuerySet[OutboxJob]:
    return waiting(channel, ReadFromStore(channel.name, "", older))


def read(channel: Channel, store_ids: Iterable[str], *, older: bool = False) -> None:
    """One that is queued and has not begun is enough. It has no order yet, so it goes by the store's id."""
    jobs = {f"{channel.name}/{id}": ReadFromStore(channel.name, id, older) for id in store_ids}
    like = OutboxJob.of((_address(channel, key) for key in jobs), ReadFromStore(channel.name, "", older).destination)
    queued = set(like.filter(leased_until=None).values_list("key", flat=True)) if jobs else ()
    enqueue((_address(channel, key), 0, job) for key, job in jobs.items() if key not in queued)


def write(channel: Channel, order: Order) -> None:
    address, job = order.self_ref.address, WriteToStore(channel.name)
    if not OutboxJob.of([address], job.destination).filter(leased_until=None).exists():
        enqueue([(address, order.version, job)])


def once(channel: Channel, job: PollStore | WriteStock) -> None:
    if not waiting(channel, job).filter(leased_until=None).exists():
        enqueue([(_address(channel, channel.name), 0, job)])


def _address(channel: Channel, key: str) -> Address:
    return Address(Order.actor_type.name, channel.shop_id, key)


def require_enabled(channel: Channel) -> None:
    if not channel.enabled:
        raise RetryAfter("The channel is turned off.", timedelta(days=1))
