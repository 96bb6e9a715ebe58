"""A return from its request to its refund, and beside the commands that name none."""

import pytest
from django.core import mail

from actors.testing import drain
from orders.messages.stores import Given, StoreRefunded
from orders.models import Order, Stock
from orders.models.location import locations_of
from orders.services.configuration import configure
from tests.orders.cast import SHOP, events_of, set_stock, stock
from tests.orders.money.till import BOOK, LAMP, SHIPPING, item

MUGS = item(1000, 3, sku="MUG", name="Mug")


def mails(word):
    drain()
    return [one for one in mail.outbox if word in one.subject]


def test_a_return_is_approved_comes_in_parts_and_is_refunded(sell):
    set_stock("MUG", 10)
    sale = sell(MUGS).pay().delivered().ask(0, 3, note="Sorry").about_it("approve_return", answer="To 5 Dock Rd")
    assert [("3 x Mug" in one.body, "To 5 Dock Rd" in one.body) for one in mails("approved")] == [(True, True)]
    assert sale.refusal("refund_return", return_id=sale.last["id"])[0] == "NOTHING_RECEIVED"
    sale.arrives(0, 2, damaged=1)
    assert (stock(), sale.last["status"], sale.paid_out) == ((8, 0), "approved", [])
    assert sale.about_it("refund_return").arrives().last["status"] == "received"
    sale.about_it("refund_return")
    assert (stock(), sale["status"], sale.last["status"], sale.paid_out) == (
        (9, 0),
        "RETURNED",
        "refunded",
        [2000, 1000],
    )
    counts = {"quantity": 3, "awaited": 0, "received": 3, "damaged": 1, "settled": 3}
    assert sale.last["lines"] == [{"id": sale["lines"][0]["id"], "reason": "Too small", **counts}]
    told = [name.removeprefix("return_") for name in events_of(Order(id=sale.id)) if name.startswith("return_")]
    assert " ".join(told) == "requested approved received received refunded received refunded ended"


def test_a_declined_return_pays_nothing_and_frees_its_units(sell):
    sale = sell(MUGS).pay().delivered().ask(0, 3)
    assert sale.refusal("request_return", lines=[sale.units()[0] | {"reason": "Again"}])[0] == "TOO_MANY_UNITS"
    sale.about_it("decline_return", reason="They were made to order.")
    assert ["They were made to order." in one.body for one in mails("About your return")] == [True]
    assert (sale.last["status"], sale.paid_out, sale.ask(0, 3).last["status"]) == ("declined", [], "requested")


def test_withdrawing_leaves_what_has_come_to_be_refunded(sell):
    sale = sell(MUGS).pay().delivered().ask().about_it("withdraw_return")
    assert sale.last["status"] == "withdrawn"
    assert sale.ask(0, 3).arrives().about_it("withdraw_return").last["status"] == "received"
    assert sale.about_it("refund_return").paid_out == [1000]


def test_a_line_needs_its_reason_and_no_more_comes_than_is_awaited(sell):
    sale = sell(MUGS).pay().delivered()
    assert "lines[0].reason" in sale.refusal("request_return", lines=[sale.units()[0] | {"reason": " "}])[1]
    about = {"return_id": sale.ask().last["id"]}
    assert sale.refusal("receive_items", lines=sale.units(0, 2), **about)[0] == "TOO_MANY_UNITS"
    assert "damaged" in sale.refusal("receive_items", lines=[sale.units()[0] | {"damaged": 2}], **about)[1]


@pytest.mark.parametrize(
    ("rate", "tax_kept"),
    [(None, {"7": 70, "19": 190}), ("19", {"19": 361}), ("0", {})],
    ids=["as the goods", "as a service", "untaxed"],
)
def test_a_fee_is_a_sale_with_its_tax(sell, rate, tax_kept):
    sale = sell(BOOK, LAMP, **SHIPPING).pay().delivered()
    sale.do("request_return", lines=[sale.units(at)[0] | {"reason": "No"} for at in (0, 1)]).arrives(0).arrives(1)
    assert sale.refusal("refund_return", return_id=sale.last["id"], fee=22601, shipping=True)[0] == "INVALID"
    sale.about_it("refund_return", fee=2260, shipping=True, **{"fee_tax_rate": rate} if rate else {})
    assert (sale.paid_out, sale.last["fee"], sale.tax_by_rate) == ([23790 - 2260], 2260, tax_kept)
    assert sum(amount for kind, amount in sale.entries("kind", "amount") if kind == "sale") == 23790 + 2260


def test_a_fee_stays_due_on_an_unpaid_order(sell):
    sale = sell(MUGS, shipping=500).do("accept").delivered().back(0, 3).about_it("refund_return", fee=300)
    assert (sale["status"], sale["due"], sale.paid_out) == ("RETURNED", 300, [])


def test_receive_return_counts_for_the_open_return(sell):
    sale = sell(MUGS).pay().delivered().ask(0, 2).take_back()
    assert (sale.paid_out, sale.last["lines"][0]["awaited"]) == ([1000], 1)
    sale.do("receive_return", lines=sale.units(0, 2))
    assert (sale.about_it("refund_return").paid_out, sale.last["status"]) == ([1000, 1000], "refunded")
    assert sale.refusal("refund_return", return_id=sale.last["id"])[0] == "NOTHING_RECEIVED"


@pytest.mark.parametrize("come", [False, True])
def test_a_refund_of_its_lines_is_the_returns_refund(sell, come):
    sale = sell(MUGS).pay().delivered().ask()
    steps = [lambda: sale.do("refund", reason="Early", lines=sale.units()), sale.arrives]
    for step in reversed(steps) if come else steps:
        step()
    assert (sale.paid_out, sale.last["status"]) == ([1000], "refunded")


def test_a_lost_parcel_ends_the_return_of_its_units(sell):
    sale = sell(MUGS).pay().do("ship").ask()
    sale.do("refund_parcel", shipment=sale["shipments"][0]["id"])
    assert (sale.paid_out, sale.last["status"]) == ([3000], "withdrawn")


def test_sellable_units_go_back_in_stock_where_they_arrive(sell):
    configure(SHOP, "[locations.home]\n[locations.depot]")
    set_stock("MUG", 3)
    sale = sell(MUGS).pay().delivered().ask(0, 2)
    assert "location" in sale.refusal("receive_items", return_id=sale.last["id"], lines=sale.units(), location="x")[1]
    sale.about_it("receive_items", lines=[sale.units(0, 2)[0] | {"damaged": 1}], location="depot")
    sale.do("receive_return", restock=True, location="depot")
    assert (Stock.objects.get().at(locations_of(SHOP).named("depot", "").number).on_hand, stock()) == (2, (2, 0))


@pytest.mark.parametrize("booked_in", [False, True])
def test_a_stores_refund_of_its_goods_is_the_returns_refund_and_restocks_once(sell, booked_in):
    set_stock("MUG", 3)
    sale = sell(MUGS).pay().delivered().ask()
    if booked_in:
        sale.arrives()
    part = Given(line=sale["lines"][0]["id"], quantity=1, amount=1000, tax=0, returned=True)
    Order.objects.get(id=sale.id).self_ref.ask(StoreRefunded(amount=1000, parts=[part]))
    assert (sale.paid_out, sale.last["status"], sale["lines"][0]["returned"], stock()) == (
        [1000],
        "refunded",
        1,
        (1, 0),
    )
