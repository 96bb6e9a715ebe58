"""Work that another release stored: it waits, `states check` names it, and a declared step lets it go on."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from actors import Converted, Refused, Removed, Renamed, bodies, feed, projector
from actors.models import DeadLetter, FeedEvent, Letter, OutboxJob, Subscription, Timer
from actors.testing import drain
from actors.workflows import Call, Cancel
from orders import messages
from orders.models import Order
from tests.actors.flows.models import Diary, Phone, Sale, Sell, SetOff, Sold, Till, Trip, Write
from tests.actors.flows.projections import Sales

pytestmark = pytest.mark.django_db(transaction=True)

trip, diary, till = Trip.ref("rome"), Diary.ref("rome"), Till.ref("a")


@pytest.fixture
def declare(monkeypatch):
    """Gives a class the `former_fields` of a later release."""

    def declare(cls, *changes):
        monkeypatch.setattr(cls, "former_fields", changes, raising=False)
        bodies._upgrade_for.cache_clear()

    monkeypatch.setattr(Phone, "calls", [])
    yield declare
    bodies._upgrade_for.cache_clear()


@pytest.fixture
def later(clock, declare):
    def later():
        drain()
        clock.advance(hours=2)
        drain()

    return later


def complaint(*arguments):
    with pytest.raises(CommandError) as refusal:
        call_command(*arguments or ("states", "check"), skip_checks=True)
    return str(refusal.value)


def test_a_letter_with_another_field_waits_and_keeps_its_place(declare, later):
    diary.tell(Write("first"))
    Letter.objects.update(body={"text": "first"})
    diary.tell(Write("second"))
    later()
    assert [letter.attempts for letter in Letter.objects.all()] == [0, 0]
    assert "flows.Diary: 1 letter (write). Write has no field `text`" in complaint()
    declare(Write, Renamed("text", to="entry"))
    later()
    assert Diary.objects.get().entries == ["first", "second"]


def test_a_job_with_another_field_waits_and_uses_no_attempt(declare, later):
    trip.tell(SetOff())
    drain(jobs=False)
    OutboxJob.objects.update(body={"topic": "TABLE"})
    later()
    assert (OutboxJob.objects.get().attempts, Phone.calls) == (0, [])
    assert "1 job (phone). Phone has no field `topic`" in complaint()
    declare(Phone, Converted("topic", to="about", by=str.lower))
    later()
    assert [about for about, _ in Phone.calls] == ["table"]


def test_starting_values_for_another_column_wait(declare, clock):
    Diary.ref("rome", initial={"entries": ["a"]}).tell(Write("b"))
    Letter.objects.update(initial={"lines": ["a"]})
    drain()
    assert "has no column called lines" in complaint()
    declare(Diary, Renamed("lines", to="entries"))
    clock.advance(seconds=2)
    drain()
    assert Diary.objects.get().entries == ["a", "b"]


def test_the_check_and_the_page_name_the_work_of_renamed_classes(admin_client, capsys):
    trip.tell(SetOff())
    drain(jobs=False)
    call_command("states", "check", skip_checks=True)
    OutboxJob.objects.update(name="ring")
    Timer.objects.filter(timer="workflow.limit").update(name="abort")
    diary.tell(Write("a"))
    Letter.objects.update(actor="flows.Journal")
    dead = {"name": "leave", "body": {}, "attempts": 1, "resend": {}, "created_at": timezone.now() - timedelta(1)}
    DeadLetter.objects.create(actor="flows.Trip", key="rome", **dead)
    said = complaint()
    for line in "Trip: 1 job (ring)", "Trip: 1 timer (abort)", "Journal: 1 letter (write). This code has no such actor":
        assert line in said
    assert "1 dead letter (leave)" in capsys.readouterr().out
    page = admin_client.get("/admin/actors/hostedtype/flows.Trip/")
    assert [work.name for work in page.context["stranded"]] == ["abort", "ring", "leave"]
    assert "This code has no job of that name." in page.text


def test_a_rebuild_converts_old_events_and_loses_nothing_while_it_cannot(declare):
    till.ask(Sell((5,)))
    drain()
    FeedEvent.objects.update(body={"price": 5})
    assert "Sold has no field `price`" in complaint("projections", "rebuild", "sales")
    assert "flows.Till: 1 event (till.sold)" in complaint()
    declare(Sold, Renamed("price", to="amount"))
    FeedEvent.objects.update(name="till.rang")
    assert "formerly='till.rang'" in complaint("projections", "rebuild", "sales")
    assert "1 event (till.rang). This code has no event of that name" in complaint()
    before = Sale.objects.get()
    FeedEvent.objects.update(name="till.sold")
    projector.rebuild(Sales)
    assert (Sale.objects.get().amount, Sale.objects.get() == before) == (5, False)


def test_a_projection_does_not_pass_an_event_that_only_the_deployed_release_folds(later):
    till.ask(Sell(()))
    till.ask(Sell((5,)))
    feed.sequence_feed()
    interest = {"names": ["till.shut", "till.sold"], "others": False, "sources": []}
    Subscription.objects.update_or_create(projection="sales", defaults={"interest": interest})
    later()
    (cursor,) = projector.progress(Sales)
    assert (cursor.position, "folds till.shut" in cursor.error, Sale.objects.count()) == (0, True, 0)


def test_a_workflow_waits_at_a_step_that_only_newer_code_has_and_older_code_is_not_deployed(later):
    trip.ask(SetOff())
    with pytest.MonkeyPatch.context() as older:
        older.setattr(Trip.plan, "steps", {name: step for name, step in Trip.plan.steps.items() if name != "car"})
        later()
        assert (Diary.objects.get().entries, Trip.objects.get().status) == (["hotel"], "RUNNING")
        for command in ("states", "check"), ("migrate",):
            assert "flows.Trip: 1 workflow (RUNNING). Trip has no step `car`" in complaint(*command)
    later()
    assert Trip.objects.get().finished_steps == ["hotel", "car", "table"]


def test_a_workflow_is_undone_through_renamed_steps(later, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(Trip.plan, "order", ["inn", "car", "night"])
        monkeypatch.setitem(Trip.plan.steps, "inn", Trip.plan.steps["hotel"])
        trip.ask(SetOff())
    later()
    trip.ask(Cancel("rain"))
    later()
    assert (Trip.objects.get().status, Phone.calls) == ("UNDONE", [])
    assert Diary.objects.get().entries == ["hotel", "car", "no car", "no hotel"]


def test_a_workflow_that_has_no_plan_stored_goes_on_from_its_step(later):
    trip.ask(SetOff())
    Trip._base_manager.update(planned_steps=[])
    later()
    assert Trip.objects.get().planned_steps == Trip.plan.order
    assert Trip.objects.get().finished_steps == ["hotel", "car", "table"]


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_step_can_call_an_orders_hold(later, shop, monkeypatch, cancelled):
    order = Order.ref("1001", tenant=shop.slug)
    order.ask(messages.Create(currency="EUR", lines=[messages.NewLine(quantity=1, unit_price=500)]))
    if cancelled:
        order.ask(messages.Cancel("Not wanted"))
    monkeypatch.setattr(Trip.plan.steps["hotel"], "begin", lambda trip: Call(order, messages.Hold("Check it")))
    trip.tell(SetOff())
    later()
    flow, holds = Trip.objects.get(), [hold.reason for hold in Order.objects.get().holds]
    if cancelled:
        assert (flow.status, flow.error.partition(":")[0], holds) == ("UNDONE", "IllegalTransition", [])
    else:
        assert (flow.current_step, holds) == ("night", ["Check it"])


def test_a_value_field_that_newer_code_wrote_is_shown_and_is_not_stored_incomplete(shop, declare):
    order, address = (
        Order.ref("1001", tenant=shop.slug),
        messages.Address(line1="1 Lake Road", city="Town", country="DE"),
    )
    lines = [messages.NewLine(quantity=1, unit_price=500)]
    order.ask(messages.Create(currency="EUR", lines=lines, shipping_address=address))
    with connection.cursor() as cursor:
        cursor.execute("""update orders_customer set shipping_address = shipping_address || '{"floor": "3"}'""")
    assert Order.objects.get().customer.shipping_address == address
    with pytest.raises(Refused, match="Address has no field `floor`"):
        order.ask(messages.EditAddress(name="Ada"))
    declare(messages.Address, Removed("floor"))
    order.ask(messages.EditAddress(name="Ada"))
    assert Order.objects.get().customer.name == "Ada"


def test_the_past_of_a_child_is_read_under_the_names_that_its_fields_have_now(shop, declare):
    order = Order.ref("1001", tenant=shop.slug)
    order.ask(messages.Create(currency="EUR", lines=[messages.NewLine(quantity=1, unit_price=500)], name="Ada"))
    order.ask(messages.EditAddress(name="Bea"))
    with connection.cursor() as cursor:
        renamed = """replace(history_changes::text, '"name"', '"who"')::jsonb"""
        cursor.execute(f"update orders_historicalorder set history_changes = {renamed}")
    now = Order.objects.get()
    declare(type(now.customer), Renamed("who", to="name"))
    assert now.as_of(version=0).customer.name == "Ada"
