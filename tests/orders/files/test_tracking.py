import pytest

from orders import messages
from orders.files import FileError
from tests.orders.cast import SHOP, line, paid, place, send, set_stock, stock
from tests.orders.files.desk import exported, lines, load, order, verdicts, workbook

pytestmark = pytest.mark.usefixtures("shop")

BY_SKU = "reference,tracking_number,sku,quantity"


def test_each_row_ships_its_order_or_says_why_not(other_shop):
    set_stock("MUG", 20)
    for reference in "#1", "2", "5":
        paid(reference=reference)
    place(reference="3")
    send(paid(reference="4"), messages.Hold("Fraud"))
    paid(reference="6", shop=other_shop.slug)
    content = lines("Order No.,Courier,Tracking", "1,UPS,T1", "#2,,T2", "3,,T3", "4,,T4", "5,,pending", "6,,T6", ",,T7")
    dry = load("tracking", content, carrier="DHL", dry_run=True)
    assert stock() == (20, 12)
    results = load("tracking", content, carrier="DHL")
    assert list(map(str, results)) == list(map(str, dry))
    assert verdicts(results) == ["done", "done", "refused", "refused", "skipped", "refused", "refused"]
    assert ("on hold" in results[3].message, "no such order" in results[5].message) == (True, True)
    assert [(order(key).status, order(key).shipments[0].carrier) for key in ("#1", "2")] == [
        ("SHIPPED", "UPS"),
        ("SHIPPED", "DHL"),
    ]
    assert (stock(), order("6", other_shop.slug).status) == ((14, 6), "PAID")


def test_rows_with_one_tracking_number_are_one_parcel():
    made = paid(line(quantity=1), line("POT", 2), line(quantity=2), reference="A")
    assert verdicts(load("tracking", lines(BY_SKU, "A,T1,MUG,2", "A,T2,MUG,", "A,T1,POT,1"))) == ["done"] * 3
    first, pots, last = (line.id for line in made.lines)
    assert [parcel.units for parcel in order("A").shipments] == [{first: 1, last: 1, pots: 1}, {last: 1}]


@pytest.mark.parametrize(
    ("row", "cause"), [("A,T1,CUP,1", "no such line"), ("A,T1,POT,9", "Only 2"), ("A,T1,,1", "name the SKU")]
)
def test_a_parcel_with_a_bad_row_does_not_ship(row, cause):
    paid(line(), line("POT", 2), reference="A")
    good, bad = load("tracking", lines(BY_SKU, "A,T1,MUG,1", row))
    assert cause in bad.message and "Row 3 of the same parcel" in good.message
    assert not order("A").shipments


def numbers(reference, shop=SHOP):
    return [parcel.tracking_number for parcel in order(reference, shop).shipments]


def test_a_second_box_is_recorded_and_mailed_and_a_stray_number_is_refused(other_shop):
    paid(reference="A")
    content = lines(BY_SKU, "A,T1,,", "A,T2,,")
    assert [(result.verdict, result.mails) for result in load("tracking", content)] == [("done", ("shipped",))] * 2
    assert verdicts(load("tracking", content + "A,T3,,")) == ["unchanged", "unchanged", "done"]
    assert "shipped with another number" in load("tracking", lines(BY_SKU, "A,T4,,"))[0].message
    load("orders", exported(), shop=other_shop.slug)
    assert numbers("A") == numbers("A", other_shop.slug) == ["T1", "T2", "T3"]


@pytest.mark.parametrize(
    ("header", "void", "valid", "format"),
    [
        ("Order,Tracking,Status", "Voided", "Label printed", "a plain table"),
        ("order,tracking_number,status,tracking_status", "REFUNDPENDING,UNKNOWN", "SUCCESS,TRANSIT", "a plain table"),
        ("Order ID,Tracking Number,Status,Saved Package,Ship From", "Refunded,,", "Purchased,,", "Pirate Ship"),
        ("reference,tracking_code,refund_status,postage_label_created_at", "submitted,", "rejected,", "EasyPost"),
        ("reference,tracking_code,is_return,postage_label_created_at", "true,", "false,", "EasyPost"),
        ("Order - Number,Shipment - Tracking Number,Shipment - Void Date", "1/2/2024", "", "a ShipStation"),
        ("Order Number,Tracking Number,Void Flag,Store Name", "True,", "False,", "a ShipStation"),
        ("Order ID,Tracking #,Refund Status,Cost Code", "Approved,", ",", "Stamps.com"),
    ],
)
def test_only_the_valid_label_ships(header, void, valid, format):
    paid(reference="A")
    results = load("tracking", lines(header, f"A,T1,{void}", f"A,0,{valid}", f"A,T2,{valid}"))
    assert (verdicts(results), numbers("A")) == (["skipped", "skipped", "done"], ["T2"])
    assert results[0].format.startswith(format)


def test_a_label_that_was_voided_after_it_was_loaded_is_replaced():
    paid(reference="A")
    load("tracking", lines("order,tracking", "A,T1"))
    results = load("tracking", lines("order,tracking,status", "A,T1,Purchased", "A,T1,Refunded", "A,T2,Purchased"))
    assert (verdicts(results), numbers("A")) == (["skipped", "skipped", "done"], ["T2"])


def test_a_status_that_is_not_understood_or_not_read_ships_nothing():
    paid(reference="A")
    assert verdicts(load("tracking", lines("order,tracking,status", "A,T1,Zurückgezogen"))) == ["refused"]
    with pytest.raises(FileError, match="'VOID' in the column 'Remark'"):
        load("tracking", lines("order,tracking,Remark", "A,T1,VOID"))
    assert numbers("A") == []


def test_one_number_on_two_orders_ships_only_if_they_go_to_one_place():
    for reference, city in zip("ABCDE", ["Ulm", "Ulm", "Ulm", "Bonn", "Kiel"], strict=True):
        paid(reference=reference, shipping_address=messages.Address(city=city))
    results = load("tracking", lines("order,tracking", "A,T1", "B,T1", "C,T2", "D,T2"))
    assert verdicts(results) == ["done", "done", "refused", "refused"]
    assert results[0].doubtful and "Order B is in the same box" in results[0].message
    assert "Order A, B has it too" in load("tracking", lines("order,tracking", "E,t1"))[0].message


def test_loading_again_ships_nothing_even_after_the_number_was_corrected():
    made, content = paid(reference="A"), lines(BY_SKU, "A,T1,MUG,1")
    load("tracking", content)
    send(made, messages.CorrectTracking(order("A").shipments[0].id, "T9"))
    assert verdicts(load("tracking", content + "A,t 9,MUG,1", name="other.csv")) == ["unchanged"] * 2
    assert order("A").lines[0].shipped == 1


def test_a_refused_row_ships_once_its_cause_is_gone():
    made, content = (
        place(reference="1001"),
        workbook(Parcels=[["reference", "tracking number"], [1001.0, 123456789012]]),
    )
    assert verdicts(load("tracking", content)) == ["refused"]
    send(made, messages.Pay(1500))
    assert verdicts(load("tracking", content)) == ["done"]
    assert order("1001").shipments[0].tracking_number == "123456789012"


def test_a_parcel_for_an_order_with_no_address_needs_a_look():
    paid(reference="A", shipping_address=None)
    (result,) = load("tracking", lines("reference,tracking_number", "A,T1"))
    assert (result.doubtful, result.message) == (True, "Shipped as T1. The order has no shipping address.")
