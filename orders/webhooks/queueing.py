"""Queues a job for each event and each endpoint that wants it. Reading the feed keeps this off the write path."""

from collections.abc import Iterable

from django.db import transaction

from actors import Event, Projection, Published, enqueue, folds
from actors.models import FeedEvent
from orders.models import Order, WebhookEndpoint
from orders.webhooks.delivery import SendWebhook


class Webhooks(Projection):
    sources = (Order,)
    skips_the_past = True

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.events: list[Published] = []

    @folds
    def gather(self, event: Event, published: Published) -> None:
        self.events.append(published)

    def save(self) -> None:
        for endpoint in WebhookEndpoint.objects.filter(shop=self.tenant, enabled=True):
            _queue(endpoint, [event for event in self.events if event.at >= endpoint.created_at])


@transaction.atomic
def replay(endpoint: WebhookEndpoint, first: int, last: int | None = None) -> int:
    """Send the events at these feed positions again, under the ids that they had. Returns how many."""
    feed = FeedEvent.objects.filter(tenant=endpoint.shop_id, actor=Order.actor_type.name, position__gte=first)
    events = (feed if last is None else feed.filter(position__lte=last)).order_by("position")
    count, after = 0, 0
    while batch := list(events.filter(position__gt=after)[:1000]):
        count, after = count + _queue(endpoint, batch), batch[-1].position
    return count


def _queue(endpoint: WebhookEndpoint, events: Iterable[Published | FeedEvent]) -> int:
    jobs = [(e.address, e.version, SendWebhook(endpoint.id, e.position)) for e in events if endpoint.wants(e.name)]
    enqueue(jobs)
    return len(jobs)
