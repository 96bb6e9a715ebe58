"""What beat runs. Each stops in time for its next tick, which carries on."""

from celery import shared_task

from orders.providers import upkeep
from orders.providers.watching import Round


@shared_task(name="orders.poll_providers")
def poll_providers() -> None:
    upkeep.poll(Round(seconds=10))


@shared_task(name="orders.reconcile_providers")
def reconcile_providers() -> None:
    upkeep.reconcile(Round(seconds=60))
