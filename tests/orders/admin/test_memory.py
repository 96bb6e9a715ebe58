"""More or larger input takes no more memory at once."""

from functools import partial
from io import BytesIO

import pytest
from django.core.handlers.wsgi import WSGIRequest
from django.test import RequestFactory
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from orders import files
from orders.admin.commands import runs
from orders.admin.files import upload_work, uploads
from orders.admin.orders import printing
from orders.models import Order, Upload
from orders.services import queries
from tests.orders.admin.staff import ORDERS, text
from tests.orders.cast import SHOP, line, paid, place
from tests.orders.costs import peak_bytes
from tests.orders.files.desk import lines, load

LINES = 400


@pytest.fixture(autouse=True)
def small_portions(monkeypatch):
    """So that orders of some hundred lines count as huge."""
    monkeypatch.setattr(queries, "PORTION", LINES + 100)


def huge():
    return paid(*[line(f"SKU-{number}") for number in range(LINES)])


def api_page(orders, api, manager):
    assert api.get("orders/?limit=200").json()["results"]


def api_search(orders, api, manager):
    assert api.get("orders/?q=ada&limit=200").json()["results"]


def api_batch(orders, api, manager):
    commands = [{"command": "hold", "order": order.id, "reason": "Check"} for order in orders]
    assert {result["status"] for result in api.post("orders/batch/", {"commands": commands}).json()["results"]} == {200}


def order_list(orders, api, manager):
    assert set(manager.listed()) >= {order.key for order in orders}


def export(orders, api, manager):
    chosen = Order.objects.filter(id__in=[order.id for order in orders])
    assert sum(piece.count("\n") for piece in files.export(chosen)) == 1 + LINES * len(orders)


def bulk_run(orders, api, manager):
    chosen = {SHOP: Order.objects.filter(id__in=[order.id for order in orders])}
    run = runs.start(orders[0].key, chosen, command="hold", values={"reason": "Check"}, by="mia", user_id="1")
    runs.work(run)
    assert run.results.filter(refused=False).count() == len(orders)


def tracking_file(orders, api, manager):
    results = load("tracking", lines("reference,tracking_number", *(f"{order.key},T{order.id}" for order in orders)))
    assert [result.verdict for result in results] == ["done"] * len(orders)


@pytest.mark.parametrize("work", [api_page, api_search, api_batch, order_list, export, bulk_run, tracking_file])
def test_many_huge_orders_take_no_more_than_a_few(api, manager, work):
    def peak(count):
        return peak_bytes(partial(work, [huge() for _ in range(count)], api, manager))

    work([huge()], api, manager)
    few = peak(2)
    # Other threads, and tables that the whole process shares, count too. What grows with the orders shows both times.
    assert peak(10) < 1.6 * few or peak(10) < 1.6 * few


def test_short_pages_of_the_api_lead_to_every_order_once(api):
    orders, pages, url = [place(), huge(), huge(), place(), place()], [], "orders/?limit=200"
    while url:
        page = api.get(url).json()
        pages.append([order["id"] for order in page["results"]])
        url = page["next"]
    newest_first = [order.id for order in reversed(orders)]
    assert pages == [newest_first[:3], newest_first[3:]]


def test_too_many_lines_to_print_are_refused(manager, monkeypatch):
    monkeypatch.setattr(printing, "MOST_LINES", LINES)
    chosen = {"action": "packing_slips", "_selected_action": [huge().id, huge().id]}
    assert "about 400 lines can be printed" in text(manager.post(ORDERS, chosen, follow=True))


def uploading(user, rows):
    """Each row has 100 kB. The test client would hold the whole body, so the request is built here."""
    file = BytesIO(lines("sku,on_hand,remark", *(f"{rows}-{n},1,{'x' * 100_000}" for n in range(rows))).encode())
    file.name = "stock.csv"
    body = encode_multipart(BOUNDARY, {"kind": "stock", "shop": SHOP, "file": file})
    environ = RequestFactory().generic("POST", "/", b" ", MULTIPART_CONTENT).environ
    request = WSGIRequest(environ | {"wsgi.input": BytesIO(body), "CONTENT_LENGTH": len(body)})
    request.user = user

    def upload_and_load():
        uploads.upload_list(request)
        request.close()
        upload_work.work()
        upload_work.advance(upload := Upload.objects.get(stage="checked"), Upload.Stage.LOADING)
        upload_work.work()
        assert (upload.results.filter(verdict="done").count(), upload.parts.count()) == (rows, 0)

    return upload_and_load


def test_a_large_upload_is_stored_checked_and_loaded_a_part_at_a_time(manager):
    uploading(manager.user, 1)()
    small, large = (peak_bytes(uploading(manager.user, rows)) for rows in (40, 200))
    assert large < 1.6 * small
