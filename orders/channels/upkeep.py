"""What beat does for the channels."""

from django.utils import timezone

from orders.channels import polling, queueing, stock
from orders.channels.queueing import PollStore, WriteStock
from orders.models import Channel


def queue_what_is_due() -> None:
    for channel in Channel.objects.filter(enabled=True):
        if not channel.asked_at or timezone.now() - channel.asked_at >= polling.EVERY:
            queueing.once(channel, PollStore(channel.name))
        if channel.sync_stock and not channel.error and stock.unchecked(channel).exists():
            queueing.once(channel, WriteStock(channel.name))
