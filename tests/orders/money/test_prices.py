"""A storefront's figures are taken as given, and what comes back is what was charged for it."""

import pytest

from actors.testing import drain
from orders.models import Entry, Order
from orders.services.configuration import configure
from tests.orders.cast import SHOP
from tests.orders.money.till import BOOK, LAMP, SHIPPING, item, order_body


def test_all_of_a_whole_order_comes_back(sell):
    configure(SHOP, "[methods.paypal]")
    address = dict.fromkeys(["name", "company", "line1", "line2", "region", "postal_code", "city", "phone"], "x")
    line = LAMP | {"discount": 500, "external_id": "77", "metadata": {"engraving": "Für Ada", "lines": 2, "gift": True}}
    given = SHIPPING | {
        "prices_include_tax": True,
        "shipping_discount": 100,
        "total": 10400,
        "billing_address": address | {"country": "AT"},
        "shipping_method": "Express",
        "note": "Ring twice.\nThanks",
        "vat_id": "ATU12345678",
        "customer_id": "c-9",
        "locale": "de-AT",
        "created_at": "2026-03-01T10:00:00Z",
        "metadata": {"campaign": "spring"},
        "payment_method": "paypal",
    }
    sale = sell(line, **given)
    assert {field: sale[field] for field in given} == given
    assert {field: sale["lines"][0][field] for field in line} == line
    assert sale.figures("tax", "discount", "due") == (2090, 600, 10400)
    assert sale.pay().entries("kind", "method")[-1] == ("payment", "paypal")


@pytest.mark.parametrize(
    ("lines", "fields", "faulty"),
    [
        ([BOOK, LAMP], {"tax": 2599}, "tax"),
        ([BOOK], {"tax": 0}, "tax"),
        ([BOOK], SHIPPING | {"tax": 700}, "tax"),
        ([item(100, discount=50)], {"discount": 49}, "discount"),
        ([BOOK], {"total": 10000}, "total"),
        ([BOOK], {"total": 10700, "prices_include_tax": True}, "total"),
        ([item(100, discount=101)], {}, "lines[0].discount"),
        ([item(100, tax=101)], {"prices_include_tax": True}, "lines[0].tax"),
        ([BOOK], {"shipping": 500, "shipping_discount": 501}, "shipping_discount"),
        ([item(100, tax_rate=19)], {}, "lines[0].tax_rate"),
        ([item(100, tax_rate="19%")], {}, "lines[0].tax_rate"),
        ([BOOK], {"payment_method": "paypal"}, "payment_method"),
        ([BOOK], {"created_at": "2199-01-01T00:00:00Z"}, "created_at"),
        ([BOOK], {"locale": "../de"}, "locale"),
        ([BOOK], {"metadata": {"a": {"nested": 1}}}, "metadata"),
        ([BOOK], {"metadata": {"a": "\0"}}, "metadata"),
        ([BOOK], {"metadata": {"a": "x" * 1001}}, "metadata"),
        ([item(1, metadata=dict.fromkeys(map(str, range(101)), ""))], {}, "lines[0].metadata"),
    ],
)
def test_figures_that_do_not_fit_are_refused_by_name(api, lines, fields, faulty):
    answer = api.post("orders/", order_body(*lines, **fields))
    assert (answer.status_code, list(answer.json()["errors"])) == (400, [faulty])
    assert not Order.objects.exists()


def without_tax(line):
    return {field: value for field, value in line.items() if field != "tax"}


@pytest.mark.parametrize(
    ("lines", "fields", "taxes"),
    [
        ([item(3000), item(1000)], {"tax": 400, "shipping": 500}, [300, 100, 0]),
        ([BOOK, item(10000)], {"tax": 2600}, [700, 1900, 0]),
        ([item(10000, tax_rate="0"), item(10000)], {"tax": 1900}, [0, 1900, 0]),
        ([BOOK, LAMP], {"tax": 2790, "shipping": 1000}, [700, 1900, 190]),
        ([BOOK, LAMP], {"tax": 2601}, [700, 1901, 0]),
        (
            [without_tax(BOOK), without_tax(LAMP)],
            {"tax": 2790, "shipping": 1000, "shipping_tax_rate": "19"},
            [700, 1900, 190],
        ),
        (
            [item(10700, tax_rate="7"), item(11900, tax_rate="19")],
            {"tax": 2600, "prices_include_tax": True},
            [700, 1900, 0],
        ),
        ([item(10000, discount=5000), item(10000)], {"tax": 1500}, [500, 1000, 0]),
        ([without_tax(BOOK), without_tax(LAMP), item(0)], {"tax": 2600}, [700, 1900, 0, 0]),
        (
            [without_tax(BOOK)],
            {"tax": 540, "discount": 5000, "shipping": 1000, "shipping_tax_rate": "19"},
            [350, 190],
        ),
        ([item(100)], {"tax": 176, "shipping": 1000, "prices_include_tax": True}, [16, 160]),
        ([item(0), item(0)], {"tax": 2}, [1, 1, 0]),
        ([without_tax(LAMP)], {}, [0, 0]),
    ],
)
def test_only_the_tax_that_nothing_claims_is_spread(sell, lines, fields, taxes):
    sale = sell(*lines, **fields)
    assert [*(line["tax"] for line in sale["lines"]), sale["shipping_tax"]] == taxes


def test_a_coupon_for_the_order_is_spread_over_what_the_lines_own_discounts_leave(sell):
    sale = sell(item(10000, discount=5000), item(10000), discount=6500, shipping=500)
    assert [line["amount"] for line in sale["lines"]] == [4500, 9000]


def test_a_coupon_takes_as_much_off_a_book_as_off_a_lamp_of_the_same_price(sell):
    sale = sell(BOOK | {"tax": 630}, LAMP | {"tax": 1710}, discount=2000)
    assert sale.pay().do("ship").take_back()["refunded"] == 9630


class TestReturns:
    def test_a_book_gives_back_its_own_tax(self, sell):
        sale = sell(BOOK, LAMP).pay().do("ship").take_back()
        assert (sale["refunded"], sale.tax_by_rate) == (10700, {"19": 1900})

    def test_a_price_that_includes_tax_gives_back_that_price(self, sell):
        sale = sell(item(11900, 2, tax=3800, tax_rate="19"), prices_include_tax=True).pay().do("ship").take_back()
        assert (sale["total"], sale["refunded"], sale.tax_by_rate) == (23800, 11900, {"19": 1900})

    def test_a_discounted_line_gives_back_its_discounted_price(self, sell):
        assert sell(item(10000, discount=5000), item(10000)).pay().do("ship").take_back()["refunded"] == 5000

    def test_a_coupon_for_the_shipping_takes_nothing_from_the_goods(self, sell):
        assert sell(item(2000), shipping=500, shipping_discount=500).pay().do("ship").take_back()["refunded"] == 2000

    def test_the_shipping_can_go_back_with_a_return_and_only_once(self, sell):
        sale = sell(BOOK, LAMP, **SHIPPING).pay().do("ship")
        assert sale.refusal("receive_return", lines=sale.units(), shipping=True)[0] == "INVALID"
        assert [refund["amount"] for refund in sale.take_back(shipping=True)["refunds"]] == [11890]
        assert (sale.take_back(1, shipping=True)["refunded"], sale.tax_by_rate) == (23790, {})

    def test_units_that_do_not_divide_give_back_all_of_their_tax_in_the_end(self, sell):
        sale = sell(item(333, 3, tax=190, tax_rate="19")).pay().do("ship").take_back().take_back().take_back()
        assert [refund["amount"] for refund in sale["refunds"]] == [396, 396, 397]
        assert sale.tax_by_rate == {}

    def test_goodwill_moves_to_the_rate_of_what_is_kept(self, sell):
        sale = sell(BOOK, LAMP).pay().do("ship").do("refund", reason="Late", amount=2260)
        assert sale.tax_by_rate == {"7": 630, "19": 1710}
        # 96.40 is left to pay for the lamp, of which 19/119 is tax.
        assert (sale.take_back()["refunded"], sale.tax_by_rate) == (12960, {"19": 1539})
        assert (sale.take_back(1)["refunded"], sale.tax_by_rate) == (22600, {})


def test_a_reorder_has_the_same_figures_and_details(sell, api):
    old = sell(BOOK, LAMP | {"discount": 100}, **SHIPPING, vat_id="DE1", shipping_discount=50)
    old.do("cancel", reason="Late").do("reorder", reference="again")
    (new,) = api.get("orders/?reference=again").json()["results"]
    assert [(line["tax"], line["tax_rate"], line["discount"]) for line in new["lines"]] == [
        (700, "7", 0),
        (1900, "19", 100),
    ]
    assert (new["total"], new["shipping_tax"], new["vat_id"]) == (23640, 190, "DE1")


class TestEdits:
    def test_a_voucher_does_not_grow_with_the_quantity(self, sell):
        sale = sell(item(1000), discount=1000)
        assert sale.edit(50)["total"] == 49000
        assert sale.edit(1)["total"] == 0

    def test_an_added_unit_has_the_tax_of_its_undiscounted_price(self, sell):
        sale = sell(item(10000, discount=5000, tax=950, tax_rate="19")).edit(2)
        assert sale.figures("tax", "discount", "total") == (2850, 5000, 17850)

    def test_fewer_units_lower_tax_and_discount_and_going_back_restores_them(self, sell):
        sale = sell(item(1000, 4, discount=400, tax=684, tax_rate="19"))
        assert sale.edit(1).figures("tax", "discount", "total") == (171, 100, 1071)
        assert sale.edit(4).figures("tax", "discount", "total") == (684, 400, 4284)

    def test_an_edit_can_give_the_discount_and_the_tax(self, sell):
        sale = sell(LAMP)
        assert sale.edit(2, discount=2000).figures("tax", "total") == (3420, 21420)
        assert sale.edit(1).figures("tax", "total") == (1710, 10710)
        assert sale.edit(3, discount=0, tax=5701)["total"] == 35701
        assert sale.refusal("edit_lines", lines=[sale.units()[0] | {"discount": 20000}])[0] == "INVALID"

    def test_a_corrected_country_takes_the_sale_and_its_credits_along(self, sell):
        sale = sell(BOOK, LAMP, shipping_address={"country": "germany"}).do("credit", reason="Late", amount=2260)
        sale.do("edit_address", shipping_address={"country": "at"})
        by_country = {"DE": 0, "AT": 0}
        for entry in Entry.objects.all():
            by_country[entry.country] += entry.amount
        assert by_country == {"DE": 0, "AT": 20340}


class TestOrdersThatComeToNothing:
    def test_a_request_for_payment_makes_one_paid(self, sell, mailoutbox):
        sale = sell(item(1000), discount=1000).do("request_payment")
        drain()
        assert sale.figures("status", "deadline_at", "payment_url") == ("PAID", None, None)
        assert not any("Please pay" in mail.body for mail in mailoutbox)

    def test_one_that_waits_is_paid_once_an_edit_or_a_credit_leaves_nothing_due(self, sell):
        assert sell(item(1000), item(0)).do("request_payment").edit(0)["status"] == "PAID"
        assert sell(item(1000)).do("request_payment").do("credit", reason="Gift", amount=1000)["status"] == "PAID"
