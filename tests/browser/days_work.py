"""A day's work in headless Chromium. `make browser` runs it, and `make test` does not collect it."""

import re

import pytest
from django.core import mail
from playwright.sync_api import expect

from actors.models import OutboxJob
from actors.testing import drain
from orders import messages
from orders.admin.commands import runs
from orders.models import Order
from tests.actors.celery import running_worker
from tests.browser.staff_at_work import begin, button, confirm
from tests.orders.admin.scene import dead_mail, furnish
from tests.orders.admin.staff import ORDERS
from tests.orders.admin.test_every_page import addresses
from tests.orders.cast import in_state, line, paid, place, refunded_elsewhere, send, set_stock, stock, whole

pytestmark = pytest.mark.timeout(600)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}.")


def test_an_order_is_found_held_and_released_by_keyboard_alone(log_in):
    place(), (order := paid(reference="#1042", name="Zoë Müller"))
    page = log_in("support", "sam")
    page.wait_for_load_state()
    page.keyboard.type("/zoe mul\n")
    expect(page.get_by_role("heading", name="Order #1042")).to_be_visible()
    tab_to(page, page.get_by_role("link", name="Hold", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("The address looks wrong")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#holds")).to_contain_text("The address looks wrong")
    tab_to(page, page.locator("#holds").get_by_role("link", name="Release"))
    page.keyboard.press("Enter")
    tab_to(page, button(page, "Release"))
    page.keyboard.press("Enter")
    expect(page.locator("#timeline")).to_contain_text("Hold released by sam")
    assert (len(send(order).holds), order.open_holds) == (1, [])


def test_a_blocked_command_says_why(page):
    page.goto(f"{ORDERS}{send(paid(), messages.Hold('Wait')).id}/change/")
    page.get_by_text("Not possible now").click()
    expect(page.locator("#commands dl div", has_text=re.compile("^Ship"))).to_contain_text("The order is on hold.")


def test_the_warehouse_ships_part_of_an_order(log_in):
    order, page = paid(line("MUG"), line("POT", 1)), log_in("warehouse", "wim")
    begin(page, order, "Ship")
    expect(page.locator("#preview")).to_contain_text("moves the order to Shipped")
    page.get_by_label("Units of Pot").fill("0")
    page.get_by_label("Tracking number").fill("JD0146")
    expect(page.locator("#preview")).to_have_text(
        "This ships 3 × Mug, sends parcel JD0146 and e-mails the customer (parcel)."
    )
    button(page, "Ship").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Partly shipped")
    assert [each.shipped for each in send(order).lines] == [3, 0]


def test_finance_refunds_a_line_and_a_double_click_acts_once(log_in):
    set_stock("MUG", 10)
    order, page = paid(line("MUG", 6)), log_in("finance", "finn")
    begin(page, order, "Refund")
    page.get_by_label("Units of Mug").fill("3")
    expect(page.locator("#preview")).to_contain_text(re.compile(r"refunds EUR 15\.00.* releases 3 units"))
    page.get_by_label("Reason").fill("Ordered too many")
    with page.expect_navigation():
        # The first click's request is under way, and will arrive, when the second is made. A browser does not
        # follow its redirect, which would use up the message.
        page.evaluate("""async () => {
            const form = document.querySelector("#command");
            const abandoned = {method: "POST", body: new FormData(form), keepalive: true, redirect: "manual"};
            fetch(form.action, abandoned).catch(() => {});
            form.requestSubmit();
        }""")
    expect(page.locator(".messagelist")).to_contain_text("refunded EUR 15.00")
    assert (send(order).refunded, stock()) == (1500, (10, 3))


def test_ticked_orders_are_cancelled_in_bulk(page):
    paid(reference="A"), in_state("SHIPPED", reference="B"), paid(reference="C")
    page.get_by_role("link", name="Orders", exact=True).click()
    for reference in "AB":
        page.get_by_label(f"Select {reference}", exact=True).check()
    page.get_by_label("What to do").select_option("cancel")
    button(page, "Go").click()
    page.get_by_label("Reason").fill("Recalled")
    button(page, "Apply to 2 orders").click()
    expect(page.get_by_role("status")).to_have_text("1 done, 1 refused.")
    assert dict(Order.objects.values_list("key", "status")) == {"A": "CANCELLED", "B": "SHIPPED", "C": "PAID"}


def test_a_whole_queue_is_cancelled_by_a_worker_while_the_page_follows(page, monkeypatch):
    monkeypatch.setattr(runs, "CHUNK", 2)
    place(), [paid() for _ in range(5)]
    page.reload()
    page.get_by_role("link", name="To ship").click()
    page.get_by_label("Select all that match").check()
    page.get_by_label("What to do").select_option("cancel")
    button(page, "Go").click()
    page.get_by_label("Reason").fill("Closing down")
    button(page, "Apply to 5 orders").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0")
    runs.work()
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "2")
    with running_worker():
        expect(page.get_by_role("status")).to_have_text("5 done, 0 refused.")


def test_a_race_is_lost_to_another_tab(page):
    order, other = paid(), page.context.new_page()
    begin(page, order, "Hold")
    page.get_by_label("Reason").fill("Ring the customer first")
    begin(other, order, "Cancel")
    other.get_by_label("Reason").fill("They rang to cancel")
    button(other, "Cancel").click()
    expect(other.locator("#status")).to_have_text("Cancelled")
    button(page, "Hold").click()
    expect(page.locator("#command")).to_contain_text(re.compile(r"Cancelled\s+by mia.*They rang to cancel", re.DOTALL))
    expect(page.get_by_label("Reason")).to_have_value("Ring the customer first")
    assert not send(order).holds


def test_a_dead_letter_is_replayed(page):
    order = paid()
    OutboxJob.objects.all().delete()
    dead_mail(order, "ConnectionRefusedError: the mail server is down")
    page.reload()
    page.get_by_role("link", name="Failed deliveries").click()
    page.locator("#result_list").get_by_role("link", name="mail", exact=True).click()
    expect(page.get_by_text("the mail server is down")).to_be_visible()
    button(page, "Replay").click()
    expect(page.locator(".messagelist")).to_contain_text("Queued 1 dead letter again.")
    drain()
    page.goto(f"{ORDERS}{order.id}/change/")
    expect(page.locator("#timeline")).to_contain_text("E-mail sent: paid")
    assert [sent.to for sent in mail.outbox] == [["ada@example.com"]]


def test_a_phone_order_gets_a_further_row(page):
    page.locator("#menu").get_by_role("link", name="Phone order").click()
    page.get_by_label("Currency").fill("eur")
    button(page, "Add a row").click()
    for row in 0, 3:
        page.get_by_label("Quantity").nth(row).fill("2")
        page.get_by_label("Unit price").nth(row).fill("4,50")
    confirm(page, "Place order", "for EUR 18.00")
    expect(page.locator("#money")).to_contain_text("EUR 18.00")


def test_a_phone_order_shows_its_rare_fields_only_when_asked(page):
    page.goto(f"{ORDERS}add/")
    discount = page.get_by_label("Discount", exact=True).first
    expect(discount).to_be_hidden()
    expect(page.get_by_label("VAT id")).to_be_hidden()
    page.get_by_text("More fields").click()
    for label, typed in {"Currency": "EUR", "Quantity": "1", "Unit price": "120", "Tax rate in %": "19"}.items():
        page.get_by_label(label).first.fill(typed)
    discount.fill("20")
    page.get_by_label("VAT id").fill("DE123456789")
    confirm(page, "Place order", "for EUR 119.00, of which EUR 19.00 is tax")
    expect(page.locator("#money")).to_contain_text("Tax at 19% EUR 19.00 Total EUR 119.00")
    expect(page.locator("#customer")).to_contain_text("DE123456789")


def test_finance_finds_an_outside_refund_in_its_queue_and_explains_it(log_in):
    order, page = refunded_elsewhere(whole(reference="1002"), 500), log_in("finance", "finn")
    page.get_by_role("link", name="Refunds to explain").click()
    page.get_by_role("link", name="1002").click()
    page.locator("#holds").get_by_role("link", name="Say what the refund was for").click()
    page.get_by_label("A mistake").check()
    expect(page.locator("#preview")).to_contain_text("takes back a credit of EUR 5.00")
    button(page, "Say what the refund was for").click()
    expect(page.locator("#journal")).to_contain_text("Refund explained by finn")
    assert send(order).due == 500


def test_hostile_text_stays_text_and_within_a_phones_width(page):
    nasty = '"><img src=x onerror="throw 1">' + "W" * 60
    texts = dict.fromkeys(["name", "shipping_method", "note", "vat_id", "customer_id"], nasty)
    mug = line(nasty, external_id=nasty, metadata={nasty: nasty}, tax=1, tax_rate="8.87512345")
    order = place(mug, billing_address=messages.Address(nasty), metadata={nasty: nasty}, shipping=1, **texts)
    send(order, *(messages.RecordPayment(100, nasty, f"{nasty}{n}") for n in "12"), messages.Credit(nasty, 1))
    page.set_viewport_size({"width": 375, "height": 700})
    for path in "change", "slip", "do/credit", "do/edit_lines", "do/edit_address":
        page.goto(f"{ORDERS}{order.id}/{path}/")
        assert (page.locator("img[src=x]").count(), page.evaluate("document.documentElement.scrollWidth")) == (0, 375)


def test_a_file_is_previewed_and_loaded(page):
    page.get_by_role("link", name="Upload a file").click()
    page.get_by_role("radio", name="Stock").check()
    file = {"name": "count.csv", "mimeType": "text/csv", "buffer": b"sku,on_hand\nMUG,7\n"}
    page.locator("#id_file").set_input_files(file)
    button(page, "Preview").click()
    button(page, "Load the file").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Loaded")
    assert stock() == (7, 0)


def test_no_page_is_wider_than_a_phone(page, shop):
    page.set_viewport_size({"width": 375, "height": 700})
    too_wide = []
    for url in addresses(furnish(shop)):
        if not re.search(r"/do/(?!ship|edit_address)|export|jsi18n", url) and page.request.get(url).ok:
            page.goto(url)
            too_wide += [url] * page.evaluate("document.documentElement.scrollWidth > 375")
    assert not too_wide


def test_month_end_leads_from_a_figure_to_its_order_and_downloads_the_journal(log_in):
    paid(line("BOOK", 1, 10000, tax=700, tax_rate="7"), reference="1001")
    page = log_in("finance", "fay")
    page.locator("#menu").get_by_role("link", name="Month end").click()
    page.get_by_role("link", name="This month").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download every entry").click()
    assert ",1001,1,sale,107.00,100.00,7.00,7,EUR,DE," in download.value.path().read_text()
    page.get_by_role("row", name="DE, 7%").get_by_role("link", name="7.00", exact=True).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sales in EUR, DE, 7% EUR 107.00")
    page.get_by_role("link", name="1001").click()
    expect(page.locator("#money")).to_contain_text("EUR 107.00")


def test_a_customer_is_exported_and_then_erased_as_far_as_is_ticked(page):
    order = send(place(reference="1001"), messages.Accept(), messages.Ship())
    unticked, ticked = place(reference="1002", email=""), place(reference="1003", email="")
    page.goto(f"{ORDERS}erase/")
    page.get_by_label("E-mail or order reference").fill("Ada Example")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No such customer")).to_be_visible()
    page.get_by_label("E-mail or order reference").fill("1001")
    page.keyboard.press("Enter")
    expect(page.locator("#traces")).to_contain_text("EUR 15.00 is still due")
    with page.expect_download() as download:
        button(page, "Download their data").click()
    assert "ada@example.com" in download.value.path().read_text()
    page.get_by_role("checkbox", name="1003").check()
    button(page, "Erase for good").click()
    expect(page.get_by_text("erased from 2 orders")).to_be_visible()
    assert [send(one).customer.erased for one in (order, unticked, ticked)] == [True, False, True]


def test_a_tracking_number_of_another_order_is_warned_of_while_it_is_typed(page):
    send(paid(reference="1001"), messages.Ship("DHL", "JD0146"))
    begin(page, paid(), "Ship")
    page.get_by_label("Tracking number").fill("JD0146")
    expect(page.locator("#preview")).to_contain_text("is also on a parcel of order 1001")
