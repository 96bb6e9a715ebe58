"""Guards and effects that a user's app adds."""

import sys

import pytest
from django.apps import apps

from actors import Job, Refused, Then
from actors.testing import drain
from orders import events, facts
from orders import messages as m
from orders.extending import PlaceHold, after, check, guard
from orders.models import Order
from orders.rules import additions
from tests.orders.admin.staff import Staff, text
from tests.orders.cast import ORDER_BODY, events_of, line, paid, place, send
from tests.orders.test_docs import blocks

pytestmark = pytest.mark.usefixtures("shop")


class NotToday(Refused):
    pass


@pytest.fixture(autouse=True)
def nothing_added(monkeypatch):
    monkeypatch.setattr(additions, "added", additions.Added())


@pytest.fixture
def policy(tmp_path, monkeypatch, settings):
    """The manual's app, installed as it says."""
    (tmp_path / "policy").mkdir()
    (tmp_path / "policy" / "order_rules.py").write_text(blocks("rules.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "policy"]
    assert apps.is_installed("policy")
    yield
    del sys.modules["policy"], sys.modules["policy.order_rules"], Job.registry["tell_engraver"]


def confirmed(order):
    return facts.PaymentConfirmed("stripe", [f"pi_{order.id}"], order.total, "EUR")


def test_the_manuals_guards_govern_the_command_its_action_and_its_button(policy, api, shop):
    order, staff = paid(shipping_method="express"), Staff("warehouse", shop)
    answer = api.command(order, "ship", {"tracking_number": "T1"})
    assert (answer.status_code, answer.json()["code"], send(order).version) == (409, "PHONE_MISSING", 1)
    assert "ship" not in api.get(f"orders/{order.id}/").json()["actions"]
    assert "ship" not in staff.order(order).context["can"]
    assert "Express parcels need the customer's phone number." in text(staff.order(order))
    send(order, m.EditAddress(m.Address(line1="1 Main St", phone="030 1234")))
    assert "ship" in api.get(f"orders/{order.id}/").json()["actions"]
    assert api.command(order, "ship", {}).json()["code"] == "TRACKING_MISSING"
    assert api.command(order, "ship", {"tracking_number": "T1"}).json()["status"] == "SHIPPED"


def test_the_manuals_effects_are_part_of_the_payment_and_come_once(policy, mailoutbox):
    order = place(line(metadata={"engraving": "For Ada"}, requires_shipping=False), reference="1001", email="")
    send(order, confirmed(order), confirmed(order))
    assert (order.status, order.version, [hold.reason for hold in order.holds]) == (
        "PAID",
        1,
        ["Waiting for the engraver"],
    )
    drain()
    assert [mail.subject for mail in mailoutbox] == ["Engrave order 1001"]


def test_a_guard_sees_a_new_order_whole_and_its_refusal_leaves_nothing(api):
    guard(m.Create, NotToday)(lambda order: order.total < 1500)
    assert (api.post("orders/", ORDER_BODY).json()["code"], Order.objects.count()) == ("NOT_TODAY", 0)


def test_a_refusal_after_a_command_undoes_it_but_nothing_undoes_a_fact():
    order = place()

    @after(events.Paid)
    def refuse(order, event):
        raise NotToday

    with pytest.raises(NotToday):
        send(order, m.Pay(1500))
    assert events_of(order) == ["created"]
    guard(m.OrderMessage, NotToday)(lambda order: False)
    after(facts.PaymentConfirmed)(lambda order, fact: [Then(m.Ship()), PlaceHold("New customer")])
    assert order.self_ref.ask(confirmed(order)).status == "applied"
    drain(jobs=False)
    assert (send(order).status, order.paid, len(order.open_holds)) == ("PAID", 1500, 1)


def test_a_repeat_has_no_effects_and_a_scan_that_publishes_nothing_has():
    order, seen = send(paid(), m.Ship("DHL", "T1")), []
    after(m.OrderMessage)(lambda order, message: seen.append(message) or [])
    scan, payment = facts.ParcelScanned(order.shipments[0].id, "T1", "in_transit"), m.RecordPayment(1, "cash", "r")
    send(order, scan, scan, payment, payment)
    assert list(map(type, seen)) == [facts.ParcelScanned, m.RecordPayment]


def test_an_apps_released_hold_comes_back_only_about_something_else():
    after(m.EditAddress)(lambda order, command: [PlaceHold("New e-mail", about=order.customer.email)])
    order = send(place(), m.EditAddress(email="a@example.com"))
    assert not send(order, m.Release(order.holds[0].id), m.EditAddress(name="Ann")).open_holds
    assert send(order, m.EditAddress(email="b@example.com")).open_holds


@pytest.mark.parametrize("message", [facts.PaymentConfirmed, m.PaymentTimeout, m.Erase, events.Paid, "ship"])
def test_only_a_command_can_be_guarded(message):
    for declare in (lambda: guard(message, NotToday)), (lambda: check(message)):
        with pytest.raises(TypeError, match="not a command"):
            declare()


def test_a_guard_on_shipping_stops_the_handover_and_never_the_warehouses_parcel():
    handed, kept = send(paid(), m.SendToWarehouse()), paid()
    guard(m.Ship, NotToday)(lambda order: False)
    with pytest.raises(NotToday):
        send(kept, m.SendToWarehouse())
    assert send(handed, m.Ship()).status == "SHIPPED"


def test_the_effects_of_a_command_that_waits_for_a_warehouse_come_when_it_is_carried_out():
    order, seen = send(paid(), m.SendToWarehouse()), []
    after(m.Cancel)(lambda order, message: seen.append(order.status) or [])
    send(order, m.Cancel("Why"), m.ConfirmRecall())
    assert seen == ["CANCELLED"]
