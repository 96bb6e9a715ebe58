from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from actors.testing import drain, race
from actors.workers import pruning
from orders import messages
from orders.admin.commands import runs, sharing
from orders.admin.orders import printing
from orders.models import BulkResult, BulkRun, Order
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import in_state, line, paid, place, send, units


def choose(staff, action, *orders, filter=""):
    chosen = {"_selected_action": [order.id for order in orders]} if orders else {"select_across": "1"}
    return staff.post(f"{ORDERS}?{filter}", {"action": action, **chosen}, follow=True)


def address(page):
    return page.request["PATH_INFO"]


def run(staff, action, *orders, filter="", **typed):
    page = choose(staff, action, *orders, filter=filter)
    return staff.confirm(address(page), values(page) | typed, follow=True)


def states():
    return list(Order.objects.order_by("id").values_list("status", flat=True))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 2)


def test_only_commands_that_can_be_right_for_many_orders_are_offered():
    offered = set(sharing.offered())
    assert {"cancel", "hold", "release", "ship", "deliver", "pay", "accept", "confirm_refund"} <= offered
    assert not {"edit_address", "edit_lines", "record_payment", "reorder", "correct_tracking", "refund"} & offered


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
    assert states() == ["NEW"]


def test_a_run_goes_to_the_orders_that_were_counted_and_acts_once(manager):
    older, counted = place(), [paid(), paid()]
    page = choose(manager, "cancel", filter="status__exact=PAID")
    assert "Apply to 2 orders" in text(page)
    assert (
        "This lowers the price by EUR 30.00, refunds EUR 30.00, moves 2 orders to Cancelled, "
        "sends 2 e-mails about the cancellation and sends 2 e-mails about the refund."
    ) in text(page)
    assert states() == ["NEW", "PAID", "PAID"]
    send(older, messages.Pay(1500)), paid()
    for _ in range(2):
        assert "2 done, 0 refused." in text(
            manager.post(address(page), values(page) | {"reason": "Recall"}, follow=True)
        )
    assert (states(), [send(order).refunded for order in counted]) == (["PAID", *["CANCELLED"] * 2, "PAID"], [1500] * 2)


def test_an_order_that_would_now_come_to_something_else_is_left_alone(manager):
    gets_paid, gets_a_note = place(), place()
    page = choose(manager, "cancel")
    send(gets_paid, messages.Pay(1500)), send(gets_a_note, messages.AddNote("Rang"))
    result = text(manager.post(address(page), values(page) | {"reason": "Unpaid"}, follow=True))
    assert ("It has changed since the run was confirmed" in result, states()) == (True, ["PAID", "CANCELLED"])


def test_a_run_releases_neither_another_hold_nor_one_that_it_did_not_announce(manager):
    swapped, free = send(paid(), messages.Hold("Stocktake")), paid()
    page = choose(manager, "release")
    send(swapped, messages.Release(swapped.holds[0].id), messages.Hold("Fraud")), send(free, messages.Hold("Fraud"))
    result = manager.post(address(page), values(page), follow=True)
    assert '<p class="notice bad" role="status">0 done, 2 refused.' in result.text


def test_a_tick_that_changes_the_money_is_announced_before_it_counts(manager):
    order = in_state("DELIVERED")
    page = choose(manager, "receive_return")
    shown = manager.post(address(page), values(page) | {"refund": "on"})
    assert ("refunds EUR 15.00" in text(shown), send(order).status) == (True, "DELIVERED")
    manager.post(address(page), values(page) | {"refund": "on"})  # A reload, with the first page's seal.
    assert send(order).status == "DELIVERED"
    manager.post(address(page), values(shown))
    assert send(order).refunded == 1500


def test_a_worker_rehearses_a_long_run_which_only_its_starter_can_confirm(manager, shop, monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 1)
    for _ in range(6):
        place()
    url = address(choose(manager, "accept"))
    manager.post(url, {"seal": ""})
    assert "Working out what this would do: 0 of 6." in text(manager.get(url))
    drain(jobs=False)
    assert (set(states()), Staff("manager", shop).get(url).status_code) == ({"NEW"}, 404)
    form = values(manager.get(url))
    manager.post(url, form), manager.post(url, form)
    drain(jobs=False)
    assert set(states()) == {"ACCEPTED"}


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
    stopped = manager.post(page, follow=True).text
    assert '"notice warn" role="status">2 done, 0 refused. It was stopped before it reached the other 1.' in stopped
    assert (runs.work(), states()) == (0, ["ACCEPTED", "ACCEPTED", "NEW"])
    BulkRun.objects.update(ended_at=timezone.now() - runs.KEPT)
    pruning.prune()
    assert not BulkResult.objects.exists()


def test_the_pick_list_adds_up_what_can_ship_and_names_what_cannot(manager):
    partly = paid(line("MUG"), line("POT", 1), reference="A")
    send(partly, messages.Ship(lines=units(partly, 1)))
    paid(reference="B"), send(paid(reference="C"), messages.Hold("Wait"))
    page = choose(manager, "pick_list")
    assert [item[1:] for item in page.context["lists"][0]["items"]] == [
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


def test_shipping_warns_of_orders_with_no_address(manager):
    page = text(choose(manager, "ship", paid(), paid(shipping_address=None)))
    assert "1 of 2 will ship with no shipping address." in page
    assert page.count("The order has no shipping address.") == 1


def test_an_order_that_has_lost_units_or_its_address_since_the_forecast_does_not_ship(manager):
    fewer, nowhere, same = paid(), paid(), paid()
    page = choose(manager, "ship", fewer, nowhere, same)
    send(fewer, messages.EditLines([messages.NewQuantity(fewer.lines[0].id, 2)]))
    send(nowhere, messages.EditAddress(messages.Address(country="DE")))
    manager.post(address(page), values(page))
    assert states() == ["PAID", "PAID", "SHIPPED"]
