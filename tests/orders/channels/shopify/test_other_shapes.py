"""Answers that Shopify's schema allows, and that the stand-in does not give by itself."""

import pytest

from orders.channels.base import Unreadable
from tests.orders.channels.shopify.standin import Item, postage
from tests.orders.channels.shopify.standin.views import OrderView
from tests.orders.channels.shopify.test_reading import book, figures, mugs
from tests.orders.channels.shopify.test_writing import paid_back, refund


@pytest.fixture
def answer_with(monkeypatch):
    """Replaces fields of every order. A number is money."""
    whole = OrderView.whole

    def patch(**fields):
        def changed(view):
            return whole(view) | {name: view.money(x) if isinstance(x, int) else x for name, x in fields.items()}

        monkeypatch.setattr(OrderView, "whole", changed)

    return patch


@pytest.mark.parametrize("total", [3570 + 595 + 1071, 2380 + 595 + 1071, 3570 + 1071, 2380 + 1071])
def test_an_edit_is_read_whether_or_not_the_total_keeps_what_was_removed(merchant, read, answer_with, total):
    placed = merchant.place(mugs(), shipping=[postage(500)])
    merchant.edit(placed, {"MUG": 2}, shipping=[postage(900)])
    answer_with(totalPriceSet=total)
    order = read(placed)
    assert (figures(order), order.sale.total, order.refunds) == ([("MUG", 2, 0, 380, "19")], 2380 + 1071, [])


@pytest.mark.parametrize(("included", "tax", "total"), [(False, 342, 2142 + 2140), (True, 287, 1800 + 2000)])
def test_units_that_an_edit_removed_with_no_record_take_their_share(merchant, read, answer_with, included, tax, total):
    placed = merchant.place(mugs(discounts=[300]), book(), taxes_included=included)
    merchant.edit(placed, {"MUG": 2})
    placed.refunds.clear()
    placed.agreements.pop()
    order = read(placed)
    assert (figures(order)[0], order.sale.total) == (("MUG", 2, 200, tax, "19"), total)
    merchant.refund(placed, {"MUG": 1})
    assert read(placed).sale == order.sale
    placed.refunds.pop()
    with pytest.raises(Unreadable, match="do not add up"):
        answer_with(currentTotalPriceSet=total + 1)
        read(placed)


@pytest.mark.parametrize("has_a_line", [True, False])
def test_a_tip_that_no_sale_names_counts_once(merchant, read, answer_with, has_a_line):
    placed = merchant.place(mugs(), tip=300 * has_a_line, loose_charge=300 * (not has_a_line))
    answer_with(agreements=[], totalTipReceivedSet=300)
    order = read(placed)
    assert (figures(order)[1:], order.sale.total, order.sale.discount) == ([("Tip", 1, 0, 0, None)], 3870, 0)


def test_a_rate_that_is_only_a_fraction(merchant, read, monkeypatch):
    priced = OrderView.priced

    def without_percentages(view, item):
        node = priced(view, item)
        return node | {"taxLines": [one | {"ratePercentage": None} for one in node["taxLines"]]}

    monkeypatch.setattr(OrderView, "priced", without_percentages)
    assert figures(read(merchant.place(Item("A", 1, 10000, ("7", "0.25"))))) == [("A", 1, 0, 725, "7.25")]


def test_a_refund_with_no_suggestion_goes_back_to_its_payment(merchant, store, read, answer_with):
    order = read(placed := merchant.place(mugs()))
    answer_with(suggestedRefund=lambda **asked: None)
    store().write_refund(order, refund(order, 500))
    assert paid_back(placed) == [(placed.payments[0].gateway, 500)]


def test_a_refund_after_an_edit_that_left_no_empty_refund(merchant, read):
    merchant.edit(placed := merchant.place(mugs()), {"MUG": 2})
    placed.refunds.clear()
    merchant.refund(placed, {"MUG": 1})
    order = read(placed)
    assert (order.sale.total, [one.amount for one in order.refunds]) == (2380, [1190])
