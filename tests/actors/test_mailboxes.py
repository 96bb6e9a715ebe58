import asyncio
from datetime import timedelta

import msgspec
import pytest
from django.db import transaction

from actors import MailboxFull, NotStarted, Pipe, Ref, Request, Tell
from actors.models import DeadLetter, Ignored, Letter, Receipt, Timer
from actors.testing import drain, race
from actors.workers import pruning
from actors.write.path import CHUNK
from tests.actors.cast import Gate, count, crash, do, held, job, returning, sql, stored, uncommitted
from tests.actors.zoo.messages import Add, Await, Heard, Note, Open, Release
from tests.actors.zoo.models import Counter, Locker, Narrow, Patient, TooMuch
from tests.config.installation import wait_for

pytestmark = pytest.mark.usefixtures("commits")
a, b = Counter.ref("a"), Counter.ref("b")


def test_a_tell_returns_at_once_and_goes_with_the_callers_transaction():
    with held("a"):
        asyncio.run(a.atell(Add(1)))
        with transaction.atomic():
            a.tell(Add(10))
            transaction.set_rollback(True)
    assert count() == 0
    drain()
    assert (count(), Letter.objects.count()) == (1, 0)


def test_a_message_that_the_actor_does_not_take_is_refused_by_tell():
    with pytest.raises(TypeError, match="does not take Open"):
        a.tell(Open())
    with pytest.raises(LookupError, match="No process hosts"):
        Ref("zoo.Unicorn", "a").tell(Add())


def test_racing_senders_and_consumers_apply_each_tell_once_and_in_each_senders_order(worker):
    def send(name):
        for n in range(40):
            a.tell(Note([name, n]))
            if n % 10 == 9:
                assert [name, n] in a.ask(Note(["ask", n]), 60)

    assert race(*[lambda name=name: send(name) for name in "wxyz"]) == [None] * 4
    for name in "wxyz":
        assert [n for sender, n in stored().notes if sender == name] == list(range(40))


def test_a_tell_that_commits_late_is_not_skipped():
    with uncommitted(lambda: a.tell(Note("late"))):
        a.tell(Note("early"))
        drain()
    drain()
    assert stored().notes == ["early", "late"]


def test_a_long_backlog_commits_in_chunks_that_a_timeout_does_not_undo(monkeypatch):
    monkeypatch.setattr("actors.write.batch.TURN", 60)  # Or a busy machine would end the first chunk early.
    gate = Gate()
    b.ask(returning(*[Tell(a, Add())] * CHUNK, Tell(a, do(gate))))

    async def scene():
        asking = asyncio.create_task(a.aask(Add(), 60))
        await asyncio.to_thread(gate.reached)
        asking.cancel()

    asyncio.run(scene())
    assert count() == CHUNK
    gate.open()
    assert a.ask(Add(0)) == CHUNK


def test_a_refused_tell_is_recorded_and_the_key_goes_on(heard):
    a.tell(Add(1000))
    assert a.ask(Add()) == 1
    assert (Ignored.objects.get().code, heard) == ("TOO_MUCH", [("refused", "a", "add", TooMuch)])


@pytest.mark.parametrize(
    "spoiler",
    [
        do(crash),
        Add(2**31),
        Add("not a number"),
        do(lambda actor, msg: setattr(actor, "notes", object())),
        do(lambda actor, msg: sql("select 1 / 0")),
    ],
)
def test_a_crashing_letter_blocks_its_key_until_it_is_parked(spoiler, time, heard):
    b.ask(returning(*[Tell(a, Add())] * 50, Tell(a, spoiler), Tell(a, Add()), Tell(b, Add())))
    time.advance(seconds=0)
    drain()
    assert (count("a"), count("b")) in [(50, 1), (51, 1)]
    assert (count("a") == 51) == DeadLetter.objects.exists()
    time.advance(seconds=5)
    drain()
    assert (count(), DeadLetter.objects.get().attempts, Letter.objects.count()) == (51, 2, 0)
    assert heard[-1][:2] == ("dead_lettered", "a")


def test_a_parked_letter_is_replayed_once(time):
    broken = [True]
    a.tell(do(lambda actor, msg: crash() if broken else actor.add(Add())))
    drain(), time.advance(seconds=5), drain()
    broken.clear()
    dead = DeadLetter.objects.get()
    assert dead.error == "ZeroDivisionError: on purpose"
    assert sorted(race(dead.replay, dead.replay)) == [False, True]
    drain()
    assert count() == 1


def test_a_letter_that_this_code_does_not_know_waits_for_newer_code_and_then_is_parked(time):
    a.tell(Add())
    Letter.objects.update(name="from_the_future")
    drain(), time.advance(minutes=5), drain()
    assert Letter.objects.get().attempts == 0
    time.advance(hours=1), drain()
    assert DeadLetter.objects.get().name == "from_the_future"


def test_a_type_with_no_default_starts_only_from_supplied_state():
    for send in Locker.ref("a").ask, Locker.ref("a").tell:
        with pytest.raises(NotStarted, match="a value for owner"):
            send(Add())
    Locker.ref("a", initial={"owner": "ann"}).tell(Add())
    assert Locker.ref("a", initial={"owner": "bob"}).ask(Add()) == 2
    assert stored(model=Locker).owner == "ann"


def test_a_received_ref_does_not_start_such_a_type_and_its_letter_can_be_replayed():
    a.ask(do(lambda actor, msg: [msg.reply(Ref("zoo.Locker", "a").tell(Add(), idempotency_key="k"))]))
    drain()
    assert DeadLetter.objects.get().error.startswith("NotStarted")
    Locker.ref("a", initial={"owner": "ann"}).ask(Add())
    DeadLetter.objects.get().replay()
    drain()
    assert count(model=Locker) == 2


def test_a_full_mailbox_refuses_and_observers_hear_of_it(heard):
    narrow = Narrow.ref("a")
    narrow.tell(Add()), narrow.tell(Add())
    for send in narrow.tell, narrow.ask, lambda message: asyncio.run(narrow.aask(message)):
        with pytest.raises(MailboxFull):
            send(Add())
    assert heard == [("refused", "a", "add", MailboxFull)] * 3
    drain()
    assert narrow.ask(Add(), 60) == 3


def test_an_ask_waits_at_a_full_mailbox_if_the_type_says_so():
    patient = Patient.ref("a")
    patient.tell(Add()), patient.tell(Add())
    with pytest.raises(MailboxFull):
        patient.tell(Add())
    assert patient.ask(Add()) == 3


def test_a_handlers_tell_to_a_full_mailbox_is_dead_lettered(heard):
    a.ask(returning(*[Tell(Narrow.ref("n"), Add(amount)) for amount in (1, 2, 4)]))
    drain()
    assert (count("n", Narrow), DeadLetter.objects.get().body["amount"]) == (3, 4)
    assert heard == [("dead_lettered", "n", "add", MailboxFull)]


def test_a_request_comes_back_with_its_context_and_its_value_or_failure(time):
    asked = {"value": Add(3), "refusal": Add(1000), "crash": do(crash)}
    a.ask(returning(*[Request(b, msg, then=Heard(name), timeout=None) for name, msg in asked.items()]))
    drain(), time.advance(seconds=5), drain()
    assert stored().notes == [["value", 3, None], ["refusal", None, "TOO_MUCH"], ["crash", None, "CRASHED"]]
    assert not Timer.objects.exists()


def test_a_request_does_not_hold_its_actor_and_ends_once(time):
    a.ask(returning(Request(b, Await(), then=Heard("slow"), timeout=timedelta(hours=1))))
    drain()
    assert a.ask(Add()) == 1
    time.advance(hours=2), drain()
    b.ask(Release(5)), drain()
    assert stored().notes == [["slow", None, "TIMEOUT"]]


def test_an_answer_that_races_its_timeout_wins_alone(time):
    a.ask(returning(Request(b, Await(), then=Heard("race"), timeout=timedelta(hours=1))))
    drain(), time.advance(hours=2)
    with uncommitted(lambda: b.ask(Release(5))):
        drain()
    drain()
    assert stored().notes == [["race", 5, None]]


def test_a_request_still_queued_at_its_timeout_is_dropped(time):
    a.ask(returning(Request(b, Add(), then=Heard("late"))))
    time.advance(minutes=1), drain()
    assert (stored().notes, count("b"), Letter.objects.count()) == ([["late", None, "TIMEOUT"]], None, 0)


def test_piped_work_runs_outside_any_transaction_and_its_end_returns_as_a_message(time):
    async def later(attempt):
        await asyncio.sleep(0)
        return 2

    def refuse(attempt):
        raise TooMuch(because=object())

    work = {"sync": lambda attempt: int(transaction.get_autocommit()), "async": later, "no": refuse, "crash": crash}
    a.ask(returning(*[Pipe(job(run), then=Heard(name)) for name, run in work.items()]))
    for _ in range(3):
        drain(), time.advance(minutes=1)
    assert stored().notes == [
        ["sync", 1, None],
        ["async", 2, None],
        ["no", None, "TOO_MUCH"],
        ["crash", None, "CRASHED"],
    ]
    assert DeadLetter.objects.count() == 1


def test_a_worker_serves_other_keys_past_a_locked_one_and_a_slow_handler(worker):
    gate = Gate()
    a.ask(Add()), b.tell(Add())
    wait_for(lambda: count("b"))
    with held("a", "new"):
        a.tell(Add()), Counter.ref("new").tell(Add())
        Counter.ref("slow").tell(do(gate))
        gate.reached()
        b.tell(Add())
        wait_for(lambda: count("b") == 2, 20)
        gate.open()
    wait_for(lambda: (count("a"), count("new")) == (2, 1))


def test_old_idempotency_keys_are_pruned(time):
    a.ask(Add(), idempotency_key="old")
    time.advance(days=31)
    a.ask(Add(), idempotency_key="new")
    assert pruning.prune() == 1
    assert Receipt.objects.get().idempotency_key == "new"


def test_a_tell_whose_value_does_not_fit_its_field_is_refused_at_once():
    with pytest.raises(msgspec.ValidationError, match="amount"):
        a.tell(Add(1.5))
    assert not Letter.objects.exists()
