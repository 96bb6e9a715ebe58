"""What an order's page says about the whole order and its money."""

import pytest
from django.utils.html import strip_tags

from orders import details, facts, messages
from orders.admin.orders import journal
from tests.orders.admin.staff import ORDERS, text
from tests.orders.admin.test_bulk import run
from tests.orders.cast import line, paid, place, refunded_elsewhere, send, units, whole

HOSTILE = "<script>alert(1)</script>"


def card(page, id):
    inside = page.text.partition(f'id="{id}">')[2].partition("</section>")[0]
    return " ".join(strip_tags(inside.replace("<", " <")).split())


def test_the_sum_leads_from_the_lines_to_what_is_due(manager):
    order = whole()
    send(order, messages.Accept(), messages.Ship(), messages.Credit("Scratched", lines=units(order, 1, at=1)))
    send(order, messages.RecordPayment(10000, "transfer", "bank-1"), messages.WriteOff("Fees", 150))
    page = manager.order(order)
    assert card(page, "money") == (
        "Money Lines EUR 200.00 Shipping EUR 10.00 Discount −EUR 20.00 Tax at 7% EUR 7.00 Tax at 19% EUR 17.10 "
        "Total EUR 214.10 Credited −EUR 47.60 Written off −EUR 1.50 Paid −EUR 100.00 Still due EUR 65.00"
    )
    assert card(page, "tax") == "Tax in DE Rate Net Tax Tax credited 7% 100.00 7.00 0.00 19% 90.00 17.10 7.60"
    assert "2 50.00 -20.00 15.20 19% 95.20 Shipping 10.00 1.90 19% 11.90" in card(page, "lines")


def test_tax_that_the_prices_hold_is_no_term_of_the_sum(manager):
    page = manager.order(whole(prices_include_tax=True))
    assert "Discount −EUR 20.00 Total EUR 190.00" in card(page, "money")
    assert "Prices include tax." in card(page, "lines")
    assert "7% 93.00 7.00" in card(page, "tax")


def test_a_credit_by_amount_shows_in_the_tax_of_each_rate(manager):
    order = send(whole(), messages.Credit("Half price", 10705))
    assert card(manager.order(order), "tax").endswith("7% 100.00 7.00 3.50 19% 90.00 17.10 8.55")


def test_every_detail_shows_as_text(manager):
    texts = {name: f"{HOSTILE}{name}" for name in ("name", "shipping_method", "note", "vat_id", "customer_id")}
    addresses = {name: messages.Address(city=f"{HOSTILE}{name}") for name in ("shipping_address", "billing_address")}
    given = texts | addresses | {"email": "email@example.com", "locale": "locale", "metadata": {"items": "metadata"}}
    assert given.keys() == set(details.NAMES)
    page = manager.order(place(line(external_id=f"{HOSTILE}77", metadata={HOSTILE: False}), **given))
    assert HOSTILE not in page.text
    assert [name for name in given if name not in card(page, "customer")] == []
    assert all(said in card(page, "lines") for said in ("&gt;77", "&gt;: False"))


def test_the_journal_says_who_changed_what_and_why(manager):
    order = send(place(payment_method="invoice"), messages.Accept(), messages.Ship())
    manager.do(order, "credit", amount="2", reason="Dented")
    manager.do(order, "write_off", reason="Insolvent", bad_debt="on")
    manager.do(order, "record_payment", amount="14", method="transfer", reference="late")
    groups = manager.order(order).context["journal"].groups[1:]
    assert [(g.title, g.by, g.reason, [(r.words, r.entry.amount, r.balance) for r in g.rows]) for g in groups] == [
        ("Credit given", "mia", "Dented", [("Credit: by amount", -200, 1300)]),
        ("Written off", "mia", "Insolvent", [("Write-off", -1300, 0)]),
        (
            "Payment recorded",
            "mia",
            "",
            [("Payment: transfer", -1400, -1400), ("Write-off reversed", 1300, -100), ("Refund: transfer", 100, 0)],
        ),
    ]
    timeline = card(manager.order(order), "timeline")
    for told in "Lowered the price by EUR 2.00", "Wrote off EUR 13.00", "Reversed a write-off of EUR 13.00":
        assert told in timeline


def test_a_long_journal_comes_a_page_at_a_time_and_each_adds_up(manager, monkeypatch):
    monkeypatch.setattr(journal, "PAGE", 2)
    order = place(*(line(f"S{number}", 1, 100) for number in range(5)))

    def shown(until):
        page = manager.get(f"{ORDERS}{order.id}/change/", {"journal": until}).context["journal"]
        return page.earlier, page.brought_forward, [row.balance for row in page.groups[0].rows], page.later

    assert [shown(until) for until in (3, 1)] == [(1, 100, [200, 300], 5), (0, 0, [100], 3)]
    assert [shown(until) for until in ("", "x", 10**18)] == [(3, 300, [400, 500], 0)] * 3


def test_a_chargeback_is_not_told_as_a_refund(manager):
    card_payment = "stripe", ["pi_1"], 1500
    order = send(place(), facts.PaymentConfirmed(*card_payment, "EUR"), messages.Ship())
    page = manager.order(send(order, facts.DisputeReported(*card_payment, "lost", "dp_1")))
    assert "Booked a chargeback of EUR 15.00 Wrote off EUR 15.00" in card(page, "timeline")
    assert "Written off −EUR 15.00 Paid −EUR 15.00 Charged back EUR 15.00 Still due EUR 0.00" in card(page, "money")
    assert "Refunded" not in text(page)
    page = manager.order(send(order, facts.DisputeReported(*card_payment, "won", "dp_1")))
    assert "Won back a chargeback of EUR 15.00 Reversed a write-off of EUR 15.00" in card(page, "timeline")


def test_a_credit_that_leaves_nothing_to_pay_says_so(manager):
    order = send(place(), messages.RequestPayment(), messages.RecordPayment(1000, "transfer", "bank-1"))
    assert manager.preview(order, "credit", amount="5") == (
        "This lowers the price by EUR 5.00, moves the order to Paid and e-mails the customer (payment)."
    )
    assert "Nothing left to pay" in text(manager.do(order, "credit", amount="5", reason="Agreed"))


def test_an_outside_refund_and_a_change_of_country_are_told(manager):
    order = send(refunded_elsewhere(whole(), 500), messages.EditAddress(messages.Address(country="AT")))
    timeline = card(manager.order(order), "timeline")
    assert "Recorded a refund of EUR 5.00 that was made elsewhere" in timeline
    assert "Moved the sale from DE to AT" in timeline
    send(order, messages.Refund("Not wanted", lines=units(order, 1)))
    assert "Earlier credit set against this" in card(manager.order(order), "journal")


def test_a_bulk_run_tells_what_it_did_to_each_orders_money(manager):
    orders = paid(shipping=490), place(shipping=300)
    said = text(run(manager, "credit", *orders, reason="Late", shipping="on"))
    assert "Done Lowered the price by EUR 4.90 and refunded EUR 4.90." in said
    assert "Done Lowered the price by EUR 3.00." in said


def test_a_slip_has_what_a_packer_needs_and_no_prices(manager):
    mug = line(tax=285, tax_rate="19", metadata={"Engraving": "For Bo", "_cost": "1.10"})
    order = paid(mug, shipping=490, shipping_method="Express", note=f"{HOSTILE}\nRing twice", metadata={"risk": "high"})
    slip = manager.get(f"{ORDERS}{order.id}/slip/").text
    assert [
        said for said in ("Express", "<br>Ring twice", "Engraving: For Bo", "10115 Berlin") if said not in slip
    ] == []
    assert [said for said in (HOSTILE, "EUR", "1.10", "4.90", "risk") if said in slip] == []


@pytest.mark.parametrize("typed", ["cust-77", "DE123456789", "de 123.456 789"])
def test_search_finds_the_customer_id_and_the_vat_id(manager, shop, typed):
    place(), place(reference="theirs", customer_id="CUST-77", vat_id="DE 123.456 789")
    assert manager.listed(q=typed, shop=shop.slug) == ["theirs"]
