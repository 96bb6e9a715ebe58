"""What a page announces is what happens, or else nothing does."""

import pytest

from actors.models import OutboxJob
from orders import facts, messages
from orders.models import Order, Stock
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import in_state, line, paid, place, send, set_stock, stock, units

STOCK = "/admin/orders/stock/"


def post(staff, order, command, form):
    """Once, whereas `Staff.submit` also confirms."""
    response = staff.post(f"{ORDERS}{order.id}/do/{command}/", form)
    order.refresh_from_db()
    return response


def test_a_form_opens_with_what_it_will_do_and_then_takes_one_click(manager):
    order = paid()
    page = manager.get(f"{ORDERS}{order.id}/do/cancel/")
    assert "refunds EUR 15.00" in text(page) and "e-mails the customer (cancellation and refund)" in text(page)
    post(manager, order, "cancel", values(page) | {"reason": "Any text"})
    assert (order.status, order.refunded) == ("CANCELLED", 1500)


def test_money_that_was_not_announced_does_not_move_until_it_is(manager):
    order, jobs = paid(), OutboxJob.objects.count()
    shown = post(manager, order, "refund", manager.form(order, "refund") | {"amount": "5", "reason": "Late"})
    assert "Nothing has been done yet" in text(shown) and "refunds EUR 5.00" in text(shown)
    shown = post(manager, order, "refund", values(shown) | {"amount": "15"})
    assert (order.refunded, OutboxJob.objects.count(), "refunds EUR 15.00" in text(shown)) == (0, jobs, True)
    post(manager, order, "refund", values(shown))
    assert order.refunded == 1500


def test_a_mail_that_was_not_announced_does_not_leave(manager, shop):
    order, off = paid(), shop.mail_settings.create(kind="shipped", enabled=False)
    form = manager.form(order, "ship")
    off.delete()
    assert "e-mails the customer (parcel)" in text(post(manager, order, "ship", form))
    assert order.status == "PAID"


def test_a_scanned_tracking_number_needs_no_second_confirmation(manager):
    order = paid()
    post(manager, order, "ship", manager.form(order, "ship") | {"tracking_number": "JD01"})
    assert order.shipments[0].tracking_number == "JD01"


def test_a_return_of_zero_units_is_an_error(manager):
    order = in_state("DELIVERED")
    page = manager.do(order, "receive_return", refund="on", **{f"lines.{order.lines[0].id}": "0"})
    assert ("Enter the units of at least one line." in text(page), order.refunded, order.lines[0].out) == (True, 0, 3)


def test_a_stale_address_form_changes_only_what_was_typed_in_it(manager, shop):
    order = paid()
    form = manager.form(order, "edit_address")
    Staff("support", shop).do(order, "edit_address", email="new@example.com", **{"shipping_address.line1": "9 Elm St"})
    stale = manager.submit(order, "edit_address", form, **{"shipping_address.city": "Bonn"})
    assert (stale.status_code, order.customer.shipping_address.city) == (409, "Berlin")
    manager.submit(order, "edit_address", values(stale))
    assert order.customer.email == "new@example.com"
    assert order.customer.shipping_address == messages.Address(
        line1="9 Elm St", city="Bonn", postal_code="10115", country="DE"
    )


def test_a_stale_lines_form_changes_only_what_was_typed_in_it(manager):
    order = paid(line("MUG"), line("POT"))
    mug, pot = order.lines
    form = manager.form(order, "edit_lines")
    send(order, messages.EditLines([messages.NewQuantity(pot.id, 1)]))
    stale = manager.submit(order, "edit_lines", form, **{f"lines.{mug.id}": "2"})
    manager.submit(order, "edit_lines", values(stale))
    assert ([each.quantity for each in order.lines], order.refunded) == ([2, 1], 1500)


@pytest.mark.parametrize("command", ["edit_lines", "edit_address"])
def test_an_untouched_edit_sends_nothing(manager, command):
    order = paid()
    assert ("Nothing has been changed." in text(manager.do(order, command)), order.version) == (True, 1)


def test_an_edit_starts_from_the_units_that_are_left(manager):
    order = paid()
    send(order, messages.Refund("Broken", lines=units(order, 1)))
    mug = f"lines.{order.lines[0].id}"
    assert manager.form(order, "edit_lines")[mug] == "2"
    manager.do(order, "edit_lines", **{mug: "2"})
    assert "Cancel the order instead" in text(manager.do(order, "edit_lines", **{mug: "0"}))
    assert (order.units_to_ship, order.refunded) == (2, 500)
    manager.do(order, "edit_lines", **{mug: "1"})
    assert (order.units_to_ship, order.refunded) == (1, 1000)


def test_a_reorder_is_announced_and_the_two_orders_link_to_each_other(manager):
    old = send(paid(reference="1001"), messages.Cancel("By mistake"))
    said = manager.preview(old, "reorder")
    assert "places order 1001-2 in Acme for EUR 15.00, with EUR 15.00 paid" in said
    assert "e-mails the customer (payment)" in said
    assert Order.objects.count() == 1
    page = manager.do(old, "reorder")
    new = Order.objects.get(key="1001-2")
    assert f'Ordered again as <a href="{ORDERS}{new.id}/change/">1001-2</a>' in page.text
    assert f'A reorder of <a href="{ORDERS}{old.id}/change/">1001</a>' in manager.order(new).text


def test_a_phone_order_takes_its_own_shops_currency_and_shows_its_total_first(shop, other_shop):
    place(), place(shop=other_shop.slug, currency="JPY", prices_include_tax=True)
    staff, url = Staff("support", shop, other_shop), f"{ORDERS}add/"
    typed = {"shop": other_shop.slug, "reference": "P1", "lines.0.quantity": "2", "lines.0.unit_price": "500"}
    shown = staff.post(url, values(staff.get(url)) | typed)
    assert (f"places order P1 in {other_shop} for JPY 1,000" in text(shown), Order.objects.count()) == (True, 2)
    staff.post(url, values(shown))
    order = Order.objects.get(key="P1")
    assert (order.tenant, order.currency, order.total, order.prices_include_tax) == (other_shop.slug, "JPY", 1000, True)


def test_adding_stock_for_a_tracked_sku_adds_to_it_once(manager):
    set_stock("MUG", 120)
    form = values(manager.get(f"{STOCK}add/")) | {"sku": "MUG", "on_hand": "10"}
    for _ in range(2):
        assert "MUG now has 130 on hand." in text(manager.post(f"{STOCK}add/", form, follow=True))
    assert stock() == (130, 0)


def test_a_count_does_not_undo_what_left_while_its_page_was_open(manager):
    set_stock("MUG", 10)
    url = f"{STOCK}{Stock.objects.get().id}/change/"
    form = values(manager.get(url)) | {"command": "set_stock", "on_hand": "9"}
    in_state("SHIPPED")
    stale = manager.post(url, form)
    assert ("went from 10 to 7" in text(stale), stock()) == (True, (7, 0))
    manager.post(url, form | values(stale) | {"on_hand": "6"})
    assert stock() == (6, 0)


def test_what_is_wrong_is_said_in_plain_words(manager):
    order = in_state("DELIVERED")
    mug = f"lines.{order.lines[0].id}"
    assert "It must be more than zero." in manager.preview(order, "refund", amount="0")
    assert "It must be at least 0." in manager.preview(order, "refund", **{mug: "-1"})
    assert "It must be at most" in manager.preview(order, "refund", **{mug: "9" * 12})
    assert "It has 10001 characters, and may have 10000." in manager.preview(order, "add_note", text="x" * 10_001)
    assert "It cannot be negative." in manager.preview(place(), "pay", amount="-1")
    shipped = send(paid(shipping=100), messages.Ship())
    assert "It goes with “Refund”." in manager.preview(shipped, "receive_return", shipping="on")
    assert "Not possible while the order is shipped." in text(manager.get(f"{ORDERS}{shipped.id}/do/ship/"))


def test_void_is_offered_only_for_a_payment_that_can_be_voided(manager):
    by_card = send(place(), facts.PaymentConfirmed("stripe", ["pi_1"], 1500, "EUR"))
    paid_back = send(paid(), messages.Refund("Late", 100))
    send(paid_back, messages.ConfirmRefund(paid_back.refunds[0].id))
    for order in by_card, paid_back:
        page = manager.order(order)
        assert ("/do/void_payment/" in page.text, "can only be refunded" in text(page)) == (False, True)
    assert "/do/void_payment/" in manager.order(paid()).text


def test_a_sku_keeps_its_case_in_the_answer(manager):
    adding = "/admin/orders/stock/add/"
    page = manager.post(adding, values(manager.get(adding)) | {"sku": "ab-1", "on_hand": "4"}, follow=True)
    assert "ab-1 now has 4 on hand." in text(page)
