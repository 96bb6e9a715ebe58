"""What staff do on any page."""

from playwright.sync_api import expect

from tests.orders.admin.staff import ORDERS


def begin(page, order, command):
    page.goto(f"{ORDERS}{order.id}/change/")
    choose(page, command)


def choose(page, command):
    page.locator("main").get_by_role("link", name=command, exact=True).first.click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, command, announced):
    """Read what the form will do, and press its button."""
    expect(page.locator("#preview:not([aria-busy])")).to_contain_text(announced)
    button(page, command).click()
    expect(page.locator(".messagelist .success")).to_be_visible()


def open_from_queue(page, queue, reference):
    page.goto("/admin/")
    page.get_by_role("link", name=queue).click()
    page.get_by_role("link", name=reference, exact=True).click()
