"""A process that hosts no actors, and imports only the message classes."""

import pytest

from actors.models import Letter, Reply
from actors.testing import drain
from tests.actors.cast import count, stored
from tests.actors.zoo.messages import Add, Release
from tests.actors.zoo.models import Counter, Narrow, Patient
from tests.config.installation import wait_for

pytestmark = pytest.mark.usefixtures("commits")

PREAMBLE = """
import asyncio, sys
from django.db import transaction
from actors import Ref
from tests.actors.zoo.messages import *
a = Ref("zoo.Counter", "a")
def show(work):
    try:
        print(work(), flush=True)
    except Exception as error:
        print(getattr(error, "code", type(error).__name__), flush=True)
async def briefly(asking):
    async with asyncio.timeout(0.3):
        await asking
"""


def said(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.split()


def test_a_client_tells_and_asks_through_the_workers(processes, worker):
    client = processes.client(f"""{PREAMBLE}
a.tell(Add(2))
show(lambda: a.ask(Add(3)))
show(lambda: asyncio.run(a.aask(Add(1))))
show(lambda: a.ask(Add(1000)))
show(lambda: a.ask(Do("no such script")))
show(lambda: [a.ask(Add(), float("inf"), idempotency_key="k") for _ in range(2)][1])
show(lambda: Ref("zoo.Locker", "a").ask(Add(), idempotency_key="l"))
show(lambda: Ref("zoo.Locker", "a").starting_with(owner="ann").ask(Add(), idempotency_key="l"))
show(lambda: a.tell(Open()))
show(transaction.atomic(lambda: a.ask(Add())))
show(lambda: "tests.actors.zoo.models" in sys.modules)
""")
    refusals = ["TypeError", "TransactionManagementError", "False"]
    assert said(client) == ["5", "6", "TOO_MUCH", "Crashed", "7", "NOT_STARTED", "1", *refusals]


def test_a_clients_request_that_is_still_queued_is_dropped_when_it_gives_up(processes):
    for model in Narrow, Patient:
        model.ref("a").tell(Add()), model.ref("a").tell(Add())
    client = processes.client(f"""{PREAMBLE}
show(lambda: a.ask(Add(), 0.1))
show(lambda: asyncio.run(a.aask(Add(), 0.1)))
show(lambda: asyncio.run(briefly(a.aask(Add()))))
show(lambda: Ref("zoo.Narrow", "a").ask(Add()))
show(lambda: Ref("zoo.Patient", "a").ask(Add(), 0.1))
""")
    assert said(client) == ["TimeoutError"] * 3 + ["MAILBOX_FULL", "TimeoutError"]
    assert Letter.objects.count() == 4


def test_a_clients_request_that_is_being_handled_rolls_back_when_it_gives_up(processes, worker, tmp_path):
    client = processes.client(f"{PREAMBLE}show(lambda: a.ask(Stall('{tmp_path}/go'), 2))")
    assert said(client) == ["TimeoutError"]
    (tmp_path / "go").touch()
    assert (tmp_path / "go.reached").exists()
    assert Counter.ref("a").ask(Add(5)) == 5


def test_the_request_of_a_killed_client_expires(processes, time):
    client = processes.client(f"{PREAMBLE}a.ask(Add(), 60)")
    wait_for(Letter.objects.exists)
    client.kill()
    time.advance(minutes=2), drain()
    assert (count(), Letter.objects.count()) == (None, 0)


def test_a_restarted_client_never_gets_its_predecessors_reply(processes, worker):
    def waiting():
        return Counter.objects.exists() and stored().waiting

    first = processes.client(f"{PREAMBLE}show(lambda: a.ask(Await(), 60))")
    wait_for(waiting)
    first.kill()
    Counter.ref("a").ask(Release(1))
    second = processes.client(f"{PREAMBLE}show(lambda: a.ask(Await(), 60))")
    wait_for(waiting)
    Counter.ref("a").ask(Release(2))
    assert (said(second), Reply.objects.count()) == (["2"], 1)
