import pytest
from django.db import IntegrityError

from actors import IllegalTransition, Record, Then
from actors.declare.machine import Edge
from actors.models import Ignored, PendingEvent
from actors.testing import drain, race
from tests.actors.cast import batch, crash, do, errors, meanwhile, returning, sql, stored
from tests.actors.zoo.messages import Close, Entered, Kick, Knock, Lock, Open
from tests.actors.zoo.models import Door, Draft, Occupied

pytestmark = pytest.mark.usefixtures("commits")
door = Door.ref("a")


def send(*messages):
    return errors(batch(*messages, model=Door))


def now():
    return stored(model=Door)


def test_one_batch_moves_a_row_several_times_with_a_history_row_each():
    assert send(Open(), Close(), Close(), Lock(), Kick(), Kick()) == [None, None, IllegalTransition, None, None, None]
    assert list(Door.history.reverse().values_list("history_from", "status")) == [
        ("", "closed"),
        ("closed", "open"),
        ("open", "closed"),
        ("closed", "locked"),
        ("locked", "locked"),
        ("locked", "broken"),
    ]
    assert (now().status, now().version) == ("broken", 5)


def test_of_many_racing_for_one_move_one_wins():
    outcomes = race(*[lambda: send(Open())[0]] * 20)
    assert sorted(outcomes, key=bool) == [None] + [IllegalTransition] * 19


def test_a_guard_refuses_with_its_own_code_and_hides_the_action():
    send(Open(), Close())
    assert "lock" in Door.actor_type.actions(now())
    assert send(Open(), Entered("ann"), Close(), Lock())[-1] is Occupied
    assert "lock" not in Door.actor_type.actions(now())


def test_one_message_has_a_different_handler_in_each_state():
    assert [outcome.reply for outcome in batch(Knock(), Open(), Knock(), model=Door)] == ["go away", None, "come in"]


def test_entry_and_exit_run_at_the_border_of_a_group_and_not_within_it():
    send(Lock(), Open(), Close())
    assert now().notes == ["shut", "unshut", "shut"]


def test_the_rules_can_be_read_as_data():
    machine = Door.actor_type.machine
    assert (machine.initial, machine.final, machine.groups) == ("closed", ("broken",), {"shut": ("closed", "locked")})
    assert Edge("closed", "lock", "locked", False, ("OCCUPIED",)) in machine.edges
    assert {Edge(state, "kick", "broken", True, ()) for state in ("closed", "locked")} <= set(machine.edges)


def test_a_recorded_event_is_folded_in_and_published():
    send(Open(), returning(Record(Entered("ann"))))
    assert [visitor.name for visitor in now().visitors] == ["ann"]
    assert list(PendingEvent.objects.values_list("name", "version")) == [("entered", 2)]


def test_an_event_with_no_reaction_in_this_state_is_ignored_on_the_record():
    door.tell(Entered("ann"))
    drain()
    assert (now().visitors, now().version) == ([], 0)
    assert list(Ignored.objects.values_list("name", "reason")) == [("entered", "No reaction in state closed.")]


def test_a_follow_up_message_stands_or_falls_with_the_first():
    assert send(returning(Then(Open()), Then(Lock()))) == [IllegalTransition]
    assert not Door.objects.exists()


def test_a_forced_move_passes_the_trigger_for_its_own_version_only():
    force = do(lambda actor, msg: actor.force_status("broken"))
    revive = do(lambda actor, msg: actor.force_status("closed"))
    assert send(Open(), force, revive, Lock()) == [None] * 4
    assert list(Door.history.reverse().values_list("forced_version", flat=True)) == [None, None, 2, 3, None]


@pytest.mark.parametrize(
    "statement",
    [
        "update zoo_door set status = 'locked', version = version + 1",
        "update zoo_door set status = 'closed'",
        "update zoo_door set status = 'ajar', version = 9, forced_version = 9",
        """insert into zoo_door (tenant, key, version, created_at, updated_at, count, notes, status)
           values ('', 'b', 0, now(), now(), 0, '[]', 'open')""",
    ],
)
def test_raw_sql_cannot_make_an_illegal_move(statement):
    send(Open())
    with pytest.raises(IntegrityError, match=r"illegal move|zoo_door_states"):
        sql(statement)


def test_a_refreshed_actor_shows_the_new_state_and_stays_protected_even_after_a_failed_refresh():
    send(Lock())
    copy = now()
    meanwhile(lambda: send(Open(), Entered("ann"))).result()
    copy.refresh_from_db()
    assert (copy.status, len(copy.visitors)) == ("open", 1)
    with pytest.raises(Door.DoesNotExist):
        copy.refresh_from_db(from_queryset=Door.objects.none())
    for actor in copy, now():
        with pytest.raises(AttributeError):
            actor.status = "broken"
    copy.full_clean(exclude=["notes"])
    assert copy.status == Door.objects.only("key").get().status == "open"


def test_a_handler_runs_without_a_database_and_its_effects_can_be_read(django_assert_num_queries):
    unsaved = Door()
    with django_assert_num_queries(0):
        (timer,) = unsaved.open(Open())
    assert (unsaved.status, timer.message) == ("open", Close())


def test_an_actor_and_its_children_can_be_read_as_of_any_version_or_time():
    pack = do(lambda actor, msg: actor.visitors[0].bags.append("hat"))
    leave = do(lambda actor, msg: actor.visitors.remove(actor.visitors[0]))
    spoil = do(lambda actor, msg: actor.visitors[0].bags.clear() or crash())
    send(Open(), Entered("ann"), pack, spoil)
    then = now().updated_at
    send(Entered("bob"), leave, Close())
    past = [now().as_of(version=version) for version in range(7)]
    assert [actor.status for actor in past] == ["closed", *["open"] * 5, "closed"]
    ann, bob = ("ann", ["hat"]), ("bob", [])
    visitors = [[(visitor.name, visitor.bags) for visitor in actor.visitors] for actor in past]
    assert visitors == [[], [], [("ann", [])], [ann], [ann, bob], [bob], [bob]]
    assert now().as_of(time=then).version == 3
    with pytest.raises(Door.DoesNotExist):
        now().as_of(time=then.replace(year=2000))


def test_children_keep_their_order_and_ids_when_a_handler_shuffles_them():
    send(Open(), Entered("ann"), Entered("bob"))
    shuffle = do(lambda actor, msg: actor.visitors.reverse() or actor.visitors[0].bags.append("hat"))
    assert send(shuffle, Entered("cat")) == [None, None]
    assert [visitor.name for visitor in now().visitors] == ["ann", "bob", "cat"]


def test_a_plain_fsm_field_makes_a_machine_too():
    assert errors(batch(Close(), Open(), Close(), model=Draft)) == [IllegalTransition, None, None]
    assert (stored(model=Draft).status, Draft.actor_type.machine.final) == ("over", ("over",))
    with pytest.raises(IllegalTransition, match="condition Draft"):
        Draft.ref("shy").ask(Open())
    with pytest.raises(IntegrityError):
        sql("update zoo_draft set status = 'open', version = version + 1")
