import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from orders.models import Shop
from tests.orders.admin.staff import hire
from tests.orders.cast import SHOP

PASSWORD = "a long and rare phrase"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser(django_db_setup):
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright leaves an event loop running on this thread.
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def shop(browser, transactional_db):
    return Shop.objects.create(slug=SHOP, name="Acme", time_zone="Europe/Berlin")


@pytest.fixture
def log_in(browser, live_server, shop):
    """Every page must stay on our own server, and free of script errors."""
    contexts, faults = [], []

    def log_in(role, name):
        hire(role, shop, name=name, password=PASSWORD)
        contexts.append(context := browser.new_context(base_url=live_server.url))
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("request", lambda request: request.url.startswith(live_server.url) or faults.append(request.url))
        page = context.new_page()
        page.goto("/admin/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Acme")).to_be_visible()
        return page

    yield log_in
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(log_in):
    return log_in("manager", "mia")
