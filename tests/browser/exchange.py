"""An exchange, from the customer's request on a phone without scripts to the delivery of its replacement."""

import re

import pytest
from playwright.sync_api import expect

from actors.testing import drain
from orders import messages
from orders.models import Order
from orders.services.audit import audit
from orders.services.configuration import configure
from tests.browser.staff_at_work import button, choose, confirm, open_from_queue
from tests.orders.cast import SHOP, line, paid, send, set_stock, stock

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def phone(browser, live_server, settings):
    settings.PUBLIC_URL = live_server.url
    context = browser.new_context(viewport={"width": 360, "height": 740}, java_script_enabled=False)
    yield context.new_page()
    context.close()


def test_a_shirt_is_exchanged_for_a_dearer_one(phone, log_in, mailoutbox):
    def follow_the_mail(subject):
        drain()
        mail = next(mail for mail in reversed(mailoutbox) if subject in mail.subject)
        phone.goto("about:blank")
        phone.goto(re.search(r"See your order: (\S+)", mail.body)[1])
        assert phone.locator("main").bounding_box()["width"] <= 360

    configure(SHOP, '[methods.transfer]\ninstructions = "Pay into account 34."')
    set_stock("SMALL", 5), set_stock("LARGE", 5)
    order = paid(line("SMALL", 2, 2000), line("CAP", 1, 900), reference="1001", payment_method="transfer")
    send(order, messages.Ship("DHL", "OUT1"), messages.Deliver())

    follow_the_mail("1001 is on its way")
    phone.get_by_text("Return or exchange something").click()
    shirts = phone.get_by_role("group", name="Small")
    shirts.get_by_label("How many").fill("1")
    phone.get_by_label("An exchange").check()
    phone.get_by_label("Anything else").fill("The large one, please")
    button(phone, "Ask for a return").click()
    expect(phone.get_by_role("alert")).to_contain_text("choose a reason for Small")
    expect(phone.get_by_role("alert")).to_be_in_viewport()
    shirts.get_by_label("Reason").select_option("It does not fit")
    button(phone, "Ask for a return").dblclick()
    expect(phone.locator("#returns h3")).to_have_text(["We have your request, and will answer by e-mail"])

    support = log_in("support", "sam")
    open_from_queue(support, "Return requests to decide", "1001")
    expect(support.locator("#returns")).to_contain_text(re.compile("It does not fit.*The large one, please", re.DOTALL))
    choose(support, "Approve return")
    support.get_by_label("Message to the customer").fill("Send it to Dock 4.")
    confirm(support, "Approve return", "e-mails the customer")
    follow_the_mail("return for order 1001 is approved")
    expect(phone.locator("#returns")).to_contain_text(re.compile("please send it back.*Dock 4", re.DOTALL))

    warehouse = log_in("warehouse", "wim")
    open_from_queue(warehouse, "Returns on their way", "1001")
    choose(warehouse, "Book in goods")
    warehouse.get_by_label("Units of Small", exact=True).fill("1")
    confirm(warehouse, "Book in goods", "puts 1 unit back in stock")

    open_from_queue(support, "Returns to refund or replace", "1001")
    choose(support, "Exchange")
    for name, value in {"sku": "LARGE", "name": "Large", "quantity": "1", "unit_price": "25"}.items():
        support.locator(f'[name="items.0.{name}"]').fill(value)
    expect(support.locator('[name="items.0.metadata"]')).to_be_hidden()
    confirm(support, "Exchange", "with EUR 20.00 paid and EUR 5.00 due")

    phone.reload()
    phone.get_by_role("link", name="1001-R1").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("We are waiting for your payment")
    follow_the_mail("Please pay the rest for order 1001-R1")
    expect(phone.locator("#due")).to_contain_text(re.compile(r"EUR 5\.00 to pay.*account 34", re.DOTALL))
    finance = log_in("finance", "finn")
    finance.keyboard.type("/1001-R1\n")
    choose(finance, "Mark as paid")
    confirm(finance, "Mark as paid", "EUR 5.00")

    open_from_queue(warehouse, "To ship", "1001-R1")
    choose(warehouse, "Ship")
    warehouse.get_by_label("Carrier").fill("UPS")
    warehouse.get_by_label("Tracking number").fill("1Z99")
    confirm(warehouse, "Ship", "sends parcel UPS 1Z99")
    follow_the_mail("1001-R1 is on its way")
    expect(phone.get_by_role("link", name="Track 1Z99")).to_have_attribute("href", re.compile(r"ups\.com.*1Z99"))
    choose(warehouse, "Mark as delivered")
    confirm(warehouse, "Mark as delivered", "Delivered")
    phone.reload()
    expect(phone.get_by_role("heading", level=1)).to_have_text("Your order has been delivered")

    new = Order.objects.get(key="1001-R1")
    assert [(each.status, each.kept, each.balance) for each in (send(order), new)] == [
        ("DELIVERED", 2900, 0),
        ("DELIVERED", 2500, 0),
    ]
    assert ([one.status for one in order.returns], [one.status for one in order.refunds]) == (["replaced"], ["carried"])
    assert (stock("SMALL"), stock("LARGE"), list(audit())) == ((4, 0), (4, 0), [])
