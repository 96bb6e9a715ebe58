"""A settings form acts once, saves only what was changed in it, locks nobody out, and is on the record."""

import re
from datetime import timedelta
from html import unescape
from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.apps import apps
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.db import connection
from django.test import Client

from actors.testing import race
from orders import migrations
from orders.admin import once
from orders.models import ApiKey, PaymentMethod, SettingChange, Shop, WebhookEndpoint
from orders.services.configuration import configure
from tests.orders.admin.scene import furnish
from tests.orders.admin.staff import ORDERS, Staff, hire, text, values
from tests.orders.admin.test_every_page import addresses
from tests.orders.cast import SHOP

KEYS, ENDPOINTS, SHOP_PAGE = (
    "/admin/orders/apikey/",
    "/admin/orders/webhookendpoint/",
    "/admin/orders/shop/acme/change/",
)
RECORD, PASSWORD = "/admin/orders/settingchange/", "a long and rare phrase"


def button_form(page, action):
    """The hidden fields of the form that is sent to an address with this ending."""
    form = page.text.partition(f'{action}/">')[2].partition("</form>")[0]
    return {name: unescape(value) for name, value in re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form)}


def person(user):
    return f"/admin/auth/user/{user.id}/change/"


def role(name):
    return Group.objects.get(name=name).id


def test_a_key_is_made_once_and_a_repeat_shows_the_same_for_a_while(manager, monkeypatch):
    form = values(manager.get(f"{KEYS}add/"))
    first, second = (manager.post(f"{KEYS}add/", form | {"csrfmiddlewaretoken": n}).context["secret"] for n in "12")
    assert (second, ApiKey.objects.get().digest) == (first, ApiKey.hash(first))
    stored = str(connection.cursor().execute("select * from actors_receipt").fetchall())
    assert first not in stored and form["_once"] not in stored
    monkeypatch.setattr(once, "SHOWN_FOR", timedelta(seconds=-1))
    assert (manager.post(f"{KEYS}add/", form).url, ApiKey.objects.count()) == (KEYS, 1)
    assert manager.post(f"{KEYS}add/", values(manager.get(f"{KEYS}add/"))).status_code == 302
    assert ApiKey.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_both_halves_of_a_double_click_get_the_one_endpoints_secret(manager):
    form = values(manager.get(f"{ENDPOINTS}add/")) | {"url": "https://erp.example/hook"}

    def click():
        (tab := Client()).cookies = manager.cookies
        return tab.post(f"{ENDPOINTS}add/", form).text

    pages = race(click, click)
    assert [WebhookEndpoint.objects.get().secret in page for page in pages] == [True, True]


def test_neither_a_repeat_nor_a_stale_page_rotates_the_receivers_secret_away(manager, shop):
    endpoint = shop.webhook_endpoints.create(url="https://erp.example/hook")
    form, stale = (button_form(manager.get(f"{ENDPOINTS}{endpoint.id}/change/"), "rotate") for _ in range(2))
    rotate = f"{ENDPOINTS}{endpoint.id}/rotate/"
    (new,) = {manager.post(rotate, form).context["secret"] for _ in range(2)}
    assert "rotated meanwhile" in text(manager.post(rotate, stale, follow=True))
    assert WebhookEndpoint.objects.get().signing_secrets == [new, endpoint.secret]


@pytest.mark.slow
def test_every_form_of_the_settings_carries_a_token(shop, admin_client):
    own = "auth/|shop/|paymentmethod|location|mailsetting|apikey|webhook|account/|deadletter|outboxjob|password_change"
    pages = {url: admin_client.get(url).text for url in addresses(furnish(shop)) if re.search(own, url)}
    forms = [
        (url, form)
        for url, page in pages.items()
        for form in re.findall(r'<form [^>]*method="post".*?</form>', page.partition("<main")[2], re.S)
    ]
    assert len(forms) > 30
    assert [url for url, form in forms if 'name="_once"' not in form] == []


def test_a_form_that_was_refused_can_be_corrected_and_sent_with_its_token(manager):
    url = "/admin/orders/paymentmethod/add/"
    form = values(manager.get(url))
    assert "small letters" in text(manager.post(url, form | {"method": "Pay Pal"}))
    assert [manager.post(url, form | {"method": "paypal"}).status_code for _ in range(2)] == [302, 302]
    assert PaymentMethod.objects.get().method == "paypal"


def test_a_stale_form_keeps_a_colleagues_other_changes(manager):
    form = values(manager.get(SHOP_PAGE))
    configure(SHOP, 'sender = "new@acme.example"\ntime_zone = "Asia/Tokyo"\nshow_checklist = false')
    assert manager.post(SHOP_PAGE, form | {"name": "Acme Tea"}).status_code == 302
    stored = Shop.objects.values_list("name", "sender", "time_zone", "show_checklist").get()
    assert stored == ("Acme Tea", "new@acme.example", "Asia/Tokyo", False)


def test_a_field_that_both_changed_is_shown_first_and_then_saved(manager):
    form = values(manager.get(SHOP_PAGE)) | {"name": "Mine"}
    configure(SHOP, 'name = "Theirs"\nwrite_off_percent = 3')
    page = manager.post(SHOP_PAGE, form)
    assert ("changed this to “Theirs”" in text(page), Shop.objects.get().name) == (True, "Theirs")
    manager.post(SHOP_PAGE, values(page))
    assert Shop.objects.values_list("name", "write_off_percent").get() == ("Mine", 3)


def test_a_stale_form_neither_gives_a_role_back_nor_reactivates(manager, shop):
    sam = hire("finance", shop)
    form = values(manager.get(person(sam)))
    sam.groups.set([role("viewer")])
    User.objects.filter(id=sam.id).update(is_active=False)
    manager.post(person(sam), form | {"groups": [role("finance"), role("support")]})
    assert ({group.name for group in sam.groups.all()}, User.objects.get(id=sam.id).is_active) == (
        {"viewer", "support"},
        False,
    )


def test_a_browsers_line_ends_are_no_change(manager, shop):
    method = shop.payment_methods.create(method="transfer", instructions="Bank\nIBAN")
    url = f"/admin/orders/paymentmethod/{method.id}/change/"
    form = values(manager.get(url)) | {"instructions": "Bank\r\nIBAN", "window_minutes": 60}
    PaymentMethod.objects.update(instructions="Another bank")
    manager.post(url, form)
    assert PaymentMethod.objects.values_list("instructions", "window_minutes").get() == ("Another bank", 60)


def test_someone_who_also_works_elsewhere_is_removed_from_this_shop_alone(manager, shop, other_shop):
    sam = hire("support", shop, other_shop, name="sam")
    page, remove = manager.get(person(sam)), f"/admin/auth/user/{sam.id}/remove/"
    assert "Remove from Acme" in text(page) and "rival" not in page.text.lower()
    manager.post(remove, {"shop": "rival"})
    assert "no longer works in Acme" in text(manager.post(remove, {"shop": SHOP}, follow=True))
    assert list(sam.shops.all()) == [other_shop]
    assert list(SettingChange.objects.values_list("shop", "differences")) == [(SHOP, [["Works here", "Yes", "No"]])]


@pytest.mark.parametrize("right", ["is_superuser", "is_staff", "is_active"])
def test_the_only_superuser_cannot_lock_themselves_out(admin_client, admin_user, right):
    form = values(admin_client.get(person(admin_user)))
    del form[right]
    assert "the only superuser" in text(admin_client.post(person(admin_user), form))
    assert admin_client.post(f"/admin/auth/user/{admin_user.id}/delete/", {"post": "yes"}).status_code == 403
    User.objects.create_superuser("second")
    assert admin_client.post(person(admin_user), form).status_code == 302


def test_a_shops_only_manager_cannot_give_up_the_role(manager, shop):
    form = values(manager.get(person(manager.user))) | {"groups": role("viewer")}
    assert "Nobody else manages the staff of Acme" in text(manager.post(person(manager.user), form))
    hire("manager", shop)
    assert manager.post(person(manager.user), form).status_code == 302


def test_someone_who_is_reactivated_signs_in_anew(manager, shop):
    sam = Staff("support", shop)
    active = values(manager.get(person(sam.user)))
    manager.post(person(sam.user), {name: value for name, value in active.items() if name != "is_active"})
    manager.post(person(sam.user), values(manager.get(person(sam.user))) | {"is_active": "on"})
    assert User.objects.get(id=sam.user.id).is_active
    assert (sam.get(ORDERS).status_code, manager.get(ORDERS).status_code) == (302, 200)


def test_what_is_done_on_the_pages_is_on_the_record_without_its_secrets(manager):
    staff = {
        "username": "wim",
        "password1": PASSWORD,
        "password2": PASSWORD,
        "groups": role("warehouse"),
        "shops": SHOP,
    }
    manager.post("/admin/auth/user/add/", staff)
    wim = User.objects.get(username="wim")
    manager.post(f"/admin/auth/user/{wim.id}/password/", {"password1": PASSWORD * 2, "password2": PASSWORD * 2})
    key = manager.post(f"{KEYS}add/", {"shop": SHOP, "name": "till"}).context["secret"]
    manager.post(KEYS, {"action": "revoke", "_selected_action": ApiKey.objects.get().id})
    manager.post("/admin/orders/provideraccount/add/", {"shop": SHOP, "provider": "stripe", "api_key": "sk_first"})
    manager.post(f"{ENDPOINTS}add/", {"shop": SHOP, "url": "https://erp.example/t0ken"})
    for step in "rotate", "delete":
        manager.post(f"{ENDPOINTS}{WebhookEndpoint.objects.get().id}/{step}/", {"post": "yes"})
    changes = SettingChange.objects.filter(by="mia", shop=SHOP).order_by("id")
    assert [(c.action, c.subject.partition(" (")[0]) for c in changes] == [
        ("added", "Staff: wim"),
        ("changed", "Staff: wim"),
        ("added", "API key: till"),
        ("changed", "API key: till"),
        ("added", "Provider account: Stripe for acme"),
        *((action, "Webhook endpoint: erp.example") for action in ("added", "changed", "deleted")),
    ]
    assert ["Roles", "", "warehouse"] in changes[0].differences
    stored = str(list(changes.values()))
    assert [s for s in (key, "sk_first", "t0ken", "whsec_", "gAAAA", wim.password, PASSWORD) if s in stored] == []


def test_a_key_is_revoked_from_its_own_page(manager, shop):
    key, _ = ApiKey.issue(shop)
    form = button_form(manager.get(f"{KEYS}{key.id}/change/"), "revoke_one")
    said = [manager.post(f"{KEYS}{key.id}/revoke_one/", form, follow=True).text for _ in range(2)]
    assert [page.count("The key is revoked.") for page in said] == [1, 1]
    assert (bool(ApiKey.objects.get().revoked_at), SettingChange.objects.count()) == (True, 1)


def test_the_commands_are_on_the_record_and_what_changes_nothing_is_not(shop):
    for _ in range(2):
        configure(SHOP, 'write_off_percent = 5\n[stripe]\napi_key = "sk_first"')
    configure(SHOP, '[stripe]\napi_key = "sk_second"')
    with pytest.raises(ValueError, match="window_minutes"):
        configure(SHOP, 'name = "Undone"\n[methods.card]\nwindow_minutes = 0')
    call_command("create_api_key", "--shop", SHOP)
    for action in "add", "disable":
        call_command("webhooks", action, "https://erp.example/", "--shop", SHOP)
    changes = SettingChange.objects.order_by("id")
    assert [c.by.split()[1] for c in changes] == [*["configure_shop"] * 3, "create_api_key", "webhooks", "webhooks"]
    assert [c.differences for c in changes.filter(action="changed")] == [
        [["Write off percent", "10", "5"]],
        [["API key", "(hidden)", "(hidden) (replaced)"]],
        [["Enabled", "Yes", "No"]],
    ]


def test_only_the_shops_managers_read_its_record_and_only_superusers_that_of_roles(manager, other_shop, admin_client):
    configure(SHOP, 'name = "Acme Tea"')
    admin_client.post("/admin/auth/group/add/", {"name": "auditor"})
    readers = manager, Staff("manager", other_shop), admin_client
    seen = [{word for word in ("Acme Tea", "auditor") if word in text(reader.get(RECORD))} for reader in readers]
    assert seen == [{"Acme Tea"}, set(), {"Acme Tea", "auditor"}]
    for name in "viewer", "support", "warehouse", "finance":
        assert Staff(name, Shop.objects.get(slug=SHOP)).get(RECORD).status_code == 403
    assert "Name: Acme → Acme Tea" in text(manager.get("/admin/orders/shop/acme/history/", follow=True))


def test_a_new_shops_home_page_lists_what_is_left_to_its_manager(manager, shop):
    def left():
        return [step.label for step in manager.get("/admin/").context["checklists"].get(shop, []) if not step.done]

    assert left() == ["Tell customers how to pay", "Bring in orders", "Add your staff", "Require two-factor sign-in"]
    configure(SHOP, 'sender = ""\n[methods.transfer]\ninstructions = "To our account"')
    ApiKey.issue(shop)
    assert "Left to set up" not in Staff("support", shop).get("/admin/").text
    assert left() == ["Give the sender's address", "Require two-factor sign-in"]
    configure(SHOP, "show_checklist = false")
    assert left() == []


def test_what_djangos_log_holds_from_an_earlier_release_is_carried_over(manager, shop):
    endpoint = shop.webhook_endpoints.create(url="https://erp.example/t0ken")
    for row, message in (shop, [{"changed": {"fields": ["Sender"]}}]), (endpoint, "Rotated the secret."):
        LogEntry.objects.log_actions(manager.user.id, [row], CHANGE, message)
    (name,) = (module.name for module in iter_modules(migrations.__path__) if module.name.endswith("earlier_changes"))
    import_module(f"orders.migrations.{name}").carry_over(apps, None)
    said = text(manager.get(RECORD))
    assert ("Sender: (changed)" in said, "Rotated the secret." in said, "t0ken" in said) == (True, True, False)
