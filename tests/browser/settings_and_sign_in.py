"""Signing in and the settings, in headless Chromium. `make browser` runs it, and `make test` does not collect it."""

import re

import pytest
from django.contrib.auth.models import User
from django.core import mail
from playwright.sync_api import expect

from actors.testing import drain, race
from orders.models import ApiKey, MailSetting, Shop, WebhookEndpoint
from orders.services.configuration import configure
from tests.browser.conftest import PASSWORD
from tests.orders.admin.scene import furnish
from tests.orders.admin.staff import hire
from tests.orders.admin.test_signing_in import ANOTHER, Phone, link_in
from tests.orders.cast import SHOP, paid
from tests.orders.test_webhooks import subscribe  # noqa: F401

pytestmark = pytest.mark.timeout(600)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def menu(page, name):
    page.locator("#menu").get_by_role("link", name=name, exact=True).click()


def send_unseen(page, name):
    """As the first half of a slow double click, which reaches the server and whose answer the browser drops."""
    button(page, name).evaluate(
        """async (button) => {
            const body = new URLSearchParams(new FormData(button.form, button));
            await fetch(button.form.action, { method: "POST", body });
        }"""
    )


def give_password(page, password=PASSWORD):
    page.get_by_label("Username").fill("mia")
    page.get_by_label("Password").fill(password)
    button(page, "Log in").dblclick()


def test_a_key_an_endpoint_and_a_rotation_act_once_under_a_double_click_and_a_reload(page):
    def secret_after(name):
        send_unseen(page, name)
        button(page, name).dblclick()
        secret = page.locator(".secret").inner_text()
        page.reload()
        expect(page.locator(".secret")).to_have_text(secret)
        page.get_by_role("link", name="I have copied it").click()
        return secret

    menu(page, "API keys")
    page.get_by_role("link", name="Add API key").click()
    assert ApiKey.hash(secret_after("Save")) == ApiKey.objects.get().digest
    menu(page, "Webhooks")
    page.get_by_role("link", name="Add webhook endpoint").click()
    page.get_by_label("URL").fill("https://[erp.example/hook")
    button(page, "Save").click()
    expect(page.locator(".errorlist")).to_contain_text("Enter a valid URL")
    page.get_by_label("URL").fill("https://erp.example/hook")
    first, second = secret_after("Save"), secret_after("Rotate the secret")
    assert WebhookEndpoint.objects.get().signing_secrets == [second, first]


def test_two_managers_change_one_shop_from_the_same_start_and_both_are_on_the_record(page, log_in):
    colleague = log_in("manager", "max")
    page.get_by_role("link", name="Give the sender's address").click()
    colleague.goto(page.url)
    for tab, label, value in (page, "Sender", "orders@acme.example"), (colleague, "Write off percent", "3"):
        tab.get_by_label(label).fill(value)
        button(tab, "Save").click()
        expect(tab.locator(".messagelist")).to_contain_text("was changed")
    assert Shop.objects.values_list("sender", "write_off_percent").get() == ("orders@acme.example", 3)
    menu(page, "Changes")
    expect(page.get_by_role("row", name="max")).to_contain_text("Write off percent: 10 → 3")


def test_a_required_second_step_is_set_up_and_a_forgotten_password_does_not_get_past_it(page):
    User.objects.update(email="mia@acme.example")
    configure(SHOP, "require_two_factor = true")
    menu(page, "Orders")
    phone = Phone(page.locator("#key").inner_text())
    assert page.get_by_alt_text("The QR code").evaluate("image => image.decode().then(() => image.naturalWidth)")
    page.get_by_label("The code that the app shows").fill(phone.code())
    page.get_by_label("Your password").fill(PASSWORD)
    button(page, "Turn on").dblclick()
    recovery = page.locator(".secret").inner_text().split()
    page.get_by_role("link", name="I have copied it").click()
    expect(page).to_have_url(re.compile("/orders/order/$"))

    button(page, "Log out").click()
    page.get_by_role("link", name="Forgotten your password?").click()
    page.get_by_label("E-mail address").fill("mia@acme.example")
    button(page, "Send me a link").click()
    expect(page.locator(".messagelist")).to_contain_text("on its way")
    drain()
    page.goto(link_in(mail.outbox[0]))
    for field in page.get_by_label("New password").all():
        field.fill(ANOTHER)
    button(page, "Set my password").dblclick()
    give_password(page, ANOTHER)
    page.get_by_label("Code").fill(recovery[0])
    button(page, "Log in").dblclick()
    expect(page.locator(".messagelist")).to_contain_text("9 recovery codes left")


def test_a_mail_is_reworded_with_a_preview_that_follows_the_typing(page):
    page.goto("/admin/orders/mailsetting/add/")
    page.get_by_label("Kind").select_option("shipped")
    expect(page.get_by_label("Subject")).to_have_value("Order {{ reference }} is on its way")
    expect(page.locator("#mail-variables")).to_contain_text("tracking_number")
    page.get_by_label("Body").fill("Dear {{ nmae }}")
    expect(page.locator("#mail-preview")).to_contain_text("Did you mean `name`?")
    button(page, "Save").click()
    expect(page.locator(".errorlist")).to_contain_text("There is no variable `nmae`")
    page.get_by_label("Body").fill("Dear {{ name }}, <b>{{ shop }}</b>")
    expect(page.locator("#mail-preview")).to_contain_text("Dear Alex Doe, <b>Acme</b>")
    button(page, "Save").click()
    expect(page.get_by_role("row", name="Shipped")).to_contain_text("Your own")
    assert MailSetting.objects.values_list("kind", "subject").get() == ("shipped", "")


def test_a_failing_endpoint_is_found_from_the_home_page_and_tried_now(page, subscribe):  # noqa: F811
    receiver = subscribe()
    receiver.script = [(503, {"Retry-After": "3600"})]
    paid(reference="1001")
    race(drain)  # On another thread, since Playwright's event loop has this one.
    page.reload()
    page.get_by_role("link", name="See why").click()
    expect(page.get_by_role("link", name="Order 1001")).to_be_visible()
    button(page, "Try now").click()
    expect(page.locator(".messagelist")).to_contain_text("Trying 1 job now")
    race(drain)
    assert receiver.types == ["created", "created", "paid"]


def test_a_manager_removes_someone_who_also_works_elsewhere(page, shop):
    sam = hire("support", shop, rival := Shop.objects.create(slug="rival", name="Rival"), name="sam")
    menu(page, "Staff")
    page.get_by_role("link", name="sam").click()
    send_unseen(page, "Remove from Acme")
    button(page, "Remove from Acme").click()
    expect(page.locator(".messagelist")).to_contain_text("Sam no longer works in Acme")
    assert list(sam.shops.all()) == [rival]


def test_a_form_without_its_cookie_gets_a_page_of_ours(page):
    page.goto("/admin/orders/paymentmethod/add/")
    page.get_by_label("Method").fill("paypal")
    page.context.clear_cookies(name="csrftoken")
    button(page, "Save").click()
    expect(page.locator(".card")).to_contain_text("Nothing has been done")
    button(page, "Go back").click()
    expect(page.get_by_label("Method")).to_have_value("paypal")


def test_long_names_stay_within_a_phones_width_and_a_lists_last_column_in_sight(page, shop):
    name = "Donaudampfschifffahrtsgesellschaft" * 3
    furnish(shop)
    configure(SHOP, f'name = "{name}"')
    User.objects.get(username="mia").shops.create(slug="second", name=name)
    User.objects.filter(username="mia").update(username=name)
    page.set_viewport_size({"width": 375, "height": 700})
    for path in "", "orders/mailsetting/", "orders/settingchange/", "auth/user/", "actors/outboxjob/":
        page.goto(f"/admin/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    assert button(page, "Try now").bounding_box()["x"] < 300
