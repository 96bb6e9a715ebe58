"""Sends one event to one endpoint, as Standard Webhooks describes."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

import httpx
import msgspec
from django.db.models import F, QuerySet
from django.utils import timezone
from standardwebhooks import Webhook

from actors import (
    AnyOf,
    Attempt,
    Job,
    Prepared,
    Refused,
    RetryAfter,
    add_pruner,
    claimed_jobs,
    insert,
    once_per_claim,
    tracing,
    until_claim_ends,
)
from actors.models import FeedEvent
from orders.api import bodies
from orders.models import Order, WebhookAttempt, WebhookEndpoint
from orders.services import queries
from orders.webhooks import transport

#: Seconds between attempts: ten attempts in a little over three days.
_PAUSES = [5, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600]
_AHEAD = 50
KEEP_ATTEMPTS = timedelta(days=30)


class EndpointDisabled(Refused):
    """The endpoint is disabled. Enable it, and replay this."""


@dataclass(frozen=True)
class SendWebhook(Job, name="webhook"):
    """It names its event by position, so the outbox holds nothing personal."""

    max_attempts = len(_PAUSES) + 1

    endpoint: int
    position: int

    @property
    def destination(self) -> str:
        return f"webhook {self.endpoint}"

    @classmethod
    def backoff(cls, attempts: int) -> timedelta:
        return timedelta(seconds=_PAUSES[attempts - 1])

    def run(self, attempt: Attempt) -> None:
        endpoint = _endpoint(self.endpoint)
        if endpoint is None:
            return
        if not endpoint.enabled:
            raise EndpointDisabled
        event, order = self._subject(attempt)
        tracing.request_id.set(event.request_id)  # Until the outbox is done with this job.
        log = WebhookAttempt(
            endpoint=endpoint,
            order_id=_order_id(event),
            position=self.position,
            event_type=event.name,
            number=attempt.number,
        )
        body, started = payload(event, order), time.monotonic()
        try:
            request = httpx.Request(
                "POST", endpoint.url, headers=headers(endpoint, webhook_id(event), body), content=body
            )
            response = _connection().send(request)
            log.status_code = response.status_code
            _check(endpoint, response)
        except Exception as error:
            log.error = str(error) or type(error).__name__
            raise
        finally:
            log.seconds = time.monotonic() - started
            _log().append(log)

    def _subject(self, attempt: Attempt) -> tuple[FeedEvent, Order | None]:
        if self.position not in (ahead := _read_ahead()):
            # A retry reads alone, in case that it was another job's order that could not be read.
            others = islice(claimed_jobs(SendWebhook), _AHEAD) if attempt.number == 1 else ()
            ahead |= _read(attempt.tenant, [self.position, *(job.position for job in others)])
        return ahead.pop(self.position)


@Prepared
def _endpoint_with(id: int) -> QuerySet[WebhookEndpoint]:
    return WebhookEndpoint.objects.filter(id=id)


_endpoint = once_per_claim(_endpoint_with.first)


@once_per_claim
def _connection() -> transport.Connection:
    return until_claim_ends(closing(transport.Connection()))


@once_per_claim
def _log() -> list[WebhookAttempt]:
    return until_claim_ends(_stored_together())


@contextmanager
def _stored_together() -> Iterator[list[WebhookAttempt]]:
    attempts: list[WebhookAttempt] = []
    yield attempts
    insert(*attempts)


@once_per_claim
def _read_ahead() -> dict[int, tuple[FeedEvent, Order | None]]:
    return {}


def _read(tenant: str, positions: list[int]) -> dict[int, tuple[FeedEvent, Order | None]]:
    """The first of these events and as many more as make a portion, each with its order as it stood then."""
    found = _events(tenant, positions, min(positions), max(positions))
    events = [event for event in found if _order_id(event)]
    if len(events) > 1:
        portion = {place.id for place in next(queries.portions(queries.places_of(e.actor_id for e in events)), [])}
        events = [event for event in events if event.actor_id in portion or event.position == positions[0]]
    orders = Order.at_versions([(event.actor_id, event.version) for event in events], tenant=tenant)
    subjects = [*zip(events, orders, strict=True), *((event, None) for event in found if not _order_id(event))]
    return {event.position: (event, order) for event, order in subjects}


def _order_id(event: FeedEvent) -> int | None:
    """A stock's event has none."""
    return event.actor_id if event.actor == Order.actor_type.name else None


@Prepared
def _events(tenant: str, positions: list[int], first: int, last: int) -> QuerySet[FeedEvent]:
    """Planning on an empty feed, PostgreSQL 15 leaves the list out of the index's condition. It does use the bounds."""
    between = FeedEvent.objects.filter(tenant=tenant, position__gte=first, position__lte=last)
    return between.filter(AnyOf(F("position"), positions))


def webhook_id(event: FeedEvent) -> str:
    """Receivers drop an id that they have seen, and a restored database would give a serial id out again.

    An event with no token may have gone out under its serial id already, so it keeps that.
    """
    return f"evt_{event.token.hex if event.token else event.event_id}"


def payload(event: FeedEvent, order: Order | None) -> bytes:
    """The feed's entry, with the order as it stood at that version, however it has changed since."""
    entry = bodies.Event(
        event.position, event.event_id, event.name, _order_id(event), event.version, event.at, event.body
    )
    body = {**msgspec.structs.asdict(entry), "timestamp": event.at}
    if entry.order is None:
        return msgspec.json.encode(body)
    if order is None:
        raise Order.DoesNotExist("The event's order is not there.")
    return msgspec.json.encode(body | {"snapshot": bodies.Order.of(order)})


def headers(endpoint: WebhookEndpoint, message_id: str, body: bytes) -> dict[str, str]:
    now = timezone.now()
    return {
        "Content-Type": "application/json",
        "User-Agent": "Orderkeep",
        **tracing.headers(),
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(
            Webhook(secret).sign(message_id, now, body) for secret in endpoint.signing_secrets
        ),
    }


def _check(endpoint: WebhookEndpoint, response: httpx.Response) -> None:
    if response.is_success:
        return
    answered = f"The endpoint answered {response.status_code}."
    if response.status_code == 410:
        WebhookEndpoint.objects.filter(id=endpoint.id).update(enabled=False)
        raise EndpointDisabled(f"{answered} It has been disabled.")
    if pause := transport.retry_after(response):
        raise RetryAfter(answered, pause)
    raise ConnectionError(answered)


def prune_attempts() -> int:
    """Forget one batch of old attempts. Returns how many."""
    old = WebhookAttempt.objects.filter(at__lt=timezone.now() - KEEP_ATTEMPTS).values("id")[:5000]
    return WebhookAttempt.objects.filter(id__in=old).delete()[0]


add_pruner(prune_attempts)
