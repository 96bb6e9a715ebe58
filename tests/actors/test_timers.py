from datetime import datetime, timedelta

import pytest

from actors import CancelTimer, Command, SetTimer, execute
from actors.models import DeadLetter, Timer
from actors.testing import drain, race
from actors.workers import mailbox
from tests.actors.cast import batch, count, crash, do, held, returning, stored
from tests.actors.zoo.messages import Add, Close, Lock, Note, Open
from tests.actors.zoo.models import Counter, Door

pytestmark = pytest.mark.usefixtures("commits")
a = Counter.ref("a")
HOUR = timedelta(hours=1)


def test_a_timer_fires_once_and_not_before_its_time(time):
    a.ask(returning(SetTimer("t", Add(), after=HOUR)))
    time.advance(minutes=59), drain()
    assert count() == 0
    time.advance(minutes=2), drain(), time.advance(days=1), drain()
    assert (count(), Counter.history.first().history_by) == (1, "timer")


def test_a_timer_is_replaced_and_cancelled_by_name(time):
    a.ask(returning(SetTimer("t", Add(1), after=HOUR), SetTimer("u", Add(10), after=HOUR)))
    a.ask(returning(SetTimer("t", Add(100), after=HOUR), CancelTimer("u"), CancelTimer("never set")))
    time.advance(hours=2), drain()
    assert count() == 100


def test_a_due_timer_that_an_earlier_message_cancels_does_not_fire(time):
    a.ask(returning(SetTimer("t", Add(), after=HOUR)))
    a.tell(returning(CancelTimer("t")))
    time.advance(hours=2), drain()
    assert (count(), Timer.objects.count()) == (0, 0)


def test_a_repeating_timer_skips_missed_ticks_and_keeps_its_rhythm(time):
    a.ask(returning(SetTimer("t", Add(), every=HOUR)))
    first = Timer.objects.get().due_at
    time.advance(hours=5.5), drain()
    assert (count(), Timer.objects.get().due_at) == (1, first + 5 * HOUR)


def test_a_repeating_timer_can_cancel_itself(time):
    a.ask(returning(SetTimer("t", returning(CancelTimer("t")), every=HOUR)))
    time.advance(hours=2), drain()
    assert not Timer.objects.exists()


@pytest.mark.parametrize("batches", [[[Open(), Close(), Lock()]], [[Open()], [Close()], [Lock()]]])
def test_leaving_a_state_cancels_its_timers(batches):
    for messages in batches:
        batch(*messages, model=Door)
    assert (stored(model=Door).status, Timer.objects.count()) == ("locked", 0)


def test_a_due_timer_goes_ahead_of_an_ask(time):
    a.ask(returning(SetTimer("t", Note("timer"), after=HOUR)))
    time.advance(hours=2)
    assert a.ask(Note("ask")) == ["timer", "ask"]


def test_a_timer_for_tomorrow_does_not_hold_back_a_tell():
    a.ask(returning(SetTimer("t", Add(100), after=24 * HOUR)))
    a.tell(Add())
    drain()
    assert count() == 1


@pytest.mark.parametrize("spoiler", [do(crash), Add(2**31)])
def test_a_crashing_timer_is_retried_and_parked_while_the_others_fire(spoiler, time):
    timers = [SetTimer(name, message, after=HOUR) for name, message in [("s", Add()), ("t", spoiler), ("u", Add())]]
    a.ask(returning(*timers))
    for _ in range(2):
        time.advance(hours=2), drain()
    assert (count(), DeadLetter.objects.get().attempts, Timer.objects.count()) == (2, 2, 0)


def test_timers_of_locked_actors_do_not_hide_those_behind_them(time, monkeypatch):
    monkeypatch.setattr(mailbox, "ACTORS", 2)
    for key in "abc":
        Counter.ref(key).ask(returning(SetTimer("t", Add(), after=HOUR)))
    with held("a", "b"):
        time.advance(hours=2), drain()
        assert count("c") == 1


def test_racing_sweeps_fire_each_due_timer_once(time):
    execute([Command(Door, Open(), key=str(n)) for n in range(100)])
    time.advance(hours=1)
    assert race(drain, drain, drain) == [None] * 3
    assert Door.history.filter(history_command="close").count() == Door.objects.filter(status="closed").count() == 100


@pytest.mark.parametrize(
    "when", [{}, {"every": timedelta()}, {"at": datetime.fromisoformat("2030-01-01")}, {"at": 1, "after": HOUR}]
)
def test_a_timer_with_no_clear_time_is_refused(when):
    with pytest.raises(ValueError, match="A timer"):
        SetTimer("t", Add(), **when)
