"""What operators and workers do: audit, moving states, webhooks, mail, and starting up."""

import io
import time
from uuid import uuid4

from django.core.management import call_command
from django.test import override_settings

from actors import testing
from actors.models import OutboxJob
from actors.workers import outbox
from benchmarks import shop
from benchmarks.harness import case, rate, require
from benchmarks.server import serving
from benchmarks.working import sinks
from orders.messages import Pay
from orders.models import Order, SentMail, Shop, WebhookAttempt, WebhookEndpoint
from orders.services.audit import audit

_JOBS = 500


@case()
def audit_orders() -> float:
    return rate(Order.objects.count(), lambda: require(list(audit()), [], "the list of faults"))


@case()
def states_move() -> float:
    tenant = Shop.objects.create(slug=uuid4().hex, name="Moved").slug
    ids = shop.new_orders(5000, tenant=tenant)
    arguments = "move", "orders.Order", "NEW", "ACCEPTED", f"--tenant={tenant}", "--reason=Benchmark"
    speed = rate(len(ids), lambda: call_command("states", *arguments, verbosity=0, stdout=io.StringIO()))
    require(shop.count(ids, "ACCEPTED"), len(ids), "the number moved")
    return speed


@case()
def mail_to_files() -> float:
    OutboxJob.objects.all().delete()
    shop.send(ids := shop.new_orders(_JOBS), Pay(shop.TOTAL))
    speed = rate(_JOBS, lambda: outbox.drain_lane(shop.SHOP, "mail"))
    require(SentMail.objects.filter(order__in=ids).count(), _JOBS, "the mails sent")
    return speed


@case(least=720)
def outgoing_webhooks() -> float:
    """On one thread."""
    owner = Shop.objects.create(slug=uuid4().hex, name="Hooked")
    with sinks() as (_, url), override_settings(WEBHOOKS_ALLOW_PRIVATE=True):
        endpoint = WebhookEndpoint.objects.create(shop=owner, url=url)
        shop.new_orders(_JOBS, tenant=owner.slug)
        testing.drain(jobs=False)
        speed = rate(_JOBS, lambda: outbox.drain_lane(owner.slug, f"webhook {endpoint.id}"))
    require(WebhookAttempt.objects.filter(endpoint=endpoint, status_code=204).count(), _JOBS, "the webhooks taken")
    return speed


@case(most_ms=10_000)
def start_up() -> float:
    """From `up` on a migrated database to its first answer."""
    started = time.perf_counter()
    with serving():
        return 1000 * (time.perf_counter() - started)
