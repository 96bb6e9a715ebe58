"""Models that are shaped as an ordinary project's are, and the ways in which tests and fixtures make them."""

import json
from datetime import date
from uuid import UUID, uuid4

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction

from actors import Command, DirectWrite, NotFound, Ref, execute
from actors.audit import engine_checks, findings
from actors.models import FeedEvent
from actors.removal import delete
from actors.testing import drain, make
from tests.actors.cast import do, setting, sql, stored
from tests.actors.zoo import messages as m
from tests.actors.zoo.models import Badge, Counter, Door, Keeper, Locker, Plate, Specimen, Ticket, Visitor

pytestmark = pytest.mark.usefixtures("commits")


def faults(*models):
    names = [model.actor_type.name for model in models]
    return list(findings(check for check in engine_checks() if check.actor in names))


@pytest.mark.parametrize(("model", "kind"), [(Badge, UUID), (Plate, str)])
def test_an_actor_whose_id_is_no_number_takes_messages_by_key_and_by_id(model, kind):
    assert [model.ref(key).ask(m.Add(1), idempotency_key=key) for key in "aab"] == [1, 1, 1]
    model.ref("a").tell(m.Add(2))
    drain()
    ids = [stored(key, model).id for key in "ab"]
    assert [outcome.version for outcome in execute([Command(model, m.Add(4), id=id) for id in ids])] == [3, 2]
    assert execute([Command(model, m.Add(8), id=ids[0])])[0].id == ids[0]
    actor = stored("a", model)
    assert (type(actor.id), actor.count, actor.as_of(version=2).count) == (kind, 15, 3)
    assert FeedEvent.objects.filter(key="a").count() == 2
    assert faults(model) == []


def test_an_id_beyond_its_column_or_unknown_is_not_found():
    commands = [Command(Ticket, m.Add(), id=2**40)], [Command(Badge, m.Add(), id=uuid4())]
    assert [type(execute(one)[0].error) for one in commands] == [NotFound, NotFound]


def test_the_key_and_the_tenant_fill_the_fields_that_hold_them():
    ann, key = Keeper.objects.create(name="ann"), Ticket.new_key()
    Ticket.ref(key, tenant=ann.pk).ask(m.Add())
    assert list(Ticket.objects.values_list("id", "keeper")) == [(int(key), ann.pk)]
    for unknown in "x", f"0{key}", int(key) + 1:
        with pytest.raises(NotFound):
            Ticket.ref(unknown, tenant=ann.pk).ask(m.Add())


def test_a_handler_cannot_move_its_row_to_another_tenant():
    ann, bob = (Keeper.objects.create(name=name) for name in ("ann", "bob"))
    ticket = make(Ticket, keeper=ann).self_ref
    with pytest.raises(DirectWrite, match="keeper_id of Ticket"):
        ticket.ask(setting(keeper=bob))
    assert (ticket.ask(m.Add()), Ticket.objects.get().keeper) == (1, ann)


def test_own_columns_keep_their_names_and_the_machine_guards_the_right_one():
    Badge.ref("a").ask(m.Open())
    assert sql("select state, version, actor_version from zoo_badge") == [("open", 7, 1)]
    with pytest.raises(IntegrityError, match="illegal move"):
        sql("update zoo_badge set state = 'closed', actor_version = 2")


def test_a_fields_own_conversion_is_applied_as_save_would():
    Badge.ref("a").ask(setting(code="abc", extras={"on": date(2020, 1, 2)}))
    assert sql("select code, extras ->> 'on' from zoo_badge") == [("ABC", "2020-01-02")]
    assert Badge.ref("a").ask(do(lambda badge, msg: [msg.reply(badge.code)])) == "ABC"
    assert stored(model=Badge).version == 1


def test_a_handler_changes_a_many_to_many_field_unless_it_fails():
    ann, bob = (Keeper.objects.create(name=name) for name in ("ann", "bob"))
    Badge.ref("a").ask(do(lambda badge, msg: [msg.reply(badge.bearers.add(ann))]))
    with pytest.raises(ZeroDivisionError):
        Badge.ref("a").ask(do(lambda badge, msg: badge.bearers.add(bob) or 1 / 0))
    assert list(stored(model=Badge).bearers.all()) == [ann]


def test_a_starting_value_may_be_a_related_object():
    ann = Keeper.objects.create(name="ann")
    Badge.ref("asked", initial={"owner": ann}).ask(m.Add())
    Badge.ref("told", initial={"owner": ann}).tell(m.Add())
    drain()
    assert [badge.owner for badge in Badge.objects.all()] == [ann, ann]


@pytest.mark.parametrize(
    ("initial", "cause"),
    [
        ({"status": "open"}, "starts in closed, and not in open"),
        ({"version": 3}, "the engine sets it"),
        ({"bearers": []}, "added by a handler"),
        ({"owner": Keeper()}, "must be a saved Keeper"),
        ({"email": 5}, "for the email of zoo.Badge does not fit"),
    ],
)
def test_a_wrong_starting_value_is_named(initial, cause):
    with pytest.raises(TypeError, match=cause):
        Badge.ref("a", initial=initial).ask(m.Add())


def test_an_ask_names_a_value_of_the_wrong_type():
    with pytest.raises(TypeError, match=r"Swap\.other takes str, and got int"):
        Counter.ref("a").ask(m.Swap(5))


def test_a_test_can_make_an_actor_in_any_state_and_it_goes_on_from_there():
    door = make(Door, "a", status="open", count=3, visitors=[Visitor(name="ann")])
    door.self_ref.ask(m.Entered("bob"))
    door.self_ref.ask(m.Close())
    door.refresh_from_db()
    assert (door.status, door.count, [visitor.name for visitor in door.visitors]) == ("closed", 3, ["ann", "bob"])
    assert [(row.version, row.status) for row in Door.history.all()] == [(2, "closed"), (1, "open"), (0, "open")]
    ann = Keeper.objects.create(name="ann")
    ticket, badge = make(Ticket, keeper=ann), make(Badge, bearers=[ann])
    assert (ticket.self_ref, list(badge.bearers.all())) == (Ticket.ref(ticket.id, tenant=ann.pk), [ann])
    assert (make(Locker, owner="ann").self_ref.ask(m.Add()), make(Specimen).legs) == (1, 4)
    assert faults(Door, Ticket, Badge, Locker, Specimen) == []
    with pytest.raises(ValueError, match="no state ajar"):
        make(Door, status="ajar")


def test_a_dump_loads_whole_and_its_actors_go_on(tmp_path):
    Door.ref("a").ask(m.Open())
    Door.ref("a").ask(m.Entered("ann"))
    Door.ref("a").tell(m.Note("first"))
    Specimen.ref("a").ask(setting(friend=Counter.ref("b")))

    def dump(name):
        call_command("dumpdata", "zoo", "actors.Letter", "actors.Timer", output=tmp_path / name, verbosity=0)
        return json.loads((tmp_path / name).read_text())

    before = dump("before.json")
    delete(Door.objects.all()), delete(Specimen.objects.all())
    sql("select setval('actors_letter_ids', 1, false)")
    for _ in range(2):
        call_command("loaddata", tmp_path / "before.json", verbosity=0)
    assert dump("after.json") == before
    assert Door.ref("a").ask(m.Note("second"))[-2:] == ["first", "second"]
    assert stored(model=Specimen).friend == Ref("zoo.Counter", "b")
    assert faults(Door, Specimen) == []
    with pytest.raises(DirectWrite, match="has changed since this fixture"), transaction.atomic():
        call_command("loaddata", tmp_path / "before.json", verbosity=0)


def test_a_fixture_without_the_engines_fields_gets_them(tmp_path):
    (path := tmp_path / "doors.json").write_text('[{"model": "zoo.door", "pk": 900, "fields": {"status": "open"}}]')
    call_command("loaddata", path, verbosity=0)
    Door.ref(900).ask(m.Close())
    assert (stored("900", Door).version, faults(Door)) == (1, [])
