import pytest

from orders import messages
from tests.orders.cast import line, paid, place, send, set_stock, stock
from tests.orders.files.desk import lines, load, order, verdicts, workbook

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


def test_a_second_number_for_a_whole_order_is_refused_with_the_fix():
    paid(reference="A")
    first, second = load("tracking", lines(BY_SKU, "A,T1,,", "A,T2,,"))
    assert first.verdict == "done" and "Give each its SKUs" in second.message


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
