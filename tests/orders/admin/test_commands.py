from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from actors.models import OutboxJob
from actors.testing import race
from orders import facts, messages
from orders.models import Order
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import in_state, line, paid, place, send, set_stock, stock, units


def test_an_order_has_a_button_for_each_allowed_command_and_a_reason_for_each_other(manager):
    order = send(paid(), messages.Hold("Check the address"))
    page = manager.order(order)
    assert set(page.context["can"]) == set(Order.actor_type.actions(order)) - {"move_reservation"}
    assert "Ship The order is on hold." in text(page).replace("ShipThe", "Ship The")
    assert "Not possible while the order is paid." in text(page)


@pytest.mark.parametrize("state", ["NEW", "SHIPPED"])
def test_every_command_has_a_form_even_if_it_is_blocked(manager, state):
    order = in_state(state)
    for name in Order.actor_type.commands:
        assert manager.get(f"{ORDERS}{order.id}/do/{name}/").status_code == 200


def test_an_order_goes_from_new_to_delivered_on_prefilled_forms(manager):
    order = place()
    for command in "request_payment", "extend_deadline", "pay", "ship", "deliver":
        assert manager.do(order, command).redirect_chain
    assert order.status == "DELIVERED"
    assert Order.history.filter(id=order.id).values_list("history_by", "history_user_id")[0] == (
        "mia",
        str(manager.user.pk),
    )


def test_status_cannot_be_edited_deleted_or_reverted(manager):
    order = place()
    manager.post(f"{ORDERS}{order.id}/change/", {"status": "PAID"})
    for page in "delete/", "history/", "history/1/", "do/payment_timeout/", "do/create/":
        assert manager.post(f"{ORDERS}{order.id}/{page}", {"post": "yes"}).status_code == 404
    assert (send(order).status, order.version) == ("NEW", 0)


def test_a_preview_says_what_would_happen_and_leaves_no_trace(manager):
    set_stock("MUG", 10)
    order = paid()
    jobs = OutboxJob.objects.count()
    assert manager.preview(order, "cancel") == (
        "This lowers the price by EUR 15.00, refunds EUR 15.00, releases 3 units, moves the order to Cancelled "
        "and e-mails the customer (cancellation and refund)."
    )
    assert (order.status, order.version, stock(), OutboxJob.objects.count()) == ("PAID", 1, (10, 3), jobs)


def test_a_preview_names_the_refusal(manager):
    assert "EUR 20.00 is more than the EUR 15.00" in manager.preview(paid(), "refund", amount="20")


def test_a_preview_tells_a_return_with_restocking_from_one_without(manager):
    set_stock("MUG", 10)
    order = in_state("DELIVERED")
    assert "puts 3 units back in stock" in manager.preview(order, "receive_return", restock="on")
    assert "stock" not in manager.preview(order, "receive_return")


def test_part_of_an_order_ships_and_an_emptied_form_ships_nothing(manager):
    order = paid(line("MUG"), line("POT", 1))
    mug, pot = (f"lines.{each.id}" for each in order.lines)
    assert "at least one line" in text(manager.do(order, "ship", **{mug: "0", pot: ""}))
    assert "shipped 2 × Mug" in text(manager.do(order, "ship", **{mug: "2", pot: "0"}))
    assert [each.shipped for each in order.lines] == [2, 0]


def test_a_refusal_keeps_the_typed_text_and_the_form_can_be_sent_again(manager):
    order = paid()
    refused = manager.do(order, "refund", amount="99", reason="Arrived late")
    assert (refused.status_code, values(refused)["reason"]) == (409, "Arrived late")
    manager.submit(order, "refund", values(refused), amount="9")
    assert order.refunded == 900


@pytest.mark.parametrize("command", ["refund", "release", "add_note"])
def test_a_second_click_gets_the_first_answer(manager, command):
    order = send(paid(), messages.Hold("Wait"))
    form = manager.form(order, command) | {"amount": "1", "reason": "Late", "text": "Hello"}
    answers = [manager.submit(order, command, form) for _ in range(2)]
    assert all(answer.redirect_chain for answer in answers)
    assert order.version == 3


@pytest.mark.django_db(transaction=True)
def test_clicks_that_arrive_together_refund_once(manager):
    order = paid()
    form = manager.form(order, "refund") | {"amount": "1", "reason": "Late"}
    form |= {"seal": values(manager.post(f"{ORDERS}{order.id}/do/refund/", form))["seal"]}
    send(order, messages.AddNote("In between"))
    answers = race(*[lambda: manager.post(f"{ORDERS}{order.id}/do/refund/", form).status_code] * 4)
    assert (answers, send(order).refunded) == ([302] * 4, 100)


def test_a_stale_page_says_who_changed_what_and_keeps_the_typed_text(manager, shop):
    order = paid()
    form = manager.form(order, "refund")
    Staff("finance", shop, name="finn").do(order, "refund", amount="2", reason="Scratched")
    stale = manager.submit(order, "refund", form, amount="2", reason="A scratch on the handle")
    assert (stale.status_code, order.refunded) == (409, 200)
    warning = text(stale).partition("This order changed")[2][:200]
    assert all(said in warning for said in ("by finn", "Scratched", "Refunded EUR 2.00"))
    assert values(stale)["reason"] == "A scratch on the handle"
    manager.submit(order, "refund", values(stale))
    assert order.refunded == 400


def test_a_note_does_not_make_a_page_stale_and_is_never_stale_itself(manager):
    order = paid()
    hold, note = manager.form(order, "hold"), manager.form(order, "add_note")
    send(order, messages.AddNote("Rang them"))
    assert manager.submit(order, "hold", hold, reason="Fraud check").redirect_chain
    assert manager.submit(order, "add_note", note, text="Rang again").redirect_chain
    assert order.version == 4


def test_a_deadline_is_typed_in_the_shops_time(manager, shop):
    shop.time_zone = "Australia/Brisbane"
    shop.save()
    order, day = place(), timezone.now() + timedelta(days=3)
    manager.do(order, "request_payment", deadline_at=f"{day:%Y-%m-%d}T18:00")
    assert order.deadline_at == datetime(day.year, day.month, day.day, 8, tzinfo=UTC)


def test_an_address_is_edited_from_its_present_values_and_the_timeline_keeps_the_old(manager):
    order = paid()
    page = manager.do(order, "edit_address", email="", **{"shipping_address.city": "Bonn"})
    assert (order.customer.email, order.customer.name) == ("", "Ada Example")
    assert "from “1 Main St, Berlin, 10115, DE” to “1 Main St, Bonn, 10115, DE”" in text(page)


def test_a_wrong_value_is_named_at_its_field(manager):
    page = manager.do(paid(), "edit_address", email="not an address")
    assert page.context["form"].errors == {"email": ["It must be one e-mail address."]}


def test_the_form_of_a_very_long_order_can_be_sent(manager):
    order = paid(*(line(f"SKU{number}", 1) for number in range(1200)))
    manager.do(order, "ship")
    assert order.status == "SHIPPED"


def test_the_timeline_tells_each_step_with_the_values_of_its_time(manager):
    order = paid()
    send(order, messages.Ship("DHL", "WRONG", units(order, 1)), messages.AddNote("<b>Fragile</b>"))
    send(order, messages.CorrectTracking(order.shipments[0].id, "RIGHT"))
    page = manager.order(order)
    assert "Sent parcel DHL WRONG" in text(page)
    assert "Changed parcel DHL WRONG to DHL RIGHT" in text(page)
    assert "&lt;b&gt;Fragile" in page.text
    assert "Visited: New, Paid." in page.text


def test_staff_enter_a_phone_order_once(manager, shop):
    typed = {"lines.0.name": "Mug", "lines.0.quantity": "2", "lines.0.unit_price": "500", "currency": "jpy"}
    typed |= {"lines.7.name": "Card", "lines.7.quantity": "1", "lines.7.unit_price": "300", "shipping": "90"}
    form = values(manager.get(f"{ORDERS}add/")) | typed
    assert [manager.confirm(f"{ORDERS}add/", form).status_code for _ in range(2)] == [302, 302]
    order = Order.objects.get()
    assert (order.total, order.currency, [each.requires_shipping for each in order.lines]) == (
        1390,
        "JPY",
        [True, False],
    )


def test_a_phone_order_names_the_row_that_is_wrong_and_a_taken_reference(manager):
    place(reference="1001")
    form = values(manager.get(f"{ORDERS}add/")) | {"reference": "1001", "lines.1.name": "Mug", "lines.1.quantity": "1"}
    assert list(manager.post(f"{ORDERS}add/", form).context["form"].errors) == ["lines.1.unit_price"]
    assert list(manager.post(f"{ORDERS}add/", form | {"lines.1.unit_price": "5"}).context["form"].errors) == [
        "reference"
    ]


def test_a_tracking_scan_does_not_make_a_page_stale_and_trouble_fills_its_queue(manager):
    order = in_state("SHIPPED")
    form, parcel = manager.form(order, "deliver"), (order.shipments[0].id, order.shipments[0].tracking_number)
    send(order, facts.ParcelScanned(*parcel, "out_for_delivery"))
    assert "as out for delivery" in text(manager.submit(order, "deliver", form))
    assert order.status == "DELIVERED"
    stuck = in_state("SHIPPED")
    send(stuck, facts.ParcelTroubled(stuck.shipments[0].id, stuck.shipments[0].tracking_number, "failed"))
    assert manager.listed(queue="trouble") == [stuck.key]
