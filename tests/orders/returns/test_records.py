"""Returns in files, month end and erasure."""

from collections import Counter
from decimal import Decimal

import pytest

from actors.testing import drain
from orders.models import Reordering, Shop
from orders.services.erasure import erase_customer, find
from tests.orders.admin.staff import Staff, text
from tests.orders.cast import SHOP
from tests.orders.files.desk import exported, load
from tests.orders.files.test_export import assert_round_trip
from tests.orders.money.till import BOOK, item
from tests.orders.month_end.books import table
from tests.orders.test_erasure import places_that_know

MUGS = item(1000, 5, tax=950, tax_rate="19")


def test_returns_and_their_links_read_back_the_same(sell):
    Shop.objects.update(time_zone="Europe/Berlin")
    sale = sell(BOOK, MUGS, reference="1").pay().delivered().back(0)
    sale.exchanged_for(item(500), fee=100)
    sale.ask(1, note='=1+1, "please"').about_it("decline_return", reason="No").ask(1, 3).arrives(1, 2, damaged=1)
    assert_round_trip()
    assert list(Reordering.objects.filter(tenant="copy").values_list("original", "successor")) == [("1", "1-R1")]


@pytest.mark.parametrize(
    ("was", "typed", "said"),
    [
        ('""id"":1', '""id"":2', "must name some of the order's lines"),
        ('""awaited"":2', '""awaited"":3', "do not add up"),
        ('""requested""', '""refunded""', "do not fit its status"),
        ('2,""reason"":""Too small"",""awaited"":2', '6,""reason"":""x"",""awaited"":6', "than was sent"),
    ],
)
def test_a_file_cannot_claim_what_is_not_there(sell, was, typed, said):
    sell(MUGS).pay().delivered().ask(0, 2)
    Shop.objects.create(slug="copy", name="Copy")
    (result,) = load("orders", exported().replace(was, typed), shop="copy")
    assert said in str(result)


def test_month_end_has_the_fee_and_the_new_sale_and_no_cash_for_what_is_carried(sell):
    sell(MUGS).pay().delivered().back(0, 5).exchanged_for(item(2000, tax=140, tax_rate="7"), fee=119)
    sums = Counter()
    for row in table():
        sums[row["kind"], row["tax_rate"]] += Decimal(row["tax"])
        sums[row["method"]] += Decimal(row["amount"])
    assert [str(sums["sale", "19"]), str(sums["credit", "19"]), str(sums["sale", "7"])] == ["9.69", "-9.50", "1.40"]
    assert (sums["carried"], sums["card"]) == (0, -Decimal("1.19") - Decimal("21.40"))


def test_erasure_takes_what_was_typed_and_follows_the_replacement(sell, api, mail_folder):
    sale = sell(MUGS, name="Zebulon Quist").pay().delivered()
    lines = [sale.units(0, 2)[0] | {"reason": "Gave me eczema"}]
    api.command(sale, "request_return", {"lines": lines, "note": "Eczema"}, **{"Idempotency-Key": "1"})
    sale.about_it("approve_return", answer="Sorry about the eczema").arrives().about_it("replace", reason="eczema")
    sale.successor.do("edit_address", email="other@example.com")
    stranger = sell(MUGS, email="bob@example.com").pay().delivered()
    stranger.do("request_return", lines=[stranger.units()[0] | {"reason": "Zebulon Quist did not like it"}])
    drain()
    assert "A return is open" in str(find(SHOP, email="ada@example.com").traces[0].warnings)
    erase_customer(SHOP, email="ada@example.com")
    assert places_that_know("eczema|zebulon") == set()
    assert "did not like it" in stranger.last["lines"][0]["reason"]
    assert sale.refusal("replace", lines=sale.units())[0] == "ERASED"
    assert sale.arrives().about_it("refund_return").paid_out == [1190]


def test_carried_money_is_refunded_by_the_method_that_it_came_by_however_often_it_was_carried(sell, shop):
    Shop.objects.update(time_zone="Europe/Berlin")
    first = sell(item(3000), payment_method="invoice").transfer(3000, "paypal").delivered().back()
    second = first.exchanged_for(item(3000))
    third = second.delivered().back().exchanged_for(item(1000)).do("cancel", reason="Asked for")
    sums = Counter()
    for row in table():
        sums[row["kind"], row["method"]] += Decimal(row["amount"])
    assert (sums["payment", "carried"], sums["refund", "carried"], sums["refund", "paypal"]) == (-40, 40, 30)
    page = text(Staff("finance", shop).order(third))
    assert "Payment from an earlier order, by paypal" in page
    assert ("Refund: paypal" in page, "by carried" in page) == (True, False)
    assert_round_trip()


def test_the_mail_of_an_unpaid_exchange_does_not_say_that_anything_counts_towards_it(sell, mailoutbox):
    sell(item(3000), reference="7", payment_method="invoice").do("accept").delivered().back().exchanged_for(item(3000))
    drain()
    (body,) = (mail.body for mail in mailoutbox if mail.subject == "Your new order 7-R1")
    assert "Those goods are taken off order 7, and EUR 30.00 is to be paid for this one.\n" in body
