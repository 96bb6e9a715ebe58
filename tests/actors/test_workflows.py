from datetime import timedelta

import pytest

from actors import AlreadyStarted, IllegalTransition, feed, projector
from actors.declare.projections import Projection
from actors.models import DeadLetter, FeedCursor, FeedEvent, Ignored, Letter, Timer
from actors.testing import drain, race
from actors.workflows import Cancel, Retry
from tests.actors.flows.models import (
    Alarm,
    Approve,
    Collection,
    Diary,
    Fill,
    Phone,
    Reject,
    Sabotage,
    Safe,
    Sell,
    SetOff,
    Till,
    Trip,
)

pytestmark = pytest.mark.django_db(transaction=True)

trip, diary = Trip.ref("rome"), Diary.ref("rome")
BOOKED_AND_UNDONE = ["hotel", "car", "no car", "no hotel"]


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    monkeypatch.setattr(Phone, "calls", [])
    return Phone.calls


@pytest.fixture
def later(clock):
    def go(**time):
        drain()
        clock.advance(**time)
        drain()
        return Trip.objects.first() or Collection.objects.first()

    return go


def entries(key="rome", tenant=""):
    return Diary.objects.get(key=key, tenant=tenant).entries


def published():
    return list(FeedEvent.objects.order_by("position").values_list("name", flat=True))


def test_steps_run_in_order_and_pass_on_typed_results(later):
    trip.tell(SetOff())
    assert (later(hours=7).current_step, entries()) == ("night", ["hotel", "car"])
    waiting = later(hours=1)
    assert (waiting.current_step, waiting.waiting_for) == ("approval", "message")
    trip.ask(Approve("ada"))
    done = later()
    assert (done.status, done.notes) == ("DONE", [2, 7, "ada"])
    assert done.finished_steps == ["hotel", "car", "table", "night", "approval"]
    assert (published(), Timer.objects.count()) == (["workflow.done"], 0)


def test_a_workflow_starts_once():
    trip.ask(SetOff())
    with pytest.raises(AlreadyStarted):
        trip.ask(SetOff())


def test_a_message_that_comes_early_is_kept_once_for_its_step(later):
    for message in SetOff(), Approve("ada"), Approve("bob"):
        trip.tell(message)
    done = later(hours=8)
    assert (done.status, done.notes[-1]) == ("DONE", "ada")
    assert Ignored.objects.get().body == {"by": "bob"}


def test_a_refused_step_undoes_those_before_it_and_not_itself(later):
    diary.ask(Sabotage(refuse=("car",)))
    trip.tell(SetOff())
    undone = later()
    assert (undone.status, undone.error, entries()) == ("UNDONE", "Invalid: no car", ["hotel", "no hotel"])
    assert published() == ["workflow.failed", "workflow.undone"]


def test_a_wait_that_times_out_undoes_every_step_in_reverse(later, calls):
    trip.tell(SetOff())
    later(hours=8)
    assert later(hours=23).status == "RUNNING"
    undone = later(hours=1)
    assert (undone.status, undone.error) == ("UNDONE", "TimeoutError: No approve or reject came in time.")
    assert (entries(), [about for about, _ in calls]) == (BOOKED_AND_UNDONE, ["table", "no table"])
    with pytest.raises(IllegalTransition):
        trip.ask(Approve("ada"))


def test_a_skipped_step_is_not_undone(later):
    trip.tell(SetOff(by_car=False))
    trip.tell(Reject())
    assert (later(hours=8).error, entries()) == ("Invalid: rejected", ["hotel", "no hotel"])


def test_a_job_that_runs_out_of_attempts_fails_the_workflow(later, monkeypatch):
    monkeypatch.setattr(Phone, "engaged", ["table"])
    trip.tell(SetOff())
    assert (later().error, entries()) == ("ConnectionError: engaged", BOOKED_AND_UNDONE)


@pytest.mark.parametrize(("fault", "written"), [("car", ["hotel", "no hotel"]), ("got_car", BOOKED_AND_UNDONE)])
def test_a_bug_in_a_step_changes_no_field_and_undoes_all_that_has_happened(later, fault, written):
    trip.tell(SetOff(fault))
    undone = later()
    assert (undone.status, undone.error, undone.notes) == ("UNDONE", f"RuntimeError: bug in {fault}", [])
    assert entries() == written


def test_a_call_that_the_actor_does_not_take_fails_its_step(later, monkeypatch):
    monkeypatch.setattr(Diary, "ref", Till.ref)
    trip.tell(SetOff())
    assert later().error == "TypeError: flows.Till does not take Write."


def test_cancelling_waits_for_the_call_under_way_and_undoes_it_too(later):
    trip.ask(SetOff())
    trip.ask(Cancel("rain"))
    assert Trip.objects.get().status == "RUNNING"
    assert (later().error, entries()) == ("Cancelled: rain", ["hotel", "no hotel"])


def test_the_time_limit_cancels_a_sleep(later, monkeypatch):
    monkeypatch.setattr(Trip, "time_limit", timedelta(hours=1))
    trip.tell(SetOff())
    assert (later(hours=1).status, entries(), Timer.objects.count()) == ("UNDONE", BOOKED_AND_UNDONE, 0)


def get_stuck(later, message=None):
    trip.tell(message or SetOff())
    later()
    trip.ask(Cancel("rain"))
    return later(minutes=1)


def test_an_undo_that_keeps_failing_is_stuck_in_sight_until_it_is_retried(later):
    diary.ask(Sabotage(refuse=("no car",)))
    stuck = get_stuck(later)
    assert (stuck.status, stuck.current_step, stuck.undo_error) == ("STUCK", "car", "Invalid: no no car")
    assert (entries(), published()) == (["hotel", "car"], ["workflow.failed", "workflow.stuck"])
    diary.ask(Sabotage())
    trip.ask(Retry())
    assert (later().status, entries()) == ("UNDONE", BOOKED_AND_UNDONE)


def test_a_stuck_undo_can_be_skipped(later):
    assert get_stuck(later, SetOff("no_car")).undo_error == "RuntimeError: bug in no_car"
    trip.ask(Retry(skip=True))
    assert (later().status, entries()) == ("UNDONE", ["hotel", "car", "no hotel"])


def test_an_undo_applies_once_even_if_its_dead_letters_are_replayed_too(later):
    diary.ask(Sabotage(crash=("no car",)))
    assert get_stuck(later).status == "STUCK"
    diary.ask(Sabotage())
    assert [letter.replay() for letter in DeadLetter.objects.all()] == [True, True]
    trip.ask(Retry())
    assert (later().status, entries()) == ("UNDONE", BOOKED_AND_UNDONE)


def test_every_try_of_an_undo_job_carries_one_idempotency_key(later, monkeypatch, calls):
    monkeypatch.setattr(Phone, "engaged", ["no table"])
    assert get_stuck(later).status == "STUCK"
    monkeypatch.setattr(Phone, "engaged", [])
    trip.ask(Retry())
    assert later().status == "UNDONE"
    assert (len(calls), len(set(calls)), len({key for _, key in calls})) == (4, 2, 2)


def test_a_workflow_at_a_step_that_this_code_lacks_waits_for_code_that_has_it(later, monkeypatch):
    trip.ask(SetOff())
    with monkeypatch.context() as older:
        older.setattr(Trip.plan, "steps", {"car": Trip.plan.steps["car"]})
        assert (later(minutes=1).current_step, DeadLetter.objects.count()) == ("hotel", 0)
    assert later(seconds=2).current_step == "night"


def test_an_event_starts_one_workflow_in_its_tenant_however_many_workers_run():
    for tenant, amount in ("north", 5), ("north", 6), ("south", 7):
        Safe.ref("a", tenant=tenant).ask(Fill(amount))
    assert race(*[drain] * 4) == [None] * 4
    drain()
    assert (entries("a", "north"), entries("a", "south")) == ([5], [7])
    assert Ignored.objects.get().code == "ALREADY_STARTED"


def test_an_event_right_behind_the_start_ends_the_wait_and_is_not_published_again(later):
    Safe.ref("a").ask(Fill(5))
    feed.sequence_feed()
    projector.project()
    Till.ref("a").ask(Sell(()))
    feed.sequence_feed()
    projector.project()
    assert later().finished_steps == ["announce", "closing"]
    assert published() == ["safe.filled", "till.shut", "workflow.done"]


def test_a_wait_that_is_not_required_is_skipped_at_its_timeout(later):
    Safe.ref("a").ask(Fill(5))
    done = later(hours=1)
    assert (done.status, done.finished_steps) == ("DONE", ["announce"])


def test_a_reaction_can_cancel_before_its_event_ends_a_wait(later):
    Safe.ref("a").ask(Fill(5))
    later()
    Safe.ref("a").ask(Alarm())
    assert (later().error, entries("a")) == ("Cancelled: alarm", [5, -5])


def test_events_for_no_workflow_leave_nothing_behind():
    Safe.ref("a").ask(Alarm())
    Safe.ref("private").ask(Fill(5))
    drain()
    assert [model.objects.count() for model in (Collection, Letter, DeadLetter, Ignored)] == [0, 0, 0, 0]


def test_a_new_kind_of_workflow_does_not_start_on_old_events_and_cannot_be_rebuilt():
    Safe.ref("old").ask(Fill(5))
    feed.sequence_feed()
    FeedCursor.objects.all().delete()
    projector.skip_the_past()
    Safe.ref("new").ask(Fill(5))
    drain()
    assert Collection.objects.get().key == "new"
    with pytest.raises(TypeError, match="cannot be rebuilt"):
        projector.rebuild(Projection.registry["flows.Collection"])
