from datetime import date

import pytest

from orders.files import FileError
from tests.orders.files.desk import lines, load, order, table

pytestmark = pytest.mark.usefixtures("shop")


def imported(rows, format, **options):
    (result,) = load("orders", rows if isinstance(rows, str) else table(rows), **options)
    assert (result.verdict, result.format) == ("done", format), result.message
    return order(result.key)


def etsy(*, posted="02/03/2024", british=False):
    header = (
        "Sale Date,Item Name,Quantity,Price,Discount Amount,Shipping Discount,Order Shipping,Order Sales Tax,"
        "Item Total,Currency,Date Paid,Date Shipped,Ship City,Order ID,Variations,Payment Type,VAT Paid by Buyer"
    )
    if british:
        header = header.replace("Shipping", "Delivery").replace("Shipped", "Posted").replace("Ship ", "Delivery ")
    return lines(
        header,
        f"02/01/24,Print,2,10.00,3.00,2.00,1.50,0.40,20,GBP,02/01/2024,{posted},Leeds,77,Size:A3,online_cc,0",
        f"02/01/24,Card,1,4.00,0,0,0,0,4,GBP,02/01/2024,{posted},Leeds,77,,online_cc,0.80",
    )


@pytest.mark.parametrize("british", [False, True])
def test_etsy_has_the_orders_amounts_on_its_first_row_and_its_state_in_dates(british):
    made = imported(etsy(british=british), "Etsy's order items")
    assert (made.status, made.total, made.paid, made.payment_method) == ("SHIPPED", 2290, 2290, "card")
    assert (made.shipping, made.shipping_discount, made.discount, made.tax) == (350, 200, 500, 40)
    assert (made.lines[0].name, made.lines[1].metadata) == ("Print (Size:A3)", {"vat_collected_by_etsy": "0.80"})
    assert (made.shipments[0].shipped_at.date(), made.customer.shipping_address.city) == (date(2024, 2, 2), "Leeds")


def test_an_etsy_order_without_a_date_shipped_is_still_to_ship():
    assert imported(etsy(posted=""), "Etsy's order items").status == "PAID"


WEBTOFFEE = "a WooCommerce export (WebToffee)"
WOO = {
    "order_id": "9",
    "order_number": "1009",
    "order_date": "2024-02-01 10:00:00",
    "paid_date": "",
    "status": "processing",
    "shipping_total": "4.201681",
    "shipping_tax_total": "0.80",
    "fee_total": "1.00",
    "fee_tax_total": "0.19",
    "tax_total": "4.41",
    "order_total": "27.61",
    "order_currency": "EUR",
    "payment_method": "stripe",
    "billing_first_name": "Ada",
    "billing_last_name": "Example",
    "shipping_postcode": "01067",
    "tax_items": "rate_id:1|code:DE-1|total:4.41|label:VAT|tax_rate_compound:|rate_percent:19",
    "refund_items": "",
}
CELLS = {
    "line_item_1": 'name:Mug | blue|product_id:7|sku:MUG|quantity:3|total:9.00|sub_total:10.00|tax:1.71|meta:a:{"b":1}',
    "line_item_2": "name:Pot|product_id:8|sku:|quantity:1|total:9.00|sub_total:9.00|tax:1.71",
    "line_item_3": "",
}
ITEM = ["item_name", "item_sku", "item_quantity", "item_subtotal", "item_total", "item_total_tax"]
ROWS = [["Mug | blue", "MUG", "3", "10", "9.0001", "1.71002"], ["Pot", "", "1", "9", "9", "1.71"]]
PAID = {"paid_date": "2024-02-01 10:01:00"}


@pytest.mark.parametrize("rows", [[WOO | CELLS], [WOO | dict(zip(ITEM, row, strict=True)) for row in ROWS]])
def test_woocommerce_has_its_lines_in_cells_or_in_rows(rows):
    made = imported(rows, WEBTOFFEE)
    assert [(line.name, line.quantity, line.amount, line.tax, line.tax_rate) for line in made.lines] == [
        ("Mug | blue", 3, 1071, 171, "19"),
        ("Pot", 1, 1071, 171, "19"),
        ("Fees", 1, 119, 19, "19"),
    ]
    assert (made.key, made.total, made.shipping_amount, made.payment_method) == ("1009", 2761, 500, "card")
    assert (made.customer.name, made.customer.shipping_address.postal_code) == ("Ada Example", "01067")


@pytest.mark.parametrize(
    ("fields", "status", "paid", "refunded", "held"),
    [
        ({"status": "wc-completed"}, "SHIPPED", 2761, 0, False),
        ({}, "PAID", 2761, 0, False),
        (PAID | {"payment_method": "cod"}, "ACCEPTED", 0, 0, False),
        ({"status": "on-hold"}, "NEW", 0, 0, False),
        (PAID | {"status": "on-hold"}, "PAID", 2761, 0, True),
        ({"status": "failed"}, "CANCELLED", 0, 0, False),
        (PAID | {"status": "cancelled"}, "CANCELLED", 2761, 0, False),
        ({"status": "refunded"}, "CANCELLED", 2761, 2761, False),
        ({"refund_items": "amount:5|reason:a|date:x;amount:1.50|reason:|date:y"}, "PAID", 2761, 650, True),
    ],
)
def test_woocommerces_states_and_refunds(fields, status, paid, refunded, held):
    made = imported([WOO | CELLS | fields], WEBTOFFEE)
    assert (made.status, made.paid, made.refunded, bool(made.open_holds)) == (status, paid, refunded, held)


@pytest.mark.parametrize(
    ("fields", "cause"), [({"status": "in-production"}, "one of NEW"), ({"line_item_2": "name:Pot"}, "no quantity")]
)
def test_what_woocommerce_does_not_define_is_refused(fields, cause):
    (result,) = load("orders", table([WOO | CELLS | fields]))
    assert result.verdict == "refused" and cause in result.message


def test_the_advanced_export_has_quantities_less_their_refunds():
    content = lines(
        "Order Number,Order Status,Postcode (Shipping),Payment Method Title,Order Shipping Amount,Order Refund Amount,"
        "Order Total Amount,Order Total Tax Amount,SKU,Item Name,Quantity (- Refund),Item Cost,Discount Amount",
        "5,Completed,1010,Direct bank transfer,4,7,21,0,MUG,Mug,2,5,1",
        "5,Completed,1010,Direct bank transfer,4,7,21,0,POT,Pot,0,7,1",
    )
    made = imported(content, "a WooCommerce export (Advanced Order Export)", currency="EUR")
    assert (made.status, made.total, made.refunded, made.due, made.payment_method) == (
        "SHIPPED",
        2100,
        700,
        0,
        "transfer",
    )
    assert [(line.sku, line.shipped) for line in made.lines if line.requires_shipping] == [("MUG", 2)]


MUGS = {"reference": "A", "currency": "EUR", "quantity": "3", "unit_price": "5", "paid_at": "", "shipped_at": ""}
DAY = "2024-02-01"


@pytest.mark.parametrize(
    ("fields", "options", "status", "paid"),
    [
        ({"paid_at": DAY, "shipped_at": DAY}, {}, "SHIPPED", 1500),
        ({"paid_at": DAY}, {}, "PAID", 1500),
        ({"paid_at": DAY, "paid": "5"}, {}, "NEW", 500),
        ({"shipped_at": DAY}, {}, "SHIPPED", 0),
        ({"paid_at": DAY, "cancelled_at": DAY}, {}, "CANCELLED", 1500),
        ({"Order Status": "Completed"}, {}, "SHIPPED", 1500),
        ({}, {"columns": {"status": "delivered"}}, "DELIVERED", 1500),
    ],
)
def test_a_plain_table_gets_its_state_from_a_column_the_mapping_or_its_dates(fields, options, status, paid):
    made = imported([MUGS | fields], "a plain table", **options)
    assert (made.status, made.paid) == (status, paid)


def test_amounts_per_line_are_neither_doubled_nor_halved():
    content = lines("reference,quantity,Sum,Postage,discount", "A,3,10.00,1.50,1", "A,2,8.00,1.50,1")
    made = imported(content, "a plain table", currency="EUR", columns={"line_total": "Sum", "line_shipping": "Postage"})
    assert (made.total, made.shipping, sum(line.amount for line in made.lines)) == (2000, 300, 1700)


def test_rows_with_different_shipping_are_refused_with_the_fix():
    (result,) = load("orders", table([MUGS | {"shipping": "1"}, MUGS | {"shipping": "2"}]))
    assert "--map line_shipping=shipping" in result.message


def test_a_column_that_is_per_line_in_one_order_is_not_halved_in_another():
    rows = [MUGS | {"reference": key, "shipping": cost} for key, cost in ["A1", "A1", "B1", "B2"]]
    with pytest.raises(FileError, match=r"order at row 4, and repeats in that at row 2.*--map line_shipping="):
        load("orders", table(rows))
    assert [result.amount for result in load("orders", table(rows), columns={"line_shipping": "shipping"})] == [
        3200,
        3300,
    ]
