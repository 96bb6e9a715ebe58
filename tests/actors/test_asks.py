import asyncio
import math
import os
import threading

import pytest
from asgiref.sync import async_to_sync
from django.db import connection, transaction
from django.db.transaction import TransactionManagementError

from actors import ConcurrentUpdate, MailboxFull, ReentrancyError, Tell, signals
from actors.client.group_commit import shared
from actors.messages import DISCARD
from actors.models import DeadLetter, Letter, Reply
from actors.testing import drain, race
from tests.actors.cast import (
    Gate,
    count,
    crash,
    do,
    held,
    meanwhile,
    returning,
    someone_waits_for_a_lock,
    sql,
    stored,
)
from tests.actors.zoo.messages import Add, Await, Give, Note, Release
from tests.actors.zoo.models import Counter, Narrow, TooMuch
from tests.config.installation import wait_for

pytestmark = pytest.mark.usefixtures("commits")
a, b = Counter.ref("a"), Counter.ref("b")


def ask_async(ref, *args, **options):
    return asyncio.run(ref.aask(*args, **options))


both_forms = pytest.mark.parametrize("ask", [lambda ref, *args, **options: ref.ask(*args, **options), ask_async])


def add_after(gate):
    return do(lambda actor, msg: gate() or [msg.reply(actor.add(Add())[0].value)])


@both_forms
def test_an_ask_gives_the_reply_or_raises_what_the_handler_did(ask):
    message = Add(2)
    assert ask(a, message) == 2
    assert message.reply_to is DISCARD
    assert ask(a, Release(0)) is None
    with pytest.raises(TooMuch):
        ask(a, Add(1000))
    with pytest.raises(ZeroDivisionError):
        ask(a, do(crash))
    with pytest.raises(TypeError, match="does not take await"):
        ask(Narrow.ref("a"), Await())


def test_the_reply_target_stays_out_of_a_positional_match():
    assert Add.__match_args__ == ("amount",)


def test_asks_that_wait_together_share_commits_and_keep_their_own_outcomes():
    async def crowd():
        return await asyncio.gather(*[a.aask(Add(1000 if n == 50 else 1)) for n in range(101)], return_exceptions=True)

    replies = asyncio.run(crowd())
    assert isinstance(replies.pop(50), TooMuch)
    assert replies == list(range(1, 101))
    assert Counter.history.values("history_date").order_by().distinct().count() < 100


def test_a_reply_is_seen_only_after_its_commit():
    seen = race(*[lambda: a.ask(Add()) <= count()] * 16)
    assert (seen, count()) == ([True] * 16, 16)


@both_forms
@pytest.mark.parametrize("exists", [True, False])
def test_the_deadline_covers_waiting_for_the_lock_and_the_ask_is_dropped(ask, exists):
    if exists:
        a.ask(returning())
    with held("a"), pytest.raises(TimeoutError, match=r"zoo.Counter\(a\) did not answer add within 0.1 seconds"):
        ask(a, Add(), 0.1)
    assert ask(a, Add(), math.inf) == 1


def test_a_type_sets_its_own_deadline():
    with held("a", model=Narrow), pytest.raises(TimeoutError, match=r"within 0\.3 seconds"):
        Narrow.ref("a").ask(Add())


@both_forms
def test_an_ask_that_times_out_while_it_is_handled_rolls_back(ask):
    gate = Gate()
    threading.Timer(0.3, gate.open).start()
    with pytest.raises(TimeoutError):
        ask(a, add_after(gate), 0.1)
    assert a.ask(Add(5)) == 5


def test_a_cancelled_ask_rolls_back_or_is_dropped_and_its_neighbours_go_on():
    gate = Gate()

    async def scene():
        handled = asyncio.create_task(a.aask(add_after(gate)))
        await asyncio.to_thread(gate.reached)
        queued, kept = asyncio.create_task(a.aask(Add(10))), asyncio.create_task(a.aask(Add(100)))
        await asyncio.sleep(0)
        for task in handled, queued:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        gate.open()
        return await kept

    assert asyncio.run(scene()) == count() == 100


@pytest.mark.parametrize("inside", [False, True])
def test_an_enclosing_asyncio_timeout_is_the_deadline(inside):
    gate = Gate()

    async def scene():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1):
                await a.aask(add_after(gate))
        gate.open()

    # Under a transaction, asgiref passes a cancellation on only once the thread has finished.
    threading.Timer(0.5, gate.open).start()
    (transaction.atomic(async_to_sync(scene)) if inside else async_to_sync(scene))()
    assert a.ask(Add(5)) == 5


@both_forms
def test_locked_keys_delay_no_other_key(ask):
    keys = [f"locked {n}" for n in range(10)]
    with held(*keys):
        waiting = [meanwhile(lambda key=key: ask(Counter.ref(key), Add(), 60)) for key in keys]
        wait_for(someone_waits_for_a_lock)
        assert [ask(a, Add()) for _ in range(3)] == [1, 2, 3]
        assert not any(future.done() for future in waiting)
    assert [future.result() for future in waiting] == [1] * 10


@both_forms
def test_a_slow_handler_delays_no_other_key(ask):
    gate = Gate()
    slow = meanwhile(lambda: ask(a, add_after(gate), 60))
    gate.reached()
    assert ask(b, Add()) == 1
    gate.open()
    assert slow.result() == 1


def test_asks_behind_a_locked_key_count_towards_its_mailbox_limit():
    narrow = Narrow.ref("a")
    with held("a", model=Narrow):
        waiting = []
        for ahead in range(3):
            waiting.append(meanwhile(lambda: narrow.ask(Add(), 60)))
            wait_for(lambda ahead=ahead: someone_waits_for_a_lock() and shared.count(narrow.address) == ahead)
        with pytest.raises(MailboxFull):
            narrow.ask(Add())
    assert [future.result() for future in waiting] == [1, 2, 3]


def test_an_observer_can_ask_the_actor_that_it_hears_about():
    def observe(**_):
        a.ask(Note("refused"))

    signals.refused.connect(observe)
    try:
        with pytest.raises(TooMuch):
            a.ask(Add(1000))
    finally:
        signals.refused.disconnect(observe)
    assert stored().notes == ["refused"]


def test_an_ask_in_a_transaction_stands_only_if_the_caller_commits():
    for ask in a.ask, async_to_sync(a.aask):
        with transaction.atomic():
            a.tell(Add())
            assert ask(Add()) == 2
            with pytest.raises(TooMuch):
                ask(Add(1000))
            assert count() == 2
            transaction.set_rollback(True)
        assert count() is None


def test_the_callers_settings_are_restored_however_an_ask_ends():
    a.ask(Add())
    reading = do(lambda actor, msg: [msg.reply(actor.as_of(version=0).count)])
    with held("b"), transaction.atomic():
        sql("set local lock_timeout = '77s'")
        before = sql("select name, setting from pg_settings")
        assert a.ask(reading) == 0
        with pytest.raises(ZeroDivisionError):
            a.ask(do(crash))
        with pytest.raises(TimeoutError):
            b.ask(Add(), 0.05)
        Narrow.ref("a").tell(Add())
        assert sql("select name, setting from pg_settings") == before


def test_a_frozen_process_cannot_hold_its_locks_for_ever():
    assert a.ask(do(lambda actor, msg: [msg.reply(sql("show idle_in_transaction_session_timeout"))])) == [("30s",)]


def test_a_deadlock_between_callers_transactions_raises_concurrent_update():
    a.ask(Add()), b.ask(Add())
    both_hold_one = threading.Barrier(2)

    @transaction.atomic
    def cross(first, second):
        first.ask(Add())
        both_hold_one.wait()
        return second.ask(Add(), 60)

    outcomes = race(lambda: cross(a, b), lambda: cross(b, a))
    assert {type(outcome) for outcome in outcomes} == {int, ConcurrentUpdate}
    assert count("a") == count("b") == 2


def test_handlers_that_ask_each_other_from_two_threads_both_finish():
    def give(source, target):
        return len([source.ask(Give(target, 1), 60) for _ in range(10)])

    assert race(lambda: give(a, b), lambda: give(b, a)) == [10, 10]
    assert count("a") == count("b") == 0


def test_a_cycle_of_asks_names_its_chain_and_changes_nothing():
    with pytest.raises(ReentrancyError, match=r"Counter\(a\) -> zoo.Counter\(b\) -> zoo.Counter\(a\)"):
        a.ask(do(lambda actor, msg: [msg.reply(b.ask(Give(a, 1)))]))
    assert not Counter.objects.exists()


def test_queued_messages_whose_handlers_ask_each_other_all_get_through(heard):
    for _ in range(30):
        a.tell(Give(b, 1))
        b.tell(Give(a, 2))
    drain()
    assert (count("a"), count("b"), Letter.objects.count(), DeadLetter.objects.count(), heard) == (30, -30, 0, 0, [])


def test_an_ask_from_a_handler_sees_that_actors_earlier_tells():
    a.ask(returning(Tell(b, Note(1))))
    assert a.ask(do(lambda actor, msg: b.tell(Note(2)) or [msg.reply(b.ask(Note(3)))])) == [1, 2, 3]
    assert not Letter.objects.exists()


def test_an_ask_from_a_handler_never_overtakes_that_actors_own_tell():
    a.ask(do(lambda actor, msg: b.tell(do(crash)) or [msg.reply(None)]))
    with pytest.raises(TimeoutError):
        a.ask(Give(b, 1), 0.1)
    assert count("b") is None


@both_forms
def test_a_stored_reply_target_is_answered_later(ask):
    waiting = meanwhile(lambda: ask(a, Await()))
    wait_for(lambda: Counter.objects.exists())
    a.ask(Release(7))
    assert waiting.result() == 7
    assert not Reply.objects.exists()


@both_forms
def test_a_reply_that_never_comes_times_out_and_is_not_given_to_the_next_ask(ask):
    with pytest.raises(TimeoutError):
        ask(a, Await(), 0.2)
    a.ask(Release(7))
    with pytest.raises(TimeoutError):
        ask(a, Await(), 0.2)


def test_a_forwarded_request_is_answered_by_the_other_actor(worker):
    assert a.ask(do(lambda actor, msg: [Tell(b, Add(4, reply_to=msg.reply_to))])) == 4


@pytest.mark.parametrize("value", [7, None])
def test_every_retry_under_one_key_gets_the_late_answer(value):
    with pytest.raises(TimeoutError):
        a.ask(Await(), 0.5, idempotency_key="k")
    a.ask(Release(value))
    for _ in range(2):
        (outcome,) = race(lambda: a.ask(Await(), idempotency_key="k"))
        assert outcome == 7 if value else isinstance(outcome, TooMuch)


def test_a_late_reply_cannot_be_waited_for_inside_a_transaction():
    with transaction.atomic(), pytest.raises(TransactionManagementError, match="only after this transaction"):
        a.ask(Await())
    assert not Counter.objects.exists()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_forks_in_the_middle_of_an_ask_has_a_working_child():
    gate = Gate()
    slow = meanwhile(lambda: ask_async(a, add_after(gate), 60))
    gate.reached()
    connection.close()  # As Django requires before any fork.
    if (child := os.fork()) == 0:
        try:
            os._exit(b.ask(Add(2)) + ask_async(b, Add(3)))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    gate.open()
    assert slow.result() == 1
