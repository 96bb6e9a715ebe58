"""What an exchange or a replacement gets from its original, and what either pays out afterwards."""

import pytest
from django.core import mail

from actors.testing import drain
from orders import facts
from orders.models import Order
from tests.orders.admin.staff import Staff
from tests.orders.cast import set_stock, stock
from tests.orders.money.till import LAMP, SHIPPING, item

SHOES = item(10000, sku="S", name="Shoes")
STANDING = "status", "total", "paid", "due"


def test_a_broken_item_is_replaced_at_what_it_cost_and_not_refunded_as_well(sell):
    set_stock("LAMP", 5)
    lamps = item(5000, 3, sku="LAMP", discount=1000, tax=2660, tax_rate="19", external_id="7")
    sale = sell(lamps, reference="1001", **SHIPPING).pay().delivered()
    drain(), mail.outbox.clear()
    new = sale.replaced()
    assert new.figures("reference", *STANDING, "tax") == ("1001-R1", "PAID", 5553, 5553, 0, 887)
    assert (new["metadata"], new["lines"][0]["external_id"], stock("LAMP")) == ({"replaces": "1001"}, "", (2, 1))
    drain()
    assert [(one.subject, "nothing is left to pay" in one.body) for one in mail.outbox] == [
        ("Your new order 1001-R1", True)
    ]
    assert sale.refusal("refund", reason="Too", lines=sale.units(0, 3))[0] == "TOO_MANY_UNITS"
    assert sale.take_back().paid_out == []
    assert sale.take_back(0, 2).paid_out == [16660 - 5553]


@pytest.mark.parametrize(
    ("price", "refunded", "standing"),
    [
        (8000, [1500], ("PAID", 8000, 8000, 0)),
        (9500, [], ("PAID", 9500, 9500, 0)),
        (12000, [], ("AWAITING_PAYMENT", 12000, 9500, 2500)),
    ],
)
def test_the_difference_is_paid_or_refunded_once(sell, price, refunded, standing):
    sale = sell(SHOES).pay().delivered().back()
    new = sale.exchanged_for(item(price), fee=500)
    assert (sale.paid_out, new.figures(*STANDING), sale.last["status"]) == (refunded, standing, "replaced")
    assert sale.refusal("exchange", return_id=sale.last["id"], items=[item(1)])[0] == "NO_OPEN_RETURN"


def test_money_goes_back_the_way_it_came_however_often_it_is_carried(sell):
    sale = sell(SHOES).pay_at_stripe().delivered().back()
    third = sale.exchanged_for(item(9000)).delivered().replaced().do("cancel", reason="Never mind")
    assert (sale.paid_out, third.paid_out, third["payments"][0]["reference"]) == ([1000], [9000], f"pi_{sale.id}")


def test_goods_that_are_not_paid_for_are_replaced_on_the_same_trust(sell):
    sale = sell(item(5000, 2), shipping=500, payment_method="invoice").do("accept").transfer(3000).delivered()
    new = sale.back(0, 2).about_it("replace").successor
    assert (sale["due"], new.figures(*STANDING)) == (0, ("ACCEPTED", 10000, 2500, 7500))
    assert new.delivered().back(0, 2).exchanged_for(item(50000))["status"] == "AWAITING_PAYMENT"


class TestMoneyThatComesAfterwards:
    """An invoice of 100.00 for two units is open, and one of them has been replaced."""

    @pytest.fixture
    def sale(self, sell):
        return sell(item(5000, 2), payment_method="invoice").do("accept").delivered()

    @pytest.mark.parametrize(
        ("sent", "due", "back"), [(5000, 5000, []), (8000, 2000, []), (10000, 0, []), (10300, 0, [300])]
    )
    def test_it_pays_the_replacement_before_any_goes_back(self, sale, sent, due, back):
        new = sale.replaced()
        assert (sale.transfer(sent)["due"], new["due"], sale.paid_out, new.paid_out) == (0, due, back, [])

    def test_it_reaches_the_replacement_of_a_replacement_and_is_voided_there_too(self, sale):
        new = sale.replaced()
        newest = new.delivered().replaced()
        assert (sale.transfer(10000).paid_out, new.paid_out, newest["status"]) == ([], [], "PAID")
        sale.do("void_payment", payment=sale["payments"][0]["id"], reason="Another customer's")
        assert [one["due"] for one in (sale, new, newest)] == [5000, 0, 5000]
        assert (sale.transfer(10000).paid_out, newest["due"], newest.holds) == ([], 0, [])

    def test_it_goes_back_if_the_replacement_was_paid_or_cancelled(self, sale):
        sale.replaced().transfer(5000)
        sale.replaced().do("cancel", reason="Not wanted")
        assert sale.transfer(10000).paid_out == [10000]

    def test_a_transfer_that_staff_have_split_is_not_lost_as_a_repeat(self, sale):
        new, transfer = sale.replaced(), {"method": "transfer", "reference": "T1"}
        new.do("record_payment", amount=1000, **transfer)
        sale.do("record_payment", amount=6000, **transfer)
        assert (sale.paid_out, new["paid"]) == ([1000], 1000)

    def test_staff_are_told_where_it_goes_and_of_the_mail(self, sale, shop):
        sale.replaced()
        typed = {"amount": "100", "method": "transfer", "reference": "T1"}
        told = Staff("finance", shop).preview(Order.objects.get(id=sale.id), "record_payment", **typed)
        assert told.endswith("carries over EUR 50.00 and e-mails the customer (payment).")

    def test_a_card_payment_keeps_its_way_back(self, sale):
        new = sale.replaced()
        sale.hear(facts.PaymentConfirmed, 10000, "EUR")
        assert [(one["amount"], one["provider"]) for one in new["payments"]] == [(5000, "stripe")]


def test_a_replacement_does_not_collect_the_cash_that_the_courier_has_yet_to_hand_over(sell):
    sale = sell(SHOES, shipping=500, payment_method="cash_on_delivery").do("accept").delivered().back()
    assert sale.refusal("replace", return_id=sale.last["id"])[0] == "CASH_NOT_RECORDED"
    assert sale.refusal("exchange", return_id=sale.last["id"], items=[SHOES])[0] == "CASH_NOT_RECORDED"
    new = sale.transfer(10500, "cash").exchanged_for(item(12000))
    assert (new.figures(*STANDING), sale.paid_out) == (("ACCEPTED", 12000, 10000, 2000), [])


def test_goods_that_were_refused_at_the_door_are_exchanged_for_others_to_pay_there(sell):
    sale = sell(SHOES, payment_method="cash_on_delivery").do("accept").do("ship").back()
    assert (sale.exchanged_for(item(12000))["due"], sale["due"]) == (12000, 0)


def test_the_shipping_stays_due_when_all_goods_are_exchanged(sell):
    sale = sell(SHOES, shipping=500).do("accept").delivered().back()
    assert (sale.exchanged_for(SHOES)["due"], sale["status"], sale["due"]) == (10000, "RETURNED", 500)


def test_a_forgiven_shortfall_is_neither_asked_for_again_nor_paid_out(sell):
    sale = sell(SHOES).transfer(9800).do("write_off", reason="Bank fee").delivered().back()
    new = sale.exchanged_for(SHOES)
    assert new.figures(*STANDING, "written_off") == ("PAID", 10000, 9800, 0, 200)
    assert (new.delivered().take_back().paid_out, sale.paid_out) == ([9800], [])


def test_a_bad_debt_buys_no_goods(sell):
    sale = sell(item(1000, 10)).do("accept").transfer(3000).delivered().do("write_off", reason="Gone", bad_debt=True)
    assert sale.replaced(0, 3).figures(*STANDING) == ("AWAITING_PAYMENT", 3000, 0, 3000)


def test_goodwill_goes_with_the_goods(sell):
    sale = sell(SHOES).pay().delivered().do("refund", reason="Late", amount=2000)
    new = sale.replaced()
    assert new.figures(*STANDING) == ("PAID", 10000, 8000, 0)
    assert (new.delivered().take_back().paid_out, sale.paid_out) == ([8000], [2000])


def test_a_refund_made_elsewhere_is_explained_first(sell):
    sale = sell(SHOES).pay_at_stripe().delivered().refund_at_stripe(3000)
    assert sale.refusal("replace", lines=sale.units())[0] == "REFUND_UNEXPLAINED"
    sale.do("explain_refund", refund=sale["refunds"][0]["id"], purpose="goods")
    assert sale.replaced().figures(*STANDING) == ("AWAITING_PAYMENT", 10000, 7000, 3000)


@pytest.mark.parametrize(("end", "paid"), [("won", 10000), ("lost", 0)])
def test_disputed_money_stays_where_it_is_until_the_bank_decides(sell, end, paid):
    sale = sell(SHOES).pay_at_stripe().delivered().dispute("open").back()
    assert sale.refusal("replace", return_id=sale.last["id"])[0] == "DISPUTED"
    assert sale.dispute(end).about_it("replace").successor.figures("paid", "due") == (paid, 10000 - paid)


def test_a_taken_reference_is_refused_and_the_default_passes_over_it(sell):
    sale = sell(SHOES, reference="7").pay().delivered()
    sell(LAMP, reference="7-R1")
    for taken in "7", "7-R1":
        assert sale.refusal("replace", lines=sale.units(), reference=taken)[0] == "DUPLICATE_REFERENCE"
    assert sale.replaced()["reference"] == "7-R2"


def test_what_is_out_of_stock_waits_if_it_is_paid_for_and_is_refused_if_not(sell):
    set_stock("XL", 0)
    sale = sell(SHOES).pay().delivered().back()
    assert sale.refusal("exchange", return_id=sale.last["id"], items=[item(12000, sku="XL")])[0] == "OUT_OF_STOCK"
    new = sale.exchanged_for(item(10000, sku="XL"))
    assert new.holds == ["stock"]
    set_stock("XL", 1), drain()
    assert (new.holds, stock("XL")) == ([], (1, 1))


@pytest.mark.parametrize(("missing", "status"), [("advance", "approved"), ("keep", "replaced")])
def test_goods_that_have_not_come_are_replaced_only_if_staff_say_so(sell, missing, status):
    sale = sell(item(1000, 2)).pay().delivered().ask(wish="replacement")
    assert sale.refusal("replace", return_id=sale.last["id"])[0] == "NOTHING_RECEIVED"
    assert sale.refusal("exchange", lines=sale.units(), items=[SHOES])[0] == "TOO_MANY_UNITS"
    assert sale.refusal("replace", lines=sale.units(0, 2))[0] == "TOO_MANY_UNITS"
    assert (sale.about_it("replace", missing=missing).successor["paid"], sale.last["status"]) == (1000, status)
    assert (sale.take_back().paid_out, sale.last["status"]) == ([], "replaced")


class TestAPaymentThatNeverCame:
    @staticmethod
    def void(sale):
        return {"payment": sale["payments"][0]["id"], "reason": "Bounced"}

    def test_it_is_voided_on_every_order_that_got_some_of_it(self, sell):
        sale = sell(item(10000, 2)).pay().delivered().back()
        second = sale.exchanged_for(item(4000, 2)).delivered()
        third = second.replaced()
        sale.do("void_payment", **self.void(sale))
        standing = [one.figures("paid", "refunded", "due") for one in (sale, second, third)]
        assert standing == [(0, 0, 10000), (0, 0, 4000), (0, 0, 4000)]
        assert (sale.paid_out, third.holds) == ([], ["balance"])
        for one in sale, second, third:
            assert sum(amount for method, amount in one.entries("method", "amount") if method == "carried") == 0

    def test_another_payment_stays_where_it_was_carried(self, sell):
        sale = sell(SHOES).transfer(6000).transfer(4000).delivered()
        new = sale.replaced()
        sale.do("void_payment", **self.void(sale))
        assert (sale.figures("paid", "refunded", "due"), new.figures("paid", "due")) == ((4000, 4000, 0), (4000, 6000))

    def test_not_once_the_new_order_has_paid_some_back(self, sell):
        sale = sell(SHOES).pay().delivered()
        new = sale.replaced().do("refund", amount=100, reason="Late")
        new.do("confirm_refund", refund=new["refunds"][0]["id"])
        assert sale.refusal("void_payment", **self.void(sale))[0] == "ALREADY_REFUNDED"

    def test_money_that_the_original_has_cannot_be_struck_off_the_new_order_alone(self, sell):
        new = sell(SHOES, reference="1001").pay_at_stripe().delivered().replaced()
        assert "carried over from order 1001" in new.refusal("void_payment", **self.void(new))[1]
