"""A transaction has a time for its handlers, after which it commits what they did."""

import asyncio
import time

import pytest

from actors import Command, execute
from actors.models import Letter
from actors.testing import drain
from actors.workers import mailbox
from tests.actors.cast import do, errors, stored
from tests.actors.zoo.messages import Add
from tests.actors.zoo.models import Counter

pytestmark = pytest.mark.usefixtures("commits")


def slowly(note, seconds=0.06):
    def handler(actor, msg):
        time.sleep(seconds)
        actor.notes.append(note)
        return [msg.reply(note)]

    return do(handler)


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr("actors.write.batch.TURN", 0.05)


def test_a_slow_backlog_commits_in_turns_and_every_key_gets_one():
    for note in range(3):
        for key in "ab":
            Counter.ref(key).tell(slowly(note))
    assert (mailbox.drain_mailboxes(), Letter.objects.count()) == (2, 4)
    drain()
    assert stored("a").notes == stored("b").notes == [0, 1, 2]


def test_a_slow_batch_is_finished_in_order_however_short_its_wait():
    assert errors(execute([Command(Counter, slowly(note), key="a") for note in range(4)], wait=0)) == [None] * 4
    assert stored().notes == [0, 1, 2, 3]


def test_one_asks_deadline_does_not_undo_a_slow_ask_that_shared_its_batch():
    runs = []

    def slow(actor, msg):
        runs.append(time.sleep(1))
        return [msg.reply("done")]

    async def together():
        asks = (
            Counter.ref("a").aask(do(slow), 60),
            Counter.ref("b").aask(Add(1), 0.5),
            Counter.ref("c").aask(Add(1), 60),
        )
        return await asyncio.gather(*asks, return_exceptions=True)

    first, _, third = asyncio.run(together())
    assert (first, third, len(runs)) == ("done", 1, 1)
