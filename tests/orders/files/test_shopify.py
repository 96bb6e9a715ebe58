from datetime import datetime
from decimal import Decimal

import pytest

from orders import messages
from tests.orders.cast import send
from tests.orders.files.desk import load, order, table

pytestmark = pytest.mark.usefixtures("shop")

MUGS = {
    "Name": "#1001",
    "Created at": "2025-05-11 09:55:16 -0400",
    "Lineitem quantity": "2",
    "Lineitem name": "Mug",
    "Lineitem price": "5.00",
    "Lineitem sku": "",
    "Lineitem requires shipping": "true",
    "Lineitem fulfillment status": "pending",
    "Lineitem discount": "0.00",
}
ORDER = {
    "Email": "",
    "Financial Status": "paid",
    "Fulfillment Status": "unfulfilled",
    "Currency": "EUR",
    "Shipping": "4.00",
    "Taxes": "0.00",
    "Total": "34.00",
    "Billing Name": "",
    "Shipping Name": "Ada Example",
    "Shipping Zip": "'01067",
    "Refunded Amount": "0.00",
}
SENT = {"Lineitem fulfillment status": "fulfilled"}
UNPAID = {"Financial Status": "pending"}
FULFILLED = {"Fulfillment Status": "fulfilled"}


def imported(fields):
    (result,) = load(
        "orders", table([MUGS | ORDER | fields, MUGS | {"Lineitem name": "Pot", "Lineitem price": "10.00"}])
    )
    assert result.verdict == "done", result.message
    return order("#1001")


def test_an_export_needs_no_options():
    made = imported({"Payment Method": "Cash on Delivery (COD)", "Payment Reference": "c123.1"})
    assert (made.total, made.payment_method, made.payments[0].reference) == (3400, "cash_on_delivery", "c123.1")
    assert (made.customer.name, made.customer.shipping_address.postal_code) == ("Ada Example", "01067")
    assert made.created_at == datetime.fromisoformat("2025-05-11T13:55:16Z")


@pytest.mark.parametrize(
    ("fields", "status", "paid", "due", "shipped"),
    [
        ({}, "PAID", 3400, 0, [0, 0]),
        (SENT | {"Fulfillment Status": "partial"}, "PAID", 3400, 0, [2, 0]),
        (FULFILLED, "SHIPPED", 3400, 0, [2, 2]),
        (FULFILLED | UNPAID, "SHIPPED", 0, 3400, [2, 2]),
        (FULFILLED | {"Financial Status": "partially_refunded", "Refunded Amount": "5.00"}, "SHIPPED", 3400, 0, [2, 2]),
        (UNPAID | SENT | {"Fulfillment Status": "partial"}, "ACCEPTED", 0, 3400, [2, 0]),
        (UNPAID, "NEW", 0, 3400, [0, 0]),
        ({"Financial Status": "partially_paid", "Outstanding Balance": "4.00"}, "NEW", 3000, 400, [0, 0]),
        (FULFILLED | SENT | {"Cancelled at": "2025-05-12 10:00:00 -0400"}, "CANCELLED", 3400, 0, [2, 0]),
    ],
)
def test_the_state_follows_from_cancellation_fulfilment_and_payment(fields, status, paid, due, shipped):
    made = imported(fields)
    assert (made.status, made.paid, made.due, [line.shipped for line in made.lines]) == (status, paid, due, shipped)


@pytest.mark.parametrize(
    ("fields", "total", "tax", "discount", "lines"),
    [
        ({"Taxes": "5.43"}, 3400, 543, 0, 2),
        ({"Taxes": "3.00", "Total": "37.00"}, 3700, 300, 0, 2),
        ({"Discount Amount": "4.00", "Total": "30.00"}, 3000, 0, 400, 2),
        ({"Taxes": "3.00", "Lineitem discount": "3.00"}, 3400, 300, 300, 2),
        ({"Total": "36.50"}, 3650, 0, 0, 3),
        ({"Lineitem quantity": "0", "Total": "24.00"}, 2400, 0, 0, 1),
    ],
)
def test_the_files_total_is_the_truth(fields, total, tax, discount, lines):
    made = imported(fields)
    assert (made.total, made.tax, made.discount, len(made.lines)) == (total, tax, discount, lines)


def test_a_paid_order_with_a_balance_outstanding_is_held_since_a_line_may_have_been_removed():
    made = imported({"Outstanding Balance": "10.00"})
    assert (made.paid, made.due, [hold.kind for hold in made.open_holds]) == (2400, 1000, ["manual", "balance"])


@pytest.mark.parametrize(
    ("fields", "paid", "refunded"),
    [
        ({"Outstanding Balance": "20.00"}, 1400, 0),
        ({"Outstanding Balance": "19.00"}, 1500, 0),
        ({"Outstanding Balance": "21.00"}, 1300, 0),
        ({"Financial Status": "partially_refunded", "Refunded Amount": "20.00"}, 3400, 2000),
        ({}, 3400, 0),
    ],
)
def test_a_line_that_never_left_a_fulfilled_order_was_removed_and_leaves_nothing_to_settle(fields, paid, refunded):
    made = imported(FULFILLED | SENT | fields)
    assert [(line.shipped, line.cancelled) for line in made.lines] == [(2, 0), (0, 2)]
    assert (made.status, made.paid, made.refunded, made.due, made.owed) == ("SHIPPED", paid, refunded, 0, 0)


def test_a_status_is_read_however_it_is_typed_and_an_unknown_one_is_refused():
    (result,) = load("orders", table([MUGS | ORDER | {"Fulfillment Status": "versendet"}]))
    assert "no such status" in result.message
    made = imported({"Financial Status": "Paid.", "Fulfillment Status": "On hold"})
    assert (made.status, [hold.kind for hold in made.open_holds]) == ("PAID", ["manual"])


def test_a_line_that_shipped_in_part_holds_the_order_for_staff_to_count():
    assert "how many" in imported({"Lineitem fulfillment status": "partial"}).open_holds[0].reason


def test_a_return_counts_the_refunded_amount_first():
    made = imported(FULFILLED | {"Financial Status": "partially_refunded", "Refunded Amount": "30.00"})
    assert send(made, messages.ReceiveReturn(refund=True, shipping=True)).refunded == 3400
    assert [refund.amount for refund in made.refunds] == [3000, 400]


def test_an_unfulfilled_order_with_a_refund_is_held_since_no_line_is_named():
    made = imported({"Financial Status": "partially_refunded", "Refunded Amount": "10.00"})
    assert [hold.kind for hold in made.open_holds] == ["refunded"]


@pytest.mark.parametrize(
    ("fields", "discounts"),
    [
        ({"Lineitem discount": "3.00", "Discount Amount": "3.00", "Total": "31.00"}, [300, 0, 0]),
        ({"Lineitem discount": "3.00", "Discount Amount": "0.00", "Total": "31.00"}, [300, 0, 0]),
        ({"Lineitem discount": "5.00", "Discount Amount": "7.50", "Total": "26.50"}, [550, 200, 0]),
        ({"Lineitem discount": "5.00", "Discount Amount": "2.50", "Total": "26.50"}, [550, 200, 0]),
        ({"Discount Amount": "4.00", "Subtotal": "30.00", "Total": "30.00"}, [0, 0, 400]),
        ({"Discount Amount": "3.00", "Subtotal": "27.00", "Total": "31.00"}, [100, 200, 0]),
    ],
)
def test_a_discount_stays_on_what_it_was_for(fields, discounts):
    made = imported(fields)
    assert [*(line.discount for line in made.lines), made.shipping_discount] == discounts


def taxed(total, *taxes):
    fields = {"Total": total, "Taxes": sum(Decimal(value) for _, value in taxes)}
    for number, (name, value) in enumerate(taxes, 1):
        fields |= {f"Tax {number} Name": name, f"Tax {number} Value": value}
    return fields


NO_SHIPPING_TAX = (0, None)


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        (taxed("34.00", ("DE MwSt 19%", "5.43")), [(160, "19"), (319, "19"), (64, "19")]),
        (taxed("34.00", ("ES IVA 21 %", "5.21")), [(174, "21"), (347, "21"), NO_SHIPPING_TAX]),
        (taxed("36.55", ("State 6%", "1.80"), ("City 2.5%", "0.75")), [(85, "8.5"), (170, "8.5"), NO_SHIPPING_TAX]),
        (taxed("39.26", ("VAT 7%", "0.70"), ("VAT 19%", "4.56")), [(70, "7"), (380, "19"), (76, "19")]),
        (taxed("36.00", ("VAT 10%", "2.00")) | {"Lineitem taxable": "false"}, [(0, None), (200, "10"), (0, None)]),
        # No rate is named, and then no way to apply the rate gives the amount.
        (taxed("37.00", ("VAT", "3.00")), [(100, None), (200, None), NO_SHIPPING_TAX]),
        (taxed("37.00", ("VAT 19%", "3.00")), [(100, None), (200, None), NO_SHIPPING_TAX]),
        # Either line may be the one with the lower rate.
        (
            taxed("49.20", ("VAT 7%", "1.40"), ("VAT 19%", "3.80")) | {"Lineitem price": "10.00"},
            [(260, None), (260, None), NO_SHIPPING_TAX],
        ),
    ],
)
def test_a_rate_is_taken_only_where_the_amounts_leave_no_doubt(fields, parts):
    made = imported(fields)
    assert [*((line.tax, line.tax_rate) for line in made.lines), (made.shipping_tax, made.shipping_tax_rate)] == parts


def test_it_has_the_billing_address_the_shipping_method_and_the_notes():
    fields = {"Billing Address1": "1 Main St", "Billing Country": "AT", "Shipping Method": "Express", "Notes": "Ring"}
    made = imported(fields)
    assert made.customer.billing_address == messages.Address(line1="1 Main St", country="AT")
    assert (made.country, made.customer.shipping_method, made.customer.note) == ("AT", "Express", "Ring")


@pytest.mark.parametrize(
    ("gateway", "method"),
    [
        ("Shopify Payments", "card"),
        ("PayPal Express Checkout", "paypal"),
        ("Bank Deposit", "transfer"),
        ("Klarna", "klarna"),
        ("", "card"),
    ],
)
def test_the_gateway_gives_the_payment_method(gateway, method):
    assert imported({"Payment Method": gateway}).payments[0].method == method
