import os
from dataclasses import dataclass

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from actors import Event, Projection, Published, feed, folds, projector, signals
from actors.models import FeedCursor
from actors.testing import drain, race
from tests.actors.flows.models import Sale, Sell, Sighting, Sold, Till
from tests.actors.flows.projections import Sales, Sightings

pytestmark = pytest.mark.django_db(transaction=True)


def sell(*amounts, tenant="north", till="front"):
    Till.ref(till, tenant=tenant).ask(Sell(amounts))


def amounts(tenant="north"):
    return list(Sale.objects.filter(tenant=tenant).order_by("id").values_list("amount", flat=True))


def test_each_tenants_events_are_folded_in_order_with_their_metadata():
    sell(5, 6)
    sell(7, tenant="south")
    sell(8, till="back")
    drain()
    drain()
    rows = Sale.objects.order_by("tenant", "id").values_list("tenant", "till", "amount", "position", "version")
    assert list(rows) == [
        ("north", "front", 5, 1, 1),
        ("north", "front", 6, 2, 1),
        ("north", "back", 8, 3, 1),
        ("south", "front", 7, 1, 1),
    ]


def test_events_without_a_method_are_passed_unless_one_takes_them_all():
    sell()
    sell(1)
    drain()
    assert amounts() == [1]
    assert list(Sighting.objects.order_by("id").values_list("name", flat=True)) == ["till.shut", "till.sold"]
    assert [(at.position, at.head) for at in projector.progress(Sales)] == [(2, 2)]


def test_an_event_that_was_rolled_back_is_never_folded():
    with transaction.atomic():
        sell(1)
        transaction.set_rollback(True)
    sell(2)
    drain()
    assert amounts() == [2]


def test_many_workers_fold_each_event_once():
    sell(*range(400))
    assert race(*[drain] * 4) == [None] * 4
    assert amounts() == list(range(400))


def test_a_failing_projection_stops_before_its_event_and_holds_up_nothing_else(monkeypatch, clock):
    monkeypatch.setattr(Sales, "poison", [13])
    heard = []

    def observer(address, name, **kwargs):
        heard.append((address.key, name))

    signals.crashed.connect(observer)
    sell(*range(30))
    sell(1, tenant="south")
    drain()
    assert (amounts(), amounts("south"), Sighting.objects.count()) == (list(range(13)), [1], 31)
    stuck, fine = projector.progress(Sales)
    assert (stuck.position, stuck.attempts, stuck.error, fine.error) == (13, 1, "ValueError: cannot count 13", None)
    assert heard == [("sales", "event 14")]

    monkeypatch.setattr(Sales, "poison", [])
    clock.advance(seconds=5)
    drain()
    assert amounts() == list(range(30))
    assert not FeedCursor.objects.exclude(error=None).exists()


def test_a_constraint_that_fails_only_at_the_commit_is_reported_too(monkeypatch):
    monkeypatch.setattr(Sightings, "sale_id", -1)
    sell(1)
    drain()
    (stuck,) = projector.progress(Sightings)
    assert (stuck.position, stuck.error.partition(":")[0], amounts()) == (0, "IntegrityError", [1])


def test_a_rebuild_repairs_one_tenant_batch_by_batch_and_leaves_the_others():
    sell(*range(120))
    sell(1, tenant="south")
    drain()
    Sale.objects.update(amount=-1)
    reports = []
    assert projector.rebuild(Sales, tenant="north", report=lambda *report: reports.append(report)) == 120
    assert reports == [(50, 120), (100, 120), (120, 120)]
    assert (amounts(), amounts("south")) == (list(range(120)), [-1])


def test_rebuilds_beside_workers_and_new_events_count_nothing_twice():
    sell(*range(200))

    def rebuild():
        projector.rebuild(Sales)

    def go_on():
        for amount in range(200, 220):
            sell(amount)
            drain()

    assert race(rebuild, rebuild, go_on, drain) == [None] * 4
    drain()
    assert amounts() == list(range(220))


def test_a_rebuild_that_is_interrupted_or_fails_keeps_the_old_rows(monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    sell(*range(120))
    drain()
    with pytest.raises(KeyboardInterrupt):
        projector.rebuild(Sales, report=interrupt)
    monkeypatch.setattr(Sales, "poison", [100])
    with pytest.raises(ValueError, match="cannot count"):
        projector.rebuild(Sales)
    assert amounts() == list(range(120))
    drain()
    assert amounts() == list(range(120))


def test_a_projection_that_cannot_be_emptied_is_not_rebuilt(monkeypatch):
    sell(1)
    drain()
    monkeypatch.setattr(Sales, "tables", [])
    with pytest.raises(TypeError, match="cannot be rebuilt"):
        projector.rebuild(Sales)
    drain()
    assert amounts() == [1]


def test_a_new_projection_can_leave_out_the_past_but_a_later_migrate_skips_nothing(monkeypatch):
    monkeypatch.setattr(Sales, "skips_the_past", True)
    sell(1)
    feed.sequence_feed()
    projector.skip_the_past()
    sell(2)
    sell(3, tenant="south")
    feed.sequence_feed()
    projector.skip_the_past()
    drain()
    assert (amounts(), amounts("south")) == ([2], [3])


def test_the_command_rebuilds_and_shows_what_is_failing(monkeypatch, capsys):
    sell(1, 2, 3)
    call_command("projections", "rebuild", "sales")
    assert (capsys.readouterr().out, amounts()) == ("Rebuilt sales from 3 events.\n", [1, 2, 3])
    monkeypatch.setattr(Sales, "poison", [4])
    sell(4)
    drain()
    with pytest.raises(CommandError, match="Failing: sales"):
        call_command("projections", "status")
    assert (
        "sales for north: at position 3 of 4, stopped at event 4: ValueError: cannot count 4" in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [(["rebuild"], "sales"), (["status", "sails"], "sales"), (["rebuild", "sales", "--tenant=nort"], "no events")],
)
def test_the_command_says_what_it_does_not_know(arguments, complaint):
    with pytest.raises(CommandError, match=complaint):
        call_command("projections", *arguments)


def test_events_that_share_a_name_need_sources_to_tell_them_apart():
    @dataclass(frozen=True)
    class Rang(Event, name="rang twice"): ...

    @dataclass(frozen=True)
    class AlsoRang(Event, name="rang twice"): ...

    class Bells(Projection, abstract=True):
        @folds
        def rang(self, event: Rang | Sold, published: Published): ...

    with pytest.raises(TypeError, match=f"{AlsoRang.__name__}.* set `sources`"):
        Bells.interest()
    Bells.sources = [Till]
    assert Bells.interest().names == ["rang twice", "till.sold"]


def test_a_method_must_say_which_event_it_folds():
    class Vague(Projection, abstract=True):
        @folds
        def something(self, event, published): ...

    with pytest.raises(TypeError, match=r"Vague\.something must annotate"):
        Vague.interest()


def test_workers_are_woken_when_the_feed_moves():
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as listener:
        listener.execute("listen actors")
        sell(1)
        feed.sequence_feed()
        assert any("projections" in heard.payload.split(",") for heard in listener.notifies(timeout=30))
