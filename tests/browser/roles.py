"""A day in each role, with that role's rights alone."""

import pytest
from playwright.sync_api import expect

from orders import messages
from orders.models import Order, Shop
from orders.services.audit import audit
from tests.browser.staff_at_work import begin, button, choose, confirm, open_from_queue
from tests.orders.admin.staff import ORDERS, Staff
from tests.orders.cast import in_state, line, paid, place, send, set_stock, stock

pytestmark = pytest.mark.timeout(600)


def test_a_viewer_finds_an_order_prints_it_and_learns_who_can_change_it(log_in):
    paid(reference="1001")
    page = log_in("viewer", "vic")
    open_from_queue(page, "To ship", "1001")
    expect(page.locator("#commands a")).to_have_count(0)
    page.get_by_text("Not for your role").click()
    expect(page.locator("#commands")).to_contain_text("Ship Ask someone with the role manager or warehouse.")
    choose(page, "Packing slip")
    expect(page.get_by_text("1 Main St")).to_be_visible()


def test_support_takes_a_phone_order_in_the_second_shop_and_one_unit_off_another(log_in, shop):
    other_shop = Shop.objects.create(slug="tokyo", name="Tokyo")
    order, _ = paid(), place(shop=other_shop.slug, currency="JPY")
    page = log_in("support", "sam")
    other_shop.staff.add(shop.staff.get())
    page.goto(f"{ORDERS}add/")
    expect(page.get_by_label("Currency")).to_have_value("EUR")
    page.get_by_role("combobox", name="Shop").select_option(other_shop.slug)
    expect(page.get_by_label("Currency")).to_have_value("JPY")
    for label, typed in {"E-mail": "bo@example.com", "Quantity": "2", "Unit price": "800"}.items():
        page.get_by_label(label).first.fill(typed)
    confirm(page, "Place order", "for JPY 1,600")
    choose(page, "Request payment")
    confirm(page, "Request payment", "e-mails the customer (payment request)")
    assert Order.objects.get(total=1600).status == "AWAITING_PAYMENT"

    begin(page, order, "Edit lines")
    page.get_by_label("Units of Mug").fill("2")
    confirm(page, "Edit lines", "asks for approval to refund EUR 5.00")
    expect(page.locator("#payments")).to_contain_text("Waits for approval")
    assert (send(order).units_to_ship, list(audit())) == (2, [])


def test_the_warehouse_books_a_delivery_ships_and_takes_a_return(log_in):
    set_stock("MUG", 120)
    order, page = paid(reference="1001"), log_in("warehouse", "wim")
    page.goto("/admin/orders/stock/add/")
    page.get_by_label("SKU").fill("MUG")
    page.get_by_label("Units").fill("10")
    button(page, "Add stock").click()
    expect(page.locator(".messagelist")).to_contain_text("MUG now has 130 on hand.")

    open_from_queue(page, "To ship", "1001")
    choose(page, "Ship")
    page.get_by_label("Tracking number").fill("JD0146")
    page.keyboard.press("Enter")  # As a scanner does, before the announcement has caught up.
    expect(page.locator("#status")).to_have_text("Shipped")

    choose(page, "Receive return")
    page.get_by_label("Units of Mug").fill("0")
    page.get_by_label("Refund", exact=True).check()
    expect(page.locator("#preview")).to_have_text("Enter the units of at least one line.")
    page.get_by_label("Units of Mug").fill("1")
    page.get_by_label("Restock").check()
    confirm(page, "Receive return", "asks for approval to refund EUR 5.00")
    assert ([one.awaits_approval for one in send(order).refunds], stock()) == ([True], (128, 0))


def test_finance_books_a_payment_and_approves_and_pays_out_the_warehouses_refund(log_in, shop):
    waiting, returned = in_state("AWAITING_PAYMENT"), in_state("DELIVERED", reference="1002")
    Staff("warehouse", shop).do(returned, "receive_return", refund="on")
    page = log_in("finance", "finn")
    begin(page, waiting, "Record payment")
    page.get_by_label("Reference").fill("bank-1")
    confirm(page, "Record payment", "moves the order to Paid")

    open_from_queue(page, "Refunds to approve", "1002")
    choose(page, "Approve refund")
    confirm(page, "Approve refund", "approves the refund of EUR 15.00, to be paid out by hand")
    choose(page, "Mark refund as paid out")
    confirm(page, "Mark refund as paid out", "marks the refund of EUR 15.00 as paid out")
    assert (send(waiting).paid, send(returned).refunds[0].status, list(audit())) == (1500, "succeeded", [])


def test_a_manager_requires_a_second_person_is_bound_by_that_and_reorders(log_in, shop):
    order, cancelled = paid(line(unit_price=10_000)), send(paid(reference="1002"), messages.Cancel("By mistake"))
    page = log_in("manager", "mia")
    page.goto(f"/admin/orders/shop/{shop.slug}/change/")
    page.get_by_label("Second person for refunds above").fill("EUR 100")
    page.keyboard.press("Enter")
    expect(page.locator(".messagelist .success")).to_be_visible()

    begin(page, order, "Refund")
    page.get_by_label("Amount in EUR").fill("150")
    page.get_by_label("Reason").fill("Broken")
    confirm(page, "Refund", "asks for approval to refund EUR 150.00")
    choose(page, "Approve refund")
    expect(page.locator("#preview")).to_contain_text("somebody else has to approve it")

    begin(page, cancelled, "Reorder")
    confirm(page, "Reorder", "places order 1002-2 in Acme for EUR 15.00")
    choose(page, "1002-2")
    expect(page.get_by_text("A reorder of 1002")).to_be_visible()
