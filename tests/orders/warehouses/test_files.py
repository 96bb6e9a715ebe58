"""Stock and tracking files in a shop with several locations."""

import hashlib

import pytest

from orders.files import FileError
from orders.models import LoadedRow, Stock
from orders.models.location import locations_of
from tests.orders.cast import SHOP, send, stock
from tests.orders.files.desk import lines, load, verdicts
from tests.orders.warehouses.scene import handed, split, states


def on_hand(sku):
    return {name: level.on_hand for name, level in Stock.objects.get(key=sku).levels(locations_of(SHOP)).items()}


def test_a_row_counts_at_the_location_that_it_names(two):
    content = lines(
        "SKU,Warehouse,Quantity", "TIN,home,4", "TIN,DEPOT,2", "CUP,attic,1", "JUG,,1", "PAN,home,1", "PAN,Home,2"
    )
    results = load("stock", content)
    assert verdicts(results) == ["done", "done", *["refused"] * 4]
    assert (results[1].message, on_hand("TIN")) == ("Set to 2 at Depot. The SKU is new.", {"home": 4, "depot": 2})
    assert "no location 'attic'. It has home, depot" in results[2].message and "--location" in results[3].message


def test_the_same_counts_are_new_at_another_location_and_not_at_the_same(two):
    content = lines("sku,delta", "TIN,5")
    assert [verdicts(load("stock", content, location=at)) for at in ("", "depot", "home", "depot")] == [
        *[["done"]] * 2,
        *[["unchanged"]] * 2,
    ]
    assert on_hand("TIN") == {"home": 5, "depot": 5}
    with pytest.raises(FileError, match="--location: The shop has no location"):
        load("stock", content, location="attic")


@pytest.mark.parametrize(
    "content",
    [
        lines(
            "Handle,SKU,HS Code,Location,Available (not editable),On hand (current),On hand (new)",
            *["a,TIN,,Home,1,4,", "a,TIN,,Depot,2,2,5", "a,TIN,,Market stall,not stocked,not stocked,"],
        ),
        lines("Handle,SKU,HS Code,COO,Home,Depot,Market stall", "a,TIN,69,DE,4,5,not stocked"),
    ],
)
def test_shopifys_locations_are_kept_apart(two, content):
    assert verdicts(load("stock", content))[:2] == ["done", "done"]
    assert (on_hand("TIN"), verdicts(load("stock", content))[:2]) == ({"home": 4, "depot": 5}, ["unchanged"] * 2)


def test_to_a_shop_with_one_location_that_column_is_a_shelf(shop):
    assert verdicts(load("stock", lines("sku,location,on_hand", "MUG,A-3,4"))) == ["done"]
    assert stock() == (4, 0)


def test_a_file_that_release_0_1_0_loaded_is_not_applied_again(two):
    content = int(hashlib.sha256(b"('MUG', AdjustStock(delta=5))").hexdigest(), 16)
    mark = hashlib.sha256(b'["stock","%x","MUG",{"delta":5},1]' % content).hexdigest()[:32]
    LoadedRow.objects.create(shop=two, digest=mark)
    assert verdicts(load("stock", lines("sku,delta", "MUG,5"))) == ["unchanged"]


def test_a_warehouses_labels_ship_only_its_own_units(two):
    order = split(reference="1")
    content = lines("reference,tracking_number", "1,JD014600003828", "1,JD014600003829")
    assert verdicts(load("tracking", content, location="depot")) == ["done", "done"]
    assert (states(send(order)), len(order.handovers[1].parcels)) == (["sent", "shipped"], 2)


def test_each_label_ships_from_the_warehouse_that_its_row_names(two):
    both, one = split(reference="1"), split(reference="2")
    content = lines(
        "reference,tracking_number,Warehouse",
        *["1,JD014600003821,Home", "1,JD014600003822,home", "1,JD014600003823,depot"],
        *["2,JD014600003824,depot", "2,JD014600003825,attic"],
    )
    assert verdicts(load("tracking", content)) == [*["done"] * 4, "refused"]
    assert ([len(each.parcels) for each in send(both).handovers], both.status) == ([2, 1], "SHIPPED")
    assert states(send(one)) == ["sent", "shipped"]


def test_to_a_shop_with_one_location_a_labels_warehouse_says_nothing(shop):
    handed(reference="1")
    assert verdicts(load("tracking", lines("reference,tracking_number,Warehouse", "1,JD014600003821,A"))) == ["done"]


def test_an_unread_column_that_names_locations_stops_a_stock_file(two):
    content = lines("sku,count,Lager", "TIN,4,Depot")
    with pytest.raises(FileError, match="--map location=Lager"):
        load("stock", content)
    assert verdicts(load("stock", content, columns={"location": "Lager"})) == ["done"]
    assert on_hand("TIN") == {"home": 0, "depot": 4}
