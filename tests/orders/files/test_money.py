"""The prices, credits and journal of orders from other systems' files."""

import io

import openpyxl
import pytest

from orders import messages
from orders.models import PaymentMethod
from tests.orders.cast import place, send, units
from tests.orders.files.desk import HEADER, journal, lines, load, order, table

pytestmark = pytest.mark.usefixtures("shop")

LAMP = {"reference": "A", "currency": "EUR", "sku": "LAMP", "quantity": "1", "unit_price": "119.00"}
TEN_CUPS = LAMP | {"sku": "CUP", "quantity": "10", "unit_price": "10.00", "status": "shipped"}
#: What marks an export of version 0.1, which has no `written_off`.
OLD_EXPORT = TEN_CUPS | {"line_credited": "0.00", "created_at": "2024-01-10"}


def imported(*rows, **options):
    (result,) = load("orders", table(rows), **options)
    assert result.verdict == "done", result.message
    assert result.amount == order("A").total
    return order("A")


def refusal(*rows):
    (result,) = load("orders", table(rows))
    assert result.verdict == "refused"
    return result.message


def by_day(made):
    zone = made.shop.zone
    return sorted((f"{entry.at.astimezone(zone):%Y-%m-%d}", entry.kind, entry.amount) for entry in journal(made))


@pytest.mark.parametrize("tax", ["tax", "line_tax"])
@pytest.mark.parametrize("sign", [{"total": "119.00"}, {"prices_include_tax": "yes"}])
def test_tax_that_a_price_includes_is_tax(tax, sign):
    made = imported(LAMP | {tax: "19.00"} | sign)
    assert (made.total, made.tax, made.lines[0].tax, made.prices_include_tax) == (11900, 1900, 1900, True)


def test_a_total_does_not_overrule_the_column_that_says_whether_tax_is_included():
    assert "come to EUR 138.00" in refusal(LAMP | {"tax": "19", "total": "119", "prices_include_tax": "false"})


def test_each_line_and_the_shipping_keep_their_own_figures():
    book = LAMP | {"sku": "BOOK", "unit_price": "100", "line_tax": "7", "tax_rate": "7", "status": "shipped"}
    lamp = LAMP | {"unit_price": "150", "line_discount": "50", "line_tax": "19", "tax_rate": "19"}
    shipping = {"shipping": "15", "shipping_discount": "5", "shipping_tax": "1.90", "shipping_tax_rate": "19%"}
    made = imported(book | shipping, lamp | {"shipping_tax_rate": "19,0"})
    sales = [(entry.amount, entry.tax, entry.tax_rate) for entry in journal(made) if entry.kind == "sale"]
    assert sales == [(10700, 700, "7"), (11900, 1900, "19"), (1190, 190, "19")]
    assert send(made, messages.ReceiveReturn(units(made, 1), refund=True)).refunded == 10700


@pytest.mark.parametrize(
    ("typed", "rate"),
    [("19", "19"), ("19%", "19"), ("19,0", "19"), ("5,50\u202f%", "5.5"), ("8.875", "8.875"), ("0.25%", "0.25")],
)
def test_a_rate_is_read_as_people_type_it(typed, rate):
    assert imported(LAMP | {"line_tax_rate": typed}).lines[0].tax_rate == rate


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"line_tax_rate": "0.19"}, "Write 19% or 0.19%"),
        ({"line_tax_rate": "-7"}, "not a percentage"),
        ({"line_tax": "19", "tax": "7"}, "alone have EUR 19.00"),
        ({"locale": "not a tag"}, "language tag"),
        ({"metadata": "red"}, "metadata 'red'"),
        ({"line_metadata": '{"a": [1]}'}, "line_metadata"),
        ({"written_off": "120"}, "written_off is more"),
        ({"goodwill": "5", "credited": "6"}, "credited is not the EUR 5.00"),
        ({"line_credited": "5", "line_waived": "6"}, "does not fit"),
        ({"journal": '[{"number": 1, "kind": "sale", "amount": "1", "at": "9999-12-31T23:00:00Z"}]'}, "Its year"),
    ],
)
def test_a_figure_that_cannot_be_right_is_refused_with_its_cause(fields, cause):
    assert cause in refusal(LAMP | fields)


@pytest.mark.parametrize(("value", "shown_as"), [(0.07, "0%"), (0.07, "0.00%"), (7, '0"%"'), (7.0, "General")])
def test_a_workbooks_percent_cell_is_the_rate_that_it_shows(value, shown_as):
    book = openpyxl.Workbook()
    book.active.append([*HEADER.split(","), "tax_rate"])
    book.active.append(["A", "EUR", "BOOK", 1, 100, value])
    book.active["F2"].number_format = shown_as
    book.save(stream := io.BytesIO())
    load("orders", stream.getvalue())
    assert order("A").lines[0].tax_rate == "7"


@pytest.mark.parametrize(
    ("typed", "method"),
    [
        ("PayPal", "paypal"),
        ("Apple Pay", "applepay"),
        ("Cash on Delivery", "cash_on_delivery"),
        ("COD", "cash_on_delivery"),
        ("Sofort Überweisung", "sofort_uberweisung"),
        ("銀行振込", "other"),
    ],
)
def test_history_may_have_any_payment_method(shop, typed, method):
    PaymentMethod.objects.create(shop=shop, method="applepay")
    made = imported(LAMP | {"payment_method": typed, "status": "paid"})
    assert (made.payment_method, made.payments[0].method) == (method, method)


def test_a_statement_is_booked_under_the_shops_own_name_for_its_method(shop):
    PaymentMethod.objects.create(shop=shop, method="paypal")
    place(reference="1001")
    load("payments", lines("reference,amount", "1001,15.00"), method="PayPal")
    assert order("1001").payments[0].method == "paypal"


def test_a_country_and_a_customer_id_can_be_mapped_from_any_columns():
    row = LAMP | {"Land": "United Kingdom", "Kunde": "17850.0"}
    made = imported(row, columns={"country": "Land", "customer_id": "Kunde"})
    assert (made.country, made.customer.customer_id) == ("GB", "17850")
    assert {entry.country for entry in journal(send(made, messages.EditAddress(name="Ada")))} == {"GB"}


def test_a_bare_refund_holds_an_open_order_and_counts_for_the_line_that_is_dropped():
    made = imported(LAMP | {"unit_price": "30", "status": "paid", "refunded": "30"}, LAMP | {"unit_price": "70"})
    assert ([hold.kind for hold in made.open_holds], made.refunds[0].unexplained) == (["refunded"], 3000)
    assert send(made, messages.Refund("Sold out", lines=units(made, 1))).refunded == 3000


def test_a_refund_that_the_file_puts_down_to_units_needs_no_explanation():
    made = imported(TEN_CUPS | {"refunded": "30", "quantity_returned": "3", "quantity_refunded": "3"})
    assert (made.refunds[0].unexplained, made.credited) == (0, 3000)
    assert send(made, messages.ReceiveReturn(units(made, 1), refund=True)).refunded == 4000


@pytest.mark.parametrize(
    ("fields", "day"),
    [({"refunded_at": "2024-03-05"}, "2024-03-05"), ({"shipped_at": "2024-02-02"}, "2024-02-02"), ({}, "2024-01-31")],
)
def test_a_refund_and_its_credit_get_the_best_date_that_the_file_has(fields, day):
    made = imported(TEN_CUPS | {"created_at": "2024-01-30", "paid_at": "2024-01-31", "refunded": "30"} | fields)
    sale, payment = ("2024-01-30", "sale", 10000), ("2024-01-31", "payment", -10000)
    assert by_day(made) == sorted([sale, payment, (day, "credit", -3000), (day, "refund", 3000)])


def test_an_order_without_a_date_was_placed_no_later_than_it_was_paid():
    made = imported(TEN_CUPS | {"paid_at": "2024-01-31"})
    assert by_day(made) == [("2024-01-31", "payment", -10000), ("2024-01-31", "sale", 10000)]


def test_a_cancellation_is_credited_on_its_day():
    made = imported(TEN_CUPS | {"status": "cancelled", "created_at": "2024-01-30", "cancelled_at": "2024-02-02"})
    assert by_day(made) == [("2024-01-30", "sale", 10000), ("2024-02-02", "credit", -10000)]


def refunds(*amounts_and_days, more=""):
    each = (
        f'{{"payment":1,"amount":"{amount}","status":"succeeded","requested_at":"{day}T12:00:00Z"{more}}}'
        for amount, day in amounts_and_days
    )
    return {"refunds": f"[{','.join(each)}]"}


def test_the_credits_of_an_old_export_are_dated_by_the_refunds_that_paid_them_out():
    past = {"line_credited": "30", "quantity_refunded": "3", "credited": "35", "tax": "0"}
    made = imported(OLD_EXPORT | past | refunds(("10", "2024-02-01"), ("5", "2024-03-01"), ("20", "2024-04-01")))
    credited = [(day, amount) for day, kind, amount in by_day(made) if kind == "credit"]
    assert credited == [("2024-02-01", -1000), ("2024-03-01", -500), ("2024-04-01", -2000)]
    assert (made.goodwill, made.written_off, [refund.credit for refund in made.refunds]) == (500, 0, [0, 500, 0])


def test_what_an_old_export_credits_with_no_refund_behind_it_is_a_write_off():
    made = imported(OLD_EXPORT | {"paid": "30", "credited": "70"})
    assert (made.due, made.written_off) == (0, 7000)
    assert send(made, messages.ReceiveReturn(units(made, 3), refund=True)).refunded == 0


def test_a_lost_dispute_in_an_old_export_is_a_chargeback_that_a_return_does_not_pay_again():
    hold = '[{"kind":"dispute","reference":"dp_1","placed_at":"2024-02-01T12:00:00Z"}]'
    lost = refunds(("30", "2024-03-01"), more=',"reference":"dp_1"')
    made = imported(OLD_EXPORT | lost | {"credited": "30", "holds": hold})
    assert by_day(made)[-2:] == [("2024-03-01", "chargeback", 3000), ("2024-03-01", "write_off", -3000)]
    assert send(made, messages.ReceiveReturn(units(made, 3), refund=True)).refunded == 3000


def test_a_return_counts_the_dashboard_refund_of_an_old_export_first():
    elsewhere = refunds(("30", "2024-03-01"), more=',"provider":"stripe","reason":"Refunded at stripe."')
    made = imported(OLD_EXPORT | elsewhere | {"credited": "30"})
    assert send(made, messages.ReceiveReturn(units(made, 3), refund=True)).refunded == 3000


def test_the_discount_that_an_old_exports_lines_do_not_have_is_the_shippings():
    made = imported(OLD_EXPORT | {"line_discount": "90", "shipping": "5", "discount": "92", "total": "13"})
    assert (made.lines[0].discount, made.shipping_discount) == (9000, 200)
