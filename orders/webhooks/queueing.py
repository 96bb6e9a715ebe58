"""Queues a job for each event and each endpoint that wants it. Reading the feed keeps this off the write path."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice

from django.db import transaction
from django.db.models import BigIntegerField, Q, QuerySet
from django.db.models.functions import Cast

from actors import Event, Projection, Published, enqueue, folds
from actors.models import DeadLetter, FeedEvent, OutboxJob
from orders.models import Order, Stock, WebhookEndpoint
from orders.webhooks.delivery import EndpointDisabled, SendWebhook

_BATCH = 1000


class Webhooks(Projection):
    sources = (Order, Stock)
    skips_the_past = True

    def __init__(self, tenant: str) -> None:
        super().__init__(tenant)
        self.events: list[Published] = []

    @folds
    def gather(self, event: Event, published: Published) -> None:
        self.events.append(published)

    def save(self) -> None:
        for endpoint in _locked().filter(shop=self.tenant, enabled=True):
            _queue(endpoint, [e for e in self.events if e.at >= endpoint.created_at and endpoint.wants(e.name)])


def waiting(endpoint: WebhookEndpoint) -> QuerySet[OutboxJob]:
    return OutboxJob.objects.filter(tenant=endpoint.shop_id, destination=SendWebhook(endpoint.id, 0).destination)


def given_up(endpoint: WebhookEndpoint) -> QuerySet[DeadLetter]:
    return DeadLetter.objects.filter(tenant=endpoint.shop_id, name=SendWebhook.stored_name, body__endpoint=endpoint.id)


def resume(endpoint: WebhookEndpoint) -> None:
    """Once it has been mended, what waits for a retry goes now."""
    OutboxJob.try_now(waiting(endpoint).filter(error__isnull=False).values_list("stream", flat=True))


def replay(endpoint: WebhookEndpoint, first: int, last: int | None = None) -> int:
    """Send the events at these feed positions again, under the ids that they had. Returns how many."""
    return send_again(endpoint, Q(position__gte=first) & (Q() if last is None else Q(position__lte=last)))


def send_failed(endpoint: WebhookEndpoint) -> int:
    """Send all that it has yet to take, whether that still waits or was given up on."""
    jobs, letters = (rows.values_list("body__position", flat=True) for rows in (waiting(endpoint), given_up(endpoint)))
    return send_again(endpoint, Q(position__in=[*jobs, *letters]))


@transaction.atomic
def send_again(endpoint: WebhookEndpoint, which: Q) -> int:
    """Now, once each and in order. Returns how many of the endpoint's events match.

    A job that is added behind those that wait would sit out their pause, and then arrive after later events or as a
    second copy. So the endpoint's whole queue is made anew, with these events in their places.
    """
    if not _locked().get(id=endpoint.id).enabled:
        raise EndpointDisabled("The endpoint is disabled, so nothing was queued. Enable it first.")
    sources = [source.actor_type.name for source in Webhooks.sources]
    feed = FeedEvent.objects.filter(tenant=endpoint.shop_id, actor__in=sources).order_by("position")
    wanted = Q(name__in=endpoint.event_types) if endpoint.event_types else Q(actor=Order.actor_type.name)
    asked = feed.filter(which, wanted)
    leases = dict(waiting(endpoint).select_for_update().order_by("id").values_list("body__position", "leased_until"))
    waiting(endpoint).filter(leased_until=None).delete()
    # One that a worker is sending at this moment keeps its job.
    requeued = sorted(position for position, lease in leases.items() if lease is None)
    positions = heapq.merge(requeued, (position for position in _positions(asked) if position not in leases))
    while batch := list(islice(positions, _BATCH)):
        _queue(endpoint, feed.filter(position__in=batch))
    dead = given_up(endpoint).annotate(position=Cast("body__position", BigIntegerField()))
    dead.filter(position__in=asked.values("position")).delete()
    return asked.count()


def _locked() -> QuerySet[WebhookEndpoint]:
    """Whoever queues for an endpoint holds its row, so that new events do not slip in among those sent again."""
    return WebhookEndpoint.objects.select_for_update(no_key=True).order_by("id")


def _positions(events: QuerySet[FeedEvent]) -> Iterator[int]:
    after = 0
    while batch := list(events.filter(position__gt=after).values_list("position", flat=True)[:_BATCH]):
        yield from batch
        after = batch[-1]


def _queue(endpoint: WebhookEndpoint, events: Iterable[Published | FeedEvent]) -> None:
    enqueue((event.address, event.version, SendWebhook(endpoint.id, event.position)) for event in events)
