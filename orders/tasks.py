"""What beat runs. Each shop gets a task of its own, so that one whose provider hangs holds up no other."""

from collections.abc import Callable, Iterable

from celery import Task, shared_task

from actors import fair_share
from orders.channels import upkeep as channels
from orders.models import ProviderAccount
from orders.providers import upkeep
from orders.providers.watching import Round

#: Each kind of round, with the seconds until beat's next tick. A round stops by then, and the next carries on.
_ROUNDS: dict[str, tuple[Callable[[Round], object], int]] = {
    "poll": (upkeep.poll, 10),
    "reconcile": (upkeep.reconcile, 60),
}


@shared_task(name="orders.poll_providers")
def poll_providers() -> None:
    _for_each(upkeep.shops_with_polls_due(), "poll")


@shared_task(name="orders.reconcile_providers")
def reconcile_providers() -> None:
    _for_each(ProviderAccount.objects.values_list("shop", flat=True).distinct(), "reconcile")


@shared_task(name="orders.poll_channels")
def poll_channels() -> None:
    """It only queues jobs, which have their fair shares."""
    channels.queue_what_is_due()


def _for_each(shops: Iterable[str], kind: str) -> None:
    for shop in shops:
        ask_providers.apply_async(kwargs={"tenant": shop, "job": kind}, expires=_ROUNDS[kind][1])


@shared_task(name="orders.ask_providers", bind=True)
def ask_providers(task: "Task[..., None]", tenant: str, job: str) -> None:
    work, seconds = _ROUNDS[job]
    with fair_share(tenant, job) as admitted:
        if admitted:
            work(Round(tenant, seconds=seconds))
        elif task.request.retries < 3:
            raise task.retry(countdown=seconds / 5, max_retries=None)
