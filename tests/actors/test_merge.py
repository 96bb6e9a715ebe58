import asyncio
import itertools
import threading
import time

import pytest
from django.db import transaction
from django.db.transaction import TransactionManagementError

from actors import NotStarted, Ref, amerge, checkpoint, merge
from actors.models import DeadLetter, Ignored, Letter
from actors.testing import race
from tests.actors.flows.models import Approve, Diary, Sabotage, Sell, Trip, Write

pytestmark = pytest.mark.django_db(transaction=True)

diary = Diary.ref("log")


def writes(*bounds):
    return map(Write, range(*bounds))


def entries():
    return next(iter(Diary.objects.values_list("entries", flat=True)), [])


def test_items_are_applied_in_order_and_in_batches():
    assert merge(diary, writes(300), name="in", batch_size=100) == 300
    assert entries() == list(range(300))
    assert Diary.history.values("history_date").distinct().order_by().count() < 150
    assert Diary.history.first().history_by == "merge in"


def test_a_merge_resumes_after_its_source_failed():
    def broken():
        yield from writes(25)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        merge(diary, broken(), name="in", batch_size=10)
    assert checkpoint(diary, "in") == 25
    assert merge(diary, writes(40), name="in") == 40
    assert merge(diary, lambda start: writes(start, 50), name="in") == 50
    assert merge(diary, writes(5), name="in") == 50
    assert entries() == list(range(50))


def test_checkpoints_are_apart_by_name_key_and_tenant():
    merge(diary, writes(2), name="in")
    others = (diary, "other"), (Diary.ref("b"), "in"), (Diary.ref("log", tenant="south"), "in")
    assert [checkpoint(*other) for other in others] == [0, 0, 0]


def test_a_source_with_its_own_positions_may_have_gaps_and_repeats():
    def offset(write):
        return write.entry

    assert merge(diary, map(Write, [3, 8, 3, 8, 9]), name="in", position=offset) == 10
    assert merge(diary, map(Write, [8, 9, 20]), name="in", position=offset) == 21
    assert entries() == [3, 8, 9, 20]


def test_merges_that_run_at_once_apply_each_item_once():
    runs = [lambda size=size: merge(diary, writes(200), name="in", batch_size=size) for size in (7, 20, 33)]
    assert race(*runs) == [200] * 3
    assert entries() == list(range(200))


def test_an_item_of_a_slow_source_is_applied_at_once_and_other_messages_come_between():
    def slow():
        yield Write(0)
        while not entries():
            time.sleep(0.01)
        diary.ask(Write("other"))
        yield Write(1)

    merge(diary, slow(), name="in")
    assert entries() == [0, "other", 1]


@pytest.mark.parametrize(("limit", "batch"), [(None, 10), (6, 3)])
def test_the_source_is_not_read_ahead_of_an_actor_that_is_held(monkeypatch, limit, batch):
    monkeypatch.setattr(Diary.actor_type.info, "mailbox_limit", limit)
    diary.ask(Sabotage())
    numbers, held, over = itertools.count(), threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            Diary.objects.select_for_update().get()
            held.set()
            over.wait()

    def feed():
        held.wait()
        try:
            merge(diary, map(Write, numbers), name="in", batch_size=10, timeout=0.5)
        finally:
            over.set()

    assert isinstance(race(hold, feed)[1], TimeoutError)
    assert 0 < Letter.objects.count() <= batch
    assert next(numbers) <= 2 * batch + 1
    merge(diary, writes(30), name="in")
    assert entries() == list(range(30))


def test_an_item_that_is_refused_or_crashes_is_recorded_and_the_rest_go_on():
    diary.ask(Sabotage(refuse=(1,), crash=(3,)))
    merge(diary, writes(5), name="in")
    assert (entries(), Ignored.objects.get().body["entry"], DeadLetter.objects.get().body["entry"]) == ([0, 2, 4], 1, 3)


def test_an_async_merge_that_was_cancelled_resumes():
    async def source(start, stop=None):
        for number in itertools.islice(itertools.count(), start, stop):
            yield Write(number)

    async def main():
        task = asyncio.create_task(amerge(diary, source, name="in", batch_size=5))
        while not await Diary.objects.filter(version__gt=10).aexists():
            await asyncio.sleep(0.005)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await amerge(diary, lambda start: source(start, start + 50), name="in")

    end = asyncio.run(main())
    assert end > 60
    assert entries() == list(range(end))


@pytest.mark.parametrize(
    ("to", "item", "error"),
    [
        (diary, Sell(()), TypeError),
        (Trip.ref("a"), Approve("ada"), NotStarted),
        (Ref("no", "a"), Write(1), LookupError),
    ],
)
def test_what_could_never_be_handled_is_refused_and_moves_no_checkpoint(to, item, error):
    with pytest.raises(error):
        merge(to, [item], name="in")
    assert (checkpoint(to, "in"), Letter.objects.count()) == (0, 0)


def test_a_merge_refuses_to_run_in_a_transaction():
    with transaction.atomic(), pytest.raises(TransactionManagementError, match="batch by batch"):
        merge(diary, writes(1), name="in")
