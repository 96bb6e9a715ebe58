"""Credits, write-offs, voids and refunds made elsewhere: no cash goes back that the customer is not owed."""

import pytest

from orders import facts
from tests.orders.money.till import BOOK, LAMP, item


def invoiced(sell, *lines, method="invoice", **fields):
    return sell(*lines, payment_method=method, **fields).do("accept").do("ship")


class TestWriteOffs:
    @pytest.fixture
    def sale(self, sell):
        return invoiced(sell, item(1000, 10)).transfer(3000).do("write_off", reason="Gone", bad_debt=True)

    def test_a_return_undoes_the_write_off_before_any_cash_goes_back(self, sale):
        assert sale.take_back(quantity=3).figures("refunded", "written_off", "due") == (0, 4000, 0)
        assert sale.take_back(quantity=5).figures("refunded", "written_off", "due") == (1000, 0, 0)

    def test_so_does_a_refund_of_lines_or_a_credit(self, sale):
        sale.do("refund", reason="Broken", lines=sale.units(quantity=4)).do("credit", reason="Late", amount=2000)
        assert sale.figures("refunded", "written_off", "due") == (0, 1000, 0)

    def test_so_does_an_edit(self, sell):
        sale = sell(item(100, 100)).transfer(9800).do("write_off", reason="Bank fee")
        assert sale.edit(97).figures("refunded", "written_off") == (100, 0)

    def test_goods_that_all_come_back_leave_no_bad_debt(self, sale):
        assert sale.do("receive_return").figures("refunded", "written_off", "credited", "due") == (0, 0, 7000, 0)


class TestVoids:
    @pytest.mark.parametrize("failed", [False, True])
    def test_the_real_payment_pays_an_order_whose_mistaken_one_was_being_refunded(self, sell, failed):
        sale = sell(item(1500)).transfer(1500).do("refund", reason="Not theirs", amount=1500, by_hand=True)
        if failed:
            sale.do("fail_refund", refund=sale["refunds"][0]["id"], reason="No account")
        sale.do("void_payment", payment=sale["payments"][0]["id"], reason="Wrong order")
        assert (sale["due"], sale.holds) == (1500, ["balance"])
        assert sale.transfer(1500).do("ship").figures("paid", "refunded", "due") == (1500, 0, 0)

    def test_no_refund_through_another_payment_goes_to_a_customer_who_has_not_paid(self, sell):
        sale = sell(item(1000, 3)).transfer(2000).transfer(1000).do("ship").take_back()
        sale.do("void_payment", payment=sale["payments"][0]["id"], reason="Wrong order")
        assert sale.figures("paid", "refunded", "due") == (1000, 0, 1000)

    def test_a_refund_that_did_not_depend_on_the_payment_stands(self, sell):
        sale = sell(item(1000)).transfer(1000).transfer(300).transfer(200)
        sale.do("void_payment", payment=sale["payments"][1]["id"], reason="Wrong order")
        assert [(one["amount"], one["status"]) for one in sale["refunds"]] == [(300, "withdrawn"), (200, "requested")]

    def test_goodwill_stays_when_a_failed_refund_that_gave_none_is_voided(self, sell):
        sale = sell(item(10000)).do("credit", reason="Loyal", amount=1000)
        sale.do("pay", amount=9000, provider="stripe", payment_id=f"pi_{sale.id}").refund_at_stripe(500, "failed")
        sale.do("explain_refund", refund=sale["refunds"][0]["id"], purpose="mistake")
        assert sale.do("void_payment", payment=sale["payments"][0]["id"], reason="Wrong order")["due"] == 9000

    @pytest.mark.parametrize(("parcels", "due"), [(1, 0), (2, 11900 + 490)])
    def test_goods_that_are_back_do_not_fall_due(self, sell, parcels, due):
        sale = sell(BOOK, LAMP, shipping=490).pay()
        if parcels == 2:
            sale.do("ship", lines=sale.units())
        sale.do("ship").do("receive_return", shipment=sale["shipments"][0]["id"])
        assert sale.do("void_payment", payment=sale["payments"][0]["id"], reason="Wrong order")["due"] == due


class TestCredits:
    def test_an_order_moves_on_when_the_free_gift_that_it_waited_for_is_dropped(self, sell):
        sale = sell(BOOK, item(0)).pay()
        assert (
            sale.do("ship", lines=sale.units()).do("credit", reason="Gone", lines=sale.units(1))["status"] == "SHIPPED"
        )

    def test_an_unpaid_invoice_is_lowered_with_its_tax(self, sell, api):
        sale = invoiced(sell, item(100000, tax=19000, tax_rate="19")).do("credit", reason="Scratched", amount=23800)
        assert sale.figures("total", "credited", "written_off", "due", "refunds") == (119000, 23800, 0, 95200, [])
        assert sale.entries("kind", "amount", "tax", "tax_rate")[-1] == ("credit", -23800, -3800, "19")
        last = api.get("events/").json()["results"][-1]
        assert (last["type"], last["data"]) == ("order.credited", {"amount": 23800, "tax": 3800, "due": 95200})

    def test_only_what_was_paid_beyond_the_new_price_goes_back(self, sell):
        sale = invoiced(sell, BOOK, LAMP).transfer(15000)
        assert sale.do("credit", reason="Broken", lines=sale.units(1)).figures("refunded", "due") == (4300, 0)
        assert sale.take_back(1)["refunded"] == 4300

    def test_a_credit_can_make_a_part_payment_enough(self, sell):
        sale = sell(item(1000)).do("request_payment").transfer(900).do("credit", reason="Agreed", amount=100)
        assert sale.figures("status", "refunded") == ("PAID", 0)

    def test_more_than_the_price_is_refused(self, sell):
        sale = sell(item(1000, 2))
        assert sale.refusal("credit", reason="Typo", amount=2001) == (
            "CREDIT_TOO_LARGE",
            "EUR 20.01 is more than the EUR 20.00 that is left of the price.",
        )
        assert "Cancel the order" in sale.refusal("credit", reason="All", lines=sale.units(quantity=2))[1]


class TestNamedPayments:
    @pytest.fixture
    def sale(self, sell):
        return sell(item(1000, 5)).transfer(3000, "card").transfer(2000, "gift_card")

    def test_a_refund_goes_to_the_card_and_not_to_the_newer_gift_card(self, sale):
        card = sale["payments"][0]["id"]
        sale.do("refund", reason="Late", amount=500, payment=card).do("ship").take_back(payment=card)
        assert [(refund["payment"], refund["amount"]) for refund in sale["refunds"]] == [(card, 500), (card, 1000)]

    def test_more_than_is_left_of_it_is_refused(self, sale):
        card = sale["payments"][0]["id"]
        for goods in {"amount": 3001}, {"lines": sale.units(quantity=4)}:
            assert sale.refusal("refund", reason="Late", payment=card, **goods)[0] == "REFUND_TOO_LARGE"
        assert sale.refusal("credit", reason="Late", amount=1, payment=7)[0] == "INVALID"


class TestRefusedParcels:
    FEE = item(300, requires_shipping=False)

    @pytest.mark.parametrize("named", [True, False])
    def test_the_fee_of_cash_on_delivery_is_not_due(self, sell, named):
        sale = invoiced(sell, LAMP, self.FEE, method="cash_on_delivery", shipping=490)
        sale.do("receive_return", **{"shipment": sale["shipments"][0]["id"]} if named else {})
        assert (sale.figures("status", "due", "refunds"), sale.tax_by_rate) == (("RETURNED", 0, []), {})

    def test_a_download_on_an_invoice_stays_due_and_can_be_written_off(self, sell):
        sale = invoiced(sell, LAMP, item(5000, requires_shipping=False)).do("receive_return")
        assert sale["due"] == 5000
        assert sale.do("write_off", reason="Gone", bad_debt=True)["due"] == 0

    @pytest.mark.parametrize("named", [True, False])
    @pytest.mark.parametrize(("collected", "credited"), [(10700, 11900), (11000, 11600)])
    def test_nothing_is_due_for_the_second_parcel(self, sell, named, collected, credited):
        sale = sell(BOOK, LAMP, payment_method="cash_on_delivery").do("accept")
        sale.do("ship", lines=sale.units()).do("ship").transfer(collected)
        first, second = (parcel["id"] for parcel in sale["shipments"])
        sale.do("deliver_parcel", shipment=first)
        sale.do("receive_return", **{"shipment": second} if named else {"lines": sale.units(1)})
        assert sale.figures("due", "credited", "refunded") == (0, credited, 0)
        assert sale.tax_by_rate["7"] == 700
        assert sale.take_back()["refunded"] == 10700

    def test_a_refusal_does_not_forgive_an_earlier_return_that_staff_did_not_credit(self, sell):
        sale = sell(item(1000, 4), payment_method="invoice").do("accept")
        sale.do("ship", lines=sale.units(quantity=3)).do("ship").do("receive_return", lines=sale.units(quantity=2))
        assert sale.do("receive_return", shipment=sale["shipments"][1]["id"])["due"] == 3000

    def test_shipping_that_was_paid_for_stays_paid_when_the_rest_was_written_off(self, sell):
        sale = invoiced(sell, item(1000), shipping=500).transfer(500).do("write_off", reason="Gone", bad_debt=True)
        assert sale.take_back().figures("refunded", "written_off", "due") == (0, 0, 0)

    def test_a_refund_of_shipping_that_was_partly_paid_gives_back_that_part(self, sell):
        sale = invoiced(sell, item(1000), item(300, requires_shipping=False), shipping=500).transfer(600)
        assert sale.do("receive_return").do("refund", reason="Sorry", shipping=True)["refunded"] == 300

    def test_nothing_is_due_for_it_after_a_refund_made_elsewhere(self, sell):
        sale = sell(item(8000), item(2000), payment_method="invoice").do("accept")
        sale.do("ship", lines=sale.units()).do("ship").hear(facts.PaymentConfirmed, 5000, "EUR").refund_at_stripe(3000)
        assert sale.do("receive_return", shipment=sale["shipments"][0]["id"]).figures("due", "refunded") == (0, 3000)


class TestOrderOfArrival:
    @pytest.mark.parametrize("method", ["cash_on_delivery", "invoice"])
    @pytest.mark.parametrize(("refund", "refunded"), [(True, 2000), (False, 0)])
    def test_money_that_is_booked_after_a_return_ends_as_if_it_had_come_first(self, sell, method, refund, refunded):
        sale = invoiced(sell, item(2000), method=method, shipping=500).do("deliver").do("receive_return", refund=refund)
        assert sale["due"] == 0
        assert sale.transfer(2500).figures("refunded", "due", "owed") == (refunded, 0, 0)

    @pytest.mark.parametrize("lost_first", [True, False])
    def test_nobody_pays_for_shipping_that_brought_them_nothing(self, sell, lost_first):
        sale = sell(item(5000, 2), shipping=500).pay()
        sale.do("ship", lines=sale.units())
        steps = [("refund_parcel", {"shipment": sale["shipments"][0]["id"]}), ("cancel_remainder", {"reason": "Gone"})]
        for command, body in steps if lost_first else reversed(steps):
            sale.do(command, **body)
        assert sale.figures("status", "refunded") == ("RETURNED", 10500)


def test_a_reorder_leaves_out_a_unit_that_was_taken_off_and_its_money_still_goes_back(sell, api):
    sale = sell(item(333, 3, tax=190, tax_rate="19")).pay()
    sale.do("credit", reason="Unwanted", lines=sale.units()).do("cancel", reason="Late").do(
        "reorder", reference="again"
    )
    (new,) = api.get("orders/?reference=again").json()["results"]
    assert (new["status"], new["lines"][0]["quantity"], new["total"], new["refunded"]) == ("PAID", 2, 793, 396)


class TestRecordedPayments:
    def test_a_method_has_one_spelling(self, sell):
        assert (
            sell(BOOK).transfer(1, "Gift Card").transfer(1, "gift_card").entries("method")[1:] == [("gift_card",)] * 2
        )

    @pytest.mark.parametrize("wrong", [{"method": "Carried"}, {"received_at": "2199-01-01T00:00:00Z"}])
    def test_what_would_spoil_month_end_is_refused(self, sell, wrong):
        body = {"amount": 1, "method": "transfer", "reference": "1"} | wrong
        assert sell(BOOK).refusal("record_payment", **body)[1].startswith(*wrong)


class TestRefundsMadeElsewhere:
    @pytest.fixture
    def sale(self, sell):
        return sell(item(3000), item(7000)).pay_at_stripe().refund_at_stripe(3000)

    def explain(self, sale, **body):
        return sale.do("explain_refund", refund=sale["refunds"][0]["id"], **body)

    def test_it_holds_the_order_and_shows(self, sale):
        assert (sale["due"], sale.holds, sale["refunds"][0]["unexplained"]) == (0, ["refunded"], 3000)
        assert sale.refusal("ship")[0] == "ON_HOLD"

    @pytest.mark.parametrize(("at", "refunded"), [(0, 3000), (1, 7000)])
    @pytest.mark.parametrize("way", ["edit", "refund", "credit", "return"])
    def test_whatever_takes_a_line_off_counts_it_first(self, sale, way, at, refunded):
        if way == "edit":
            sale.edit(0, at)
        elif way == "return":
            sale.do("release", hold=sale["holds"][0]["id"]).do("ship").take_back(at)
        else:
            sale.do(way, reason="Sold out", lines=sale.units(at))
        assert sale.figures("refunded", "due", "owed") == (refunded, 0, 0)

    def test_an_edit_counts_it_even_if_it_adds_as_much_as_it_drops(self, sale):
        sale.do("edit_lines", lines=sale.units(0, 0) + sale.units(1, 2))
        assert sale.figures("refunded", "due") == (3000, 7000)

    def test_it_is_counted_once(self, sale):
        sale.do("release", hold=sale["holds"][0]["id"]).do("ship").take_back()
        assert sale.take_back(1)["refunded"] == 10000

    def test_staff_name_its_line_which_then_does_not_ship(self, sale):
        assert (
            "worth EUR 70.00" in sale.refusal("explain_refund", refund=sale["refunds"][0]["id"], lines=sale.units(1))[1]
        )
        self.explain(sale, lines=sale.units()).do("ship")
        assert ([line["shipped"] for line in sale["lines"]], sale["refunded"]) == ([0, 1], 3000)
        assert sale.take_back(1)["refunded"] == 10000

    def test_as_goodwill_it_stands_beside_a_return(self, sale):
        assert self.explain(sale, purpose="goodwill").do("ship").take_back()["refunded"] == 6000
        assert sale.refusal("explain_refund", refund=sale["refunds"][0]["id"])[0] == "NOTHING_TO_EXPLAIN"

    def test_goodwill_that_an_edit_has_counted_is_paid_after_all(self, sale):
        assert self.explain(sale.edit(0), purpose="goodwill")["refunded"] == 6000

    def test_goods_that_would_still_ship_must_be_named(self, sale):
        assert "would still ship" in sale.refusal("explain_refund", refund=sale["refunds"][0]["id"])[1]
        assert self.explain(sale.edit(0))["refunds"][0]["reason"] == "Refunded at stripe. It was for goods."

    def test_explaining_all_of_the_money_lifts_the_hold(self, sell):
        sale = sell(item(3000)).pay_at_stripe().refund_at_stripe(3000)
        assert self.explain(sale, lines=sale.units()).holds == []

    def test_a_mistake_is_due_again(self, sale):
        assert (self.explain(sale, purpose="mistake")["due"], sale.holds) == (3000, ["balance"])

    def test_money_that_comes_again_is_not_sent_back_on_a_guess(self, sale):
        assert sale.transfer(3000).figures("refunded", "due", "owed") == (3000, 0, 0)

    @pytest.mark.parametrize("states", [["failed"], ["pending", "failed"]])
    def test_one_that_fails_is_owed_and_not_sent_again(self, sell, states):
        sale = sell(item(10000)).pay_at_stripe()
        for state in states:
            sale.refund_at_stripe(3000, state, "re_1")
        assert sale.figures("refunded", "owed") == (0, 3000)


class TestChargebacks:
    def test_goods_that_come_back_after_one_are_not_paid_for_again(self, sell):
        sale = sell(BOOK, LAMP).pay_at_stripe().do("ship").dispute("open", "lost")
        assert (sale.figures("refunded", "written_off", "due"), sale.tax_by_rate["7"]) == ((22600, 22600, 0), 700)
        assert sale.take_back().figures("refunded", "written_off") == (22600, 11900)

    @pytest.mark.parametrize("states", [["lost", "appeal", "won"], ["appeal", "won", "lost"], ["won", "lost", "open"]])
    def test_an_appeal_that_is_won_leaves_the_order_paid_in_any_order_of_arrival(self, sell, states):
        sale = sell(BOOK).pay_at_stripe().dispute(*states)
        assert (sale.figures("refunded", "written_off", "due", "owed"), sale.holds) == ((0, 0, 0, 0), [])

    def test_an_appeal_lifts_the_hold_of_an_order_that_also_had_goodwill(self, sell):
        sale = sell(BOOK).pay_at_stripe().do("refund", reason="Late", amount=700).dispute("lost")
        assert (sale.holds, sale.dispute("won").holds) == (["dispute", "refunded"], [])

    @pytest.mark.parametrize(("disputed", "to_pay_out", "written_off"), [(10700, [], 7700), (1000, [2000], 0)])
    def test_staff_do_not_pay_out_what_the_bank_has_taken(self, sell, disputed, to_pay_out, written_off):
        sale = sell(BOOK).pay_at_stripe().do("ship").do("refund", reason="Late", amount=3000, by_hand=True)
        sale.hear(facts.DisputeReported, disputed, "lost", "dp_1")
        assert [one["amount"] for one in sale["refunds"] if one["status"] == "requested"] == to_pay_out
        assert sale.figures("written_off", "due", "owed") == (written_off, 0, 0)

    def test_money_won_back_for_a_cancelled_order_waits_for_staff(self, sell):
        sale = sell(BOOK).pay_at_stripe().dispute("lost").do("cancel", reason="Fraud").dispute("won")
        assert sale.figures("refunded", "owed") == (0, 10700)

    def test_an_inquiry_that_becomes_a_chargeback_holds_the_order_again(self, sell):
        sale = sell(BOOK).pay_at_stripe().dispute("inquiry")
        assert sale.do("release", hold=sale["holds"][0]["id"]).dispute("open").holds == ["dispute"]
