import pytest

from orders.channels.base import Parcel, RefundOrder, StoreRefused, StoreUnavailable
from orders.channels.snapshot import RefundedPart
from tests.orders.channels.shopify.standin import DEPOT, HOME, Item, postage


def mugs(quantity=3, **more):
    return Item("MUG", quantity, 1000, ("19",), **more)


def parcel(placed, number="T1", last=False, fulfilment="", **units):
    units = {str(placed.line(sku).id): quantity for sku, quantity in units.items()}
    return Parcel(key="k", units=units, carrier="DHL", tracking_number=number, last=last, fulfilment=fulfilment)


def refund(order, amount, *parts, payment=-1, key="r1", **more):
    paid = order.payments[payment].id if order.payments else ""
    return RefundOrder(key=key, amount=amount, payment=paid, parts=list(parts), **more)


def mug_part(order, quantity=1, **more):
    return RefundedPart(
        line=order.sale.lines[0].external_id, quantity=quantity, amount=1190 * quantity, tax=190 * quantity, **more
    )


def paid_back(placed):
    return [(one.gateway, one.amount) for one in placed.transactions if one.kind == "REFUND"]


def test_a_parcel_ships_only_its_units_from_each_location_and_mails_once(merchant, store, read):
    placed = merchant.place(mugs(), Item("BOOK", 1, 500), Item("LAMP", 2, 900, location=DEPOT))
    store().write_parcel(read(placed), parcel(placed, MUG=2, LAMP=1))
    assert [placed.unshipped(line) for line in placed.lines] == [1, 1, 1]
    assert [(one.task.location, one.numbers) for one in placed.fulfilments] == [(HOME, ["T1"]), (DEPOT, ["T1"])]
    assert merchant.mails == [("shipping", placed)]


def test_the_last_parcel_closes_lines_that_do_not_ship_but_hands_out_no_gift_card(merchant, channel, store, read):
    channel.store_mails = False
    placed = merchant.place(
        mugs(), Item("PDF", 1, 500, ships=False), Item("GIFT", 1, 900, ships=False, kind="GIFT_CARD")
    )
    store().write_parcel(read(placed), parcel(placed, last=True, MUG=3))
    assert ([placed.unshipped(line) for line in placed.lines], merchant.mails) == ([0, 0, 1], [])
    assert [one.tracking_number for one in read(placed).fulfilments] == ["T1"]


def test_a_later_number_and_a_further_box_go_onto_the_fulfilment(merchant, store, read):
    placed = merchant.place(mugs())
    store().write_parcel(read(placed), parcel(placed, "", MUG=3))
    store().write_parcel(order := read(placed), parcel(placed, "T1", fulfilment=order.fulfilments[0].id, MUG=3))
    store().write_parcel(read(placed), parcel(placed, "T2"))
    assert [(one.company, one.numbers) for one in placed.fulfilments] == [("DHL", ["T1", "T2"])]


@pytest.mark.parametrize(("held", "quantity", "cause"), [(True, 1, "MUG is on hold"), (False, 4, "MUG has too few")])
def test_a_parcel_that_shopify_cannot_take_is_refused_whole(merchant, store, read, held, quantity, cause):
    placed = merchant.place(mugs(), Item("LAMP", 1, 900, location=DEPOT))
    order, placed.tasks[0].held = read(placed), held
    with pytest.raises(StoreRefused, match=cause):
        store().write_parcel(order, parcel(placed, MUG=quantity, LAMP=1))
    assert placed.fulfilments == []


def test_a_parcel_finds_its_lines_beyond_the_first_pages(merchant, store, read):
    placed = merchant.place(*[Item(f"S{n}", 6, 100) for n in range(20)])
    for fulfilment in [merchant.fulfil(placed, {"S19": 1}) for _ in range(5)]:
        merchant.unfulfil(placed, fulfilment)
    for task in placed.tasks[1:-1]:
        task.held = True
    store().write_parcel(read(placed), parcel(placed, S19=2))
    assert placed.shipped(placed.lines[19]) == 2


def test_a_cancellation_waits_for_its_job_restocks_and_moves_no_money(shopify, merchant, store, read):
    merchant.stock("MUG", 10)
    placed = merchant.place(mugs())
    store().write_cancellation(read(placed))
    assert (read(placed).cancelled, read(placed).refunds, shopify.stock_of("MUG")) == (True, [], 10)
    assert merchant.mails == [("cancellation", placed)]
    store().write_refund(order := read(placed), refund(order, 3570, mug_part(order, 3)))
    assert (paid_back(placed), shopify.stock_of("MUG")) == ([("shopify_payments", 3570)], 10)


def test_a_cancellation_that_is_refused_or_does_not_end_is_not_taken_for_done(
    shopify, merchant, store, read, monkeypatch
):
    monkeypatch.setattr("orders.channels.shopify.store._JOB_WAITS", (0, 0))
    shipped, waiting, shopify.jobs_hang = merchant.place(mugs()), merchant.place(mugs()), True
    merchant.fulfil(shipped)
    with pytest.raises(StoreRefused, match="outstanding fulfillments"):
        store().write_cancellation(read(shipped))
    with pytest.raises(StoreUnavailable):
        store().write_cancellation(read(waiting))
    shopify.before["Job"] = shopify.api.jobs.clear  # It ends with nothing done.
    with pytest.raises(StoreUnavailable):
        store().write_cancellation(read(waiting))


@pytest.mark.parametrize(("returned", "restock", "stock"), [(True, "RETURN", 8), (False, "NO_RESTOCK", 6)])
def test_a_refund_says_which_units_came_back_and_which_will_not_ship(
    shopify, merchant, store, read, returned, restock, stock
):
    merchant.stock("MUG", 10)
    placed = merchant.place(mugs(5), shipping=[postage(500)], pay="paypal")
    merchant.fulfil(placed, {"MUG": 3})
    order, carriage = read(placed), RefundedPart(line=None, amount=595, tax=95)
    store().write_refund(order, refund(order, 4165, mug_part(order, 3, returned=returned, unshipped=1), carriage))
    sales = [(sale.item.sku, sale.restock, -sale.amount) for sale in placed.refunds[0].sales]
    assert sales == [("MUG", "CANCEL", 1190), ("MUG", restock, 2380), ("Standard", "NO_RESTOCK", 595)]
    assert (paid_back(placed), placed.unshipped(placed.lines[0]), shopify.stock_of("MUG")) == (
        [("paypal", 4165)],
        1,
        stock,
    )
    assert [(one.key, one.amount) for one in read(placed).refunds] == [("r1", 4165)]


def test_a_refund_goes_to_the_payment_that_we_name_whatever_shopify_suggests(merchant, store, read):
    placed = merchant.place(Item("MUG", 3, 1190), gift_card=2000, currency="JPY")
    store().write_refund(order := read(placed), refund(order, 1190, mug_part(order)))
    store().write_refund(order := read(placed), refund(order, 100, payment=0, key="r2"))
    assert paid_back(placed) == [("shopify_payments", 1190), ("gift_card", 100)]


def test_a_refund_whose_answer_was_lost_is_paid_once(shopify, merchant, store, read):
    order = read(placed := merchant.place(mugs()))
    shopify.faults.next.append("fail_after")
    with pytest.raises(StoreUnavailable):
        store().write_refund(order, refund(order, 500))
    store().write_refund(order, refund(order, 500))
    with pytest.raises(StoreRefused, match="same idempotency key"):
        store().write_refund(order, refund(order, 500, mug_part(order)))
    assert paid_back(placed) == [("shopify_payments", 500)]


@pytest.mark.parametrize(("status", "amount", "cause"), [("DECLINED", 500, "declined"), ("SUCCESS", 4000, "greater")])
def test_user_errors_refuse_a_refund(merchant, store, read, status, amount, cause):
    order, merchant.refund_status = read(placed := merchant.place(mugs())), status
    with pytest.raises(StoreRefused, match=cause):
        store().write_refund(order, refund(order, amount))
    assert placed.refunds == []


@pytest.mark.parametrize(("pay", "gateway"), [("authorised", "cash"), ("bank", "Bank Deposit")])
def test_a_refund_that_staff_have_paid_out_calls_no_gateway(merchant, store, read, pay, gateway):
    merchant.collect(placed := merchant.place(mugs(), pay=pay))
    store().write_refund(order := read(placed), refund(order, 500, through_gateway=False))
    assert paid_back(placed) == [(gateway, 500)]


def test_a_refund_of_money_that_shopify_never_saw_only_takes_its_units_off(merchant, store, read):
    order = read(placed := merchant.place(mugs(), pay="cod"))
    with pytest.raises(StoreRefused, match="no payment"):
        store().write_refund(order, refund(order, 500, through_gateway=False))
    store().write_refund(order, refund(order, 1190, mug_part(order), through_gateway=False))
    assert (paid_back(placed), [one.key for one in read(placed).refunds], placed.lines[0].gone) == ([], ["r1"], 1)


def test_stock_is_set_except_where_a_sale_came_between(shopify, merchant, store):
    odd = 'A "B" \\ OR sku:C'
    for sku in "MUG", "Lamp", "CUP", odd:
        merchant.stock(sku, 5)
    merchant.untracked.add("PDF")
    levels = store().read_stock(["MUG", "LAMP", "PDF", "NONE", odd])
    assert [(level.sku, level.available) for level in levels] == [("MUG", 5), ("LAMP", 5), (odd, 5)]
    merchant.place(mugs(1))
    store().write_stock(dict(zip(levels, [9, 7, -2], strict=True)))
    assert [shopify.stock_of(sku) for sku in ("MUG", "Lamp", "CUP", odd)] == [4, 7, 5, 0]


def test_a_bundle_keeps_no_other_stock_from_being_set(shopify, merchant, store):
    for sku in "KIT", "MUG":
        merchant.stock(sku, 5)
    shopify.bundles.add("KIT")
    store().write_stock(dict.fromkeys(store().read_stock(["KIT", "MUG"]), 2))
    assert (shopify.stock_of("KIT"), shopify.stock_of("MUG")) == (5, 2)


def test_a_store_with_several_locations_must_be_told_which_gets_the_stock(merchant, channel, store):
    merchant.locations.append(DEPOT)
    merchant.available["MUG"] = {HOME: 1, DEPOT: 2}
    with pytest.raises(StoreRefused, match="Shop location, Depot"):
        store().read_stock(["MUG"])
    channel.configure({"location": "depot"})
    store().write_stock(dict.fromkeys(store().read_stock(["MUG"]), 8))
    assert merchant.available["MUG"] == {HOME: 1, DEPOT: 8}
