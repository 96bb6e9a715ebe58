"""What working stores bring beyond a plain order. Each result is worked out from what the customer bought and paid."""

import pytest

from actors.testing import drain
from orders import messages as m
from orders.channels import polling, stock
from tests.orders.cast import send, set_stock
from tests.orders.channels.shopify.standin import DEPOT, SERVICE, Item
from tests.orders.channels.shopify.standin.books import Rejected, Transaction
from tests.orders.channels.shopify.test_both_ways import both as both
from tests.orders.channels.shopify.test_writing import mugs, paid_back
from tests.orders.channels.world import conflicts, held_for, refunds


def reasons(order):
    return " ".join(hold.reason for hold in order.open_holds)


def test_a_hold_on_a_part_holds_the_order_and_its_end_is_found_with_no_webhook(both, merchant):
    placed = merchant.place(mugs(), Item("LAMP", 1, 900, location=DEPOT))
    placed.tasks[1].held = True
    assert "on hold" in reasons(both.ours(placed))
    placed.tasks[1].held = False
    both.clock.advance(hours=2)
    polling.try_again(both.channel)
    assert held_for(both.ours(placed)) == []


def test_units_that_a_fulfilment_service_sends_are_not_sent_from_here_too(both, merchant):
    placed = merchant.place(mugs(), Item("LAMP", 1, 900, location=SERVICE))
    assert "fulfilment service" in reasons(both.ours(placed))
    merchant.fulfil(placed, {"LAMP": 1})
    assert both.do(placed, m.Ship()).status == "SHIPPED"
    assert [placed.shipped(line) for line in placed.lines] == [3, 1]


def test_an_order_that_is_picked_up_needs_no_address_at_all(both, merchant):
    picked_up, sent = (merchant.place(mugs(), picked_up=flag, address=None) for flag in (True, False))
    assert (held_for(both.ours(picked_up)), "no street" in reasons(both.ours(sent))) == ([], True)


@pytest.mark.parametrize(
    ("several", "then", "ships"),
    [
        (False, [("CAPTURE", 1000, "SUCCESS")], False),
        (True, [("CAPTURE", 1000, "SUCCESS")], True),
        (True, [("CAPTURE", 1000, "SUCCESS"), ("VOID", 2570, "SUCCESS")], False),
        (False, [("CAPTURE", 3570, "FAILURE")], False),
        (False, [("CAPTURE", 3570, "PENDING")], True),
        (False, [("CAPTURE", 3570, "FAILURE"), ("CAPTURE", 3570, "SUCCESS")], True),
    ],
)
def test_an_authorised_order_ships_only_while_the_rest_can_be_captured(both, merchant, several, then, ships):
    both.ours(placed := merchant.place(mugs(), pay="authorised"))
    (card,) = placed.transactions
    card.multi_capturable = several
    for kind, amount, status in then:
        placed.transactions.append(Transaction(kind, amount, card.gateway, merchant.now(), status, card))
    merchant.announce("orders/updated", placed)
    assert held_for(both.ours(placed)) == ([] if ships else ["manual"])


def test_an_authorisation_does_not_cover_what_an_edit_adds(both, merchant):
    both.ours(placed := merchant.place(mugs(), pay="authorised"))
    merchant.edit(placed, add=[Item("LAMP", 1, 50_000)])
    assert "does not cover" in reasons(both.ours(placed))
    merchant.edit(placed, {"LAMP": 0})
    assert held_for(both.ours(placed)) == []


def test_a_capture_of_less_pays_for_an_order_that_has_lost_a_unit(both, merchant):
    both.ours(placed := merchant.place(mugs(), pay="authorised"))
    merchant.refund(placed, {"MUG": 1}, amount=0)
    merchant.collect(placed, 2380)
    order = both.ours(placed)
    assert (order.status, order.due, order.units_to_ship, held_for(order)) == ("PAID", 0, 2, [])


def test_the_stock_of_a_bundle_is_not_tried_on_every_pass(both, merchant):
    merchant.stock("KIT", 5)
    both.store.bundles.add("KIT")
    for sku in "KIT", "MUG":
        set_stock(sku, 2)
    both.send_stock()
    assert (both.store.stock_of("KIT"), both.store.stock_of("MUG"), list(stock.unchecked(both.channel))) == (5, 2, [])


@pytest.mark.parametrize("words", ["A return is in progress.", "Bitte warten."])
@pytest.mark.parametrize("lands", [True, False])
def test_a_refusal_after_no_answer_is_waited_out_whatever_its_words(both, merchant, monkeypatch, words, lands):
    order, asked, make = both.ours(placed := merchant.place(mugs())), [], both.store.api.refund

    def refuse(input):
        asked.append(input)
        raise Rejected(words)

    monkeypatch.setattr(both.store.api, "refund", refuse)
    both.store.faults.next, both.store.faults.key_lifetime = ["fail_after"], 0
    send(order, m.Refund("Late", 500))
    for _ in range(4):
        drain()
        both.clock.advance(minutes=1)
    assert (len(asked), refunds(order)) == (2, [(500, "requested", "store")])
    if lands:
        make(asked[0])
    both.settle()
    (ours,) = both.ours(placed).refunds
    assert (ours.awaits_staff, "before paying" in ours.reason, len(paid_back(placed))) == (not lands, not lands, lands)


@pytest.mark.parametrize("included", [True, False])
def test_an_edit_is_the_same_before_and_after_its_agreement_shows(both, merchant, included):
    mug = 1000 if included else 1190
    both.ours(placed := merchant.place(mugs(), taxes_included=included))
    merchant.edit(placed, {"MUG": 2})
    late = placed.agreements.pop()
    for agreements in [], [late]:
        placed.agreements += agreements
        merchant.announce("orders/updated", placed)
        order = both.ours(placed)
        assert (order.total, order.credited, order.units_to_ship, order.owed, held_for(order)) == (
            2 * mug,
            0,
            2,
            mug,
            [],
        )


@pytest.mark.parametrize("edit_first", [True, False])
def test_an_edit_and_a_refund_with_no_money_each_take_their_unit_off_once(both, merchant, edit_first):
    both.ours(placed := merchant.place(mugs(4)))
    for edits, left in (edit_first, 3), (not edit_first, 2):
        merchant.edit(placed, {"MUG": left}) if edits else merchant.refund(placed, {"MUG": 1}, amount=0)
        order = both.ours(placed)
        assert (order.units_to_ship, order.owed, held_for(order)) == (left, (4 - left) * 1190, [])


def test_a_refund_that_turns_out_to_be_an_edit_goes_to_staff(both, merchant):
    merchant.edit(placed := merchant.place(mugs(5)), {"MUG": 4})
    merchant.edit(placed, {"MUG": 3})
    late = placed.agreements.pop()
    both.ours(placed)
    placed.agreements.append(late)
    merchant.announce("orders/updated", placed)
    assert conflicts(both.ours(placed)) == [("Refund", "units taken off the order", "no such refund")]


@pytest.mark.parametrize("bought", [1, 3])
@pytest.mark.parametrize(("price", "refunded", "due"), [(1000, 0, 0), (500, 595, 0), (2000, 0, 1190)])
def test_goods_that_are_exchanged_in_shopify_are_not_owed_as_money_too(both, merchant, bought, price, refunded, due):
    both.do(placed := merchant.place(mugs(bought)), m.Ship("DHL", "T1"))
    merchant.exchange(placed, "MUG", Item("CUP", 1, price, ("19",)))
    order = both.ours(placed)
    assert (order.refunded, order.owed, order.due) == (refunded, 0, due)
    assert conflicts(order) == [("CUP", "charged for, but neither sent nor taken off the stock", "1 in exchange")]
    both.do(placed, m.Release(order.open_holds[0].id))
    if due:
        merchant.collect(placed, due)
    merchant.fulfil(placed, company="DHL", numbers=["T2"])
    order = both.ours(placed)
    assert (order.kept, order.owed, order.due, held_for(order)) == (placed.paid - placed.refunded, 0, 0, [])
    assert placed.refunded == refunded


def test_an_exchange_ships_with_the_rest_of_an_open_order(both, merchant):
    order = both.ours(placed := merchant.place(mugs()))
    both.do(placed, m.Ship("DHL", "T1", [m.Units(order.lines[0].id, 1)]))
    merchant.exchange(placed, "MUG", Item("CUP", 1, 500, ("19",)))
    order = both.do(placed, m.Ship("DHL", "T2"))
    assert (order.refunded, order.owed, order.due, [placed.shipped(line) for line in placed.lines]) == (
        595,
        0,
        0,
        [3, 1],
    )


@pytest.mark.parametrize("first_from", ["here", "there"])
@pytest.mark.parametrize("read_between", [True, False])
@pytest.mark.parametrize("units", [1, 3])
def test_a_fulfilment_that_is_cancelled_and_made_again_is_one_parcel(both, merchant, first_from, read_between, units):
    order = both.ours(placed := merchant.place(mugs()))
    if first_from == "here":
        send(order, m.Ship("DHL", "T1", [m.Units(order.lines[0].id, units)]))
    else:
        merchant.fulfil(placed, {"MUG": units}, company="DHL", numbers=["T1"])
    both.ours(placed)
    merchant.unfulfil(placed, placed.fulfilments[0])
    if read_between:
        both.ours(placed)
    merchant.book_fulfilment(placed, [(placed.tasks[-1], {placed.lines[0]: units})], "UPS", ["T2"])
    order = both.ours(placed)
    assert [(one.carrier, one.tracking_number) for one in order.shipments] == [("UPS", "T2")]
    assert (order.units_to_ship, held_for(order), placed.fulfilments[-1].numbers) == (3 - units, [], ["T2"])


def test_releasing_an_order_for_one_cause_lets_no_later_hold_pass(both, merchant):
    order = both.ours(placed := merchant.place(mugs(), Item("LAMP", 1, 900, location=SERVICE)))
    both.do(placed, m.Release(order.open_holds[0].id))
    merchant.hold(placed)
    assert "on hold" in reasons(both.ours(placed))


def test_an_order_that_is_read_before_shopify_has_routed_it_waits_only_for_the_next_poll(both, merchant):
    placed = merchant.place(mugs())
    routed, placed.tasks = placed.tasks, []
    assert "not assigned" in reasons(both.ours(placed))
    placed.tasks = routed
    polling.try_again(both.channel)
    assert held_for(both.ours(placed)) == []
