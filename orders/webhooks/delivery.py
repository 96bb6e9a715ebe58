"""Sends one event to one endpoint, as Standard Webhooks describes."""

import time
from dataclasses import dataclass
from datetime import timedelta

import httpx
import msgspec
from django.db.models import QuerySet
from django.utils import timezone
from standardwebhooks import Webhook

from actors import Attempt, Job, Prepared, Refused, RetryAfter, add_pruner, tracing
from actors.models import FeedEvent
from orders.api import bodies
from orders.models import WebhookAttempt, WebhookEndpoint
from orders.services import queries
from orders.webhooks import transport

#: Seconds between attempts: ten attempts in a little over three days.
_PAUSES = [5, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 14 * 3600, 20 * 3600, 24 * 3600]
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
        endpoint = _endpoint.first(self.endpoint)
        if endpoint is None:
            return
        if not endpoint.enabled:
            raise EndpointDisabled
        (event,) = _event(attempt.tenant, self.position)
        tracing.request_id.set(event.request_id)  # Until the outbox is done with this job.
        log = WebhookAttempt(
            endpoint=endpoint,
            order_id=event.actor_id,
            position=self.position,
            event_type=event.name,
            number=attempt.number,
        )
        body, started = payload(event), time.monotonic()
        try:
            response = transport.post(endpoint.url, headers(endpoint, webhook_id(event), body), body)
            log.status_code = response.status_code
            _check(endpoint, response)
        except Exception as error:
            log.error = str(error) or type(error).__name__
            raise
        finally:
            log.seconds = time.monotonic() - started
            log.save()


@Prepared
def _endpoint(id: int) -> QuerySet[WebhookEndpoint]:
    return WebhookEndpoint.objects.filter(id=id)


@Prepared
def _event(tenant: str, position: int) -> QuerySet[FeedEvent]:
    return FeedEvent.objects.filter(tenant=tenant, position=position)


def webhook_id(event: FeedEvent) -> str:
    """Receivers drop an id that they have seen, and a restored database would give a serial id out again.

    An event with no token may have gone out under its serial id already, so it keeps that.
    """
    return f"evt_{event.token.hex if event.token else event.event_id}"


def payload(event: FeedEvent) -> bytes:
    """The feed's entry, with the order as it stood at that version, however it has changed since."""
    entry = bodies.Event(
        event.position, event.event_id, event.name, event.actor_id, event.version, event.at, event.body
    )
    (now,) = queries.orders_by_id(event.tenant, [event.actor_id])
    order = bodies.Order.of(now if now.version == event.version else now.as_of(version=event.version))
    return msgspec.json.encode({**msgspec.structs.asdict(entry), "timestamp": event.at, "snapshot": order})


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
