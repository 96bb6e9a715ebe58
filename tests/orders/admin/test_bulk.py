from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from actors.testing import drain, race
from actors.workers import pruning
from orders import messages
from orders.admin.commands import runs
from orders.admin.orders import printing
from orders.models import BulkResult, BulkRun, Order
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import in_state, line, paid, place, send, units


def choose(staff, action, *orders, filter=""):
    chosen = {"_selected_action": [order.id for order in orders]} if orders else {"select_across": "1"}
    return staff.post(f"{ORDERS}?{filter}", {"action": action, **chosen}, follow=True)


def run(staff, action, *orders, filter="", **typed):
    form = values(choose(staff, action, *orders, filter=filter)) | {"_selected_action": [o.id for o in orders]}
    return staff.post(f"{ORDERS}?{filter}", form | typed, follow=True)


def states():
    return list(Order.objects.order_by("id").values_list("status", flat=True))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 2)


def test_only_commands_that_can_be_right_for_many_orders_are_offered():
    assert {"cancel", "hold", "release", "ship", "deliver", "pay", "accept", "confirm_refund"} <= set(runs.fitting())
    assert not {"edit_address", "edit_lines", "record_payment", "reorder", "correct_tracking"} & set(runs.fitting())


def test_each_selected_order_gets_its_own_result(manager):
    chosen, _ = [paid(), in_state("SHIPPED", reference="gone")], place()
    assert "Will refuse: Not possible while the order is shipped." in text(choose(manager, "cancel", *chosen))
    page = text(run(manager, "cancel", *chosen, reason="Recall"))
    assert "1 done, 1 refused." in page
    assert "gone Refused Not possible while the order is shipped." in page
    assert states() == ["CANCELLED", "SHIPPED", "NEW"]
    assert Order.history.filter(id=chosen[0].id).values_list("history_by", "history_change_reason")[0] == (
        "mia",
        "Recall",
    )


def test_a_missing_reason_starts_nothing(manager):
    assert "This field is required" in text(run(manager, "cancel", place()))
    assert not BulkRun.objects.exists()


def test_a_whole_filter_leaves_out_what_came_after_it_was_counted_and_acts_once(manager):
    first, _ = paid(), place()
    form = values(choose(manager, "hold", filter="status__exact=PAID")) | {"reason": "Stocktake"}
    late = paid()
    for _ in range(2):
        manager.post(f"{ORDERS}?status__exact=PAID", form)
    assert (len(send(first).holds), len(send(late).holds), BulkRun.objects.get().total) == (1, 0, 1)


def test_each_order_supplies_its_own_amount_and_its_only_hold(manager):
    one, two = place(line(quantity=1)), place(line(quantity=2))
    run(manager, "pay")
    send(one, messages.Hold("A")), send(two, messages.Hold("A"), messages.Hold("B"))
    assert "not clear which hold" in text(run(manager, "release"))
    assert [(send(order).paid, len(order.open_holds)) for order in (one, two)] == [(500, 0), (1000, 2)]


def test_a_deadline_is_at_that_hour_in_each_orders_own_shop(shop, other_shop):
    other_shop.time_zone = "Australia/Brisbane"
    other_shop.save()
    orders, day = [place(), place(shop="rival")], timezone.now() + timedelta(days=3)
    run(Staff("finance", shop, other_shop), "request_payment", deadline_at=f"{day:%Y-%m-%d}T18:00")
    expected = [datetime(day.year, day.month, day.day, hour, tzinfo=UTC) for hour in (18, 8)]
    assert [send(order).deadline_at for order in orders] == expected


def test_a_large_run_goes_to_a_worker_and_survives_its_death(manager, small_chunks, monkeypatch):
    orders = [paid() for _ in range(5)]
    page = run(manager, "hold", reason="Ada asked")
    runs.work()
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(runs, "_end_if_done", lambda run: exit())
        runs.work()
    assert "2 of 5" in text(manager.get(page.request["PATH_INFO"]))
    drain(jobs=False)
    assert [len(send(order).holds) for order in orders] == [1] * 5
    assert "5 done, 0 refused" in text(manager.get(page.request["PATH_INFO"]))
    assert BulkRun.objects.get().values is None


@pytest.mark.django_db(transaction=True)
def test_workers_share_a_run_and_one_of_them_ends_it(manager, small_chunks):
    orders = [paid() for _ in range(8)]
    run(manager, "hold", reason="Stocktake")
    assert sum(race(*[lambda: sum(iter(runs.work, 0))] * 4)) == 8
    assert ([len(send(order).holds) for order in orders], bool(BulkRun.objects.get().ended_at)) == ([1] * 8, True)


def test_a_run_can_be_stopped_and_its_results_are_forgotten_in_time(manager, small_chunks):
    for _ in range(3):
        place()
    page = run(manager, "accept").request["PATH_INFO"]
    runs.work()
    assert "stopped" in text(manager.post(page, follow=True))
    assert (runs.work(), states()) == (0, ["ACCEPTED", "ACCEPTED", "NEW"])
    BulkRun.objects.update(ended_at=timezone.now() - runs.KEPT)
    pruning.prune()
    assert not BulkResult.objects.exists()


def test_the_pick_list_adds_up_what_can_ship_and_names_what_cannot(manager):
    partly = paid(line("MUG"), line("POT", 1), reference="A")
    send(partly, messages.Ship(lines=units(partly, 1)))
    paid(reference="B"), send(paid(reference="C"), messages.Hold("Wait"))
    page = choose(manager, "pick_list")
    assert [item[1:] for item in page.context["items"]] == [
        ("MUG", "Mug", 5, [("A", 2), ("B", 3)]),
        ("POT", "Pot", 1, [("A", 1)]),
    ]
    assert "C: The order is on hold." in text(page)


def test_a_packing_slip_has_the_address_and_warns_of_a_hold(manager):
    page = text(choose(manager, "packing_slips", send(paid(), messages.Hold("Wait"))))
    assert all(part in page for part in ("Ada Example", "1 Main St", "3Mug", "Do not ship."))


def test_too_many_orders_to_print_are_refused(manager, monkeypatch):
    monkeypatch.setattr(printing, "MOST_ORDERS", 1)
    assert "Narrow the filter" in text(choose(manager, "packing_slips", paid(), paid()))
