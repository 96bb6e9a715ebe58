"""The figures are worked out from what the customer bought."""

from datetime import timedelta

import pytest
from django.utils import timezone

from orders.channels.base import StoreRefused, StoreUnavailable, Unreadable
from orders.rules.money import pricing
from tests.orders.channels.shopify.standin import Item, postage
from tests.orders.channels.shopify.standin.books import Transaction


def mugs(quantity=3, **more):
    return Item("MUG", quantity, 1000, ("19",), **more)


def book():
    return Item("BOOK", 1, 2000, ("7",))


def figures(order):
    """Taking it in would check the total, so that is done here too."""
    pricing.divide(order.sale)
    return [(one.sku or one.name, one.quantity, one.discount, one.tax, one.tax_rate) for one in order.sale.lines]


def parts(refund):
    return [(part.quantity, part.amount, part.tax, part.returned) for part in refund.parts]


def test_an_order_has_the_customers_currency_and_its_share_of_the_orders_discount_on_each_line(merchant, read):
    placed = merchant.place(mugs(discounts=[500]), book(), shipping=[postage(500, discounts=[100])], discount=900)
    order = read(placed)
    # 25.00 and 20.00 share the 9.00, which leaves 20.00 at 19% and 16.00 at 7%. Shipping is 4.00 at 19%.
    assert figures(order) == [("MUG", 3, 1000, 380, "19"), ("BOOK", 1, 400, 112, "7")]
    sale = order.sale
    assert (sale.shipping, sale.shipping_discount, sale.shipping_tax, sale.shipping_tax_rate) == (500, 100, 76, "19")
    assert (order.number, sale.currency, sale.total, sale.tax, sale.shipping_method) == (
        "#1001",
        "EUR",
        4568,
        568,
        "Standard",
    )
    assert [(paid.amount, paid.method) for paid in order.payments] == [(4568, "card")]
    assert (sale.name, sale.email, sale.shipping_address.line1, sale.shipping_address.country) == (
        "Ada Byron",
        "ada@example.com",
        "Hauptstr. 1",
        "DE",
    )


@pytest.mark.parametrize(("currency", "price", "tax"), [("EUR", 1190, 380), ("JPY", 1190, 380), ("KWD", 1195, 382)])
def test_included_tax_is_not_added_again(merchant, read, currency, price, tax):
    order = read(merchant.place(Item("MUG", 2, price, ("19",)), currency=currency, taxes_included=True))
    assert (figures(order), order.sale.total) == ([("MUG", 2, 0, tax, "19")], 2 * price)


def test_a_states_and_a_countys_rates_add_up_and_a_marketplaces_tax_has_no_rate(merchant, read):
    own, liable = (merchant.place(Item("A", 1, 10000, ("4", "4.875")), channel_liable=flag) for flag in (False, True))
    assert (figures(read(own)), figures(read(liable))) == ([("A", 1, 0, 888, "8.875")], [("A", 1, 0, 888, None)])
    assert read(liable).sale.lines[0].metadata == {"tax_paid_by": "marketplace"}


def test_shipping_that_is_divided_between_two_rates_has_neither(merchant, read):
    placed = merchant.place(mugs(), shipping=[postage(1000, ("19", "7"))])
    placed.shipping[0].taxes = [95, 35]
    assert (read(placed).sale.shipping_tax, read(placed).sale.shipping_tax_rate) == (130, None)


@pytest.mark.parametrize(
    ("included", "duties", "total"), [(False, [("Duty on Mug", 1, 0, 38, "19")], 4258), (True, [], 4020)]
)
def test_duties_fees_and_a_tip_count_once(merchant, read, included, duties, total):
    duty = Item(None, 1, 200, () if included else ("19",), kind="DUTY")
    fee = Item("Customs handling", 1, 150, kind="ADDITIONAL_FEE")
    order = read(merchant.place(mugs(duty=duty), tip=300, fees=[fee], duties_included=included))
    assert figures(order) == [
        ("MUG", 3, 0, 570, "19"),
        ("Tip", 1, 0, 0, None),
        ("Customs handling", 1, 0, 0, None),
        *duties,
    ]
    assert (order.sale.total, sum(line.requires_shipping for line in order.sale.lines)) == (total, 1)


def test_a_gift_card_is_a_line_when_it_is_sold_and_a_payment_when_it_is_spent(merchant, read):
    placed = merchant.place(mugs(), Item(None, 1, 2500, ships=False, kind="GIFT_CARD"), gift_card=1000)
    merchant.fulfil(placed, {None: 1})
    order = read(placed)
    assert (order.sale.total, order.sale.discount, order.sale.payment_method) == (6070, 0, "card")
    assert [(paid.method, paid.amount) for paid in order.payments] == [("gift_card", 1000), ("card", 5070)]
    assert (order.sale.lines[1].metadata, order.fulfilments) == ({"gift_card": True}, [])


@pytest.mark.parametrize(
    ("pay", "method", "accepted"),
    [
        ("authorised", "card", True),
        ("processing", "card", False),
        ("cod", "cash_on_delivery", True),
        ("bank", "transfer", False),
    ],
)
def test_only_a_sale_or_capture_that_succeeded_is_money(merchant, read, pay, method, accepted):
    placed = merchant.place(mugs(), pay=pay)
    order = read(placed)
    assert (order.payments, order.sale.payment_method, order.accepted) == ([], method, accepted)
    merchant.collect(placed, 3000)
    assert [(paid.amount, paid.method) for paid in read(placed).payments] == [(3000, method)]


def test_an_order_on_terms_may_ship_and_one_whose_authorisation_is_void_may_not(shopify, merchant, read):
    shopify.scopes |= {"read_payment_terms", "read_customers"}
    on_terms, voided = merchant.place(mugs(), pay=None, on_terms=True), merchant.place(mugs(), pay="authorised")
    merchant.void(voided)
    order = read(on_terms)
    assert (order.accepted, order.sale.payment_method, order.sale.customer_id) == (True, "invoice", "207119551")
    assert (read(voided).accepted, read(voided).refunds) == (False, [])


def test_change_at_a_till_is_not_paid_and_a_voided_sale_has_gone_back(merchant, read):
    till, undone = merchant.place(mugs(), pay=None), merchant.place(mugs())
    at = merchant.now()
    till.transactions += [Transaction("SALE", 5000, "cash", at), Transaction("CHANGE", 1430, "cash", at)]
    undone.transactions.append(Transaction("VOID", 3570, "paypal", at, parent=undone.transactions[0]))
    assert ([one.amount for one in read(till).payments], [one.amount for one in read(undone).refunds]) == (
        [3570],
        [3570],
    )


@pytest.mark.parametrize(("included", "total", "taxes"), [(False, 4165, (304, 190)), (True, 3500, (255, 160))])
def test_an_edit_changes_what_is_sold_and_is_no_refund(merchant, read, included, total, taxes):
    placed = merchant.place(mugs(discounts=[600]), book(), shipping=[postage()], taxes_included=included)
    merchant.edit(
        placed, {"MUG": 2, "BOOK": 0}, add=[Item("CUP", 1, 1000, ("19",))], shipping=[postage(900, name="Fast")]
    )
    order = read(placed)
    assert figures(order) == [("MUG", 2, 400, taxes[0], "19"), ("CUP", 1, 0, taxes[1], "19")]
    assert (order.sale.total, order.sale.shipping, order.sale.shipping_method, order.refunds) == (
        total,
        900,
        "Fast",
        [],
    )


def test_refunded_units_stay_in_the_sale_beside_units_that_an_edit_removed(merchant, read):
    placed = merchant.place(mugs(5), shipping=[postage(500)])
    merchant.edit(placed, {"MUG": 4})
    merchant.fulfil(placed, {"MUG": 2}, company="DHL", numbers=["A1", "A2"])
    merchant.refund(placed, {"MUG": 1}, shipping=True, restock="RETURN")
    merchant.refund(placed, {"MUG": 1}, amount=0)
    merchant.refund(placed, amount=250)
    order = read(placed)
    assert (figures(order), order.sale.total) == ([("MUG", 4, 0, 760, "19")], 5355)
    assert [(one.amount, parts(one)) for one in order.refunds] == [
        (1785, [(1, 1190, 190, True), (0, 595, 95, False)]),
        (0, [(1, 1190, 190, False)]),
        (250, []),
    ]
    line = order.sale.lines[0].external_id
    assert [(one.units, one.carrier, one.tracking_number) for one in order.fulfilments] == [
        ({line: 2}, "DHL", "A1"),
        ({}, "DHL", "A2"),
    ]


def test_a_refund_with_included_tax_and_duty_has_what_was_paid_for_them(merchant, read):
    placed = merchant.place(
        Item("MUG", 1, 1190, ("19",), duty=Item(None, 1, 200, kind="DUTY")),
        shipping=[postage(595)],
        taxes_included=True,
    )
    merchant.refund(placed, {"MUG": 1}, shipping=True, duties=True)
    (refund,) = read(placed).refunds
    assert (refund.amount, parts(refund)) == (1985, [(1, 1190, 190, False), (1, 200, 0, False), (0, 595, 95, False)])


@pytest.mark.parametrize(
    ("status", "state"), [("SUCCESS", "succeeded"), ("FAILURE", "failed"), ("UNKNOWN", "uncertain")]
)
def test_each_transaction_of_a_refund_has_its_own_fate(merchant, read, status, state):
    placed, merchant.refund_status = merchant.place(mugs(), gift_card=1000), "PENDING"
    merchant.refund(placed, {"MUG": 1})
    before = read(placed)
    gift_card, card = [paid.id for paid in before.payments]
    assert [(one.amount, one.payment, one.state, parts(one)) for one in before.refunds] == [
        (1000, gift_card, "succeeded", [(1, 1000, 160, False)]),
        (190, card, "pending", [(0, 190, 30, False)]),
    ]
    merchant.settle_refunds(placed, status)
    assert [(one.id, one.state) for one in read(placed).refunds] == [
        (before.refunds[0].id, "succeeded"),
        (before.refunds[1].id, state),
    ]


@pytest.mark.parametrize(("refund", "amounts"), [(True, [3570]), (False, [])])
def test_a_cancellation_has_a_refund_only_if_money_went_back(merchant, read, refund, amounts):
    merchant.cancel(placed := merchant.place(mugs()), refund=refund)
    order = read(placed)
    assert (order.cancelled, order.sale.total, [one.amount for one in order.refunds]) == (True, 3570, amounts)


def test_a_withdrawn_fulfilment_is_left_out_and_a_test_order_says_so(merchant, read):
    placed = merchant.place(mugs(), test=True)
    merchant.unfulfil(placed, merchant.fulfil(placed))
    assert (read(placed).fulfilments, read(placed).test) == ([], True)


def test_units_that_are_gone_for_no_known_reason_stop_the_order(merchant, read):
    placed = merchant.place(mugs())
    placed.lines[0].gone = 1
    with pytest.raises(Unreadable, match="MUG"):
        read(placed)


@pytest.mark.parametrize(
    ("tax", "charge", "lines", "total"),
    [(570, 0, [570], 3570), (0, 200, [0, 0], 3200), (0, -500, [0], 2500)],
)
def test_the_total_counts_when_an_app_has_left_something_off_the_lines(merchant, read, tax, charge, lines, total):
    placed = merchant.place(Item("MUG", 3, 1000), loose_tax=tax, loose_charge=charge)
    sale = read(placed).sale
    assert ([part.tax for part in pricing.divide(sale)[0]], sale.total) == (lines, total)
    merchant.edit(placed, {"MUG": 2})
    with pytest.raises(Unreadable, match="do not add up"):
        read(placed)


def test_an_edit_that_leaves_nothing_takes_the_units_off_as_a_refund_does(merchant, read):
    merchant.edit(placed := merchant.place(mugs()), {"MUG": 0})
    order = read(placed)
    assert (order.sale.total, [(one.amount, parts(one)) for one in order.refunds]) == (
        3570,
        [(0, [(3, 3570, 570, False)])],
    )


def test_every_nested_list_is_read_to_its_end(shopify, merchant, read):
    lines = [Item(f"S{n}", 3, 100, ("19",)) for n in range(80)]
    placed = merchant.place(*lines, shipping=[postage(100) for _ in range(4)], pay="authorised")
    for _ in range(4):
        placed.transactions.append(Transaction("CAPTURE", 2500, "paypal", merchant.now()))
    every = {line.sku: 1 for line in lines}
    merchant.edit(placed, dict.fromkeys(every, 2))
    merchant.fulfil(placed, every)
    merchant.refund(placed, every, shipping=True)
    order = read(placed)
    assert (len(figures(order)), order.sale.total, len(order.fulfilments[0].units)) == (80, 160 * 119 + 476, 80)
    assert [one.amount for one in order.refunds] == [2500, 2500, 2500, 2496]
    assert [sum(part.amount for part in one.parts) for one in order.refunds] == [2500, 2500, 2500, 2496]


def test_pages_from_before_and_after_a_change_are_not_put_together(shopify, merchant, read):
    placed = merchant.place(*[Item(f"S{n}", 2, 100) for n in range(20)])
    merchant.skew, shopify.before["MoreOrderLineItems"] = (
        timedelta(seconds=5),
        lambda: merchant.refund(placed, {"S19": 1}),
    )
    with pytest.raises(StoreUnavailable, match="changed"):
        read(placed)
    assert [one.amount for one in read(placed).refunds] == [100]


def test_an_order_that_is_too_old_to_be_shown_is_not_taken_for_deleted(shopify, merchant, channel, store, read):
    old, deleted = merchant.place(mugs(), days_ago=61), merchant.place(mugs())
    for order in old, deleted:
        channel.orders.create(store_id=order.id, placed_at=order.created_at)
    merchant.delete(deleted)
    assert read(deleted) is None
    with pytest.raises(Unreadable, match="read_all_orders"):
        read(old)
    with pytest.raises(StoreRefused, match="read_all_orders"):
        store().count(old.created_at, timezone.now())
    shopify.scopes.add("read_all_orders")
    assert (read(old).sale.total, store().count(old.created_at, timezone.now())) == (3570, 1)


def test_a_poll_misses_no_order_when_one_changes_between_its_pages(merchant, store):
    merchant.place(mugs(), days_ago=1)
    since = merchant.now()
    placed = [merchant.place(mugs()) for _ in range(252)]
    first = store().changes(since)
    merchant.skew = timedelta(seconds=5)
    merchant.move(placed[0], city="Bonn")
    second = store().changes(since, first.cursor)
    assert [int(one.id) for one in first.changes + second.changes] == [one.id for one in [*placed, placed[0]]]
    assert second.cursor == ""
