from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from actors.testing import drain
from orders import messages
from orders.admin.orders import listing
from orders.admin.orders.work_queues import QUEUES
from orders.models import Order
from orders.rules.importing.restoring import Import
from tests.orders.admin.staff import ORDERS, Staff, text
from tests.orders.cast import SHOP, in_state, line, paid, place, refunded_elsewhere, send, units


def imported(reference, at, shop=SHOP, status="NEW"):
    Order.ref(reference, tenant=shop).ask(Import(currency="EUR", lines=[line()], created_at=at, status=status))


@pytest.mark.parametrize("typed", ["1001", "#1001", " ЁЛКИНА ", "elkina@", "jd0146", "pi_123", "ольга ёлк"])
def test_a_single_hit_opens_the_order(manager, typed):
    place(reference="1002")
    order = place(reference="#1001", name="Ольга Ёлкина", email="O.Elkina@example.com")
    send(order, messages.Pay(1500, "bank", "pi_123"), messages.Ship("DHL", "JD0146"))
    assert manager.get(ORDERS, {"q": typed}).url == f"{ORDERS}{order.id}/change/"


def test_several_hits_are_listed_and_wildcards_are_plain_text(manager):
    place(reference="1"), place(reference="2")
    assert (manager.listed(q="ada"), manager.listed(q="%")) == (["2", "1"], [])


def test_the_list_shows_badges_and_money_in_its_currency(manager):
    order = paid(line(unit_price=3300), currency="JPY")
    send(order, messages.Ship(lines=units(order, 1)), messages.Hold("Wait"))
    assert "Paid On hold Partly shipped JPY 9,900" in text(manager.get(ORDERS))


@pytest.mark.parametrize("first", ["", "oldest"])
def test_pages_run_through_several_shops_without_gap_or_repeat(shop, other_shop, monkeypatch, first):
    monkeypatch.setattr(listing, "PAGE", 2)
    references = [place(shop=slug).key for slug in (SHOP, SHOP, SHOP, "rival", SHOP)]
    staff, seen, filters = Staff("viewer", shop, other_shop), [], {"first": first}
    while filters.get("after", 0) is not None:
        page = staff.get(ORDERS, filters).context
        seen += [row["order"].key for row in page["rows"]]
        filters["after"] = page["more"]
    assert seen == (references if first else references[::-1])


@pytest.mark.parametrize("status", ["NEW", "DELIVERED"])
def test_a_day_is_each_shops_own(shop, other_shop, status):
    shop.time_zone = "Australia/Brisbane"
    shop.save()
    evening = datetime(2024, 3, 1, 20, tzinfo=UTC)
    imported("east", evening, status=status), imported("west", evening, "rival", status)
    staff = Staff("finance", shop, other_shop)
    assert staff.listed(since="2024-03-02", until="2024-03-02") == ["east"]
    assert staff.listed(until="2024-03-01") == ["west"]
    assert "2 Mar 2024, 06:00" in text(staff.get(ORDERS))
    exported = staff.get(f"{ORDERS}export/", {"since": "2024-03-02"}).getvalue().decode()
    assert ("2024-03-02T06:00:00+10:00" in exported, "west" in exported) == (True, False)


@pytest.mark.parametrize(
    "wrong", [{"since": "soon"}, {"until": "9999-12-31"}, {"queue": "x"}, {"shop": "x"}, {"after": "9" * 30}]
)
def test_a_wrong_filter_is_named_and_selects_nothing(manager, wrong):
    place()
    page = manager.get(ORDERS, wrong)
    assert (page.context["rows"], list(page.context["selection"].errors)) == ([], list(wrong))


def test_nul_in_an_address_is_refused(manager):
    assert manager.get("/admin/orders/stock/?q=%00").status_code == 400


def test_each_queue_counts_and_lists_its_own_orders(manager):
    paid(reference="paid")
    in_state("ACCEPTED", reference="invoice")
    in_state("DELIVERED"), in_state("AWAITING_PAYMENT", reference="waiting"), in_state("CANCELLED")
    place(reference="new")
    send(paid(reference="held"), messages.Hold("One"), messages.Hold("Two"))
    send(place(reference="soon"), messages.RequestPayment(timezone.now() + timedelta(hours=2)))
    send(paid(reference="refund"), messages.Cancel("No"))
    failed = send(paid(reference="failed"), messages.Cancel("No"))
    send(failed, messages.FailRefund(failed.refunds[0].id, "Account closed"))
    refunded_elsewhere(place(reference="outside"), 100)
    explained = refunded_elsewhere(place(reference="explained"), 100)
    send(explained, messages.ExplainRefund(explained.refunds[0].id, "goodwill"))
    expected = {
        "new": ["new"],
        "cannot_pay": ["waiting", "soon"],
        "to_ship": ["paid", "invoice", "explained"],
        "on_hold": ["held", "outside"],
        "due_soon": ["soon"],
        "to_approve": [],
        "owed": ["refund", "failed"],
        "unexplained": ["outside"],
        "to_collect": ["invoice"],
        "trouble": [],
    }
    assert {queue: manager.listed(queue=queue, first="oldest") for queue in expected} == expected
    tiles = {tile.label: (tile.count, bool(tile.oldest)) for tile in manager.get("/admin/").context["tiles"]}
    assert [tiles[QUEUES[queue].label] for queue in expected] == [(len(keys), bool(keys)) for keys in expected.values()]


def test_the_chart_counts_an_order_on_the_day_that_it_was_in_the_shop(manager, shop):
    shop.time_zone = "Asia/Kathmandu"
    shop.save()
    midnight = timezone.localtime(timezone=shop.zone).replace(hour=0, minute=0, second=0) - timedelta(days=3)
    for reference, minutes in ("a", -1), ("b", 1), ("c", 2):
        imported(reference, midnight + timedelta(minutes=minutes))
        drain(jobs=False)
    days = manager.get("/admin/").context["days"]
    assert [day["count"] for day in days[-5:]] == [1, 2, 0, 0, 0]
    assert len(manager.get(days[-4]["url"]).context["rows"]) == 2


def test_time_in_a_state_runs_from_entering_it_to_leaving_it(manager, clock):
    for hours in 2, 4:
        order = paid()
        clock.advance(hours=hours - 1)
        send(order, messages.AddNote("Not a move"))
        clock.advance(hours=1)
        send(order, messages.Ship())
        drain(jobs=False)
    assert "Paid23 hours" in text(manager.get("/admin/"))
