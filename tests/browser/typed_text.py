"""What was typed is not lost, and is not acted on unannounced."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.browser.conftest import PASSWORD
from tests.browser.staff_at_work import begin, button, confirm
from tests.orders.cast import paid, send

pytestmark = pytest.mark.timeout(600)


def sign_in(page):
    page.get_by_label("Username").fill("mia")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")


def test_it_outlasts_an_ended_session_and_is_forgotten_once_it_has_arrived(page):
    begin(page, order := paid(), "Refund")
    page.get_by_label("Amount in EUR").fill("4")
    page.get_by_label("Reason").fill("A long story")
    Session.objects.all().delete()
    button(page, "Refund").click()
    sign_in(page)
    expect(page.get_by_label("Reason")).to_have_value("A long story")
    confirm(page, "Refund", "refunds EUR 4.00")
    begin(page, order, "Refund")
    expect(page.get_by_label("Reason")).to_have_value("")
    assert (send(order).refunded, page.evaluate("sessionStorage.length")) == (400, 0)


def test_a_form_still_goes_through_after_a_new_sign_in_in_another_tab(page):
    begin(page, order := paid(), "Hold")
    page.get_by_label("Reason").fill("Ring first")
    other = page.context.new_page()
    other.goto("/admin/")
    button(other, "Log out").click()
    other.wait_for_load_state()
    other.goto("/admin/")
    sign_in(other)
    expect(other.get_by_role("heading", name="Acme")).to_be_visible()
    confirm(page, "Hold", "places a hold")
    assert send(order).holds[0].reason == "Ring first"


def test_a_quick_hand_is_shown_the_money_first_and_escape_does_not_lose_the_form(page):
    begin(page, order := paid(), "Refund")
    page.get_by_label("Reason").fill("Late")
    page.get_by_label("Amount in EUR").fill("1")
    expect(page.locator("#preview")).to_contain_text("refunds EUR 1.00")
    page.get_by_label("Amount in EUR").evaluate("field => { field.value = '12'; field.form.requestSubmit(); }")
    expect(page.locator("#unconfirmed")).to_be_visible()
    assert send(order).refunded == 0
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    confirm(page, "Refund", "refunds EUR 12.00")
    assert send(order).refunded == 1200
