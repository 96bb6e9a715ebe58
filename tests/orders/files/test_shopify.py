from datetime import datetime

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
        ({"Taxes": "5.43"}, 3400, 0, 0, 2),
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


def test_a_line_that_shipped_in_part_holds_the_order_for_staff_to_count():
    assert "how many" in imported({"Lineitem fulfillment status": "partial"}).open_holds[0].reason


def test_only_what_has_not_been_refunded_can_be():
    made = imported(FULFILLED | {"Financial Status": "partially_refunded", "Refunded Amount": "30.00"})
    assert send(made, messages.ReceiveReturn(refund=True)).refunded == 3400
