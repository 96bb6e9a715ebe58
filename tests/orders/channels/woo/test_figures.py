"""What an order sells, with no database and no call."""

import random
from decimal import Decimal

import msgspec
import pytest

from orders.channels.woocommerce.payloads import Order
from orders.channels.woocommerce.sales import sale_of
from orders.messages import Create
from orders.rules.money.pricing import divide
from tests.orders.channels.woo.conftest import sample


def sold(payload):
    """Checked against the limits that any other entrance has."""
    sale = sale_of(msgspec.convert(payload, Order, strict=False), {13})
    return msgspec.convert(msgspec.to_builtins(sale), Create)


def charged(sale):
    """What the customer pays for each line and the shipping, and the tax in that."""
    lines, shipping = divide(sale)
    return [(part.amount(sale.prices_include_tax), part.tax) for part in [*lines, shipping]]


def item(id, net, tax, rate=1, **more):
    return {"id": id, "total": net, "total_tax": tax, "taxes": [{"id": rate, "total": tax}], **more}


def test_lines_have_the_prices_that_the_customer_saw():
    sale = sold(sample("order-coupon-fee"))
    assert [(one.sku, one.name, one.quantity, one.unit_price, one.discount, one.tax_rate) for one in sale.lines] == [
        ("MUG", "Mug", 3, 999, 299, "19"),
        ("BOOK", "Book", 1, 1495, 149, "7"),
        ("VASE", "Vase", 1, 2490, 250, "19"),
        ("", "Fragile packing", 1, 250, 0, "19"),
    ]
    assert [(one.external_id, one.requires_shipping) for one in sale.lines[2:]] == [("10", True), ("13", False)]
    assert charged(sale) == [(2698, 431), (1346, 88), (2240, 358), (250, 40), (490, 78)]
    assert (sale.shipping_method, sale.shipping_tax_rate, sale.email) == ("Parcel", "19", "erika@example.com")
    assert str(sale.shipping_address) == "Erika Beispiel\nMusterweg 1\n10115 Berlin\nDE-BE\nDE"
    assert sale.created_at.isoformat() == "2027-01-02T16:14:18+00:00"


@pytest.mark.parametrize("name", ["order-coupon-fee", "order-inclusive-mixed"])
def test_unrounded_amounts_come_to_the_same(name):
    assert sold(sample(f"{name}-dp6")) == sold(sample(name))


@pytest.mark.parametrize("included", [True, False])
@pytest.mark.parametrize(("total_tax", "vase_tax"), [("26.37", 1074), ("26.35", 1072)])
def test_tax_that_was_rounded_at_the_subtotal_changes_no_price(included, total_tax, vase_tax):
    sale = sold(sample("order-tax-gap") | {"prices_include_tax": included, "total_tax": total_tax})
    assert charged(sale) == [(6294, 1005), (6722, vase_tax), (6728, 440), (250, 40), (490, 78)]


def test_a_negative_fee_comes_off_everything_with_its_tax():
    order = sample("order-cod") | {"line_items": [item(1, "30.00", "5.70", quantity=3, subtotal="30.00")]}
    order |= {"shipping_lines": [item(2, "10.00", "1.90")], "fee_lines": [item(3, "-4.00", "-0.76")]}
    sale = sold(order | {"prices_include_tax": False, "total": "42.84", "total_tax": "6.84"})
    assert charged(sale) == [(3213, 513), (1071, 171)]
    assert [(line.unit_price, line.discount) for line in sale.lines] == [(1000, 300)]


def test_shipping_lines_are_added_up_and_share_a_rate_only_if_it_is_the_same():
    order = sample("order-inclusive-mixed")
    order["shipping_lines"].append(item(99, "1.00", "0.07", rate=2, method_title="Letter &amp; stamp"))
    sale = sold(order | {"total": "65.84", "total_tax": "7.60"})
    assert (sale.shipping, sale.shipping_tax, sale.shipping_tax_rate) == (597, 85, None)
    assert sale.shipping_method == "Parcel, Letter & stamp"


@pytest.mark.parametrize(("compound", "rate"), [(False, "14.975"), (True, "15.47375")])
def test_the_rates_of_a_line_make_one(compound, rate):
    order = sample("order-virtual")
    order["line_items"][0]["taxes"] = [{"id": 3, "total": "0.17"}, {"id": 4, "total": "0.35"}, {"id": 1, "total": ""}]
    order["tax_lines"] = [
        {"rate_id": 4, "rate_percent": 9.975, "compound": compound},
        {"rate_id": 3, "rate_percent": 5},
        {"rate_id": 1, "rate_percent": 19},
    ]
    assert sold(order).lines[0].tax_rate == rate


def test_what_plugins_do_to_the_total_alone_is_kept():
    assert charged(sold(sample("order-cod") | {"total": "16.89"})) == [(999, 160), (200, 0), (490, 78)]
    assert charged(sold(sample("order-cod") | {"total": "9.89"})) == [(499, 160), (490, 78)]
    assert charged(sold(sample("order-cod") | {"total": "0.00"})) == [(0, 160), (0, 78)]


def test_odd_text_and_quantities_keep_no_order_out():
    order = sample("order-cod")
    order["billing"]["email"] = "erika at example"
    order["shipping"] = dict.fromkeys(order["shipping"], "")
    choices = [
        {"key": "Colour", "value": "Red &amp; <b>blue</b>"},
        {"key": "_own", "value": "x"},
        {"key": "a", "value": []},
    ]
    order["line_items"][0] |= {"quantity": 1.5, "name": "Cloth\x00<br>" + "!" * 2000, "meta_data": choices}
    sale = sold(order)
    [line] = sale.lines
    assert (line.name[:15], line.sku, line.quantity, line.unit_price) == ("1.5 of Cloth !!", "", 1, 999)
    assert (line.metadata, sale.email, sale.shipping_address.city) == ({"Colour": "Red & blue"}, "", "Berlin")


def test_any_mix_of_items_comes_to_the_stores_total_and_tax():
    dice, order = random.Random(1), sample("order-inclusive-mixed")

    def random_items(count, least, most):
        for _ in range(count):
            net, (rate, percent) = Decimal(dice.randint(least, most)) / 100, dice.choice([(1, 19), (2, 7)])
            tax = round(net * percent / 100, 2)
            yield item(dice.randrange(10**9), str(net), str(tax), rate, quantity=dice.randint(1, 7))

    for _ in range(500):
        groups = {
            "line_items": [*random_items(1, 2000, 9000), *random_items(dice.randint(0, 3), 0, 50)],
            "fee_lines": list(random_items(dice.randint(0, 2), -300, 300)),
            "shipping_lines": list(random_items(dice.randint(0, 2), 0, 900)),
        }
        items = [one for group in groups.values() for one in group]
        tax = sum(int(Decimal(one["total_tax"]) * 100) for one in items) + dice.randint(-1, 1)
        total = sum(int(Decimal(one["total"]) * 100) for one in items) + tax + dice.choice([0, 0, 1, -1, 300, -300])
        given = {
            "total": Decimal(total) / 100,
            "total_tax": Decimal(tax) / 100,
            "prices_include_tax": dice.random() < 0.5,
        }
        parts = charged(sold(order | groups | given))
        assert [sum(column) for column in zip(*parts, strict=True)] == [total, tax]


@pytest.mark.parametrize("taxes", [("622", "195", "1"), ("621.73", "195.15", "0.78")])
def test_a_shop_that_rounds_to_whole_forints_has_lines_in_whole_forints(taxes):
    """As WooCommerce 11.0.1 has it. The items' taxes get decimals if the shop's setting does later."""
    mugs = item(1, "3272.27", taxes[0], quantity=3, subtotal="3274.79", subtotal_tax="622")
    books = item(2, "2787.85", taxes[1], quantity=3, subtotal="2789.72", subtotal_tax="195")
    order = sample("order-inclusive-mixed") | {"currency": "HUF", "total": "6882.00", "total_tax": "818.00"}
    sale = sold(order | {"line_items": [mugs, books], "shipping_lines": [item(3, "4.12", taxes[2])]})
    assert charged(sale) == [(389400, 62200), (298300, 19500), (500, 100)]
    assert [(line.unit_price, line.discount) for line in sale.lines] == [(129900, 300), (99500, 200)]


@pytest.mark.parametrize(
    ("items", "total", "tax", "parts"),
    [
        ([("7636.97", "1451"), ("929.91", "65"), ("4.12", "1")], 10088, 1517, [(908800, 145100), (99500, 6500)]),
        ([("4.17", "0.83"), ("2.50", "0.50"), ("3.33", "0.67")], 12, 2, [(500, 83), (300, 50)]),
    ],
)
def test_items_that_come_to_a_whole_total_by_chance_are_rounded_only_if_their_taxes_are(items, total, tax, parts):
    *lines, shipping = (item(id, *figures) for id, figures in enumerate(items))
    order = sample("order-inclusive-mixed") | {"currency": "HUF", "total": total, "total_tax": tax}
    assert charged(sold(order | {"line_items": lines, "shipping_lines": [shipping]}))[:2] == parts
