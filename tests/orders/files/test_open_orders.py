import csv
import io

import pytest

from orders import files, messages
from orders.files.loaders.orders import OrderLoader
from orders.models import Order, Shop
from tests.orders.cast import SHOP, line, paid, place, send, set_stock, stock
from tests.orders.files.desk import exported, load, order, table, verdicts

pytestmark = pytest.mark.usefixtures("shop")

MUGS = {
    "reference": "A",
    "created_at": "2024-02-01 10:00",
    "status": "paid",
    "currency": "EUR",
    "sku": "MUG",
    "quantity": "3",
    "unit_price": "5",
}


def kinds(reference):
    return [hold.kind for hold in order(reference).open_holds]


def test_imported_paid_orders_queue_for_stock_by_age_ahead_of_later_ones(monkeypatch):
    monkeypatch.setattr(OrderLoader, "batch_rows", 1)
    set_stock("MUG", 4)
    load("orders", table([MUGS | {"reference": "B", "created_at": "2024-02-02"}, MUGS]))
    assert (stock(), kinds("A"), kinds("B")) == ((4, 3), [], ["stock"])
    assert paid().open_holds


def test_they_queue_too_when_the_stock_file_comes_second():
    load("orders", table([MUGS]))
    load("stock", "sku,on_hand\nMUG,4")
    assert stock() == (4, 3)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ({}, {"status": "cancelled", "paid": "15", "refunded": "15"}, "it as cancelled, refunds of EUR 15.00 (here"),
        ({}, {"refunded": "5"}, "refunds of EUR 5.00"),
        ({}, {"status": "shipped"}, "it as shipped"),
        ({}, {"quantity_shipped": "1"}, "1 shipped (here 0)"),
        ({}, {"sku": "POT"}, "other items"),
        ({"status": "new"}, {"status": "new", "quantity": "2"}, "a total of EUR 10.00 (here EUR 15.00)"),
        ({"status": "new"}, {}, "payments of EUR 15.00"),
    ],
)
def test_a_later_export_that_has_moved_on_holds_the_order_once_and_shows_the_difference(before, after, shown):
    load("orders", table([MUGS | before]))
    later = table([MUGS | after])
    assert (verdicts(load("orders", later, dry_run=True)), kinds("A")) == (["differs"], [])
    (result,) = load("orders", later)
    (hold,) = order("A").open_holds
    assert shown in result.message and shown in hold.reason
    send(order("A"), messages.Release(hold.id))
    assert (verdicts(load("orders", later)), kinds("A")) == (["differs"], [])


def test_an_export_that_is_behind_changes_nothing_and_news_of_a_closed_order_is_reported():
    load("orders", table([MUGS]))
    send(order("A"), messages.Ship())
    assert verdicts(load("orders", table([MUGS]))) == ["unchanged"]
    (result,) = load("orders", table([MUGS | {"status": "shipped", "refunded": "5"}]))
    assert (result.verdict, order("A").refunded) == ("differs", 0)


def test_an_export_of_several_shops_keeps_their_orders_apart(other_shop):
    place(line(quantity=1), reference="1")
    place(line(quantity=2), reference="1", shop=other_shop.slug)
    content = "".join(files.export(Order.objects.all()))
    assert [row["shop"] for row in csv.DictReader(io.StringIO(content))] == [SHOP, other_shop.slug]
    assert verdicts(load("orders", content, shop=other_shop.slug)) == ["skipped", "unchanged"]
    Shop.objects.create(slug="copy", name="Copy")
    with pytest.raises(files.FileError, match="none of 'copy'"):
        load("orders", content, shop="copy")


@pytest.mark.parametrize("text", ["x;=1+1;", 'x; "@A1', "x;'=1", "x\n-2+3", "x\t+1"])
def test_no_text_is_a_formula_where_excel_splits_at_semicolons(text):
    send(place(messages.NewLine(name=text, quantity=1, unit_price=5), reference="1"), messages.Hold(text))
    cells = [cell for mark in ";\t" for row in csv.reader(io.StringIO(exported()), delimiter=mark) for cell in row]
    assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []
    Shop.objects.create(slug="copy", name="Copy")
    load("orders", exported(), shop="copy")
    assert (order("1", "copy").lines[0].name, order("1", "copy").holds[0].reason) == (text, text)
