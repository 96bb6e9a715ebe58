"""Files that would load without complaint, and wrongly, if a column or a mark in a cell were overlooked."""

from datetime import date

import pytest

from orders.files import FileError, Options
from orders.models import UnmatchedPayment
from tests.orders.cast import paid, place
from tests.orders.files.desk import HEADER, lines, load, order, verdicts

pytestmark = pytest.mark.usefixtures("shop")

ORDER = "reference,sku,quantity,unit_price", "A,MUG,2,10.00"
PAYMENT = "Order,Amount", "1001,15.00"
LABEL = "Order,Tracking", "1001,T1"


@pytest.mark.parametrize(
    ("kind", "start", "heading", "cell", "advice"),
    [
        ("orders", ORDER, "Discount %", "10", "No field"),
        ("orders", ORDER, "Coupon Amount", "5.00", "--map 'discount=Coupon Amount'"),
        ("orders", ORDER, "Shipping Cost", "4.90", "--map 'shipping=Shipping Cost'"),
        ("orders", ORDER, "VAT", "3.80", "--map tax=VAT"),
        ("orders", ORDER, "Amount Refunded", "20.00", "--map 'refunded=Amount Refunded'"),
        ("orders", ORDER, "Order Currency", "GBP", "--map 'currency=Order Currency'"),
        ("orders", ORDER, "Type", "Credit note", "--map status=Type"),
        ("orders", ORDER, "isTest", "true", "No field"),
        ("payments", PAYMENT, "Settlement currency", "SEK", "--map 'currency=Settlement currency'"),
        ("payments", PAYMENT, "", "SEK", "--map currency=#3, or leave it out with --ignore '#3'"),
        ("payments", PAYMENT, "Result", "Refused", "--map status=Result"),
        ("payments", PAYMENT, "Internal note", "NSF returned", "No field"),
        ("orders", ORDER, "Fulfillment", "Fulfilled", "--map status=Fulfillment"),
        ("payments", PAYMENT, "Test", "true", "No field"),
        ("tracking", LABEL, "Direction", "Inbound", "--map is_return=Direction"),
        ("tracking", LABEL, "Picked qty", "1", "--map 'quantity=Picked qty'"),
        ("tracking", LABEL, "is_test", "true", "No field"),
        ("stock", ("SKU,Change", "MUG,4"), "Type", "Out", "No field"),
    ],
)
def test_an_unread_column_that_bears_on_money_or_units_stops_the_file(kind, start, heading, cell, advice):
    content = lines(f"{start[0]},{heading}", f"{start[1]},{cell}")
    with pytest.raises(FileError, match=advice):
        load(kind, content, currency="EUR")
    assert len(load(kind, content, currency="EUR", ignore=[heading or "#3"], dry_run=True)) == 1


def test_such_columns_are_left_alone_if_they_are_zero_or_a_total_is_checked():
    assert verdicts(load("orders", lines(f"{HEADER},VAT,Coupon", "A,EUR,MUG,2,10.00,0.00,SPRING10"))) == ["done"]
    assert verdicts(load("orders", lines(f"{HEADER},VAT,total", "B,EUR,MUG,2,10.00,3.19,20.00"))) == ["done"]


def test_a_percentage_is_not_read_as_an_amount():
    load("orders", lines(f"{HEADER},Tax %", "A,EUR,MUG,2,10.00,19"))
    assert float(order("A").lines[0].tax_rate) == 19
    assert order("A").tax != 1900


def test_advice_can_be_pasted_into_a_shell():
    assert Options().named("ignore", "Paid ($)") == "--ignore 'Paid ($)'"


def test_revolut_business_is_read_with_its_currency_state_and_date():
    for reference in "1001", "1002", "1003":
        place(reference=reference)
    content = lines(
        "Date started (UTC),Date completed (UTC),ID,Type,State,Reference,Orig currency,Payment currency,Amount",
        "2024-03-01,2024-03-02,a,TOPUP,COMPLETED,1001,USD,EUR,15.00",
        "2024-03-01,2024-03-02,b,TOPUP,COMPLETED,1002,GBP,GBP,15.00",
        "2024-03-01,,c,TOPUP,PENDING,1003,EUR,EUR,15.00",
    )
    assert verdicts(load("payments", content)) == ["done", "unmatched", "skipped"]
    assert {one.received_at.date() for one in UnmatchedPayment.objects.all()} == {date(2024, 3, 2)}


@pytest.mark.parametrize("above", ["Currency,CHF", "Währung:,CHF", "Account currency: CHF"])
def test_a_currency_above_the_header_counts(above):
    place(reference="1001")
    assert verdicts(load("payments", lines(above, *PAYMENT))) == ["unmatched"]
    assert UnmatchedPayment.objects.get().currency == "CHF"


def test_the_number_of_a_card_or_a_deposit_pays_no_order():
    place(reference="1001")
    texts = "Top-Up by *1001,15.00", "Visa ending in 1001,15.00", "XXXX 1001,15.00", "ONLINE DEPOSIT # 1001,12.00"
    assert verdicts(load("payments", lines("Description,Amount", *texts))) == ["unmatched"] * 4


def test_a_spreadsheets_error_is_no_amount_of_zero():
    assert verdicts(load("payments", lines(PAYMENT[0], "1001,#DIV/0!"), currency="EUR")) == ["refused"]


@pytest.mark.parametrize(
    ("heading", "charge", "taken_back"),
    [
        ("charge_id", "py_Example1", "py_Example1,charge_failure,"),
        ("source_id", "ch_Example1", "du_Example2,dispute,Chargeback withdrawal for ch_Example1"),
        ("balance_transaction_id", "txn_Example1", "txn_Example2,dispute,Chargeback withdrawal for ch_Example1"),
    ],
)
def test_a_charge_that_stripe_took_back_is_not_booked(heading, charge, taken_back):
    place(reference="1001"), place(reference="1002")
    content = lines(
        f"{heading},reporting_category,description,currency,gross",
        f"{charge},charge,Order 1001,eur,15.00",
        f"{taken_back},eur,-15.00",
        f"{charge}0,charge,Order 1002,eur,10.00",
    )
    assert verdicts(load("payments", content)) == ["unmatched", "skipped", "done"]


def test_a_tracking_cell_that_is_not_one_valid_number_ships_nothing():
    paid(reference="1001")
    cells = "1Z999AA10123456784 (voided)", "1Z999AA10123456784 / 1Z999AA10123456785", "9400111899223450000000"
    results = load("tracking", lines(LABEL[0], *(f"1001,{cell}" for cell in cells)))
    assert (verdicts(results), order("1001").status) == (["skipped", "refused", "refused"], "PAID")
    assert verdicts(load("tracking", lines(LABEL[0], "1001,9400 1118 9922 3456 7890 12"))) == ["done"]


def test_a_direction_tells_a_return_and_a_shipped_quantity_is_read():
    paid(reference="1001")
    content = lines(f"{LABEL[0]},Way,SKU,Quantity Shipped", "1001,T1,Inbound,MUG,1", "1001,T2,Outbound,MUG,1")
    assert verdicts(load("tracking", content, columns={"is_return": "Way"})) == ["skipped", "done"]
    assert [list(parcel.units.values()) for parcel in order("1001").shipments] == [[1]]


@pytest.mark.parametrize(("amount", "verdict"), [("1,035.00,", "refused"), ("15.00,115.00,", "done")])
def test_an_amount_that_a_thousands_comma_has_cut_in_two_is_not_booked(amount, verdict):
    place(reference="1001")
    content = lines("Date,Description,Amount,Balance", f"2026-01-02,order 1001,{amount}")
    assert verdicts(load("payments", content, currency="EUR")) == [verdict]
