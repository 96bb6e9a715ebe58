"""From the store to our books and back, for what only Shopify does."""

import pytest

from actors import testing
from actors.models import OutboxJob
from orders import messages as m
from orders.models import ChannelOrder, Entry
from orders.services.audit import audit
from tests.orders.cast import send, set_stock, stock
from tests.orders.channels.shopify.standin import DEPOT, Item, postage
from tests.orders.channels.shopify.test_writing import mugs, paid_back
from tests.orders.channels.world import World, conflicts, held_for, refunds


class Both(World):
    def ours(self, placed):
        if self.store.unsent or OutboxJob.objects.exists():
            self.settle()
        return self.order(placed.id)

    def do(self, placed, *commands):
        send(self.ours(placed), *commands)
        return self.ours(placed)


@pytest.fixture
def both(committed_shop, shopify):
    with testing.clock() as clock:
        shopify.set_stock("MUG", 20)
        set_stock("MUG", 20)
        yield Both(shopify, clock)
    assert list(audit()) == []
    assert list(ChannelOrder.objects.exclude(problem="").values_list("problem")) == []


def some(order, **quantities):
    return [m.Units(line.id, quantities[line.sku]) for line in order.lines if line.sku in quantities]


def tax_kept(order):
    return sum(Entry.objects.filter(order=order).values_list("tax", flat=True))


def test_an_order_with_everything_comes_in_to_the_cent_and_goes_back_to_the_cent(both, merchant):
    goods = mugs(duty=Item(None, 1, 200, ("19",), kind="DUTY")), Item("GIFT", 1, 2500, ships=False, kind="GIFT_CARD")
    fees = [Item("Customs handling", 1, 150, kind="ADDITIONAL_FEE")]
    placed = merchant.place(*goods, shipping=[postage(500)], discount=600, tip=300, fees=fees, gift_card=1000)
    order = both.ours(placed)
    # Mugs for 24.00, duty and shipping, all at 19%, and then the gift card, the tip and the fee.
    assert (order.status, order.total, order.tax, order.paid, stock()) == ("PAID", 3689 + 2950, 589, 6639, (20, 3))
    order = both.do(placed, m.Cancel("Asked to"))
    assert sorted(paid_back(placed)) == [("gift_card", 1000), ("shopify_payments", 5639)]
    assert (order.refunded, held_for(order), both.store.stock_of("MUG"), stock()) == (6639, [], 20, (20, 0))


@pytest.mark.parametrize(("number", "faults"), [("T1", ["fail_after"]), ("", ["fail_after", "fail_after"])])
def test_a_parcel_over_two_locations_is_one_parcel_here(both, merchant, number, faults):
    placed = merchant.place(mugs(), Item("LAMP", 2, 900, location=DEPOT))
    order, both.store.faults.next = both.ours(placed), list(faults)
    order = both.do(placed, m.Ship("DHL", number, some(order, MUG=2, LAMP=1)))
    assert ([placed.shipped(line) for line in placed.lines], [line.shipped for line in order.lines]) == ([2, 1], [2, 1])
    order = both.do(placed, m.CorrectTracking(order.shipments[0].id, "T9"))
    assert ([one.numbers for one in placed.fulfilments], len(order.shipments)) == ([["T9"], ["T9"]], 1)
    assert (order.shipments[0].tracking_number, conflicts(order)) == ("T9", [])


def test_a_parcel_that_is_sent_again_is_a_further_number_and_each_can_be_corrected(both, merchant):
    placed = merchant.place(mugs())
    order = both.do(placed, m.Ship("DHL", "T1"))
    order = both.do(placed, m.ResendParcel(order.shipments[0].id, "DHL", "T2"))
    assert [one.numbers for one in placed.fulfilments] == [["T1", "T2"]]
    order = both.do(placed, m.CorrectTracking(order.shipments[1].id, "T3"))
    assert [one.numbers for one in placed.fulfilments] == [["T1", "T3"]]
    assert [one.tracking_number for one in order.shipments] == ["T1", "T3"]


@pytest.mark.parametrize("read_between", [True, False])
def test_the_difference_after_an_edit_is_refunded_by_the_merchant_alone(both, merchant, read_between):
    both.ours(placed := merchant.place(mugs()))
    merchant.edit(placed, {"MUG": 2})
    if read_between:
        assert (both.do(placed, m.AddNote("Seen")).owed, paid_back(placed)) == (1190, [])
    merchant.refund(placed, amount=1190)
    order = both.do(placed, m.Ship())
    assert (order.total, order.credited, order.refunded, order.owed, order.due) == (2380, 0, 1190, 0, 0)
    assert (paid_back(placed), stock(), both.store.stock_of("MUG")) == ([("shopify_payments", 1190)], (18, 0), 18)


def test_what_an_edit_adds_waits_for_its_payment(both, merchant):
    both.ours(placed := merchant.place(mugs(), shipping=[postage(500)]))
    merchant.edit(placed, {"MUG": 4}, add=[Item("CUP", 1, 1000, ("7",))], shipping=[postage(1000)])
    assert (both.ours(placed).due, held_for(both.ours(placed))) == (1190 + 1070 + 595, ["balance"])
    merchant.collect(placed)
    assert both.do(placed, m.Ship()).status == "SHIPPED"
    assert [placed.shipped(line) for line in placed.lines] == [4, 1]


def test_a_refund_over_a_gift_card_and_a_card_explains_itself(both, merchant):
    both.ours(placed := merchant.place(mugs(), Item("BOOK", 1, 1000, ("7",)), shipping=[postage(500)], gift_card=1000))
    merchant.refund(placed, {"MUG": 1, "BOOK": 1}, shipping=True)
    order = both.ours(placed)
    assert (order.refunded, order.due, order.owed, tax_kept(order), held_for(order)) == (2855, 0, 0, 380, [])
    methods = {one.id: one.method for one in order.payments}
    assert {methods[one.payment]: one.amount for one in order.refunds} == {"gift_card": 1000, "card": 1855}
    assert both.do(placed, m.Ship()).shipments[0].units == {order.lines[0].id: 2}


@pytest.mark.parametrize(
    ("by", "end", "status", "owed"),
    [("us", "SUCCESS", "succeeded", 0), *[(by, "FAILURE", "failed", 1190) for by in ("us", "the merchant", "unseen")]],
)
def test_a_pending_refund_is_money_only_once_the_gateway_has_paid(both, merchant, by, end, status, owed):
    order, merchant.refund_status = both.ours(placed := merchant.place(mugs())), "PENDING"
    if by == "us":
        send(order, m.Refund("Too many", lines=some(order, MUG=1)))
    else:
        merchant.refund(placed, {"MUG": 1})
    if by != "unseen":
        assert refunds(both.ours(placed)) == [(1190, "requested", "store")]
    merchant.settle_refunds(placed, end)
    order = both.ours(placed)
    assert (refunds(order), order.owed, order.units_to_ship) == ([(1190, status, "store")], owed, 2)
    assert len(paid_back(placed)) == 1


@pytest.mark.parametrize("by", ["us", "the merchant"])
def test_refunding_a_unit_that_came_back_leaves_the_rest_to_ship(both, merchant, by):
    order = both.ours(placed := merchant.place(mugs()))
    both.do(placed, m.Ship("DHL", "T1", some(order, MUG=2)))
    if by == "us":
        send(order, m.ReceiveReturn(some(order, MUG=1), refund=True))
    else:
        merchant.refund(placed, {"MUG": 1}, restock="RETURN")
    order = both.do(placed, m.Ship("DHL", "T2"))
    assert (placed.shipped(placed.lines[0]), order.refunded, paid_back(placed)) == (
        3,
        1190,
        [("shopify_payments", 1190)],
    )


def test_our_refund_tells_shopify_of_its_duty_and_shipping_with_included_tax(both, merchant):
    duty = Item(None, 1, 200, kind="DUTY")
    order = both.ours(placed := merchant.place(mugs(duty=duty), shipping=[postage(595)], taxes_included=True))
    order = both.do(placed, m.Refund("Wrong", lines=some(order, **{"MUG": 1, "": 1}), shipping=True))
    told = [(sale.item.kind, -sale.amount) for sale in placed.refunds[0].sales]
    assert (told, order.refunded, placed.refunded) == (
        [("PRODUCT", 1000), ("DUTY", 200), ("SHIPPING", 595)],
        1795,
        1795,
    )


def test_a_refund_that_the_gateway_declines_is_recorded_once_staff_have_paid_it(both, merchant):
    placed, merchant.refund_status = merchant.place(mugs()), "DECLINED"
    order = both.do(placed, m.Refund("Late", 500))
    assert (refunds(order), "declined" in order.refunds[0].reason) == ([(500, "requested", "")], True)
    order = both.do(placed, m.ConfirmRefund(order.refunds[0].id))
    assert (refunds(order), paid_back(placed)) == ([(500, "succeeded", "")], [("cash", 500)])


def test_an_authorised_order_ships_and_is_paid_by_its_capture(both, merchant):
    placed = merchant.place(mugs(), pay="authorised")
    assert (both.ours(placed).status, both.do(placed, m.Ship()).due) == ("ACCEPTED", 3570)
    merchant.collect(placed)
    assert (both.ours(placed).paid, both.ours(placed).due) == (3570, 0)


@pytest.mark.parametrize("gift_card", [0, 1000])
def test_an_order_whose_authorisation_is_void_no_longer_ships(both, merchant, gift_card):
    both.ours(placed := merchant.place(mugs(), pay="authorised", gift_card=gift_card))
    merchant.void(placed)
    assert held_for(both.ours(placed)) == ["manual"]
    merchant.collect(placed)
    assert both.do(placed, m.Ship()).paid == 3570


@pytest.mark.parametrize("refund", [True, False])
def test_the_merchants_cancellation_pays_what_the_merchant_chose(both, merchant, refund):
    both.ours(placed := merchant.place(mugs(), shipping=[postage(500)], gift_card=1000))
    merchant.cancel(placed, refund=refund)
    order = both.do(placed, m.AddNote("Seen"))
    assert (order.status, order.refunded, placed.refunded, stock()) == (
        "CANCELLED",
        4165 * refund,
        4165 * refund,
        (20, 0),
    )


def test_an_order_is_held_while_shopify_holds_it_or_withholds_its_address(both, merchant):
    held, picked_up = merchant.place(mugs()), merchant.place(mugs(), picked_up=True)
    merchant.hold(held)
    assert (held_for(both.ours(held)), held_for(both.ours(picked_up))) == (["manual"], [])
    merchant.hold(held, False)
    assert held_for(both.ours(held)) == []
    both.store.shares_customers = False
    order = both.ours(merchant.place(mugs()))
    assert (order.paid, order.customer.email, order.country) == (3570, "", "DE")
    assert "no street" in order.open_holds[0].reason


def test_a_refund_is_not_made_again_after_shopify_has_forgotten_its_key(both, merchant):
    both.ours(placed := merchant.place(mugs()))
    both.store.faults.next, both.store.faults.key_lifetime = ["fail_after"], 0
    order = both.do(placed, m.Refund("Late", 500))
    assert (refunds(order), paid_back(placed)) == ([(500, "succeeded", "store")], [("shopify_payments", 500)])


def test_a_refund_of_an_order_that_shopify_no_longer_shows_goes_to_staff(both, merchant):
    both.do(placed := merchant.place(mugs()), m.Ship())
    placed.created_at = placed.created_at.replace(year=2020, day=1)
    ChannelOrder.objects.update(placed_at=placed.created_at)
    order = both.do(placed, m.Refund("Late", 500))
    assert (refunds(order), paid_back(placed)) == ([(500, "requested", "")], [])
    assert "read_all_orders" in order.in_store.problem
    ChannelOrder.objects.update(problem="")


def test_cash_that_staff_collected_and_paid_back_takes_its_units_off_once(both, merchant):
    order = both.ours(placed := merchant.place(mugs(), pay="cod"))
    order = both.do(placed, m.RecordPayment(3570, "cash", "till"), m.Refund("Too many", lines=some(order, MUG=1)))
    order = both.do(placed, m.ConfirmRefund(order.refunds[0].id))
    assert (order.refunded, order.units_to_ship, placed.unshipped(placed.lines[0]), paid_back(placed)) == (
        1190,
        2,
        2,
        [],
    )
