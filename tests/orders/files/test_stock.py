from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from actors.testing import drain
from orders import messages
from orders.models import LoadedRow, Stock
from tests.orders.cast import paid, send, set_stock, stock
from tests.orders.files.desk import lines, load, verdicts, workbook

pytestmark = pytest.mark.usefixtures("shop")

HEADER = "sku,on_hand,delta"


def test_each_row_counts_or_adjusts_or_says_why_not():
    set_stock("MUG", 5)
    paid()
    content = lines(HEADER, "CUP,7,", "POT,,4", "MUG,,-6", "POT,,-1", "JUG,,", "PAN,-1,", "LID,1,1", "TIN,1,", "TIN,2,")
    dry = load("stock", content, dry_run=True)
    assert Stock.objects.count() == 1
    results = load("stock", content)
    assert list(map(str, results)) == list(map(str, dry))
    assert verdicts(results) == ["done", "done", "refused", "done", "skipped", *["refused"] * 4]
    assert "would leave -1" in results[2].message and "has 9, 10" in results[-1].message
    assert dict(Stock.objects.values_list("key", "on_hand")) == {"MUG": 5, "CUP": 7, "POT": 3}


def test_a_count_loaded_again_does_not_bring_back_what_has_shipped(other_shop):
    load("stock", lines("SKU,Quantity", "MUG,10", "CUP,2"))
    send(paid(), messages.Ship())
    resaved = workbook(Count=[["sku", "on_hand"], ["CUP", 2], ["MUG", 10]])
    assert verdicts(load("stock", resaved, name="count.xlsx")) == ["unchanged"] * 2
    assert stock() == (7, 0)
    assert verdicts(load("stock", resaved, shop=other_shop.slug)) == ["done"] * 2
    assert verdicts(load("stock", resaved, again=True)) == ["done"] * 2
    assert stock() == (10, 0)


def test_a_feed_that_repeats_an_earlier_days_counts_is_asked_about():
    monday, tuesday = lines(HEADER, "MUG,10,", "CUP,2,"), lines(HEADER, "MUG,7,", "CUP,2,")
    load("stock", monday)
    load("stock", tuesday)
    mugs, cups = load("stock", monday)
    assert (mugs.verdict, cups.verdict) == ("differs", "unchanged") and "7 are on hand" in mugs.message
    send(paid(), messages.Ship())
    LoadedRow.objects.update(loaded_at=timezone.now() - timedelta(days=1))
    assert (verdicts(load("stock", tuesday)), stock()) == (["differs", "unchanged"], (4, 0))


def test_shopifys_inventory_is_summed_over_its_locations():
    content = lines(
        "Handle,SKU,HS Code,Location,Available (not editable),On hand (current),On hand (new)",
        *["a,MUG,,Home,1,4,", "a,MUG,,Depot,2,2,5", "a,MUG,,Shop,not stocked,not stocked,"],
        *["b,CUP,,Home,-2,-2,", "c,,,Home,1,1,", "d,POT,,Home,1,1,", "e,POT,,Home,2,2,"],
    )
    results = load("stock", content)
    assert verdicts(results) == ["done", "skipped", "skipped", "done", "skipped", "refused", "refused"]
    assert (results[0].format, results[3].doubtful) == ("Shopify's inventory", True)
    assert dict(Stock.objects.values_list("key", "on_hand")) == {"MUG": 9, "CUP": 0}


def test_shopifys_shorter_inventory_has_a_column_for_each_location():
    content = lines(
        "Handle,SKU,HS Code,COO,Home,Depot", "a,MUG,69,DE,4,2", "b,CUP,,,not stocked,1", "c,POT,,,not stocked,"
    )
    assert verdicts(load("stock", content)) == ["done", "done", "skipped"]
    assert dict(Stock.objects.values_list("key", "on_hand")) == {"MUG": 6, "CUP": 1}
    load("stock", content, columns={"on_hand": "Home"})
    assert stock() == (4, 0)


def test_what_shopify_does_not_track_and_a_cancelled_delivery_are_skipped():
    products = lines(
        "Handle,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty", "a,MUG,shopify,3", "b,PDF,,0"
    )
    assert verdicts(load("stock", products)) == ["done", "skipped"]
    assert verdicts(load("stock", lines("sku,received,status", "MUG,1,Received", "MUG,5,Cancelled"))) == [
        "done",
        "skipped",
    ]
    assert dict(Stock.objects.values_list("key", "on_hand")) == {"MUG": 4}


def test_a_corrected_file_applies_only_what_was_missing():
    assert verdicts(load("stock", lines(HEADER, "MUG,,10", "CUP,,x"))) == ["done", "refused"]
    corrected = lines(HEADER, "MUG,,10", "CUP,,2")
    assert verdicts(load("stock", corrected)) == ["unchanged", "done"]
    assert verdicts(load("stock", corrected)) == ["unchanged", "unchanged"]
    assert (stock(), stock("CUP")) == ((10, 0), (2, 0))


def test_the_next_file_of_the_same_name_applies_in_full():
    load("stock", lines(HEADER, "MUG,,10", "CUP,,2"))
    assert verdicts(load("stock", lines(HEADER, "MUG,,10", "CUP,,3"))) == ["done", "done"]
    assert stock() == (20, 0)


def test_a_row_with_a_reference_applies_once_in_whichever_file():
    load("stock", lines("sku,delta,reference", "MUG,10,D1"), name="monday.csv")
    assert verdicts(load("stock", lines("sku,delta,reference", "MUG,10,D1", "MUG,10,D2"))) == ["unchanged", "done"]
    assert stock() == (20, 0)


@pytest.mark.django_db(transaction=True)
def test_new_stock_releases_the_orders_that_waited_for_it():
    set_stock("MUG", 0)
    waiting = paid()
    assert waiting.open_holds
    load("stock", lines(HEADER, "MUG,,3"))
    drain()
    assert not send(waiting).open_holds


@pytest.mark.django_db(transaction=True)
def test_a_file_loaded_by_several_at_once_applies_once():
    def upload(_):
        try:
            return verdicts(load("stock", lines(HEADER, "MUG,,10")))[0]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(upload, range(4))) == ["done", *["unchanged"] * 3]
    assert stock() == (10, 0)
