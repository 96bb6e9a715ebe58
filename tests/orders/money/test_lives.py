"""Random lives of an order agree with an independent model to the cent. `LIVES=20000` runs that many."""

import os
from collections import Counter
from dataclasses import replace

import pytest

from orders import money
from orders.models import Hold
from orders.rules import holds, open_returns, parcels, refunds
from orders.rules.money import cash, credits, fees, pricing, sales
from orders.rules.returns import exchanges
from tests.orders.auditing import faults
from tests.orders.cast import SHOP
from tests.orders.money.desks import InDatabase, InMemory, open_shop
from tests.orders.money.life import Disagreement, Life
from tests.orders.money.steps import live

LIVES = int(os.environ.get("LIVES", 600))
pytestmark = pytest.mark.timeout(max(LIVES // 3, 120))

KINDS = {
    *["mixed rates", "included tax", "tax on the order alone", "fee line", "cash on delivery"],
    *["line discount", "shipping discount", "order discount", "gift card"],
    *["full payment", "part payment", "excess payment", "late payment", "void", "write-off"],
    *["edit up", "edit down", "edit with a discount", "change of country"],
    *["credit by amount", "credit by lines", "refund by amount", "refund by lines", "shipping taken off"],
    *["refund to a named payment", "deposit returned", "refund paid", "failed refund", "owed paid"],
    *["refund elsewhere", "explained as goods", "explained by lines", "explained as goodwill", "explained as mistake"],
    *["dispute open", "dispute won", "dispute lost", "appeal won"],
    *["ship", "delivery", "remainder cancelled", "parcel sent again", "lost parcel", "refused parcel"],
    *["goods back", "return", "return with refund", "cancel", "reorder", "money carried"],
    *["return request", "return approved", "return declined", "return withdrawn", "return in parts"],
    *["return refunded", "fee", "replace", "replaced without coming back", "exchange", "sent in advance"],
    *["difference refunded", "difference asked for", "replaced on trust", "goodwill carried", "write-off carried"],
    *["replacement replaced", "product added"],
    *["handover", "recall", *(f"request met by {answer}" for answer in ("confirm_recall", "ship", "withdraw_recall"))],
}


@pytest.fixture
def shop(db):
    return open_shop(SHOP)


def lived(desk, shop, seeds):
    """The kinds of step that happened."""
    happened = Counter()
    for seed in seeds:
        live(life := Life(seed, desk(shop)))
        happened += life.happened
    return happened


def test_the_rules_agree_with_the_model(shop):
    happened = lived(InMemory, shop, range(LIVES))
    assert {kind for kind, times in happened.items() if times >= 5} == KINDS


def test_so_does_the_database_and_its_audit_is_clean(shop):
    happened = lived(InDatabase, shop, range(LIVES, LIVES + LIVES // 20))
    assert happened["export and import"] >= 10
    assert faults() == []


# Each of these stands in for one of the product's functions, which it gets as `real`.


def tax_is_spread_evenly(real, create):
    lines, shipping = real(create)
    taxes = money.spread(sum(line.tax for line in lines), [line.net or 1 for line in lines])
    return [replace(line, tax=tax) for line, tax in zip(lines, taxes, strict=True)], shipping


def extra_units_get_the_discount(real, line, change):
    return real(line, change)[0], line.discount * change.quantity // max(line.quantity, 1)


def a_refund_elsewhere_is_not_counted(real, order, *report):
    effects = real(order, *report)
    order.goodwill, order.advanced = order.goodwill + order.advanced, 0
    return effects


def a_void_keeps_its_credit(real, order, payment):
    for refund in order.refunds:
        refund.credit = 0
    return real(order, payment)


def goodwill_bears_no_tax(real, order):
    return {rate: (amount, 0) for rate, (amount, _) in real(order).items()}


def the_named_payment_is_passed_over(real, *what, named=None, **values):
    return real(*what, **values)


def money_that_is_due_holds_nothing(real, order, kind, *why):
    return [] if kind == Hold.Kind.BALANCE else real(order, kind, *why)


def a_write_off_is_not_undone(real, order, most):
    return []


def a_refused_parcel_stays_due(real, order):
    return []


def the_sale_stays_in_its_first_country(real, order):
    return None


def a_refund_by_lines_passes_the_return_by(real, order, picked):
    return None


def a_fee_bears_no_tax(real, order, fee, rate):
    return real(order, fee, "0")


def goodwill_stays_behind(real, order, new, surplus):
    return real(order, replace(new, goodwill=0), surplus)


@pytest.mark.parametrize(
    ("module", "function", "fault", "seen_in"),
    [
        (pricing, "divide", tax_is_spread_evenly, "the tax charged"),
        (pricing, "requantified", extra_units_get_the_discount, "the price"),
        (refunds, "made_elsewhere", a_refund_elsewhere_is_not_counted, "the price"),
        (refunds, "withdraw_with", a_void_keeps_its_credit, "the price"),
        (refunds, "reverse_write_off", a_write_off_is_not_undone, "the price"),
        (credits, "charged", goodwill_bears_no_tax, "the tax kept"),
        (cash, "draw", the_named_payment_is_passed_over, "the payment refunded"),
        (holds, "place", money_that_is_due_holds_nothing, "held for its balance"),
        (parcels, "refused", a_refused_parcel_stays_due, "(the price|replaced twice)"),
        (sales, "follow_country", the_sale_stays_in_its_first_country, "left in other countries"),
        (open_returns, "count_credit", a_refund_by_lines_passes_the_return_by, "the (price|open returns|request|cash)"),
        (fees, "charge", a_fee_bears_no_tax, "the tax charged"),
        (exchanges, "place", goodwill_stays_behind, "the price"),
    ],
    ids=lambda value: value.__name__ if callable(value) else "",
)
def test_the_lives_fail_when_a_rule_is_broken(shop, monkeypatch, module, function, fault, seen_in):
    real = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *given, **named: fault(real, *given, **named))
    with pytest.raises(Disagreement, match=f"^{seen_in}"):
        lived(InMemory, shop, range(LIVES))
