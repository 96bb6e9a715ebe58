"""Walks the admin's own list of URLs, so that a new page is covered without being named here."""

import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from actors.models import ProcessReport
from orders.models import Order
from tests.orders.admin.scene import MARK, furnish
from tests.orders.admin.staff import Staff
from tests.orders.cast import SHOP

pytestmark = pytest.mark.timeout(600)


def addresses(scene):
    """Each URL, filled in with the scene's rows. A pattern that this cannot fill fails the test."""
    for _, pattern, _, name in extract_views_from_urlpatterns(admin.site.get_urls(), "/admin/"):
        route = simplify_regex(pattern)
        if name is None or name == "logout":
            continue
        model = (name.split("_")[1:] or [""])[0]
        row = scene.get(name) or scene.get(model)
        fills = {"<str:name>": "orders.Order", "<app_label>": "orders", "<path:content_type_id>": "1"}
        fills |= {"<str:currency>": "EUR", "<slug:figure>": "sale"}
        for mark, value in fills.items():
            route = route.replace(mark, value)
        route = re.sub(r"<(\w+:)?(object_)?id>", lambda _, row=row: str(row.pk), route)
        yield from {route.replace("<str:command>", command) for command in Order.actor_type.commands}


def everything():
    """Every stored row that is not about logging in, or this process's sign of life."""
    tables = [
        m for m in apps.get_models(include_auto_created=True) if m._meta.app_label in ("orders", "actors", "auth")
    ]
    return {m._meta.label: sorted(map(repr, m._base_manager.values_list())) for m in tables if m is not ProcessReport}


def attempts(scene, url):
    """Forms that would work for the shop's own manager, as a test below shows."""
    order = scene["order"]
    form = {"shop": SHOP, "shops": SHOP, "token": "t", "version": order.version, "newest": order.id, "post": "yes"}
    form |= {
        "reason": "x",
        "text": "x",
        "amount": "1",
        "hold": order.holds[0].id,
        "name": "x",
        "url": "https://x.example",
    }
    form |= {
        "reference": "x",
        "currency": "EUR",
        "payment_method": "card",
        "lines.0.quantity": 1,
        "lines.0.unit_price": 1,
    }
    form |= {"sku": "x", "on_hand": 99, "command": "set_stock", "order": order.key, "first": 1, "step": "discard"}
    form |= {"customer": order.key, "confirmed": f"{SHOP}/{order.key}", "method": "card", "provider": "easypost"}
    form |= {"choice": "read_again"}
    form |= {"username": "x", "password1": "a rare phrase", "password2": "a rare phrase", "kind": "stock"}
    yield form | {"file": SimpleUploadedFile("x.csv", b"sku,on_hand\nx,1\n")}
    if "unmatched" in url:
        yield form | {"dismiss": "1", "note": "x"}
    if "/do/" in url:
        yield form | {"_preview": "1"}
    if row := scene.get(url.split("/")[-2]):
        for action in "hold", "packing_slips", "pick_list", "export", "revoke", "replay", "resend", "delete_selected":
            yield form | {"action": action, "_selected_action": row.pk, "index": 0}
        for action in "hold", "export":
            yield form | {"action": action, "_selected_action": row.pk, "select_across": "1"}


@pytest.fixture
def scene(shop):
    return furnish(shop)


@pytest.mark.parametrize("who", ["viewer", "another shop's manager", "nobody"])
def test_nothing_changes_or_leaks_for_those_who_may_not(scene, shop, other_shop, who):
    client = {"viewer": Staff("viewer", shop), "nobody": Client()}.get(who) or Staff("manager", other_shop)
    before = everything()
    for url in addresses(scene):
        queries = [""] if "/do/" in url else ["", f"?q={MARK[:-1]}", f"?shop={SHOP}"]
        answers = [client.get(url + query) for query in queries]
        answers += [client.post(url, form) for form in attempts(scene, url)]
        for answer in answers:
            shown = answer.getvalue().decode() + answer.get("Location", "")
            assert answer.status_code < 500, url
            assert MARK + ("-secret" if who == "viewer" else "") not in shown, url
    assert everything() == before
    assert (client.get("/admin/").status_code == 200) == (who != "nobody")
    if who == "another shop's manager":
        home = client.get("/admin/").context
        assert not any([*(t.count for t in home["tiles"]), *(d["count"] for d in home["days"]), *home["stays"]])
        assert not home["retrying"]
        assert set(
            re.findall(r'class="count".*?>(\d+)<', client.get("/admin/actors/hostedtype/orders.Order/").text)
        ) == {"0"}


def test_the_same_forms_do_work_for_the_shops_own_manager(scene, manager):
    changed, before = set(), everything()
    for url in addresses(scene):
        if re.search("/do/(?!refund/|add_note/)|/history/|/delete/", url):
            continue
        with transaction.atomic():
            manager.force_login(manager.user)  # Setting a password replaces the session, which is then rolled back.
            for form in attempts(scene, url):
                assert manager.post(url, form).status_code < 500, url
            changed |= {label for label, rows in everything().items() if rows != before[label]}
            transaction.set_rollback(True)
    expected = {
        "Order",
        "Stock",
        "Upload",
        "BulkRun",
        "ApiKey",
        "UnmatchedPayment",
        "WebhookEndpoint",
        "DeadLetter",
        "User",
    }
    assert {label.partition(".")[2] for label in changed} >= expected | {"PaymentMethod", "ProviderAccount"}


def test_no_page_makes_more_queries_when_there_is_more_to_show(scene, shop, manager):
    def queries():
        counts = {}
        for url in urls:
            with CaptureQueriesContext(connection) as captured:
                assert manager.get(url).status_code < 500, url
            counts[url] = len(captured)
        return counts

    urls = [url for url in addresses(scene) if "/do/" not in url or "/refund/" in url]
    queries()  # Django fills its caches.
    few = queries()
    for _ in range(3):
        furnish(shop, scene["order"])
    assert queries() == few
