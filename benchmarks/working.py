"""A shop at work: all of `up`, with a mail server to send to, and a clock that runs until no work is left."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from actors import feed, projector, testing
from actors.models import OutboxJob
from benchmarks.harness import rate, running
from benchmarks.server import Server, serving
from trials.rig.processes import spare_port


@contextmanager
def sinks() -> Iterator[tuple[str, str]]:
    """Gives the addresses of a mail server and of a webhook endpoint."""
    mail, hooks = spare_port(), spare_port()
    with running("-m", "benchmarks.sinks", str(mail), str(hooks)):
        for _ in range(100):
            with suppress(OSError), socket.create_connection(("127.0.0.1", hooks)):
                break
            time.sleep(0.1)
        yield f"smtp://127.0.0.1:{mail}", f"http://127.0.0.1:{hooks}/"


def forget_work() -> None:
    """Drops what other cases, or setting this one up, have left to do."""
    OutboxJob.objects.all().delete()
    testing.drain(jobs=False)
    OutboxJob.objects.all().delete()


@contextmanager
def working() -> Iterator[tuple[Server, str]]:
    """Gives the server, and an address that takes webhooks."""
    forget_work()
    with sinks() as (mail, hooks), serving(EMAIL_URL=mail, ORDERKEEP_WEBHOOKS_ALLOW_PRIVATE="1") as server:
        yield server, hooks


def wait_for_workers() -> None:
    give_up_at = time.monotonic() + 300
    # In the order in which work passes through them.
    while feed.is_behind() or projector.behind() or OutboxJob.objects.exists():
        if time.monotonic() > give_up_at:
            raise SystemExit(f"The work was not done: {list(OutboxJob.objects.values_list('name', 'error')[:5])}")
        time.sleep(0.05)


def lasting_rate(count: int, work: Callable[[], object]) -> float:
    """With all that the work leaves for the workers, so that this rate can be kept up."""
    wait_for_workers()
    return rate(count, lambda: (work(), wait_for_workers()))
