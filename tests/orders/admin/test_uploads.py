import threading

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from orders import messages
from orders.admin.files import upload_work, uploads
from orders.files.loaders.stock import StockLoader
from orders.models import SavedMapping, Stock, Upload
from tests.orders.admin.staff import ORDERS, Staff, text
from tests.orders.cast import SHOP, paid, send, stock
from tests.orders.files.desk import exported, order

UPLOADS = f"{ORDERS}uploads/"


def upload(staff, kind, content, **more):
    file = SimpleUploadedFile("file.csv", content.encode() if isinstance(content, str) else content)
    return staff.post(UPLOADS, {"kind": kind, "shop": SHOP, "file": file} | more, follow=True)


def step(staff, page, name, **typed):
    data = {"step": name, "turn": page.context["upload"].turn} | typed
    return staff.post(page.request["PATH_INFO"], data, follow=True)


def test_the_preview_names_the_format_and_shows_doubtful_rows_first_with_what_is_due(manager):
    content = "reference,currency,quantity,unit_price,status,paid\nA,EUR,1,5,paid,5\nB,EUR,1,5,paid,2"
    page = upload(manager, "orders", content)
    assert [(result.key, result.due) for result in page.context["here"]] == [("B", "EUR 3.00"), ("A", "")]
    for said in "Read as a plain table", "Mails to customers: none. Left due: EUR 3.00.", "1 row needs a look":
        assert said in text(page)


def test_the_preview_says_who_will_be_mailed(manager):
    paid(reference="A"), paid(reference="B", email="")
    page = upload(manager, "tracking", "order,tracking\nA,T1\nB,T2")
    assert [result.mails for result in page.context["here"]] == ["Shipped", ""]
    assert "Mails to customers: 1." in text(page)


@pytest.mark.parametrize(
    ("kind", "content", "field"),
    [
        ("stock", "Ding,on_hand\nMUG,1", "Map"),
        ("stock", "sku,on_hand,delta\nMUG,1,1", "Map"),
        ("stock", "sku,on_hand,Storno\nMUG,1,x", "Columns to ignore"),
        ("stock", "sku,on_hand\nMUG,1.234", "Decimal mark"),
        ("stock", b"sku,on_hand\nM\xdcG,1", "Encoding"),
        ("orders", "reference,quantity,unit_price\nA,1,1", "Currency"),
    ],
)
def test_messages_name_the_pages_own_fields(manager, kind, content, field):
    said = text(upload(manager, kind, content))
    assert f"“{field}”" in said and "--" not in said


def test_excels_windows_csv_needs_one_click(manager):
    failed = upload(manager, "stock", "sku;on_hand\r\nTÜTE;3\r\n".encode("cp1252"))
    assert "Windows CSV" in text(failed)
    assert [result.key for result in step(manager, failed, "windows").context["here"]] == ["TÜTE"]


def test_settings_are_saved_used_again_and_deleted(manager, other_shop):
    foreign = SavedMapping.objects.create(shop=other_shop, kind="stock", name="Theirs", options={})
    failed = upload(manager, "stock", "Ding,Haufen\nMUG,7")
    step(manager, failed, "check", columns="sku=Ding\non_hand=#2", save_as="Depot")
    saved = SavedMapping.objects.get(name="Depot")
    step(manager, upload(manager, "stock", "Ding,Zahl\nMUG,9", mapping=saved.id), "load")
    assert stock() == (9, 0)
    for kind, mapping in ("orders", saved), ("stock", foreign):
        assert list(upload(manager, kind, "a", mapping=mapping.id).context["form"].errors) == ["mapping"]
        manager.post(UPLOADS, {"forget": mapping.id})
    assert list(SavedMapping.objects.all()) == [foreign]


FIVE = "sku,on_hand\n" + "\n".join(f"S{number},1" for number in range(5))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("button", ["stop", "discard"])
def test_a_load_that_is_stopped_says_what_went_in(manager, monkeypatch, button):
    page = upload(manager, "stock", FIVE)
    monkeypatch.setattr(uploads, "SMALL", 0)
    monkeypatch.setattr(StockLoader, "batch_rows", 2)
    step(manager, page, "load")
    applying, pressed, apply = threading.Event(), threading.Event(), StockLoader.apply

    def slowly(self, groups):
        applying.set()
        assert pressed.wait(30)
        return apply(self, groups)

    def work():
        upload_work.work()
        connection.close()

    monkeypatch.setattr(StockLoader, "apply", slowly)
    (worker := threading.Thread(target=work)).start()
    assert applying.wait(30)
    assert "Stopping" in text(step(manager, page, button))
    pressed.set()
    worker.join()
    stopped = manager.get(page.request["PATH_INFO"])
    assert "stopped after 2 of 5 rows: 2 applied" in text(stopped)
    assert [result.key for result in stopped.context["here"]] == sorted(Stock.objects.values_list("key", flat=True))


def test_a_load_that_no_worker_has_begun_stops_at_once(manager, monkeypatch):
    page = upload(manager, "stock", FIVE)
    monkeypatch.setattr(uploads, "SMALL", 0)
    step(manager, page, "load")
    stopped = step(manager, page, "stop")
    assert "before any row went in" in text(stopped) and not stopped.context["here"]
    assert (Stock.objects.count(), Upload.objects.get().parts.count()) == (0, 0)


def test_a_refund_in_a_file_waits_unless_whoever_loads_it_may_refund(shop):
    send(paid(reference="OLD"), messages.Cancel("Asked for"))
    content = exported()
    for role, waits in ("support", True), ("manager", False):
        staff = Staff(role, shop)
        step(staff, upload(staff, "orders", content.replace("OLD", role)), "load")
        assert [one.awaits_approval for one in order(role).refunds] == [waits]
