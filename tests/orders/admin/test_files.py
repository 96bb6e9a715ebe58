import random
from datetime import timedelta
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from actors.testing import drain
from actors.workers import pruning
from orders.admin.files import upload_forms, upload_work, uploads
from orders.models import Order, PaymentMethod, Upload, UploadResult
from orders.models.uploads import PART
from tests.orders.admin.staff import ORDERS, Staff, text, values
from tests.orders.cast import SHOP, paid, place, send, set_stock, stock

TWO_ORDERS = "reference,email,currency,sku,quantity,unit_price\nA,ada@example.com,EUR,MUG,2,5.00\nB,,EUR,MUG,many,5\n"
STATEMENT = "date,amount,currency,name,purpose\n2024-03-01,15.00,EUR,Ada Example,Thank you\n"


def upload(staff, kind, content):
    file = SimpleUploadedFile("file.csv", content.encode())
    return staff.post(f"{ORDERS}uploads/", {"kind": kind, "shop": SHOP, "file": file}, follow=True)


def step(staff, page, name, **typed):
    return staff.post(page.request["PATH_INFO"], values(page) | {"step": name} | typed, follow=True)


def load(staff, kind, content):
    return step(staff, upload(staff, kind, content), "load")


@pytest.mark.parametrize("typed", ["1.234,50", "1,234.50", "€ 1234,5", "1 234.50 EUR"])
def test_money_is_taken_as_people_type_it(manager, typed):
    order = place()
    manager.do(order, "record_payment", amount=typed, reference="bank-1")
    assert order.paid == 123_450


@pytest.mark.parametrize("typed", ["1.005,123", "-5", "$5", "five", "1e99"])
def test_an_amount_that_is_in_doubt_is_refused_at_its_field(manager, typed):
    assert list(manager.do(paid(), "refund", amount=typed, reason="Late").context["form"].errors) == ["amount"]


def test_a_file_is_previewed_and_then_loaded_once(manager):
    preview = upload(manager, "orders", TWO_ORDERS)
    assert "imported (EUR 10.00), 1 refused" in text(preview)
    assert [(result.row, result.verdict) for result in preview.context["here"]] == [(3, "refused"), (2, "done")]
    assert not Order.objects.exists()
    for _ in range(2):
        assert "imported (EUR 10.00)" in text(step(manager, preview, "load"))
    assert (Order.history.get().history_by, Upload.objects.get().parts.count()) == ("mia", 0)


def test_a_file_that_cannot_be_read_is_previewed_again_with_its_columns_named(manager):
    failed = upload(manager, "stock", "Ding,Haufen\nMUG,7\n")
    assert step(manager, failed, "load").context["upload"].stage == "failed"
    step(manager, step(manager, failed, "check", columns="sku=Ding\non_hand=Haufen"), "load")
    assert stock() == (7, 0)


def test_only_the_preview_that_was_seen_is_loaded(manager):
    seen = upload(manager, "orders", TWO_ORDERS)
    step(manager, seen, "check", columns="email=")
    step(manager, seen, "load")
    assert not Order.objects.exists()


def test_the_warehouse_ships_from_a_file_and_cannot_book_one(shop):
    order, staff = paid(reference="1001"), Staff("warehouse", shop)
    load(staff, "tracking", "reference,carrier,tracking_number\n1001,DHL,JD1\n")
    assert send(order).shipments[0].tracking_number == "JD1"
    assert list(upload(staff, "payments", STATEMENT).context["form"].errors) == ["kind"]


def test_a_large_file_waits_for_a_worker_and_is_taken_over_if_that_dies(manager, monkeypatch):
    monkeypatch.setattr(uploads, "SMALL", 0)
    set_stock("MUG", 10)
    page = upload(manager, "stock", "sku,delta\nMUG,5\n")
    assert "Waiting for a worker" in text(page)
    drain()
    step(manager, manager.get(page.request["PATH_INFO"]), "load")
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(upload_work, "_stored", lambda *_: exit())
        upload_work.work()
    assert upload_work.work() == 0
    Upload.objects.update(leased_until=timezone.now() - timedelta(hours=1))
    drain()
    assert (Upload.objects.get().stage, stock()) == ("loaded", (15, 0))


def test_a_file_past_the_limit_is_refused(manager, monkeypatch):
    monkeypatch.setattr(upload_forms, "MOST_BYTES", 10)
    assert "Split it" in text(upload(manager, "orders", TWO_ORDERS))


def test_uploads_are_forgotten_after_a_day(manager):
    upload(manager, "orders", TWO_ORDERS)
    Upload.objects.update(created_at=timezone.now() - upload_work.KEPT)
    pruning.prune()
    assert (Upload.objects.count(), UploadResult.objects.count()) == (0, 0)


def test_erasing_a_customer_asks_first_and_takes_the_uploads_too(manager):
    order, other = place(reference="1001"), place(email="bo@example.com")
    upload(manager, "orders", TWO_ORDERS)
    form = {"shop": SHOP, "customer": "#1001"}
    asked = manager.post(f"{ORDERS}erase/", form)
    assert ("1001 (Ada Example" in text(asked), "Uploaded files 1" in text(asked)) == (True, True)
    manager.post(
        f"{ORDERS}erase/", form | {"customer": "bo@example.com", "confirmed": asked.context["findings"].confirmation}
    )
    manager.post(f"{ORDERS}erase/", form | {"confirmed": asked.context["findings"].confirmation})
    assert (send(order).customer.erased, send(other).customer.erased, Upload.objects.count()) == (True, False, 0)
    assert "ada" not in text(manager.order(order)).lower()


def test_a_statement_can_be_booked_as_a_method_that_the_shop_has_set_up(shop, manager):
    PaymentMethod.objects.create(shop=shop, method="paypal")
    order = place(reference="1001")
    checked = step(manager, upload(manager, "payments", "reference,amount\n1001,15.00\n"), "check", method="paypal")
    step(manager, checked, "load")
    assert send(order).payments[0].method == "paypal"


def test_a_file_that_waited_during_the_upgrade_is_whole(shop):
    content, waiting = random.Random(1).randbytes(2 * PART + 1), Upload(shop=shop, options={})
    waiting.save_with(BytesIO(content))
    loader = MigrationLoader(connection)
    name = next(key for key in loader.graph.nodes if key[1].endswith("_upload_parts"))
    migration, before = loader.graph.nodes[name], loader.project_state(name, at_end=False)
    connection.check_constraints()
    with connection.schema_editor() as editor:
        migration.unapply(before.clone(), editor)
    assert bytes(before.apps.get_model("orders.Upload").objects.values_list("content", flat=True).get()) == content
    with connection.schema_editor() as editor:
        migration.apply(before, editor)
    assert list(waiting.read_parts()) == [content[:PART], content[PART:-1], content[-1:]]
