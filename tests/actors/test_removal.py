from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from django.db import connection
from django.db.models import ProtectedError

from actors import DirectWrite, Event, Invalid, NotFound, Request, SetTimer, sequence_feed
from actors.audit import engine_checks, findings
from actors.messages import decode, encode
from actors.models import FeedEvent, OutboxJob
from actors.removal import delete, erase
from actors.testing import drain, make
from tests.actors.cast import count, do, job, returning, setting, sql, stored
from tests.actors.zoo import messages as m
from tests.actors.zoo.jobs import Write
from tests.actors.zoo.models import Badge, Counter, Door, Keeper, Specimen, Visitor

pytestmark = pytest.mark.usefixtures("commits")
EMAIL = "ada@example.com"


@dataclass(frozen=True)
class Greeted(Event):
    to: str
    born: date
    times: int


def tables_with(text):
    tables = (name for name in connection.introspection.table_names() if name.startswith(("actors_", "zoo_")))
    return {name for name in tables if sql(f"select 1 from {name} t where t::text like %s limit 1", f"%{text}%")}


def refuse(actor, msg):
    raise Invalid(f"Not for {EMAIL}.", to=EMAIL)


def leave_copies_everywhere(ref, tmp_path):
    greeted = Greeted(EMAIL, date(1815, 12, 10), 2)
    ref.ask(returning(greeted))
    ref.tell(do(refuse))
    ref.tell(do(lambda actor, msg: {}[EMAIL]))
    with pytest.raises(Invalid):
        ref.ask(do(refuse), idempotency_key="refused")
    sequence_feed()
    later = SetTimer("later", m.Note(EMAIL), after=timedelta(days=1))
    ref.ask(do(lambda actor, msg: [msg.reply(EMAIL), greeted, later, Write(str(tmp_path), EMAIL)]), idempotency_key="k")
    engine = "receipt", "timer", "outboxjob", "pendingevent", "feedevent", "ignored", "deadletter"
    assert tables_with(EMAIL) >= {f"actors_{name}" for name in engine}


@pytest.fixture(autouse=True)
def parks_at_once(monkeypatch):
    for model in Badge, Door:
        monkeypatch.setattr(model, "max_attempts", 1)


@pytest.mark.parametrize("model", [Badge, Door])
def test_a_deleted_actor_leaves_nothing_behind_and_others_stay_whole(model, tmp_path):
    ref = make(model, "gone-key", **({"visitors": [Visitor(name=EMAIL)]} if model is Door else {})).self_ref
    leave_copies_everywhere(ref, tmp_path)
    ref.tell(m.Note(EMAIL))
    for other in model.ref("stays"), model.ref("gone-key", tenant="t"):
        other.ask(m.Add())
    assert delete(model.objects.filter(tenant="", key="gone-key")) == 1
    sequence_feed()
    assert tables_with(EMAIL) == set()
    assert (model.objects.count(), model.history.count(), FeedEvent.objects.exclude(actor="").count()) == (2, 4, 2)
    assert [fault for fault in findings(engine_checks()) if "zoo" in fault or "feed" in fault] == []
    assert ref.ask(m.Add()) == 1


def test_a_late_retry_does_not_bring_a_deleted_actor_back():
    Counter.ref("a").ask(m.Add(), idempotency_key="once")
    delete(stored())
    with pytest.raises(NotFound, match="has been deleted"):
        Counter.ref("a").ask(m.Add(), idempotency_key="once")
    assert count() is None


def test_an_actor_that_waits_for_a_deleted_one_hears_of_it():
    gone = make(Counter, "b")
    Counter.ref("a").ask(returning(Request(gone.self_ref, m.Add(), then=m.Heard("b"), timeout=None)))
    delete(gone)
    drain()
    assert (stored().notes, count("b")) == ([["b", None, "NOT_FOUND"]], None)


def test_deleting_a_related_row_follows_on_delete():
    ann, bob = (Keeper.objects.create(name=name) for name in ("ann", "bob"))
    make(Badge, "owned", owner=ann, issuer=ann).self_ref.ask(returning(job(print)))
    make(Badge, "issued", owner=bob, issuer=ann, bearers=[ann, bob])
    ann.delete()
    badge = Badge.objects.get()
    assert (badge.key, badge.issuer, list(badge.bearers.all()), OutboxJob.objects.count()) == ("issued", None, [bob], 0)
    history = [(row.version, row.issuer_id is None, row.history_change_reason) for row in Badge.history.all()]
    assert history == [(1, True, "Its issuer was deleted."), (0, False, None)]
    make(Specimen, keeper=bob)
    with pytest.raises(ProtectedError):
        bob.delete()


def test_a_handler_can_neither_delete_nor_erase():
    other = make(Badge, "b")
    for removal in lambda: delete(other), lambda: erase(other, ["email"]):
        with pytest.raises(DirectWrite, match="Have a job do it"):
            Counter.ref("a").ask(do(lambda actor, msg, removal=removal: removal()))
    assert Badge.objects.count() == 1


def test_erased_fields_are_gone_from_every_copy_and_what_is_stored_can_still_be_read(tmp_path):
    ref = make(Badge, "a", email=EMAIL, born=date(1815, 12, 10), count=5).self_ref
    leave_copies_everywhere(ref, tmp_path)
    ref.ask(setting(email="lovelace@example.com"))
    make(Badge, "b", email="bob@example.com")
    erase(badge := stored(model=Badge), ["email", "born"], by="privacy desk")
    assert tables_with(EMAIL) | tables_with("lovelace") | tables_with("1815-12") == set()
    assert (badge.email, badge.born, badge.count, stored("b", Badge).email) == ("", None, 5, "bob@example.com")
    assert Badge.history.filter(id=badge.id).first().history_by == "privacy desk"
    assert decode(encode(FeedEvent.objects.get().body), Greeted) == Greeted("", date(1970, 1, 1), 2)
    assert OutboxJob.objects.get().body == {"path": str(tmp_path), "text": "", "then_die": False}
    assert [fault for fault in findings(engine_checks()) if "zoo" in fault] == []


def test_a_childs_field_is_erased_in_its_past_too():
    door = make(Door, "a", status="open", visitors=[Visitor(name="Ada Lovelace"), Visitor(name="Bob Byron")])
    door.self_ref.ask(do(lambda door, msg: [msg.reply(door.visitors.pop().bags)]))
    erase(door, {"visitors.name": "someone"})
    assert tables_with("Lovelace") | tables_with("Byron") == set()
    assert [visitor.name for visitor in door.as_of(version=0).visitors] == ["someone", "someone"]


@pytest.mark.parametrize(
    ("field", "cause"), [("mail", "no field called mail"), ("key", "cannot be erased"), ("x.email", "no field")]
)
def test_a_field_that_cannot_be_erased_is_named(field, cause):
    with pytest.raises(ValueError, match=cause):
        erase(make(Badge), [field])
