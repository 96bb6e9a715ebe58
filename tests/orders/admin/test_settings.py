import pytest
from django.contrib.auth.models import Group, Permission, User
from django.test import Client

from actors.models import OutboxJob
from actors.testing import drain
from orders.admin.settings import roles
from orders.models import ApiKey, Order, ProviderAccount, Stock, WebhookAttempt, WebhookEndpoint
from tests.orders.admin.staff import ORDERS, Staff, hire, text, values
from tests.orders.cast import SHOP, paid, place, stock

PASSWORD = "a long and rare phrase"


def role(name):
    return Group.objects.get(name=name).id


def commands_of(name):
    user = hire(name)
    return {command for command in Order.actor_type.commands if user.has_perm(Order.actor_type.permission(command))}


def test_each_role_has_the_commands_of_its_job(db):
    assert commands_of("viewer") == set()
    assert commands_of("manager") == set(Order.actor_type.commands)
    jobs = {
        "support": {"hold", "release", "edit_address", "cancel"},
        "warehouse": {"ship", "receive_return", "correct_tracking", "resend_parcel"},
        "finance": {"pay", "record_payment", "refund", "confirm_refund", "void_payment", "refund_parcel"},
    }
    every = set().union(*jobs.values())
    assert {name: commands_of(name) & every for name in jobs} == jobs


def test_a_right_that_was_added_to_a_role_survives_a_migration(db):
    Group.objects.get(name="support").permissions.add(Permission.objects.get(codename="refund_order"))
    roles.install()
    assert "refund" in commands_of("support")


def test_a_command_outside_the_role_has_no_button_no_form_and_no_bulk_action(shop):
    order, staff = paid(), Staff("support", shop)
    assert "refund" not in staff.order(order).context["can"]
    assert staff.post(f"{ORDERS}{order.id}/do/refund/", {"_preview": "1"}).status_code == 403
    assert staff.post(ORDERS, {"action": "ship", "select_across": "1"}).status_code == 403


def test_a_manager_hires_someone_who_can_then_work(manager):
    form = {"username": "wim", "password1": PASSWORD, "password2": PASSWORD, "groups": role("warehouse"), "shops": SHOP}
    manager.post("/admin/auth/user/add/", form | {"is_superuser": "on"})
    order, wim = paid(), Client()
    assert wim.login(username="wim", password=PASSWORD)
    assert wim.get(f"{ORDERS}{order.id}/do/ship/").status_code == 200
    assert not User.objects.get(username="wim").is_superuser


def test_a_manager_cannot_grant_another_shop_or_more_rights_than_their_own(manager, shop, other_shop):
    mighty = Group.objects.create(name="mighty")
    mighty.permissions.add(Permission.objects.get(codename="change_group"))
    form = {"username": "mia", "groups": mighty.id, "shops": [SHOP, "rival"], "is_active": "on"}
    page = manager.post(f"/admin/auth/user/{manager.user.id}/change/", form)
    assert set(page.context["adminform"].form.errors) == {"groups", "shops"}


@pytest.mark.parametrize("beyond", ["shop", "rights", "superuser"])
def test_a_manager_cannot_take_over_an_account_that_reaches_further(manager, shop, other_shop, beyond):
    target = hire("viewer", shop, *[other_shop] * (beyond == "shop"))
    target.user_permissions.set(Permission.objects.filter(codename="change_group" * (beyond == "rights")))
    User.objects.filter(id=target.id).update(is_superuser=beyond == "superuser", is_active=False)
    manager.post(f"/admin/auth/user/{target.id}/password/", {"password1": PASSWORD, "password2": PASSWORD})
    assert not User.objects.get(id=target.id).check_password(PASSWORD)
    assert "Rival" not in manager.get(f"/admin/auth/user/{target.id}/change/", follow=True).text


def test_a_new_key_suits_a_storefront_unless_other_scopes_are_ticked(manager):
    assert manager.get("/admin/orders/apikey/add/").context["adminform"].form["scopes"].value() == [
        "orders",
        "payments",
    ]
    shown = '{"scopes": ["orders", "payments"]}'
    manager.post("/admin/orders/apikey/add/", {"shop": SHOP, "scopes": ["orders", "stock"], "_shown": shown})
    assert "Read, orders, stock" in manager.get("/admin/orders/apikey/").text


def test_an_api_key_is_shown_once_and_works_until_it_is_revoked(manager):
    key = manager.post("/admin/orders/apikey/add/", {"shop": SHOP, "name": "till"}).context["secret"]
    id, caller = ApiKey.objects.get().id, Client(headers={"authorization": f"Bearer {key}"})
    assert key not in manager.get(f"/admin/orders/apikey/{id}/change/").text
    assert (caller.get("/api/v1/orders/").status_code, caller.post("/api/v1/orders/").status_code) == (200, 403)
    manager.post("/admin/orders/apikey/", {"action": "revoke", "_selected_action": id})
    assert caller.get("/api/v1/orders/").status_code == 401


def test_a_providers_secrets_are_written_kept_and_removed_but_never_shown(manager):
    form = {"shop": SHOP, "provider": "stripe", "api_key": "sk_first", "webhook_secret": "whsec_first"}
    manager.post("/admin/orders/provideraccount/add/", form)
    page = f"/admin/orders/provideraccount/{ProviderAccount.objects.get().id}/change/"
    assert "_first" not in manager.get(page).text

    def saved(**typed):
        assert manager.post(page, typed).status_code == 302
        account = ProviderAccount.objects.get()
        return account.api_key, account.webhook_secret, account.api_base

    assert saved(webhook_secret="whsec_second", api_base="https://elsewhere.example") == (
        "sk_first",
        "whsec_second",
        "",
    )
    assert saved(remove="api_key") == ("", "whsec_second", "")


def test_an_endpoint_is_added_rotated_replayed_and_deleted(manager):
    order, base = place(), "/admin/orders/webhookendpoint/"
    drain(jobs=False)
    form = {"shop": SHOP, "url": "https://erp.example/hook/t0ken", "enabled": "on"}
    first = manager.post(f"{base}add/", form).context["secret"]
    endpoint = WebhookEndpoint.objects.get()
    second = manager.post(f"{base}{endpoint.id}/rotate/").context["secret"]
    manager.post(f"{base}{endpoint.id}/change/", form | {"event_types": "order.created"})
    endpoint.refresh_from_db()
    assert (endpoint.signing_secrets, endpoint.event_types) == ([second, first], ["order.created"])
    assert second not in manager.get(f"{base}{endpoint.id}/change/").text

    failure = {"position": 1, "event_type": "order.created", "number": 1, "seconds": 0, "error": "It answered 500."}
    attempt = WebhookAttempt.objects.create(endpoint=endpoint, order=order, **failure)
    timeline = text(manager.order(order))
    assert ("Webhook failed: order.created to erp.example" in timeline, "t0ken" in timeline) == (True, False)
    manager.post(f"{base}{endpoint.id}/replay/", {"first": "1"})
    manager.post("/admin/orders/webhookattempt/", {"action": "resend", "_selected_action": attempt.id})
    assert OutboxJob.objects.filter(name="webhook").count() == 1
    manager.post(f"{base}{endpoint.id}/delete/", {"post": "yes"})
    assert not WebhookEndpoint.objects.exists()


def test_the_warehouse_tracks_a_sku_and_adjusts_it_once_but_not_below_what_is_reserved(shop):
    staff = Staff("warehouse", shop)
    staff.post("/admin/orders/stock/add/", values(staff.get("/admin/orders/stock/add/")) | {"sku": "MUG", "on_hand": 5})
    paid()
    page = f"/admin/orders/stock/{Stock.objects.get().id}/change/"
    for _ in range(2):
        staff.post(page, {"command": "adjust_stock", "delta": "4", "token": "once"})
    assert "would leave -1" in text(staff.post(page, {"command": "adjust_stock", "delta": "-10", "token": "other"}))
    assert stock() == (9, 3)


def test_a_shops_time_zone_is_chosen_from_a_list(manager, shop):
    page = f"/admin/orders/shop/{shop.slug}/change/"
    values = {"name": "Acme", "payment_window_minutes": 60, "write_off_percent": 10}
    assert "is not a time zone" in manager.post(page, values | {"time_zone": "Mars/Base"}).text
    assert manager.post(page, values | {"time_zone": "Asia/Tokyo"}).status_code == 302
    assert '<option value="Asia/Tokyo" selected>' in manager.get(page).text
